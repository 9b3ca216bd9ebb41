#pragma once

#include <filesystem>
#include <fstream>

#include "core/base/problem.hpp"

namespace skua {

/// Passes a local file to `take`, a block at a time. Throws a Problem (Unavailable) if it cannot be read
/// whole.
void for_each_block(const std::filesystem::path& file, const auto& take) {
  std::ifstream in(file, std::ios::binary);
  std::string block(size_t{256} << 10, '\0');
  while (in.read(block.data(), std::ssize(block)).gcount() > 0)
    take(std::string_view(block.data(), in.gcount()));
  if (in.bad() || !in.eof()) throw Problem(Fault::Unavailable, "storage", "cannot read " + file.string());
}

}  // namespace skua

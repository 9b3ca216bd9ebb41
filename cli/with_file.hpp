#pragma once

#include <fmt/format.h>

#include "adapters/files/input.hpp"
#include "core/base/problem.hpp"

namespace skua::cli {

/// Gives `read` the text of a file, or of standard input for `-`, in UTF-8. A failure names the file.
auto with_file(const std::string& path, const auto& read) {
  try {
    files::Input input(path);
    input.decode({});
    return read(input.bytes());
  } catch (const Problem& problem) {
    throw Problem(problem.fault(), problem.code(), fmt::format("{}: {}", path, problem.what()));
  }
}

inline std::string text_in_file(const std::string& path) {
  return with_file(path, [](std::string_view text) { return std::string(text); });
}

}  // namespace skua::cli

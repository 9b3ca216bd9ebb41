#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <stdexcept>
#include <string>

#include "adapters/files/open.hpp"

namespace skua::test {

/// Opens a file that has this content.
inline std::unique_ptr<importing::Source> source_of(std::string_view content,
                                                    const files::ReadOptions& options = {},
                                                    const importing::Choices& choices = {}) {
  const int descriptor = memfd_create("import", 0);
  const std::shared_ptr<void> closer(nullptr, [descriptor](void*) { close(descriptor); });
  if (write(descriptor, content.data(), content.size()) != std::ssize(content))
    throw std::runtime_error("cannot write");
  return std::move(
      files::open_sources("/proc/self/fd/" + std::to_string(descriptor), options, choices).at(0).source);
}

}  // namespace skua::test

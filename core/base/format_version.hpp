#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/problem.hpp"

// docs/formats.md lists the stored formats.

namespace skua {

/// Throws a Problem (Unsupported) that names `what`, if it is in a later format than this program knows.
inline void refuse_if_newer(std::string_view what, int64_t found, int64_t known) {
  if (found <= known) return;
  throw Problem(Fault::Unsupported, "newer_format",
                std::string(what) + " has the format version " + std::to_string(found) +
                    ", from a newer Skua; this one reads up to version " + std::to_string(known));
}

/// The first field of a stored struct. Decoding stops there if a newer Skua wrote it.
struct FormatVersion {
  const char* what;
  uint32_t known;
  uint32_t found = known;

  static void fields(auto& self, auto& archive) {
    archive(self.found);
    refuse_if_newer(self.what, self.found, self.known);
  }
};

}  // namespace skua

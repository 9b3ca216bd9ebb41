#include "support/paths.hpp"

namespace skua::test {

std::filesystem::path source_path(const std::filesystem::path& relative) {
  return SKUA_SOURCE_DIR / relative;
}

std::filesystem::path program_path() { return SKUA_PROGRAM; }

}  // namespace skua::test

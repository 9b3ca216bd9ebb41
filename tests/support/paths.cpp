#include "support/paths.hpp"

#include <cstdlib>

namespace skua::test {

std::filesystem::path source_path(const std::filesystem::path& relative) {
  return SKUA_SOURCE_DIR / relative;
}

std::filesystem::path tool_path(const std::filesystem::path& relative) {
  const char* cache = std::getenv("SKUA_CACHE");
  const char* home = std::getenv("HOME");
  return (cache != nullptr ? cache : std::filesystem::path(home != nullptr ? home : "/") / ".cache/skua") /
         relative;
}

std::filesystem::path program_path() { return SKUA_PROGRAM; }

}  // namespace skua::test

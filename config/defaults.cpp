#include "config/defaults.hpp"

#include <cstdlib>

namespace skua::config {
namespace {

std::filesystem::path from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::filesystem::path default_data_folder() {
  if (std::filesystem::path chosen = from_environment("SKUA_DATA"); !chosen.empty()) return chosen;
  const std::filesystem::path shared = from_environment("XDG_DATA_HOME");
  return (shared.empty() ? from_environment("HOME") / ".local/share" : shared) / "skua";
}

}  // namespace skua::config

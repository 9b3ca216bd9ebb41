#pragma once

#include "adapters/backup/archive.hpp"

namespace skua::backup {

/// Makes a data folder from a backup. The folder must be missing or empty, and is left so if anything fails.
/// If the process dies meanwhile, no server starts on it. Throws a Problem.
Summary restore(const std::string& file, const std::string& name, const std::filesystem::path& data_folder);

}  // namespace skua::backup

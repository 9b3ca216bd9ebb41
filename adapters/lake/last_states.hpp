#pragma once

#include <filesystem>

#include "core/ports/lake.hpp"

namespace skua::lake {

/// Writes what the catalog's history says of each item at its end. `files` is something to select from.
std::string last_states_sql(const std::string& files, const std::string& log,
                            const std::filesystem::path& target);
void read_last_states(const std::filesystem::path& written,
                      const std::function<void(const signals::LastState&)>& visit);

}  // namespace skua::lake

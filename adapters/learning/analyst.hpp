#pragma once

#include <filesystem>

#include "config/settings.hpp"
#include "core/ports/analyst.hpp"

namespace skua::learning {

/// Keeps each site's results in learning/SITE under the data folder. All of it can be made again from the
/// signals.
std::shared_ptr<Analyst> open_analyst(const std::filesystem::path& data, const config::SqlSettings& limits);

}  // namespace skua::learning

#pragma once

#include <string>

#include "config/live.hpp"

namespace skua::config {

/// The address at which a dataflow of that site reads `source`: a bucket's, or a path without links. Throws a
/// Problem: Invalid for a bad address, Forbidden for Skua's own data or, unless the operator chose it, for a
/// place outside `dataflows.sources`.
std::string allowed_source(const Settings& at_start, const LiveSettings& live, const std::string& site,
                           const std::string& source, bool is_operators);

}  // namespace skua::config

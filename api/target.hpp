#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/parameters.hpp"

// Each parser decodes percent escapes, and throws a Problem (Invalid) if the result is not UTF-8.

namespace skua::api {

/// The parts between slashes. An escaped slash stays within its part, and one at the end is ignored.
std::vector<std::string> parse_path(std::string_view path);

/// What comes before the query, as it is.
inline std::string_view path_in(std::string_view target) { return target.substr(0, target.find('?')); }

/// The path, and the parameters escaped.
std::string target_of(std::string_view path, const Parameters& parameters);

/// A query string or a form.
Parameters parse_query(std::string_view query);

}  // namespace skua::api

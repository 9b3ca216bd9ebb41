#pragma once

#include <string_view>

namespace skua::api {

/// A file that api/CMakeLists.txt has built into the program. Empty if there is none of that name.
std::string_view embedded_file(std::string_view name);

}  // namespace skua::api

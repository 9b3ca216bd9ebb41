#pragma once

#include <string_view>

namespace skua::cli {

/// The script that makes bash, zsh or fish ask `skua --complete`. Where that offers nothing, files complete.
std::string_view completion_script(std::string_view shell);

}  // namespace skua::cli

#pragma once

#include "cli/commands.hpp"

namespace skua::cli {

void print_console_link(const CommonOptions& common);

}  // namespace skua::cli

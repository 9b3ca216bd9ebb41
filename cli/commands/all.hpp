#pragma once

#include "cli/command.hpp"
#include "cli/serve.hpp"

// The commands' names, options and help, in a file for each group.

namespace skua::cli {

using Serve = void (*)(const ServeOptions&);

/// `run_server` is passed in, so that this library needs none of the server's.
void add_commands(Command root, Serve run_server);

void add_server_commands(Command root, Serve run_server);
void add_file_commands(Command root);
void add_reading_commands(Command root);
void add_definition_commands(Command root);
void add_failure_commands(Command root);
void add_partner_commands(Command root);
void add_signal_commands(Command root);
void add_control_commands(Command root);

}  // namespace skua::cli

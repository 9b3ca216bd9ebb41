#include "cli/commands/all.hpp"

namespace skua::cli {

void add_commands(Command root, Serve run_server) {
  add_server_commands(root, run_server);
  add_file_commands(root);
  add_reading_commands(root);
  add_definition_commands(root);
  add_failure_commands(root);
  add_partner_commands(root);
  add_signal_commands(root);
  add_control_commands(root);
}

}  // namespace skua::cli

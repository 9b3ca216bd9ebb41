#include "cli/commands/all.hpp"

namespace skua::cli {

void add_server_commands(Command root, Serve run_server) {
  auto& options = root.make<ServeOptions>();
  const Command serve =
      root.add({"serve", "Run the server", "skua serve --data /var/lib/skua --config skua.yaml"},
               [&options, run_server] { run_server(options); });
  serve.option("--data", options.data_folder, "The data folder");
  serve.option("--listen", options.listen, "HOST:PORT; port 0 picks a free one");
  serve.option("--config", options.config_file, "A YAML config file");
}

}  // namespace skua::cli

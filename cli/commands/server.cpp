#include "cli/backup.hpp"
#include "cli/commands/all.hpp"
#include "cli/completion.hpp"
#include "cli/console.hpp"
#include "cli/terminal.hpp"

namespace skua::cli {
namespace {

void add_serve(Command root, Serve run_server) {
  auto& options = root.make<ServeOptions>();
  const Command serve =
      root.add({"serve", "Run the server", "skua serve --data /var/lib/skua --config skua.yaml"},
               [&options, run_server] { run_server(options); });
  const Option data = serve.option("--data", options.data_folder, "The data folder");
  serve.option("--listen", options.listen, "HOST:PORT; port 0 picks a free one");
  serve.option("--config", options.config_file, "A YAML config file");
  serve
      .flag("--ephemeral", options.is_ephemeral,
            "For tests: print the address and token as JSON, keep nothing, and let the clock be set")
      .excludes({data});
}

void add_backup(Command root) {
  CommonOptions& common = root.common();
  auto& options = root.make<BackupOptions>();
  const Command backup =
      root.add({"backup", "Save all that a running server stores to one file", "skua backup monday.tar.zst"},
               [&] { back_up(common, options); });
  backup.option("FILE", options.file, "A .tar.zst; - is standard output").required();
  backup.flag("--force", options.force, "Replace the file if it exists");
  const Command restore = root.add(
      {"restore", "Make a data folder from a backup", "skua restore monday.tar.zst --data /var/lib/skua"},
      [&] { restore_backup(common, options); });
  restore.option("FILE", options.file, "What backup wrote; - is standard input").required();
  const Option data = restore.option("--data", options.data_folder,
                                     "A new or empty folder; by default the one that serve uses");
  restore.flag("--check", options.only_check, "Only read the backup through, and say whether it is whole")
      .excludes({data});
  for (const Command command : {backup, restore})
    command.flag("--json", common.json, "Print JSON, for scripts");
}

void add_completion(Command root) {
  auto& shell = root.make<std::string>();
  root.add({"completion", "Print the script that completes commands in a shell",
            "skua completion bash > ~/.local/share/bash-completion/completions/skua"},
           [&] { print_lines(completion_script(shell)); })
      .option("SHELL", shell)
      .required()
      .one_of({"bash", "zsh", "fish"});
}

}  // namespace

void add_server_commands(Command root, Serve run_server) {
  add_serve(root, run_server);
  root.add_client({"console", "Print a link that signs in to the web console, once", "skua console"},
                  [&common = root.common()] { print_console_link(common); });
  add_backup(root);
  add_completion(root);
}

}  // namespace skua::cli

#include <CLI/CLI.hpp>

#include <cstdio>

#include "cli/serve.hpp"

int main(int argc, char** argv) {
  CLI::App app("Skua, a streaming product catalog", "skua");
  app.set_version_flag("--version", "skua " SKUA_VERSION);
  app.require_subcommand(1);

  skua::cli::ServeOptions options;
  CLI::App* serve = app.add_subcommand("serve", "Run the server");
  serve->add_option("--data", options.data_folder, "The data folder");
  serve->add_option("--listen", options.listen, "HOST:PORT");
  serve->add_option("--config", options.config_file, "A YAML config file");
  serve->callback([&] { skua::cli::serve(options); });

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "skua: %s\n", error.what());
    return 1;
  }
}

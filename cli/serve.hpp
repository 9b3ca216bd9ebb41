#pragma once

#include <optional>
#include <string>

namespace skua::cli {

/// What the command line sets. Each overrides the config file.
struct ServeOptions {
  std::optional<std::string> config_file;
  std::optional<std::string> data_folder;
  std::optional<std::string> listen;
  /// With a temporary data folder, and a clock that can be set.
  bool is_ephemeral = false;
};

/// Runs the server until SIGTERM or SIGINT, and reloads its config on SIGHUP. Throws a Problem if it cannot
/// start.
void serve(const ServeOptions& options);

}  // namespace skua::cli

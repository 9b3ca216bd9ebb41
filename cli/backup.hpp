#pragma once

#include "cli/commands.hpp"

namespace skua::cli {

struct BackupOptions {
  /// `-` is standard output or input.
  std::string file;
  bool force = false;
  /// For a restore.
  std::optional<std::string> data_folder;
  bool only_check = false;
};

/// The file appears only once it is whole, and has been read back.
void back_up(const CommonOptions& common, const BackupOptions& options);
void restore_backup(const CommonOptions& common, const BackupOptions& options);

}  // namespace skua::cli

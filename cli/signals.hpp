#pragma once

#include "cli/commands.hpp"

namespace skua::cli {

struct SignalOptions {
  std::vector<std::string> files;
  files::ReadOptions reading;
  std::string mapping;
  /// Empty to show the schema. `-` is standard input.
  std::string schema_file;
  /// A user's, or with `is_session` a session's.
  std::string id;
  bool is_session = false;
};

/// Returns whether every signal of every file was taken.
bool import_signals(const CommonOptions& common, const SignalOptions& options);
void show_signal_storage(const CommonOptions& common);
void signal_schema(const CommonOptions& common, const SignalOptions& options);
void erase_signals(const CommonOptions& common, const SignalOptions& options);

}  // namespace skua::cli

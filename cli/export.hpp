#pragma once

#include <string>

#include "cli/commands.hpp"

namespace skua::cli {

struct ExportOptions {
  /// `-` is standard output.
  std::string file = "-";
  /// `jsonl`, `csv` or `parquet`. Empty goes by the file's ending.
  std::string format;
};

/// Writes a snapshot's items of one type, so that importing them changes nothing.
void export_items(const CommonOptions& common, const ExportOptions& options);

}  // namespace skua::cli

#pragma once

#include "cli/commands.hpp"

namespace skua::cli {

struct DataflowOptions {
  std::string name;
  std::string source;
  std::vector<std::string> include;
  bool signals = false;
  std::string method;
  bool sync = false;
  bool force = false;
  std::string mapping;
  std::string every;
  std::string settle;
  std::optional<int64_t> max_files;
  importing::FileOptions file;
  /// For `files`.
  bool only_failed = false;
};

void list_dataflows(const CommonOptions& common);
/// Creates it, or replaces its definition.
void put_dataflow(const CommonOptions& common, const DataflowOptions& options);
void show_dataflow(const CommonOptions& common, const DataflowOptions& options);
void list_dataflow_runs(const CommonOptions& common, const DataflowOptions& options);
void list_dataflow_files(const CommonOptions& common, const DataflowOptions& options);
/// Returns whether the run took every file and record.
bool run_dataflow(const CommonOptions& common, const DataflowOptions& options);
void delete_dataflow(const CommonOptions& common, const DataflowOptions& options);

}  // namespace skua::cli

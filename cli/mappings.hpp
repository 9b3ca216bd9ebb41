#pragma once

#include <memory>

#include "cli/commands.hpp"

namespace skua::mapping {
class Mapping;
}

namespace skua::cli {

/// A Problem with lines to print below its message.
struct Explained : Problem {
  Explained(const Problem& problem, std::vector<std::string> below)
      : Problem(problem), lines(std::move(below)) {}

  std::vector<std::string> lines;
};

struct MappingOptions {
  /// NAME or NAME@VERSION.
  std::string name;
  /// A file with a definition. `-` is standard input.
  std::string file;
  std::string expression;
  std::string record = "{}";

  /// What `preview` tries it on: the records in a file, or else the failed ones that match.
  std::string records_file;
  std::vector<std::string> batches;
  std::string property;
  std::string code;
  bool patch = false;
  int64_t limit = 10;
};

/// The stored mapping NAME or NAME@VERSION, compiled.
std::shared_ptr<const mapping::Mapping> fetch_mapping(const CommonOptions& common, std::string_view name);

void list_mappings(const CommonOptions& common, const MappingOptions& options);
void list_mapping_versions(const CommonOptions& common, const MappingOptions& options);
void show_mapping(const CommonOptions& common, const MappingOptions& options);
void set_mapping(const CommonOptions& common, const MappingOptions& options);
void delete_mapping(const CommonOptions& common, const MappingOptions& options);
/// Returns whether every record passed.
bool preview_mapping(const CommonOptions& common, const MappingOptions& options);
void evaluate_expression(const MappingOptions& options);

}  // namespace skua::cli

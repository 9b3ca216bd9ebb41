#pragma once

#include "cli/commands.hpp"

namespace skua::cli {

struct LearningOptions {
  /// `-` is standard input.
  std::string sql;
  /// Keeps the SQL as a job of this name, in place of running it.
  std::string job;
  std::string schedule;
  /// A report, or a kind of recommendation.
  std::string name;
  /// The query, item or user to recommend for.
  std::vector<std::string> words;
  /// Passed to the server as they are.
  Parameters parameters;
};

void run_sql(const CommonOptions& common, const LearningOptions& options);
void show_report(const CommonOptions& common, const LearningOptions& options);
void show_recommendations(const CommonOptions& common, const LearningOptions& options);

}  // namespace skua::cli

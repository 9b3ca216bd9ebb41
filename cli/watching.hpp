#pragma once

#include "cli/commands.hpp"

// The commands for jobs and alerts.

namespace skua::cli {

void list_jobs(const CommonOptions& common);
void show_job(const CommonOptions& common, const std::string& job);
void run_job(const CommonOptions& common, const std::string& job);

/// Those that fire, or with `all` the resolved ones too.
void show_cluster(const CommonOptions& common);
void list_alerts(const CommonOptions& common, bool all);
/// Returns whether every channel took the message.
bool test_alerts(const CommonOptions& common);

}  // namespace skua::cli

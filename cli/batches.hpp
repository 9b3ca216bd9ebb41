#pragma once

#include "cli/commands.hpp"

// The commands for failed batches and their replays.

namespace skua::cli {

struct BatchOptions {
  /// Tracking ids, or a replay's id.
  std::vector<std::string> ids;
  /// Both go to the server as they are.
  Parameters filter;
  Parameters paging;
  std::optional<std::string> mapping;
  std::optional<int64_t> rate;
  bool dry_run = false;
  bool detach = false;
  bool all = false;
};

void list_batches(const CommonOptions& common, const BatchOptions& options);
void list_causes(const CommonOptions& common, const BatchOptions& options);
void show_batch(const CommonOptions& common, const BatchOptions& options);
void download_batches(const CommonOptions& common, const BatchOptions& options);
void discard_batches(const CommonOptions& common, const BatchOptions& options);
/// Unless it detaches, returns whether the replay is done and no record failed again.
bool replay_batches(const CommonOptions& common, const BatchOptions& options);
/// Lists them, or with an id shows one.
void show_replays(const CommonOptions& common, const BatchOptions& options);
/// The action is `pause`, `resume` or `cancel`.
void act_on_replay(const CommonOptions& common, const BatchOptions& options, std::string_view action);

}  // namespace skua::cli

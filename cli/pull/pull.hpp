#pragma once

#include "cli/commands.hpp"

namespace skua::cli {

struct PullOptions {
  std::string folder;
  /// With neither, SKUA_TOKEN is used.
  std::string client_id;
  std::string client_secret;
  std::string category;
  /// A length of time, after which it pulls again. Empty to pull once.
  std::string every;
  bool files_only = false;
};

/// `skua feed pull`: the partner's side of its feeds.
void pull_feed(const CommonOptions& common, const PullOptions& options);

}  // namespace skua::cli

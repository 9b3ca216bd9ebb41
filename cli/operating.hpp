#pragma once

#include "cli/commands.hpp"
#include "protocol/control.hpp"

namespace skua::cli {

struct TailOptions {
  /// A cursor, `now`, or `oldest`.
  std::string after = "now";
  /// Passed to the server as they are.
  Parameters filters;
  /// Ends at the end of the stream, in place of waiting there.
  bool once = false;
  /// Ends after this many deltas. 0 is no limit.
  int64_t count = 0;
};

void tail(const CommonOptions& common, const TailOptions& options);

/// Returns false if a drain did not finish, or a sink differs from the store.
bool send_control(const CommonOptions& common, const protocol::control::Message& message);

}  // namespace skua::cli

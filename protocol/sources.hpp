#pragma once

#include "core/engine/write_record.hpp"
#include "core/ports/topics.hpp"

namespace skua::protocol {

/// How a site gets on with an upstream topic.
struct SourceStatus {
  std::string topic;
  /// Why it takes nothing, and since when. Empty while it runs.
  std::string error = {};
  Micros waiting_since = 0;
  /// All messages before these are durable.
  Offsets offsets = {};
  uint64_t behind = 0;
  /// Since the site started.
  Counts counts = {};
};

}  // namespace skua::protocol

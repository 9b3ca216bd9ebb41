#pragma once

#include "core/base/json_writer.hpp"
#include "core/ports/storage.hpp"

// The public deltas and histories, which are projections of the log.

namespace skua {

/// A place in the stream: before one entry of one record.
struct DeltaCursor {
  Sequence sequence = 1;
  uint32_t entry = 0;

  auto operator<=>(const DeltaCursor&) const = default;

  static DeltaCursor after(Sequence sequence) { return {sequence + 1, 0}; }
  /// Throws a Problem: Invalid if it is no cursor, Expired if it is not a place in this log.
  static DeltaCursor parse(std::string_view text, const Log& log);
  /// The same, but it may be past the end of this copy of the log. `field` is for the Problem.
  static DeltaCursor parse_ahead(std::string_view text, const Log& log, std::string_view field = "after");
  std::string text(const Log& log) const;
};

std::string tracking_id(const Log& log, Tick batch);
/// 0 if it is not a tracking id of this log.
Tick parse_tracking_id(const Log& log, std::string_view text);

struct DeltaQuery {
  /// Empty for the oldest delta kept.
  std::optional<DeltaCursor> from;
  /// Empty for the site's stream.
  std::optional<SnapshotNo> snapshot;
  size_t limit = 0;
  /// The page ends early once it holds this much.
  size_t max_bytes = kMaxPageBytes;
  /// If set, it hears of each delta as soon as that has been written, with the cursor after it.
  std::function<void(const DeltaCursor&, ItemType, const Entry&)> written = {};
};

/// Writes a delta's `op` and `changes` members.
void write_change(JsonWriter& out, const Entry& entry, const Names& names);

/// Writes an array of deltas, and returns where the next page starts. Throws a Problem (Expired) if the log
/// no longer reaches back to the cursor.
DeltaCursor write_deltas(JsonWriter& out, Log& log, const Names& names, const DeltaQuery& query);

/// Writes an array of an item's changes, from the one at `tick` backwards. Returns the next tick, or 0.
Tick write_history(JsonWriter& out, const SiteStorage& storage, const Names& names, std::string_view id,
                   Tick tick, size_t limit);

}  // namespace skua

#pragma once

#include <optional>

#include "core/site/carry.hpp"
#include "core/site/snapshot.hpp"

// What failed records must know of the snapshots before this one. The rule: an activation drops each item and
// override that its snapshot lacks. A record brings back what was dropped after it came only if it is spared:
// had it landed in time, every activation since would have kept it.

namespace skua {

struct Drop {
  /// 0 if nothing is dropped yet.
  Tick at = 0;
  /// An item type that the snapshot has no collection for, so that none of its records is spared.
  std::optional<ItemType> not_held = {};
};

/// Gives the stamps that `to` needs to stop every replayed record that `from` would have stopped, and marks
/// what only `from` has as dropped. It leaves out stamps from before `oldest_failure`, and looks only at the
/// items that were written from `since` on.
void gather_legacy(const Store& from, const Store& to, Tick since, Tick oldest_failure, const Drop& drop,
                   const std::function<void(Carriage)>& take);

/// When a write must have come to be in this snapshot: a live one, or else one to the snapshot `named`.
TickRange spared_by(const Snapshot& snapshot, bool is_live, SnapshotNo named);

/// Notes which writes a new snapshot holds by being a copy. `is_of_live`: live writes went to `source` last.
void inherit(Snapshot& copy, const Snapshot& source, bool is_of_live, Tick oldest_failure);

}  // namespace skua

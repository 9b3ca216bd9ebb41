#pragma once

#include <functional>
#include <optional>

#include "core/engine/draft.hpp"
#include "core/engine/slice.hpp"

// Each function decides on one log record and applies it to the workbench. One that throws has changed
// nothing.

namespace skua {

/// Decides a slice's records in order. Throws a Problem only if the slice as a whole is refused.
Plan plan_write(Workbench& bench, const Slice& slice, Micros now);

/// The new sync's id is the plan's `head.batch.sync`.
Plan plan_sync_begin(Workbench& bench, ItemType type, Micros now);

/// Work that goes through all items, one bounded step a call, so that writes get their turn in between.
struct SweepStep {
  /// Empty if this step found nothing to do.
  std::optional<Plan> plan;
  bool done = false;
};
using Sweep = std::function<SweepStep(Workbench&, Micros now)>;

struct SyncEnd {
  ItemType type = ItemType::Product;
  /// `batch.sync` names the sync.
  BatchInfo batch;
  uint64_t expect = 0;
  bool force = false;
};

/// The sync that a write or a finish names. Throws a Problem if there is none, or if it has finished.
const Sync& open_sync(Workbench& bench, ItemType type, Tick id);

/// Deletes the items that a full sync did not name. Throws a Problem (Conflict) if it must not.
Sweep sweep_unsynced(Workbench& bench, const SyncEnd& end);

/// Gives the products of moved categories their deltas.
Sweep sweep_category_paths();

/// Gives the products whose sale has started or ended their deltas.
Sweep sweep_sales();

/// Drops the tombstones that have expired, but for those from `keep_from` on, which a replay may need.
Sweep sweep_tombstones(ItemType type, Tick keep_from = std::numeric_limits<Tick>::max());

}  // namespace skua

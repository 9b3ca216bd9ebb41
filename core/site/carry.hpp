#pragma once

#include <functional>

#include "core/catalog/schema.hpp"
#include "core/engine/draft.hpp"

// Carry-over: what live writes did to one snapshot, read from its stamps and done again to another.

namespace skua {

/// What is left in an item of one live write.
struct CarriedWrite {
  std::string id;
  int64_t version = kUnversioned;
  Tick live = 0;
  /// It needs no item to be there.
  bool stands_alone = false;
  std::string steps;
  /// If some layer that it writes exists at another version than its own: those layers' keys and versions.
  /// One that is missing is created first, at its version.
  std::map<std::string, int64_t> layers;
  /// As in Edit.
  Tick written = 0;
  bool is_late = false;
};

/// Steps that change no value, and only say when something was last written.
struct CarriedStamp {
  std::string id;
  Tick written = 0;
  std::string steps;
};

/// As much as one log record takes.
struct Carriage {
  ItemType type = ItemType::Product;
  std::vector<CarriedWrite> writes;
  /// Values that do not fit the other snapshot's definitions.
  std::vector<Rejection> misfits;
  /// No live write from this tick on is in it.
  Tick end = std::numeric_limits<Tick>::max();
  std::vector<CarriedStamp> stamps = {};
  /// See WriteHead.
  Tick synced = 0;
};

/// The live writes with ticks from `first` to before `end`.
struct TickRange {
  Tick first = 0;
  Tick end = std::numeric_limits<Tick>::max();
  /// The other snapshot's Snapshot::missed_from. What a replay wrote as of before then is carried as late.
  Tick late_before = 0;

  bool has(Tick tick) const { return tick >= first && tick < end; }
};

/// Gives what those writes left in a store, in the definitions of `to`. Categories come before products.
void gather_live_writes(const Store& store, TickRange ticks, const Schemas& from, const Schemas& to,
                        const std::function<void(Carriage)>& take);

/// Applies them. Each wins unless the value there has a higher version; what cannot apply is rejected.
Plan plan_carriage(Workbench& bench, const Carriage& carriage, const BatchInfo& batch, Micros now);

}  // namespace skua

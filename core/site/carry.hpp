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
};

/// As much as one log record takes.
struct Carriage {
  ItemType type = ItemType::Product;
  std::vector<CarriedWrite> writes;
  /// Values that do not fit the other snapshot's definitions.
  std::vector<Rejection> misfits;
};

/// The live writes with ticks from `first` to before `end`.
struct TickRange {
  Tick first = 0;
  Tick end = std::numeric_limits<Tick>::max();

  bool has(Tick tick) const { return tick >= first && tick < end; }
};

/// Gives what those writes left in a store, in the definitions of `to`. Categories come before products.
void gather_live_writes(const Store& store, TickRange ticks, const Schemas& from, const Schemas& to,
                        const std::function<void(Carriage)>& take);

/// Applies them. Each wins unless the value there has a higher version; what cannot apply is rejected.
Plan plan_carriage(Workbench& bench, const Carriage& carriage, const BatchInfo& batch, Micros now);

}  // namespace skua

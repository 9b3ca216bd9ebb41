#pragma once

#include <map>
#include <string>

#include "core/base/time.hpp"
#include "core/catalog/ids.hpp"
#include "core/site/documents.hpp"

// Snapshots' lifecycle. A function that gives Documents decides a change, or throws a Problem.

namespace skua {

class SiteView;

/// These numbers are stored.
enum class SnapshotType : uint8_t { Product, Place };
enum class SnapshotState : uint8_t { Creating, Complete, Active, Archive };

std::string_view name_of(SnapshotType type);
std::string_view name_of(SnapshotState state);

inline SnapshotType holder_of(ItemType type) {
  return type == ItemType::Region ? SnapshotType::Place : SnapshotType::Product;
}

struct Snapshot {
  static constexpr std::string_view kKey = "snapshot/";

  SnapshotNo number = 0;
  std::string name;
  SnapshotType type = SnapshotType::Product;
  SnapshotState state = SnapshotState::Creating;
  /// It has been active, and has left that state.
  bool was_active = false;
  /// 0 for an item type that it does not hold.
  ByType<CollectionNo> collections;
  Micros created = 0;
  /// Live writes from this tick on have passed it by: it was created, or ceased to be active, then.
  Tick missed_from = 0;
  /// Live writes from this tick on are in it, once it is active. See core/site/legacy.hpp.
  Tick live_from = 0;
  /// The snapshots that it is a copy of, directly or not, each with the tick of the copy.
  std::map<SnapshotNo, Tick> copied_from;
  /// Its items when it was last archived, so that listing it does not load it.
  ByType<uint64_t> archived_counts;

  bool reaches_find() const { return state == SnapshotState::Complete || state == SnapshotState::Active; }

  static void fields(auto& self, auto& archive) {
    archive(self.number, self.name, self.type, self.state, self.was_active, self.created, self.missed_from);
    archive(self.live_from, self.copied_from);
    for (const ItemType type : kItemTypes) archive(self.collections[type], self.archived_counts[type]);
  }
};

std::string snapshot_id(SnapshotNo number);

/// Throws a Problem unless it names the published collections that its type needs.
void check_collections(const SiteView& view, const Snapshot& snapshot);
/// Throws a Problem (Conflict) unless it may take that state, or has it.
void check_move(const Snapshot& snapshot, SnapshotState state);

/// The snapshot that live writes went to last: the active one, if there is one. nullptr if none ever was.
const Snapshot* last_live(const SiteView& view, SnapshotType type);

Documents create_snapshot(const SiteView& view, const Snapshot& snapshot);
/// Activating one archives another; `carried` says whether it got that one's live writes. `count` tells the
/// items of a snapshot that is being archived.
Documents move_snapshot(const SiteView& view, SnapshotNo number, SnapshotState state, bool carried, Tick now,
                        const std::function<uint64_t(SnapshotNo, ItemType)>& count);
Documents drop_snapshot(const Snapshot& snapshot);

}  // namespace skua

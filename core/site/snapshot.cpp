#include "core/site/snapshot.hpp"

#include <fmt/format.h>

#include "core/base/archive.hpp"
#include "core/base/problem.hpp"
#include "core/site/site_view.hpp"

namespace skua {
namespace {

std::string key_of(const Snapshot& snapshot) {
  return fmt::format("{}{}", Snapshot::kKey, snapshot_id(snapshot.number));
}

Problem wrong_state(const Snapshot& snapshot, std::string_view consequence) {
  return {Fault::Conflict, "wrong_state",
          fmt::format("the snapshot {} is in the state {}, so {}", snapshot_id(snapshot.number),
                      name_of(snapshot.state), consequence)};
}

}  // namespace

std::string_view name_of(SnapshotType type) { return type == SnapshotType::Product ? "product" : "place"; }

std::string_view name_of(SnapshotState state) {
  constexpr std::array kNames{"creating", "complete", "active", "archive"};
  return kNames.at(static_cast<size_t>(state));
}

std::string snapshot_id(SnapshotNo number) { return fmt::format("s{}", number); }

void check_collections(const SiteView& view, const Snapshot& snapshot) {
  for (const ItemType type : kItemTypes) {
    const std::string field = fmt::format("collections.{}", name_of(type));
    const bool belongs = holder_of(type) == snapshot.type;
    if (snapshot.collections[type] == 0) {
      if (!belongs || type == ItemType::Content) continue;
      throw invalid(
          field, fmt::format("a {} snapshot needs a {} collection", name_of(snapshot.type), name_of(type)));
    }
    const Collection& collection = view.collection(snapshot.collections[type]);
    const std::string id = collection_id(collection.number);
    if (!belongs) {
      throw invalid(field,
                    fmt::format("a {} snapshot holds no {} items", name_of(snapshot.type), name_of(type)));
    }
    if (collection.type != type) {
      throw invalid(field,
                    fmt::format("the collection {} is for the item type {}", id, name_of(collection.type)));
    }
    if (!collection.published) {
      throw Problem(Fault::Conflict, "not_published", fmt::format("the collection {} is not published", id),
                    field);
    }
  }
}

void check_move(const Snapshot& snapshot, SnapshotState state) {
  if (state == SnapshotState::Complete && snapshot.state > SnapshotState::Complete) {
    throw wrong_state(snapshot, "it cannot be completed");
  }
  if (state == SnapshotState::Active && snapshot.state == SnapshotState::Creating) {
    throw wrong_state(snapshot, "it must be completed before it is activated");
  }
}

const Snapshot* last_live(const SiteView& view, SnapshotType type) {
  if (const Snapshot* active = view.active(type)) return active;
  const Snapshot* last = nullptr;
  for (const auto& [number, snapshot] : view.snapshots()) {
    const bool is_later = last == nullptr || snapshot.missed_from > last->missed_from;
    if (snapshot.type == type && snapshot.was_active && is_later) last = &snapshot;
  }
  return last;
}

Documents create_snapshot(const SiteView& view, const Snapshot& snapshot) {
  check_collections(view, snapshot);
  return {{key_of(snapshot), encode(snapshot)}};
}

Documents move_snapshot(const SiteView& view, SnapshotNo number, SnapshotState state, bool carried, Tick now,
                        const std::function<uint64_t(SnapshotNo, ItemType)>& count) {
  const Snapshot& snapshot = view.snapshot(number);
  check_move(snapshot, state);
  Documents change;
  if (snapshot.state == state) return change;
  const auto move = [&](Snapshot moved, SnapshotState next) {
    if (moved.state == SnapshotState::Active) {
      moved.was_active = true;
      moved.missed_from = now;
    }
    const Snapshot* last = last_live(view, moved.type);
    if (next == SnapshotState::Active && last != nullptr && last != &snapshot)
      moved.live_from = carried && !moved.was_active ? std::max(moved.live_from, last->live_from) : now;
    moved.state = next;
    if (next == SnapshotState::Archive) {
      for (const ItemType type : kItemTypes) moved.archived_counts[type] = count(moved.number, type);
    }
    change[key_of(moved)] = encode(moved);
  };
  const Snapshot* active = view.active(snapshot.type);
  if (state == SnapshotState::Active && active != nullptr) move(*active, SnapshotState::Archive);
  move(snapshot, state);
  return change;
}

Documents drop_snapshot(const Snapshot& snapshot) {
  if (snapshot.state == SnapshotState::Active) throw wrong_state(snapshot, "it cannot be deleted");
  return {{key_of(snapshot), ""}};
}

}  // namespace skua

#include "core/site/legacy.hpp"

#include <map>

#include "core/engine/slice.hpp"
#include "core/engine/walk.hpp"

namespace skua {
namespace {

/// Goes through an item's layers in key order, and knows the floors over each.
class LayerSeeker {
 public:
  LayerSeeker(const Item& item, const Names& names) : item_(item), pair_(item.head.bytes()), floors_(names) {}

  /// The layer of a key that is later than the last one asked for. An empty one if there is none.
  Layer seek(std::string_view key) {
    for (;; ++pair_) {
      while (!pair_ && chunk_ < item_.offers.size()) pair_ = PairReader(item_.offers[chunk_++].bytes());
      if (!pair_ || pair_.key() > key) break;
      const Layer layer = pair_.layer();
      floor_ = floors_.move_to(pair_.key()).join(layer.floor);
      floors_.add(pair_.key(), layer.floor, false);
      if (pair_.key() != key) continue;
      ++pair_;
      return layer;
    }
    floor_ = floors_.move_to(key);
    return {};
  }

  Tick last_cleared() const { return floor_.written; }
  Tick last_written(const Cell& cell) const { return cell.stamp.join(floors_.over(cell.property)).written; }

 private:
  const Item& item_;
  PairReader pair_;
  size_t chunk_ = 0;
  Floors floors_;
  Stamp floor_;
};

/// Finds where one version of an item was written later than another shows.
class StampComparer {
 public:
  StampComparer(const Item& to, const Names& names, Tick oldest_failure, Tick dropped_at, bool spares)
      : to_(to, names), oldest_failure_(oldest_failure), dropped_at_(dropped_at), spares_(spares) {}

  void compare(const Chunk& chunk) {
    for (PairReader pair(chunk.bytes()); pair; ++pair) {
      const std::string_view key = pair.key();
      const Layer old = pair.layer();
      const Layer kept = to_.seek(key);
      const bool drops = old.exists() && !kept.exists();
      // Of a dropped layer only the removals count. What was written to it has gone with it.
      if (is_news(old.floor.written, to_.last_cleared()) && !(drops && key == key::kBase))
        marks_[old.floor.written][key].clears = true;
      if (drops) {
        if (dropped_at_ != 0) touch(key, kDropMark, dropped_at_);
        continue;
      }
      pair_cells(kept.cells, old.cells, [&](const Cell& there, const Cell* cell) {
        if (cell != nullptr && is_news(cell->stamp.written, to_.last_written(there)))
          touch(key, cell->property, cell->stamp.written);
      });
    }
  }

  void add_to(Carriage& carriage, const std::string& id) const {
    for (const auto& [written, marks] : marks_) {
      std::string steps;
      for (const auto& [key, mark] : marks) put_step(steps, key, {mark.clears, mark.cells});
      carriage.stamps.push_back({id, written, std::move(steps)});
    }
  }

 private:
  struct Mark {
    bool clears = false;
    std::string cells;
  };

  void touch(std::string_view key, PropertyNo property, Tick written) {
    Mark& mark = marks_[written][key];
    if (property == kDropMark && !spares_) {
      mark.clears = true;
    } else {
      CellWriter(mark.cells).touch(property);
    }
  }

  bool is_news(Tick written, Tick known) const { return written >= oldest_failure_ && written > known; }

  LayerSeeker to_;
  Tick oldest_failure_;
  Tick dropped_at_;
  bool spares_;
  std::map<Tick, std::map<std::string_view, Mark>> marks_;
};

}  // namespace

void gather_legacy(const Store& from, const Store& to, Tick since, Tick oldest_failure, const Drop& drop,
                   const std::function<void(Carriage)>& take) {
  const Item nothing{};
  for (const ItemType type : kItemTypes) {
    Carriage carriage{type, {}, {}};
    size_t bytes = 0;
    from.for_each_slot(type, [&](const Slot& slot) {
      if (std::max(slot.item->written, slot.repeated) < since) return;
      const ItemPtr kept = to.find(type, slot.item->id);
      const ItemPtr old = slot.settled();
      if (kept == old) return;
      const size_t before = carriage.stamps.size();
      StampComparer comparer(kept ? *kept : nothing, from.names(), oldest_failure, drop.at,
                             drop.not_held != type);
      comparer.compare(old->head);
      for (const Chunk& chunk : old->offers) comparer.compare(chunk);
      comparer.add_to(carriage, old->id);
      for (const auto& added : std::span(carriage.stamps).subspan(before)) bytes += added.steps.size();
      if (carriage.stamps.size() < Slice::kMaxRecords && bytes < Slice::kMaxBytes) return;
      bytes = 0;
      take(std::exchange(carriage, {type, {}, {}}));
    });
    if (from.synced(type) > std::max(oldest_failure, to.synced(type))) carriage.synced = from.synced(type);
    if (!carriage.stamps.empty() || carriage.synced != 0) take(std::move(carriage));
  }
}

TickRange spared_by(const Snapshot& snapshot, bool is_live, SnapshotNo named) {
  if (is_live) return {.first = snapshot.live_from};
  if (named == snapshot.number) return {};
  const auto copied = snapshot.copied_from.find(named);
  return {.end = copied != snapshot.copied_from.end() ? copied->second : 0};
}

void inherit(Snapshot& copy, const Snapshot& source, bool is_of_live, Tick oldest_failure) {
  if (is_of_live) copy.live_from = source.live_from;
  copy.copied_from = source.copied_from;
  std::erase_if(copy.copied_from, [&](const auto& copied) { return copied.second < oldest_failure; });
  copy.copied_from[source.number] = copy.missed_from;
}

}  // namespace skua

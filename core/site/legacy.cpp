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
  StampComparer(const Item& to, const Names& names, Tick oldest_failure, Tick dropped_at)
      : to_(to, names), oldest_failure_(oldest_failure), dropped_at_(dropped_at) {}

  void compare(const Chunk& chunk) {
    for (PairReader pair(chunk.bytes()); pair; ++pair) {
      const std::string_view key = pair.key();
      if (dropped_ && key.starts_with(*dropped_)) continue;
      const Layer old = pair.layer();
      const Layer kept = to_.seek(key);
      if (old.exists() && !kept.exists()) {
        dropped_ = key::belongings_of(key);
        marks_[dropped_at_][*dropped_].clears = true;
        continue;
      }
      if (is_news(old.floor.written, to_.last_cleared())) marks_[old.floor.written][key].clears = true;
      pair_cells(kept.cells, old.cells, [&](const Cell& there, const Cell* cell) {
        if (cell != nullptr && is_news(cell->stamp.written, to_.last_written(there)))
          CellWriter(marks_[cell->stamp.written][key].cells).touch(cell->property);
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

  bool is_news(Tick written, Tick known) const { return written >= oldest_failure_ && written > known; }

  LayerSeeker to_;
  Tick oldest_failure_;
  Tick dropped_at_;
  std::optional<std::string_view> dropped_;
  std::map<Tick, std::map<std::string_view, Mark>> marks_;
};

/// 0 for what only notes that a sync named the id.
Tick deleted_at(const Item& tombstone) {
  const Layer base = tombstone.base();
  const CellReader first(base.cells);
  const Stamp own = first && first->property == prop::kId ? first->stamp : Stamp{};
  return tombstone.layer("").floor.join(base.floor).join(own).written;
}

}  // namespace

void gather_legacy(const Store& from, const Store& to, Tick since, Tick oldest_failure, Tick dropped_at,
                   const std::function<void(Carriage)>& take) {
  for (const ItemType type : kItemTypes) {
    Carriage carriage{type, {}, {}};
    size_t bytes = 0;
    from.for_each_slot(type, [&](const Slot& slot) {
      if (std::max(slot.item->written, slot.repeated) < since) return;
      const ItemPtr kept = to.find(type, slot.item->id);
      const ItemPtr old = slot.settled();
      if (kept == old) return;
      const size_t before = carriage.stamps.size();
      if (!exists(kept)) {
        const Tick went = old->exists ? dropped_at : deleted_at(*old);
        if (went >= oldest_failure) carriage.gone.emplace_back(old->id, went);
      } else {
        StampComparer comparer(*kept, from.names(), oldest_failure, dropped_at);
        comparer.compare(old->head);
        for (const Chunk& chunk : old->offers) comparer.compare(chunk);
        comparer.add_to(carriage, old->id);
      }
      for (const auto& added : std::span(carriage.stamps).subspan(before)) bytes += added.steps.size();
      if (carriage.gone.size() + carriage.stamps.size() < Slice::kMaxRecords && bytes < Slice::kMaxBytes)
        return;
      bytes = 0;
      take(std::exchange(carriage, {type, {}, {}}));
    });
    if (from.synced(type) > std::max(oldest_failure, to.synced(type))) carriage.synced = from.synced(type);
    if (!carriage.gone.empty() || !carriage.stamps.empty() || carriage.synced != 0) take(std::move(carriage));
  }
}

}  // namespace skua

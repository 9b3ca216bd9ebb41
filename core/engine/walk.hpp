#pragma once

#include <absl/container/inlined_vector.h>

#include "core/catalog/names.hpp"
#include "core/engine/edit.hpp"

// What deciding a change and applying it share: going through an item and a list of steps side by side.

namespace skua {

/// The floors over the key that a walk has reached, and whether the write clears that key.
class Floors {
 public:
  explicit Floors(const Names& names) : names_(names) {}

  /// Moves on to a key, and returns the floor that it inherits.
  Stamp move_to(std::string_view key) {
    while (frames_.size() > 1 && !key.starts_with(frames_.back().key)) frames_.pop_back();
    in_base_ = key == key::kBase;
    return frames_.back().floor;
  }

  /// Adds the floor of the key just moved to.
  void add(std::string_view key, const Stamp& floor, bool clears) {
    if (!floor && !clears) return;
    if (key.starts_with(key::kFieldSet)) {
      sets_.push_back({names_.name(NameKind::FieldSet, key::number_in(key)), floor, clears});
    } else {
      frames_.push_back({key, frames_.back().floor.join(floor), frames_.back().clears || clears});
    }
  }

  bool cleared() const { return frames_.back().clears; }

  /// Whether the write replaces this property of the current layer, even if it does not name it.
  bool replaces(PropertyNo property) const {
    const auto clears_it = [&](const Frame& set) { return set.clears && field_set_has(set.key, property); };
    return cleared() || (in_base_ && std::ranges::any_of(sets_, clears_it));
  }

  Stamp over(PropertyNo property) const {
    Stamp floor = frames_.back().floor;
    if (!in_base_) return floor;
    for (const Frame& set : sets_) {
      if (field_set_has(set.key, property)) floor = floor.join(set.floor);
    }
    return floor;
  }

 private:
  struct Frame {
    /// For a field set, its bitmap.
    std::string_view key;
    Stamp floor;
    bool clears = false;
  };

  const Names& names_;
  absl::InlinedVector<Frame, 6> frames_{Frame{}};
  absl::InlinedVector<Frame, 2> sets_;
  bool in_base_ = false;
};

/// Goes through an item chunk by chunk, pairing its layers with the steps of the same key.
class Walk {
 public:
  Walk(const Item& item, std::string_view steps) : item_(item), step_(steps) {}

  /// Moves to the head, then to each chunk of offers. An item with no offers gets one empty chunk for new
  /// ones.
  bool next_chunk() {
    return ++index_ <= static_cast<ptrdiff_t>(item_.offers.size()) ||
           (index_ == 1 && static_cast<bool>(step_));
  }

  bool in_head() const { return index_ == 0; }

  const Chunk& chunk() const {
    static const Chunk kEmpty;
    if (in_head()) return item_.head;
    return item_.offers.empty() ? kEmpty : item_.offers[index_ - 1];
  }

  bool has_step() const {
    if (!step_) return false;
    if (in_head()) return !key::in_region(step_.key());
    return index_ >= static_cast<ptrdiff_t>(item_.offers.size()) ||
           key::number_in(step_.key()) < item_.offers[index_].first_region();
  }

  /// Calls `visit(key, stored, const Step*)` for each key in the chunk or its steps. `stored` is the encoded
  /// layer, or empty.
  void pair_up(auto&& visit) {
    merge(chunk().bytes(), visit, [] { return true; });
  }

  /// The same in a chunk of offers, but each run of regions that have no step goes to `pass(pairs)` whole.
  void pair_up_by_region(auto&& visit, auto&& pass) {
    std::string_view rest = chunk().bytes();
    while (has_step()) {
      const RegionNo region = key::number_in(step_.key());
      pass(take_below(rest, region));
      merge(take_below(rest, region + 1), visit, [&] { return key::number_in(step_.key()) == region; });
    }
    pass(rest);
  }

 private:
  static std::string_view take_below(std::string_view& pairs, RegionNo region) {
    const std::string_view all = pairs;
    for (ByteReader in(pairs); !in.done() && key::number_in(in.text()) < region; pairs = in.rest()) in.text();
    return all.substr(0, all.size() - pairs.size());
  }

  void merge(std::string_view pairs, auto&& visit, auto&& takes_step) {
    PairReader stored(pairs);
    for (; has_step() && takes_step(); ++step_) {
      for (; stored && stored.key() < step_.key(); ++stored) visit(stored.key(), stored.body(), nullptr);
      const bool both = stored && stored.key() == step_.key();
      const Step step = Step::decode(step_.body());
      visit(step_.key(), both ? stored.body() : std::string_view(), &step);
      if (both) ++stored;
    }
    for (; stored; ++stored) visit(stored.key(), stored.body(), nullptr);
  }

  const Item& item_;
  PairReader step_;
  ptrdiff_t index_ = -1;
};

inline Layer layer_in(std::string_view stored) { return stored.empty() ? Layer{} : Layer::decode(stored); }

/// Calls `visit(const Cell& stored, const Cell* given)` for each property in either list. A property that is
/// not stored comes as an empty cell.
void pair_cells(std::string_view stored_cells, std::string_view given_cells, auto&& visit) {
  CellReader stored(stored_cells);
  for (CellReader given(given_cells); given; ++given) {
    for (; stored && stored->property < given->property; ++stored) visit(*stored, nullptr);
    if (stored && stored->property == given->property) {
      visit(*stored, &*given);
      ++stored;
    } else {
      visit(Cell{.property = given->property, .value = {}, .stamp = {}}, &*given);
    }
  }
  for (; stored; ++stored) visit(*stored, nullptr);
}

}  // namespace skua

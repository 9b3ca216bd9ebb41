#include "core/engine/decide.hpp"

#include "core/base/json_merge.hpp"
#include "core/catalog/pricing.hpp"
#include "core/engine/walk.hpp"

namespace skua {
namespace {

bool is_under(std::string_view key, const std::optional<std::string_view>& prefix) {
  return prefix && key.starts_with(*prefix);
}

class Decider {
 public:
  Decider(const Edit& edit, const Names& names, Change& change)
      : edit_(edit), floors_(names), change_(change) {}

  void run(const Item& item) {
    for (Walk walk(item, edit_.steps); walk.next_chunk();) {
      if (!walk.in_head()) floors_.move_to(key::kRegion);
      if (!walk.has_step() && !empties(key::kRegion)) continue;
      const auto each = [&](std::string_view key, std::string_view stored, const Step* step) {
        visit(key, stored, step);
      };
      if (walk.in_head() || empties(key::kRegion)) {
        walk.pair_up(each);
      } else {
        walk.pair_up_by_region(each, [](std::string_view) {});
      }
    }
    if (refused_ && refused_->empty()) change_.steps.clear();
  }

 private:
  /// A removed layer takes its values along even where nothing clears them, as in a carried delete.
  bool empties(std::string_view key) const { return floors_.cleared() || is_under(key, removed_); }

  void visit(std::string_view key, std::string_view stored, const Step* step) {
    const Layer layer = layer_in(stored);
    bool clears = step != nullptr && step->clears;
    const Stamp inherited = floors_.move_to(key);
    if (clears && is_later(inherited.join(layer.floor))) {
      clears = false;
      change_.stale = true;
    }
    floors_.add(key, layer.floor, clears);
    if (step == nullptr && !empties(key)) return;

    std::string_view given = step != nullptr ? step->cells : std::string_view();
    if (is_refused(key, layer, given)) given = {};
    thread_local std::string cells;
    cells.clear();
    CellWriter out(cells);
    const Value implied =
        edit_.echoes_view && key == key::kBase ? implied_availability(layer, given) : Value{};
    pair_cells(layer.cells, given,
               [&](const Cell& old, const Cell* cell) { decide_cell(key, old, cell, implied, out); });

    // An empty step for what an earlier removal left makes `apply` drop the stamps that this clear covers.
    const bool tidies = step == nullptr && !layer.exists();
    if (clears || tidies || !cells.empty()) put_step(change_.steps, key, {clears, cells});
  }

  /// A layer that was removed at a higher version, or after a late edit came, stays removed, with all that
  /// belongs to it.
  bool is_refused(std::string_view key, const Layer& layer, std::string_view given) {
    if (is_under(key, refused_)) return true;
    if ((edit_.version == kUnversioned && !edit_.is_late) || layer.exists() || !Layer{{}, given}.exists())
      return false;
    const CellReader first(layer.cells);
    if (!is_superseded(first && first->property == prop::kId ? *first : Cell{}) && !is_dropped_since(layer))
      return false;
    change_.stale = true;
    refused_ = key::belongings_of(key);
    return true;
  }

  bool is_dropped_since(const Layer& layer) const {
    if (!edit_.is_passed_by) return false;
    for (CellReader cell(layer.cells); cell; ++cell) {
      if (cell->property == kDropMark) return is_later(cell->stamp);
    }
    return false;
  }

  bool is_later(const Stamp& stamp) const { return edit_.is_late && stamp.written > edit_.written; }

  bool is_superseded(const Cell& old) const {
    if (edit_.version == kUnversioned && !edit_.is_late) return false;
    const Stamp stamp = old.stamp.join(floors_.over(old.property));
    return is_later(stamp) || (edit_.version != kUnversioned && edit_.version < stamp.version);
  }

  void decide_cell(std::string_view key, const Cell& old, const Cell* cell, const Value& implied,
                   CellWriter& out) {
    const bool replaced = floors_.replaces(old.property);
    if (cell == nullptr && (!old.value || !(replaced || is_under(key, removed_)))) return;
    Value value = cell != nullptr ? cell->value : Value{};
    // A value may outrank its own layer, if it was removed with a version and set again without one.
    if (is_superseded(old) && !is_under(key, removed_)) {
      change_.stale |= old.property != prop::kId || !value;
      // Deleting only the older values would leave a stump of an item that is still in use.
      if (edit_.is_late && old.property == prop::kId && !value && key == key::kBase) refused_ = "";
      return;
    }
    // Storing what View only implied would pin it, and later stock changes would no longer move it.
    if (old.property == prop::kAvailable && !old.value && value == implied) value = {};
    std::string merged;
    if (edit_.method == Method::Patch && value.tag == Tag::Json) {
      merged = apply_merge_patch(old.value.tag == Tag::Json ? old.value.bytes : "null", value.bytes);
      value.bytes = merged;
    }
    if (value != old.value) {
      out.put(old.property, value);
      note_change(key, old, value);
      if (old.property == prop::kId && !value && !is_under(key, removed_)) removed_ = key::belongings_of(key);
    } else if (!replaced) {
      out.touch(old.property);
    }
  }

  /// What an unset `available` reads as, with the stock that the edit asks for.
  Value implied_availability(const Layer& stored, std::string_view given) const {
    Pricing pricing;
    if (!floors_.replaces(prop::kStock)) pricing.stock = stored.get(prop::kStock);
    for (CellReader cell(given); cell; ++cell) {
      if (cell->property == prop::kStock) pricing.stock = cell->value;
    }
    return Value::of(pricing.is_available());
  }

  void note_change(std::string_view key, const Cell& old, const Value& value) {
    const PropertyNo property = old.property;
    const bool is_base = key == key::kBase;
    change_.changed = true;
    change_.removes_override |= property == prop::kId && !value && !is_base;
    change_.pricing |= !key::in_region(key) &&
                       (property == prop::kId || (property >= prop::kPrice && property <= prop::kAvailable));
    change_.sale_bounds |= property == prop::kSaleStart || property == prop::kSaleEnd;
    change_.available |= is_base && property == prop::kAvailable;
    change_.categories |= is_base && property == prop::kCategories;
    change_.parent |= is_base && property == prop::kParentId;
    if (value.tag == Tag::Json && old.value.tag == Tag::Json) {
      change_.patches.push_back(
          {std::string(key), property, {Tag::Json, make_merge_patch(old.value.bytes, value.bytes)}});
    }
  }

  const Edit& edit_;
  Floors floors_;
  Change& change_;
  /// The prefixes of the keys whose values are refused, and of those that go with a removed layer.
  std::optional<std::string_view> refused_;
  std::optional<std::string_view> removed_;
};

}  // namespace

void decide(const Item& item, const Edit& edit, const Names& names, Change& change) {
  change = {.steps = std::move(change.steps), .patches = {}};
  change.steps.clear();
  Decider(edit, names, change).run(item);
}

}  // namespace skua

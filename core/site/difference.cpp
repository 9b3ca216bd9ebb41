#include "core/site/difference.hpp"

#include "core/engine/decide.hpp"
#include "core/engine/slice.hpp"

namespace skua {
namespace {

constexpr int kPassShift = 32;

/// The steps of a write that makes any item into this one.
void encode_whole(const Item& item, std::string& steps) {
  steps = deletion(item.id).steps;
  std::string cells;
  const auto add = [&](const Chunk& chunk) {
    for (PairReader pair(chunk.bytes()); pair; ++pair) {
      cells.clear();
      CellWriter out(cells);
      for (CellReader cell(pair.layer().cells); cell; ++cell) {
        if (cell->value) out.put(cell->property, cell->value);
      }
      if (!cells.empty()) put_step(steps, pair.key(), {false, cells});
    }
  };
  add(item.head);
  std::ranges::for_each(item.offers, add);
}

class Differ {
 public:
  Differ(const Store& before, const Store& after, const DifferenceVisitor& visit)
      : names_(before.names()),
        tree_before_(before.categories()),
        tree_after_(after.categories()),
        visit_(visit) {}

  /// Returns whether to go on.
  bool compare(DifferencePlace place, ItemType type, const ItemPtr& was, const ItemPtr& is) {
    static const Item kNothing;
    const Item& before = exists(was) ? *was : kNothing;
    if (!exists(is)) {
      Entry entry{.flags = Entry::kDelta | Entry::kDeletes, .id = before.id};
      if (type == ItemType::Product) note_former_categories(before, *tree_before_, former_categories_, entry);
      return !before.exists || visit_(place, type, entry);
    }
    Shown shown;
    change_ = {};
    if (was != is) {
      encode_whole(*is, steps_);
      decide(before, {.id = is->id, .steps = steps_}, names_, change_);
      shown = std::move(change_.patches);
      if (change_.removes_override) show_emptied_groups(before, *is, change_.steps, shown);
      if (type == ItemType::Product)
        show_price_changes(before, *is, Reach::Everything, change_.available, shown);
    }
    const size_t without_paths = shown.size();
    show_paths(type, before, *is, shown);
    const bool has_moved = change_.categories || shown.size() > without_paths;
    if (!change_.changed && shown.empty()) return true;
    sort_shown(shown);
    const std::string encoded = encode(shown);
    Entry entry{
        .flags = Entry::kDelta | Entry::kSteps, .id = is->id, .steps = change_.steps, .shown = encoded};
    if (!before.exists) entry.flags |= Entry::kCreates;
    if (type == ItemType::Product && before.exists && has_moved)
      note_former_categories(before, *tree_before_, former_categories_, entry);
    return visit_(place, type, entry);
  }

 private:
  void show_paths(ItemType type, const Item& before, const Item& after, Shown& shown) const {
    const auto path_of = [&](const CategoryTree& tree, const Item& item) {
      if (type == ItemType::Product) return tree.paths_of(item.base().get(prop::kCategories));
      const CategoryTree::Node* node =
          type == ItemType::Category && item.exists ? tree.find(item.id) : nullptr;
      return node != nullptr ? OwnedValue{Tag::String, node->path} : OwnedValue();
    };
    OwnedValue path = path_of(*tree_after_, after);
    if (path == path_of(*tree_before_, before)) return;
    shown.push_back({std::string(key::kBase), type == ItemType::Product ? prop::kCategoryPaths : prop::kPath,
                     std::move(path)});
  }

  const Names& names_;
  CategoryTreePtr tree_before_;
  CategoryTreePtr tree_after_;
  const DifferenceVisitor& visit_;
  std::string steps_;
  std::string former_categories_;
  Change change_;
};

}  // namespace

void for_each_difference(const Store& before, const Store& after, DifferencePlace first,
                         const DifferenceVisitor& visit) {
  Differ differ(before, after, visit);
  bool goes_on = true;
  auto start = static_cast<ItemNo>(first);
  for (uint64_t pass = first >> kPassShift; goes_on && pass < 2 * kTypesByDependence.size(); ++pass) {
    const ItemType type = kTypesByDependence[pass / 2];
    const bool finds_deleted = pass % 2 == 1;
    (finds_deleted ? before : after)
        .scan(type, std::exchange(start, 0), [&](ItemNo number, const ItemPtr& item) {
          const DifferencePlace place = pass << kPassShift | number;
          if (!finds_deleted) return goes_on = differ.compare(place, type, before.find(type, item->id), item);
          return goes_on = exists(after.find(type, item->id)) || differ.compare(place, type, item, nullptr);
        });
  }
}

void for_each_difference(const Store& before, const Store& after, const ItemIds& ids,
                         const DifferenceVisitor& visit) {
  Differ differ(before, after, visit);
  for (const ItemType type : kTypesByDependence) {
    for (const std::string& id : ids[type]) {
      if (!differ.compare(0, type, before.find(type, id), after.find(type, id))) return;
    }
  }
}

void add_changed_since(const Store& store, Tick first, ItemIds& ids) {
  for (const ItemType type : kItemTypes) {
    store.for_each_slot(type, [&](const Slot& slot) {
      if (slot.item->changed >= first) ids[type].insert(slot.item->id);
    });
  }
}

bool DifferenceCounts::add(ItemType type, const Entry& entry) {
  OfType& counts = types[type];
  ++(entry.has(Entry::kCreates)   ? counts.added
     : entry.has(Entry::kDeletes) ? counts.deleted
                                  : counts.changed);
  return true;
}

void DifferenceCounts::write(JsonWriter& out) const {
  const auto write_members = [&](const OfType& counts) {
    out.member("added", counts.added).member("changed", counts.changed).member("deleted", counts.deleted);
  };
  OfType total;
  for (const OfType& counts : types.values) {
    total = {total.added + counts.added, total.changed + counts.changed, total.deleted + counts.deleted};
  }
  out.begin_object();
  write_members(total);
  for (const ItemType type : kItemTypes) {
    out.key(name_of(type)).begin_object();
    write_members(types[type]);
    out.end_object();
  }
  out.end_object();
}

void DifferencePacker::add(ItemType type, const Entry& entry) {
  if (type != head_.type || head_.entries == Switch::kPartEntries || body_.size() >= Slice::kMaxBytes)
    flush();
  head_.type = type;
  head_.deltas = ++head_.entries;
  Encoder{body_}(entry);
}

void DifferencePacker::flush() {
  if (head_.entries == 0) return;
  take_(std::make_shared<LogRecord>(LogRecord{0, RecordKind::Difference, 0, now_,
                                              encode(std::exchange(head_, {})), std::exchange(body_, {})}));
}

}  // namespace skua

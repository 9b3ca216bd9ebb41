#pragma once

#include <absl/container/flat_hash_map.h>

#include "core/engine/decide.hpp"
#include "core/engine/overlay.hpp"
#include "core/engine/sale_schedule.hpp"
#include "core/engine/settings.hpp"

namespace skua {

/// All that deciding a snapshot's writes reads and changes.
struct Workbench {
  Workbench(Store& store, Ticks& site_ticks, const EngineSettings& engine_settings);

  Overlay overlay;
  SaleSchedule sales;
  Ticks& ticks;
  EngineSettings settings;
  /// While a move of categories is being announced: the tree before it. nullptr if readers may know others
  /// too.
  CategoryTreePtr tree_before_move;
};

/// A decided write, ready for the log.
struct Plan {
  Micros time = 0;
  WriteHead head;
  std::string body;
  /// The items that have a new version, for the sinks.
  std::vector<ItemNo> replaced;
};

enum class Verdict : uint8_t { Changed, Unchanged, Stale };

inline void count(Verdict verdict, Counts& counts) {
  ++(verdict == Verdict::Changed ? counts.changed
     : verdict == Verdict::Stale ? counts.stale
                                 : counts.unchanged);
}

/// Builds one log record. Each call decides on one item, and applies the result to the overlay.
class Draft {
 public:
  /// At most `capacity` calls may follow.
  Draft(Workbench& bench, ItemType type, const BatchInfo& batch, Micros now, size_t capacity);

  WriteHead& head() { return plan_.head; }

  /// `number` is the item's, or kNoItem. Throws a Problem, having changed nothing, if the edit must be
  /// rejected.
  Verdict edit(ItemNo number, const Edit& edit, const Digest& digest);
  void repeat(ItemNo number) { add({.flags = Entry::kRepeat | Entry::kNamed, .number = number}); }
  void keep_in_sync(ItemNo number) { add({.flags = Entry::kNamed, .number = number}); }
  /// The same for an id that has no number yet.
  void keep_in_sync(std::string_view id);
  /// Raises the stamps of what the steps clear or touch, and changes no value.
  void stamp(ItemNo number, std::string_view steps, Tick written) {
    add({.flags = Entry::kSteps | Entry::kBackdated, .number = number, .steps = steps, .written = written});
  }
  /// A tick between those of the entries before and after.
  Tick hold_tick();
  void purge(ItemNo number) { add({.flags = Entry::kPurge, .number = number}); }
  /// Moves a product's clock up to now, with a delta if a sale started or ended.
  void refresh_sales(ItemNo number);
  /// A delta that holds only a derived value of the item's own.
  void restate(ItemNo number, PropertyNo property, OwnedValue value);

  Plan finish();

 private:
  const Slot& slot(ItemNo number) const { return bench_.overlay.slot(plan_.head.type, number); }
  Slot advanced(const Entry& entry) const;
  void add(const Entry& entry) { add(entry, advanced(entry)); }
  void add(Entry entry, Slot next);
  void check(const Item& before, const Item& after) const;
  void show_derived(ItemNo number, const Item& before, const Item& after);
  void show_path(const Item& before, const Item& after);
  void settle_categories();

  Workbench& bench_;
  Plan plan_;
  Change change_;
  /// What the entry being built shows.
  Shown shown_;
  std::string encoded_shown_;
  /// Only in a record of categories.
  std::optional<CategoryEditor> categories_;
  /// The categories that changed in this record, with the path that their last delta gave.
  absl::flat_hash_map<std::string, std::string> told_paths_;
};

}  // namespace skua

#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include <optional>

#include "core/catalog/item.hpp"

namespace skua {

/// For each product with a sale bound ahead of its clock, a time no later than the first such bound.
class SaleSchedule {
 public:
  /// Looks through all of a product, and replaces what was known of it.
  void reset(ItemNo number, const Item& product);
  /// Looks only at the bounds in a change, and brings the product's time forward if one is earlier.
  void note(ItemNo number, std::string_view steps, Micros clock);
  void remove(ItemNo number);

  bool is_due(ItemNo number, Micros now) const;
  /// The earliest time and its product.
  std::optional<std::pair<Micros, ItemNo>> first() const;

 private:
  void note_cells(ItemNo number, std::string_view cells, Micros clock);

  absl::btree_set<std::pair<Micros, ItemNo>> by_time_;
  absl::flat_hash_map<ItemNo, Micros> by_number_;
};

}  // namespace skua

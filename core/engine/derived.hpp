#pragma once

#include <limits>
#include <string>
#include <tuple>
#include <vector>

#include "core/catalog/category_tree.hpp"

namespace skua {

struct Entry;

/// A value that View or a delta shows beside the stored ones, or in place of one.
struct ShownCell {
  /// As a property: the whole group at this key is null. The empty key stands for `overrides`.
  static constexpr PropertyNo kGroupGone = std::numeric_limits<PropertyNo>::max();

  std::string key;
  PropertyNo property = 0;
  OwnedValue value;

  auto place() const { return std::tie(key, property); }
  static void fields(auto& self, auto& archive) {
    archive(self.key, self.property, self.value.tag, self.value.bytes);
  }
};

/// In the order of key, then property, once `sort_shown` has run.
using Shown = std::vector<ShownCell>;

void sort_shown(Shown& shown);

/// Everything that View shows of an item beyond what is stored. Sorted.
Shown derive(const Item& item, ItemType type, const CategoryTree& categories);

/// Which of a product's derived prices may differ between two versions.
enum class Reach : uint8_t { ChangedOffers, Everything };

/// Adds the derived prices and availability that differ. With `restate_available`, that one is added anyway.
void show_price_changes(const Item& before, const Item& after, Reach reach, bool restate_available,
                        Shown& shown);

/// Adds a null for each group of overrides that a change emptied, since View leaves empty groups out.
void show_emptied_groups(const Item& before, const Item& after, std::string_view steps, Shown& shown);

/// Gives the entry the product's former categories, as that tree has them. `bytes` must outlast the entry.
void note_former_categories(const Item& product, const CategoryTree& tree, std::string& bytes, Entry& entry);

}  // namespace skua

#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/catalog/item.hpp"

namespace skua {

inline constexpr std::string_view kPathSeparator = " > ";

/// Finds a category by id. nullptr if there is none.
using CategoryLookup = std::function<const Item*(std::string_view id)>;

/// The names from the root down to a category, as "A > B". A category with no name shows its id, and one
/// whose parent has not arrived is a root.
std::string category_path(const Item& category, const CategoryLookup& lookup);

/// An immutable picture of a snapshot's categories.
class CategoryTree {
 public:
  struct Node {
    ItemPtr item;
    std::string path;
    const Node* parent = nullptr;
    std::vector<const Node*> children;
  };

  CategoryTree() = default;
  explicit CategoryTree(const std::vector<ItemPtr>& categories);
  CategoryTree(const CategoryTree&) = delete;
  CategoryTree& operator=(const CategoryTree&) = delete;
  ~CategoryTree() = default;

  /// nullptr if there is no such category.
  const Node* find(std::string_view id) const;
  const std::vector<Node>& nodes() const { return nodes_; }

  /// A product's `category_paths`, given its `categories`. Absent if it has none that have arrived.
  OwnedValue paths_of(const Value& categories) const;
  /// The ids in a product's `categories`, and those of all the categories above them.
  std::vector<std::string> lineage_of(const Value& categories) const;

 private:
  std::vector<Node> nodes_;
  absl::flat_hash_map<std::string_view, Node*> by_id_;
};

using CategoryTreePtr = std::shared_ptr<const CategoryTree>;

}  // namespace skua

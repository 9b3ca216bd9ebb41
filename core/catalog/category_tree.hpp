#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/base/shared_map.hpp"
#include "core/catalog/item.hpp"

namespace skua {

inline constexpr std::string_view kPathSeparator = " > ";

/// An immutable picture of a snapshot's categories. It has no cycle, and at most kMaxCategoryDepth levels.
class CategoryTree {
 public:
  struct Node {
    ItemPtr item;
    /// The names from the root down, as "A > B". A category with no name shows its id.
    std::string path;
    /// nullptr also if its parent has not arrived.
    const Node* parent = nullptr;
  };

  CategoryTree() = default;
  explicit CategoryTree(const std::vector<ItemPtr>& categories);

  bool empty() const { return nodes_.empty(); }
  /// nullptr if there is no such category.
  const Node* find(std::string_view id) const;
  /// The categories that have this path.
  std::vector<const Node*> at_path(std::string_view path) const;
  /// In no particular order.
  std::vector<const Node*> children_of(const Node& parent) const;

  /// A product's `category_paths`, given its `categories`. Absent if it has none that have arrived.
  OwnedValue paths_of(const Value& categories) const;
  /// The ids in a product's `categories`, and those of all the categories above them.
  std::vector<std::string> lineage_of(const Value& categories) const;

 private:
  friend class CategoryEditor;
  using Ids = SharedMap<std::monostate>;

  SharedMap<std::shared_ptr<const Node>> nodes_;
  /// By `parent_id`, whether or not that category has arrived.
  SharedMap<Ids> children_;
};

using CategoryTreePtr = std::shared_ptr<const CategoryTree>;

/// Makes the next tree, which shares with the one before all but the categories that changed and those below.
class CategoryEditor {
 public:
  explicit CategoryEditor(CategoryTreePtr before) : before_(std::move(before)), tree_(*before_) {}

  /// Throws a Problem (Invalid) if the tree would have a cycle, or be too deep, with this category in it.
  void check(const Item& category) const;
  /// A tombstone removes its category.
  void put(const ItemPtr& category);
  /// As things stand after the calls of `put` so far.
  std::string path_of(const Item& category) const;

  /// Ends the editing. `affected` gets the ids that were put and those below them, parents first.
  CategoryTree finish(std::vector<std::string>& affected);

 private:
  const Item* find(std::string_view id) const;
  size_t levels_below(std::string_view id) const;
  bool is_below_changed(const Item& category) const;
  void renew(const ItemPtr& category, const CategoryTree::Node* parent, std::vector<std::string>& affected);
  void renew_children(std::string_view id, const CategoryTree::Node* node,
                      std::vector<std::string>& affected);

  CategoryTreePtr before_;
  /// Its `children_` follow each `put`, and its nodes only `finish`.
  CategoryTree tree_;
  absl::flat_hash_map<std::string, ItemPtr> changed_;
  /// The keys of `changed_`, as they came.
  std::vector<std::string> order_;
};

}  // namespace skua

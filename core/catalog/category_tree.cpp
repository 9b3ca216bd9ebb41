#include "core/catalog/category_tree.hpp"

#include "core/base/limits.hpp"

namespace skua {

std::string category_path(const Item& category, const CategoryLookup& lookup) {
  std::string path;
  const Item* step = &category;
  for (size_t depth = 0; step != nullptr && depth < kMaxCategoryDepth; ++depth) {
    const Layer base = step->base();
    const Value name = base.get(prop::kName);
    if (depth > 0) path.insert(0, kPathSeparator);
    path.insert(0, name ? name.bytes : step->id);
    const Value parent = base.get(prop::kParentId);
    step = parent ? lookup(parent.bytes) : nullptr;
  }
  return path;
}

CategoryTree::CategoryTree(const std::vector<ItemPtr>& categories) {
  nodes_.reserve(categories.size());
  for (const ItemPtr& item : categories) {
    nodes_.emplace_back().item = item;
    by_id_.emplace(item->id, &nodes_.back());
  }
  const CategoryLookup lookup = [this](std::string_view id) {
    const Node* node = find(id);
    return node != nullptr ? node->item.get() : nullptr;
  };
  for (Node& node : nodes_) {
    node.path = category_path(*node.item, lookup);
    const auto parent = by_id_.find(node.item->base().get(prop::kParentId).bytes);
    if (parent == by_id_.end()) continue;
    node.parent = parent->second;
    parent->second->children.push_back(&node);
  }
}

const CategoryTree::Node* CategoryTree::find(std::string_view id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

std::vector<std::string> CategoryTree::lineage_of(const Value& categories) const {
  std::vector<std::string> ids;
  categories.for_each([&](const Value& id) {
    ids.emplace_back(id.bytes);
    for (const Node* node = find(id.bytes); node != nullptr && node->parent != nullptr; node = node->parent)
      ids.push_back(node->parent->item->id);
  });
  return ids;
}

OwnedValue CategoryTree::paths_of(const Value& categories) const {
  OwnedValue paths;
  categories.for_each([&](const Value& id) {
    const Node* node = find(id.bytes);
    if (node == nullptr) return;
    paths.tag = Tag::List;
    put_value(paths.bytes, Value::of_text(node->path));
  });
  return paths;
}

}  // namespace skua

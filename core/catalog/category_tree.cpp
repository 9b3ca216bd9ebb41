#include "core/catalog/category_tree.hpp"

#include <fmt/format.h>

#include "core/base/limits.hpp"
#include "core/base/problem.hpp"
#include "core/base/text.hpp"

namespace skua {
namespace {

/// Empty for a root, as no category has that id.
std::string_view parent_id(const Item& category) { return category.base().get(prop::kParentId).bytes; }

std::string path_below(std::string parent_path, bool has_parent, const Item& category) {
  const Value name = category.base().get(prop::kName);
  return parent_path.append(has_parent ? kPathSeparator : "").append(name ? name.bytes : category.id);
}

}  // namespace

CategoryTree::CategoryTree(const std::vector<ItemPtr>& categories) {
  CategoryEditor editor(std::make_shared<CategoryTree>());
  for (const ItemPtr& category : categories) editor.put(category);
  std::vector<std::string> affected;
  *this = editor.finish(affected);
}

const CategoryTree::Node* CategoryTree::find(std::string_view id) const {
  const auto* found = nodes_.find(id);
  return found == nullptr ? nullptr : found->get();
}

std::vector<const CategoryTree::Node*> CategoryTree::at_path(std::string_view path) const {
  std::vector<const Node*> found;
  nodes_.for_each([&](const std::string& /*id*/, const auto& node) {
    if (node->path == path) found.push_back(node.get());
  });
  return found;
}

std::vector<const CategoryTree::Node*> CategoryTree::children_of(const Node& parent) const {
  std::vector<const Node*> children;
  if (const Ids* ids = children_.find(parent.item->id))
    ids->for_each([&](const std::string& id, std::monostate) { children.push_back(find(id)); });
  return children;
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

const Item* CategoryEditor::find(std::string_view id) const {
  if (const auto found = changed_.find(as_absl(id)); found != changed_.end())
    return exists(found->second) ? found->second.get() : nullptr;
  const CategoryTree::Node* node = before_->find(id);
  return node != nullptr ? node->item.get() : nullptr;
}

size_t CategoryEditor::levels_below(std::string_view id) const {
  size_t levels = 0;
  if (const CategoryTree::Ids* children = tree_.children_.find(id)) {
    children->for_each([&](const std::string& child, std::monostate) {
      levels = std::max(levels, 1 + levels_below(child));
    });
  }
  return levels;
}

void CategoryEditor::check(const Item& category) const {
  size_t levels = 0;
  for (const Item* step = &category; step != nullptr; step = find(parent_id(*step))) {
    ++levels;
    if (parent_id(*step) != category.id) continue;
    throw Problem(Fault::Invalid, "category_cycle",
                  fmt::format("{} would be its own ancestor", quoted(category.id)), "parent_id");
  }
  if (levels + levels_below(category.id) > kMaxCategoryDepth) {
    throw Problem(Fault::Invalid, "category_too_deep",
                  fmt::format("categories nest at most {} deep", kMaxCategoryDepth), "parent_id");
  }
}

void CategoryEditor::put(const ItemPtr& category) {
  const Item* old = find(category->id);
  const std::string_view from = old != nullptr ? parent_id(*old) : "";
  const std::string_view to = category->exists ? parent_id(*category) : "";
  if (from != to && !from.empty()) {
    CategoryTree::Ids& siblings = tree_.children_[from];
    siblings.erase(category->id);
    if (siblings.empty()) tree_.children_.erase(from);
  }
  if (from != to && !to.empty()) tree_.children_[to][category->id] = {};
  if (changed_.insert_or_assign(category->id, category).second) order_.push_back(category->id);
}

std::string CategoryEditor::path_of(const Item& category) const {
  const Item* parent = find(parent_id(category));
  return path_below(parent != nullptr ? path_of(*parent) : "", parent != nullptr, category);
}

/// A parent that has just been deleted counts too.
bool CategoryEditor::is_below_changed(const Item& category) const {
  for (const Item* step = &category; step != nullptr; step = find(parent_id(*step))) {
    if (changed_.contains(as_absl(parent_id(*step)))) return true;
  }
  return false;
}

void CategoryEditor::renew(const ItemPtr& category, const CategoryTree::Node* parent,
                           std::vector<std::string>& affected) {
  const auto node = std::make_shared<const CategoryTree::Node>(CategoryTree::Node{
      category, path_below(parent != nullptr ? parent->path : "", parent != nullptr, *category), parent});
  tree_.nodes_[category->id] = node;
  renew_children(category->id, node.get(), affected);
}

void CategoryEditor::renew_children(std::string_view id, const CategoryTree::Node* node,
                                    std::vector<std::string>& affected) {
  affected.emplace_back(id);
  const CategoryTree::Ids* children = tree_.children_.find(id);
  if (children == nullptr) return;
  children->for_each([&](const std::string& child, std::monostate) {
    const auto changed = changed_.find(child);
    renew(changed != changed_.end() ? changed->second : before_->find(child)->item, node, affected);
  });
}

CategoryTree CategoryEditor::finish(std::vector<std::string>& affected) {
  for (const std::string& id : order_) {
    const ItemPtr& category = changed_.at(id);
    if (!category->exists) {
      tree_.nodes_.erase(id);
      renew_children(id, nullptr, affected);
    } else if (!is_below_changed(*category)) {
      renew(category, before_->find(parent_id(*category)), affected);
    }
  }
  return std::move(tree_);
}

}  // namespace skua

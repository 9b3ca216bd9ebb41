#include "core/feeds/lens.hpp"

#include <algorithm>

#include "core/base/archive.hpp"
#include "core/catalog/audience.hpp"

namespace skua::feeds {
namespace {

constexpr size_t kPlacementsKept = 20'000;

bool is_hidden(const Item& product) {
  if (product.base().get(prop::kHidden).is_true()) return true;
  bool has_variants = false;
  bool shows_one = false;
  product.for_each_sku([&](std::string_view /*sku*/, const Layer& layer) {
    has_variants = true;
    shows_one = shows_one || !layer.get(prop::kHidden).is_true();
  });
  return has_variants && !shows_one;
}

}  // namespace

Lens::Lens(PartnerPtr partner, Frame frame)
    : partner_(std::move(partner)),
      entitlement_(partner_->entitlement),
      frame_(std::move(frame)),
      has_all_categories_(entitlement_.categories.contains(kAll)),
      has_all_regions_(entitlement_.regions.contains(kAll)) {}

bool Lens::sees(const Item* product) const {
  if (product == nullptr || !product->exists || covers(entitlement_.excluded, product->id)) return false;
  bool is_granted = has_all_categories_ || covers(entitlement_.items, product->id);
  if (!is_granted) {
    product->base().get(prop::kCategories).for_each([&](const Value& category) {
      is_granted = is_granted || sees_category(category.bytes);
    });
  }
  return is_granted && !is_hidden(*product);
}

bool Lens::sees_category(std::string_view id) const {
  if (has_all_categories_ || entitlement_.categories.contains(id)) return true;
  for (const CategoryTree::Node* node = frame_.tree->find(id); node != nullptr; node = node->parent) {
    if (entitlement_.categories.contains(node->item->id)) return true;
  }
  return false;
}

const Item* Lens::region(RegionNo number) const {
  const Item* region = frame_.regions->find(number);
  return region != nullptr && (has_all_regions_ || entitlement_.regions.contains(region->id)) ? region
                                                                                              : nullptr;
}

std::string_view Lens::name_of(PropertyNo number) const {
  constexpr Audience kOutsider{true, {}};
  const Property* property = frame_.schema->find(number);
  if (property == nullptr || !(kOutsider.sees(*property) || covers(entitlement_.properties, property->name)))
    return {};
  // A delta line has members of these names.
  if (property->name == "feed") return "_feed";
  if (property->name == "op") return "_op";
  return property->name;
}

std::string_view Lens::parent_of(std::string_view category) const {
  const CategoryTree::Node* node = frame_.tree->find(category);
  if (node == nullptr || node->parent == nullptr || !sees_category(node->parent->item->id)) return {};
  return node->parent->item->id;
}

const Placement& Lens::place(const Item& product) {
  const Value categories = product.base().get(prop::kCategories);
  if (const auto found = placements_.find(as_absl(categories.bytes)); found != placements_.end())
    return found->second;
  if (placements_.size() >= kPlacementsKept) placements_.clear();
  Placement& placement = placements_[as_absl(categories.bytes)];
  std::set<std::string_view> lineage;
  categories.for_each([&](const Value& category) {
    if (!sees_category(category.bytes)) return;
    placement.categories.emplace_back(category.bytes);
    if (const CategoryTree::Node* node = frame_.tree->find(category.bytes))
      placement.paths.push_back(node->path);
    for (std::string_view id = category.bytes; !id.empty(); id = parent_of(id)) lineage.insert(id);
  });
  placement.lineage = JsonWriter().array(lineage).take();
  placement.digest = digest(encode(placement.categories) + encode(placement.paths));
  return placement;
}

Ids Lens::categories_named(std::string_view id_or_path) const {
  if (frame_.tree->find(id_or_path) != nullptr && sees_category(id_or_path)) return {std::string(id_or_path)};
  Ids ids;
  for (const CategoryTree::Node* node : frame_.tree->at_path(id_or_path)) {
    if (sees_category(node->item->id)) ids.insert(node->item->id);
  }
  return ids;
}

void Lens::write_taxonomy(JsonWriter& out, const Store* store, const std::optional<Ids>& tops) const {
  std::vector<const CategoryTree::Node*> nodes;
  const auto add = [&](std::string_view id) {
    if (const CategoryTree::Node* node = frame_.tree->find(id)) nodes.push_back(node);
  };
  if (tops) {
    std::ranges::for_each(*tops, add);
  } else if (store != nullptr) {
    store->scan(ItemType::Category, 0, [&](ItemNo /*number*/, const ItemPtr& category) {
      if (sees_category(category->id) && parent_of(category->id).empty()) add(category->id);
      return true;
    });
  }
  write_trees(out, std::move(nodes));
}

void Lens::write_trees(JsonWriter& out, std::vector<const CategoryTree::Node*> nodes) const {
  std::ranges::sort(nodes, {}, [](const auto* node) { return std::tie(node->path, node->item->id); });
  out.begin_array();
  for (const CategoryTree::Node* node : nodes) {
    const Value name = node->item->base().get(prop::kName);
    out.begin_object().member("id", node->item->id).member("name", name ? name.bytes : node->item->id);
    write_trees(out.member("path", node->path).key("children"), frame_.tree->children_of(*node));
    out.end_object();
  }
  out.end_array();
}

Columns Lens::columns() const {
  Columns columns;
  frame_.schema->for_each([&](const Property& property) {
    const std::string_view name = name_of(property.number);
    if (!name.empty()) columns.push_back({std::string(name), property.type, property.list});
  });
  return columns;
}

Digest Lens::regions_digest() const {
  std::string ids;
  for (RegionNo number = 0; number < frame_.regions->by_number().size(); ++number) {
    if (const Item* open = region(number)) put_text(ids, open->id);
  }
  return digest(ids);
}

Digest Lens::columns_digest() const { return digest(encode(columns())); }

Digest digest_of(const Entitlement& entitlement) {
  std::string bytes;
  Encoder{bytes}(entitlement.categories, entitlement.items, entitlement.excluded, entitlement.regions,
                 entitlement.properties);
  return digest(bytes);
}

}  // namespace skua::feeds

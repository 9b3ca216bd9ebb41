#include "core/engine/derived.hpp"

#include "core/catalog/pricing.hpp"
#include "core/engine/write_record.hpp"

namespace skua {
namespace {

void show(Shown& shown, std::string_view key, PropertyNo property, const Value& value) {
  if (value) shown.push_back({std::string(key), property, OwnedValue::of(value)});
}

void show_sale(Shown& shown, std::string_view key, const Pricing& pricing, Micros clock) {
  show(shown, key, prop::kEffectivePrice, pricing.effective_price(clock));
  show(shown, key, prop::kOnSale, Value::of(pricing.on_sale(clock)));
}

bool has_any(std::string_view pairs, std::string_view group) {
  for (PairReader pair(pairs); pair; ++pair) {
    if (pair.key().starts_with(group) && pair.layer().exists()) return true;
  }
  return false;
}

bool has_offers(const Item& item) {
  return std::ranges::any_of(item.offers,
                             [](const Chunk& chunk) { return has_any(chunk.bytes(), key::kRegion); });
}

/// With `brief`, the three prices that can only repeat `price` are left out.
void derive_head(const Item& product, bool brief, Shown& shown) {
  if (!product.exists) return;
  const Pricing own{product.base()};
  show(shown, key::kBase, prop::kAvailable, Value::of(own.is_available()));
  if (brief && !own.sale_price && !has_any(product.head.bytes(), key::kSku)) {
    show(shown, key::kBase, prop::kOnSale, Value::of(false));
    return;
  }
  show_sale(shown, key::kBase, own, product.clock);
  const PriceRange range = price_range(product);
  show(shown, key::kBase, prop::kMinPrice, range.min);
  show(shown, key::kBase, prop::kMaxPrice, range.max);
  for (PairReader pair(product.head.bytes()); pair && product.head.has_sale(); ++pair) {
    if (!pair.key().starts_with(key::kSku) || !sets_sale(pair.layer())) continue;
    Pricing variant = own;
    variant.overlay(pair.layer());
    show_sale(shown, pair.key(), variant, product.clock);
  }
}

/// Covers the offers that set a sale, apart from the chunks that are shared with `except`.
void derive_offers(const Item& product, const Item* except, Shown& shown) {
  for (const Chunk& chunk : product.offers) {
    if (!chunk.has_sale()) continue;
    if (except != nullptr && except->chunk_of(chunk.first_region()).data() == chunk.bytes().data()) continue;
    const Layer base = product.base();
    Layer region;
    for (PairReader pair(chunk.bytes()); pair; ++pair) {
      const Layer layer = pair.layer();
      const std::string_view sku = key::name_in(pair.key());
      if (key::local(pair.key()) == key::kBase) region = layer;
      if (!sets_sale(layer)) continue;
      show_sale(shown, pair.key(),
                sku.empty() ? Pricing{base, layer} : Pricing{base, product.sku(sku), region, layer},
                product.clock);
    }
  }
}

}  // namespace

void sort_shown(Shown& shown) { std::ranges::sort(shown, {}, &ShownCell::place); }

Shown derive(const Item& item, ItemType type, const CategoryTree& categories) {
  Shown shown;
  if (type == ItemType::Category) {
    const CategoryTree::Node* node = categories.find(item.id);
    if (node != nullptr) show(shown, key::kBase, prop::kPath, Value::of_text(node->path));
  } else if (type == ItemType::Product) {
    derive_head(item, false, shown);
    derive_offers(item, nullptr, shown);
    show(shown, key::kBase, prop::kCategoryPaths,
         categories.paths_of(item.base().get(prop::kCategories)).view());
    sort_shown(shown);
  }
  return shown;
}

void show_price_changes(const Item& before, const Item& after, Reach reach, bool restate_available,
                        Shown& shown) {
  thread_local Shown was;
  thread_local Shown now;
  was.clear();
  now.clear();
  const bool everything = reach == Reach::Everything;
  if (everything) {
    derive_head(before, true, was);
    derive_head(after, true, now);
  }
  derive_offers(before, everything ? nullptr : &after, was);
  derive_offers(after, everything ? nullptr : &before, now);

  auto old = was.begin();
  const auto show_gone = [&] {
    shown.push_back({std::move(old->key), old->property, {}});
    ++old;
  };
  for (ShownCell& cell : now) {
    while (old != was.end() && old->place() < cell.place()) show_gone();
    const bool existed = old != was.end() && old->place() == cell.place();
    const bool same = existed && old->value == cell.value;
    if (existed) ++old;
    if (!same || (restate_available && cell.property == prop::kAvailable)) shown.push_back(std::move(cell));
  }
  while (old != was.end()) show_gone();
}

void note_former_categories(const Item& product, const CategoryTree& tree, std::string& bytes, Entry& entry) {
  bytes = encode(tree.lineage_of(product.base().get(prop::kCategories)));
  entry.flags |= Entry::kRefiles;
  entry.former_categories = bytes;
}

void show_emptied_groups(const Item& before, const Item& after, std::string_view steps, Shown& shown) {
  const auto show_gone = [&](std::string_view group) {
    shown.push_back({std::string(group), ShownCell::kGroupGone, {}});
  };
  bool any_left = has_offers(after);
  if (!any_left && has_offers(before)) show_gone(key::kRegion);
  for (const std::string_view group : {key::kLang, key::kSku}) {
    const bool left = has_any(after.head.bytes(), group);
    if (!left && has_any(before.head.bytes(), group)) show_gone(group);
    any_left |= left;
  }
  if (!any_left) show_gone({});

  std::string_view checked;
  for (PairReader step(steps); step; ++step) {
    if (!key::in_region(step.key()) || key::name_in(step.key()).empty()) continue;
    const std::string_view group = step.key().substr(0, key::kNumberedSize + 1);
    if (std::exchange(checked, group) == group) continue;
    const RegionNo region = key::number_in(group);
    if (!has_any(after.chunk_of(region), group) && has_any(before.chunk_of(region), group)) show_gone(group);
  }
}

}  // namespace skua

#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "core/catalog/names.hpp"
#include "core/catalog/pricing.hpp"

namespace skua {

/// One override of an item, as a mirror keeps it. A part of its key that does not apply is empty.
struct Override {
  std::string_view region;
  std::string_view sku;
  std::string_view lang;
  Layer layer;
  /// With what it inherits.
  Pricing pricing;
};

/// Calls `visit(const Override&)` for each. `except` is another version with the same layers outside regions:
/// those are then left out, as are the offers whose memory the two share.
void for_each_override(const Item& item, const Item* except, const Names& names, auto&& visit) {
  const Layer base = item.base();
  absl::flat_hash_map<std::string_view, Layer> variants;
  item.for_each_sku([&](std::string_view sku, const Layer& layer) {
    variants.emplace(sku, layer);
    if (except == nullptr) visit(Override{{}, sku, {}, layer, {base, layer}});
  });
  absl::flat_hash_set<const void*> shared;
  if (except == nullptr) {
    item.for_each_lang([&](std::string_view lang, const Layer& layer) {
      visit(Override{{}, {}, lang, layer, {base, layer}});
    });
  } else {
    for (const Chunk& chunk : except->offers) shared.insert(chunk.bytes().data());
  }
  for (const Chunk& chunk : item.offers) {
    if (shared.contains(chunk.bytes().data())) continue;
    std::pair<RegionNo, Layer> whole_region;
    Item::for_each_offer(chunk, [&](RegionNo region, std::string_view sku, const Layer& layer) {
      const std::string_view name = names.name(NameKind::Region, region);
      if (sku.empty()) {
        whole_region = {region, layer};
        return visit(Override{name, {}, {}, layer, {base, layer}});
      }
      const Layer around = whole_region.first == region ? whole_region.second : Layer();
      visit(Override{name, sku, {}, layer, {base, variants[sku], around, layer}});
    });
  }
}

}  // namespace skua

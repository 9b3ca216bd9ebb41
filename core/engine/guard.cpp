#include "core/engine/guard.hpp"

#include <fmt/format.h>

#include "core/base/problem.hpp"

namespace skua {

void guard_drop(std::string_view what, uint64_t before, uint64_t after, int max_drop_percent) {
  if (after >= before || (before - after) * 100 <= before * static_cast<uint64_t>(max_drop_percent)) return;
  throw Problem(
      Fault::Conflict, "guard",
      fmt::format("{} would fall from {} to {}, which is more than {}%; if that is meant, use force", what,
                  before, after, max_drop_percent));
}

uint64_t count_offers(const Item& product, const Regions* regions) {
  uint64_t count = 0;
  for (const Chunk& chunk : product.offers) {
    Item::for_each_offer(chunk, [&](RegionNo region, std::string_view sku, const Layer& layer) {
      if (regions != nullptr && regions->find(region) == nullptr) return;
      bool is_offer = !sku.empty();
      for (CellReader cell(layer.cells); cell && !is_offer; ++cell)
        is_offer = cell->property != prop::kId && cell->value;
      if (is_offer) ++count;
    });
  }
  return count;
}

uint64_t count_offers(const Store& store, const Regions& regions) {
  uint64_t count = 0;
  store.scan(ItemType::Product, 0, [&](ItemNo, const ItemPtr& product) {
    count += count_offers(*product, &regions);
    return true;
  });
  return count;
}

uint64_t count_lost_offers(const Store& before, const Store& after, const Regions& regions) {
  uint64_t had = 0;
  uint64_t has = 0;
  for (ItemNo first = 0;; first += kBlockSlots) {
    std::vector<ItemPtr> was = before.range(ItemType::Product, first, kBlockSlots);
    std::vector<ItemPtr> is = after.range(ItemType::Product, first, kBlockSlots);
    if (was.empty() && is.empty()) return had > has ? had - has : 0;
    was.resize(kBlockSlots);
    is.resize(kBlockSlots);
    for (size_t i = 0; i < kBlockSlots; ++i) {
      if (was[i] == is[i]) continue;
      if (exists(was[i])) had += count_offers(*was[i], &regions);
      if (exists(is[i])) has += count_offers(*is[i], &regions);
    }
  }
}

}  // namespace skua

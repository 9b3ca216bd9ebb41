#include "core/catalog/regions.hpp"

#include "core/catalog/names.hpp"

namespace skua {

Regions::Regions(const std::vector<ItemPtr>& regions, Names& names) {
  by_id_.reserve(regions.size());
  for (const ItemPtr& region : regions) {
    const RegionNo number = names.intern(NameKind::Region, region->id);
    if (by_number_.size() <= number) by_number_.resize(number + 1);
    by_number_[number] = region;
    by_id_.emplace(region->id, number);
    fingerprint_ ^= digest(region->id).low;
  }
}

}  // namespace skua

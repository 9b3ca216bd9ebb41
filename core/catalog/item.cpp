#include "core/catalog/item.hpp"

#include <algorithm>

namespace skua {

Chunk::Chunk(std::string_view pairs, bool has_sale) : size_(pairs.size()), has_sale_(has_sale) {
  auto bytes = std::make_shared_for_overwrite<char[]>(pairs.size());  // NOLINT(*-avoid-c-arrays)
  std::ranges::copy(pairs, bytes.get());
  bytes_ = std::move(bytes);
  const PairReader first(pairs);
  if (first && key::in_region(first.key())) first_region_ = key::number_in(first.key());
}

std::string_view Item::chunk_of(RegionNo region) const {
  const auto* const after = std::ranges::upper_bound(offers, region, {}, &Chunk::first_region);
  return after == offers.begin() ? std::string_view() : std::prev(after)->bytes();
}

Layer Item::layer(std::string_view key) const {
  for (PairReader pair(key::in_region(key) ? chunk_of(key::number_in(key)) : head.bytes()); pair; ++pair) {
    if (pair.key() == key) return pair.layer();
  }
  return {};
}

}  // namespace skua

#pragma once

#include <cstdint>
#include <string_view>

#include "core/engine/store.hpp"

namespace skua {

/// Throws a Problem (Conflict) if a count would fall by more than the percentage. `what` is a plural noun.
void guard_drop(std::string_view what, uint64_t before, uint64_t after, int max_drop_percent);

/// The offers of a product: each variant in each region, and each region that sets something for all of it.
/// With `regions`, only those that it shows.
uint64_t count_offers(const Item& product, const Regions* regions);
uint64_t count_offers(const Store& store, const Regions& regions);

/// How many more offers `before` has than `after`, or 0. It skips the items that they share.
uint64_t count_lost_offers(const Store& before, const Store& after, const Regions& regions);

}  // namespace skua

#pragma once

#include "core/learning/learned.hpp"

namespace skua::learning {

enum class Basis : uint8_t { Query, Item, User, Trending };

/// Gives the product with an id as it is now: nullptr or a tombstone if there is none.
using FindProduct = std::function<ItemPtr(std::string_view id)>;

/// Answers with the JSON of `{items, source}`: only products that can be bought now, and trending ones if
/// that leaves none. Throws a Problem that names the parameter at fault.
std::string recommend(Basis basis, const Parameters& parameters, const Learned& learned,
                      const FindProduct& find_product, const find::SearchContext& context);

}  // namespace skua::learning

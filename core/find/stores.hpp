#pragma once

#include <string>

#include "core/find/index.hpp"

namespace skua::find {

/// Answers with the JSON of the stores near a point where a product is available, nearest first. `product`
/// is the one that the parameter `id` names, or nullptr. Throws a Problem that names the parameter at fault.
std::string nearby_stores(const ItemPtr& product, const Parameters& parameters, const SearchContext& context);

}  // namespace skua::find

#pragma once

#include <optional>

#include "core/find/query.hpp"

namespace skua::find {

/// The catalog's own word for a thing that only its accessories call by the shopper's: "sofa" for `couch`,
/// where covers and cushions are for a "couch/sofa" but nothing is a couch. `sources` are the word's lists.
std::optional<Piece> other_name_for(const Piece& word, std::span<const Source> sources, const Shelf& shelf);

}  // namespace skua::find

#pragma once

#include "core/base/json_writer.hpp"
#include "core/catalog/names.hpp"
#include "core/catalog/regions.hpp"
#include "core/engine/derived.hpp"

namespace skua {

/// Writes an item as View shows it. Overrides for a region that is not in `regions` are left out.
void write_item(JsonWriter& out, const Item& item, ItemType type, const CategoryTree& categories,
                const Regions& regions, const Names& names);

/// Writes a change as a JSON merge patch. `new_id` is the item's id if the change creates it, and else empty.
void write_changes(JsonWriter& out, std::string_view new_id, std::string_view steps, const Shown& shown,
                   const Names& names);

}  // namespace skua

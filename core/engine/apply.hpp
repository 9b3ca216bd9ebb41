#pragma once

#include <functional>

#include "core/catalog/item.hpp"
#include "core/catalog/names.hpp"

namespace skua {

/// The item after a change's steps, stamped with `stamp`. It shares every chunk that they leave alone.
Item apply(const Item& item, std::string_view steps, const Stamp& stamp, const Names& names);

/// The item as if its last write, a PUT, had been made at `tick` instead.
Item restamp(const Item& item, Tick tick);

/// The item with each value replaced by what `convert` returns for it. The view need only last until the next
/// call.
Item convert_values(const Item& item, const std::function<Value(PropertyNo, const Value&)>& convert);

}  // namespace skua

#pragma once

#include <cstdint>
#include <string>

#include "core/catalog/ids.hpp"

namespace skua {
struct Property;
}

namespace skua::loader {

/// 19406 gives "19,406".
std::string grouped(int64_t number);

/// "1 product", "19,406 products".
std::string count_of(int64_t count, ItemType type);

/// "decimal", "string list".
std::string type_of(const Property& property);

}  // namespace skua::loader

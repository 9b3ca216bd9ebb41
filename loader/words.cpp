#include "loader/words.hpp"

#include <fmt/format.h>

#include "core/catalog/coerce.hpp"
#include "core/catalog/schema.hpp"

namespace skua::loader {

std::string grouped(int64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string count_of(int64_t count, ItemType type) {
  constexpr ByType<std::string_view> kPlurals{{"products", "categories", "content items", "regions"}};
  return fmt::format("{} {}", grouped(count), count == 1 ? name_of(type) : kPlurals[type]);
}

std::string type_of(const Property& property) {
  return fmt::format("{}{}", name_of(property.type), property.list ? " list" : "");
}

}  // namespace skua::loader

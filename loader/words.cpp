#include "loader/words.hpp"

#include <fmt/format.h>

namespace skua::loader {

std::string grouped(int64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string count_of(int64_t count, ItemType type) {
  constexpr ByType<std::string_view> kPlurals{{"products", "categories", "content items", "regions"}};
  return fmt::format("{} {}", grouped(count), count == 1 ? name_of(type) : kPlurals[type]);
}

}  // namespace skua::loader

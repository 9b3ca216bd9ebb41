#include "core/mapping/reading.hpp"

#include <fmt/format.h>

#include "core/base/problem.hpp"
#include "core/base/text.hpp"

namespace skua::mapping {

void Reading::read(const Json& record) {
  record_ = &record;
  found_.assign(program_.places.size(), nullptr);
  uses_.assign(record.extent, Use::None);
  visit_members(record, program_.places.front(), true);
}

void Reading::visit(const Json& value, uint32_t number, bool is_single) {
  if (is_single && std::exchange(found_[number], &value) != nullptr) {
    throw Problem(Fault::Invalid, "duplicate_key", fmt::format("{} is given twice", quoted(value.key)),
                  std::string(value.key));
  }
  const Place& place = program_.places[number];
  if (!place.is_on_source) return;
  const bool has_members = value.is_object() && !place.members.empty();
  const bool has_elements = value.is_array() && (place.each != 0 || !place.elements.empty());
  if (has_members) visit_members(value, place, is_single);
  if (has_elements) visit_elements(value, place, is_single);
  if (value.is_null() && is_single) spread_null(value, place);

  if (place.is_read || value.is_null() || ((has_members || has_elements) && value.empty())) {
    use(value) = Use::Wholly;
  } else if (has_members || has_elements) {
    use(value) = std::max(use(value), Use::Partly);
  }
}

void Reading::visit_members(const Json& object, const Place& place, bool is_single) {
  for (const Json& member : object) {
    const auto next = place.members.find(as_absl(member.key));
    if (next != place.members.end()) visit(member, next->second, is_single);
  }
}

void Reading::visit_elements(const Json& array, const Place& place, bool is_single) {
  auto wanted = place.elements.begin();
  uint32_t index = 0;
  for (const Json& element : array) {
    if (place.each != 0) visit(element, place.each, false);
    if (wanted != place.elements.end() && wanted->first == index)
      visit(element, (wanted++)->second, is_single);
    ++index;
  }
}

void Reading::spread_null(const Json& null, const Place& place) {
  for (const auto& [name, number] : place.members) visit(null, number, true);
  for (const auto& [index, number] : place.elements) visit(null, number, true);
}

}  // namespace skua::mapping

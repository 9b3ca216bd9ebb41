#include "core/batches/filter.hpp"

#include <fmt/format.h>

#include "core/base/parse_time.hpp"
#include "core/base/problem.hpp"

namespace skua {
namespace {

/// An empty value would choose everything, which is never what a script with an unset variable meant.
std::string text_in(const Parameters& parameters, std::string_view name) {
  const std::optional<std::string_view> text = parameters.one(name);
  if (text && text->empty()) throw invalid(name, fmt::format("'{}' is empty", name));
  return std::string(text.value_or(""));
}

}  // namespace

FailureFilter read_filter(const Parameters& parameters) {
  FailureFilter filter;
  if (const auto from = parameters.one("from")) filter.from = parse_time(*from, "from");
  if (const auto to = parameters.one("to")) filter.to = parse_time(*to, "to");
  filter.client = text_in(parameters, "client");
  filter.type = text_in(parameters, "itemType");
  if (!filter.type.empty() && filter.type != kSignalsType) parse_item_type(filter.type);
  filter.property = text_in(parameters, "property");
  filter.names_property = !filter.property.empty();
  filter.code = text_in(parameters, "code");
  if (const std::string reason = text_in(parameters, "reason"); !reason.empty()) {
    const size_t colon = reason.rfind(':');
    if (!filter.code.empty() || (filter.names_property && colon != std::string::npos))
      throw invalid("reason", "give 'reason', or 'property' and 'code', but not both");
    filter.code = reason.substr(colon + 1);
    if (colon != std::string::npos) filter.property = reason.substr(0, colon);
    filter.names_property |= colon != std::string::npos;
  }
  return filter;
}

FailureFilter read_filter(const Json& object) {
  Parameters parameters;
  for (const Json& member : object.as_object()) {
    if (!member.is_null()) parameters.add(std::string(member.key), std::string(member.as_string()));
  }
  parameters.allow_only(kFilterNames);
  return read_filter(parameters);
}

}  // namespace skua

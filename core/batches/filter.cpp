#include "core/batches/filter.hpp"

#include <fmt/format.h>

#include "core/base/problem.hpp"

namespace skua {
namespace {

/// An empty value would choose everything, which is never what a script with an unset variable meant.
std::string text_in(const Parameters& parameters, std::string_view name) {
  const std::optional<std::string_view> text = parameters.one(name);
  if (text && text->empty()) throw invalid(name, fmt::format("'{}' is empty", name));
  return std::string(text.value_or(""));
}

Micros time_in(const Parameters& parameters, std::string_view name, Micros fallback) {
  const std::string text = text_in(parameters, name);
  if (text.empty()) return fallback;
  if (const std::optional<Decimal> seconds = parse_datetime(text)) return to_micros(*seconds);
  throw invalid(name,
                fmt::format("'{}' must be a time such as 2027-01-02T14:00:00Z, not {}", name, quoted(text)));
}

}  // namespace

FailureFilter read_filter(const Parameters& parameters) {
  FailureFilter filter;
  filter.from = time_in(parameters, "from", filter.from);
  filter.to = time_in(parameters, "to", filter.to);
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

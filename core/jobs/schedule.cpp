#include "core/jobs/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/problem.hpp"
#include "core/base/quantity.hpp"

namespace skua {
namespace {

constexpr Micros kShortest = 100 * kMillisecond;
constexpr Micros kLongest = 366 * kDay;

}  // namespace

Micros parse_length(const Json& value, std::string_view field) {
  const std::string_view text = value.text;
  const std::optional<Micros> length =
      parse_quantity(text, value.is_number() ? Units{{"", kSecond}} : time_units());
  if (length && *length <= kLongest) return *length / kMillisecond * kMillisecond;
  throw invalid(field,
                fmt::format("{} must be a length of time such as 30s, 15m, 12h or 7d, up to 366d, not {}",
                            quoted(field), text.empty() ? std::string(value.kind_name()) : quoted(text)));
}

Micros parse_schedule(const Json* value, std::string_view field) {
  if (value != nullptr && value->is_object()) {
    value->allow_only({"every"});
    value = &value->at("every");
  }
  if (value == nullptr || value->text == "never") return 0;
  const Micros every = parse_length(*value, field);
  if (every < kShortest) throw invalid(field, fmt::format("{} must be at least 100ms", quoted(field)));
  return every;
}

std::string format_length(Micros length) {
  if (length == 0) return "0s";
  const Units units = time_units();
  const auto unit =
      std::find_if(units.begin(), units.end() - 1, [&](const auto& one) { return length % one.second == 0; });
  return fmt::format("{}{}", length / unit->second, unit->first);
}

}  // namespace skua

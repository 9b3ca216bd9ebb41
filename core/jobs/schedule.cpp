#include "core/jobs/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/problem.hpp"

namespace skua {
namespace {

using Unit = std::pair<std::string_view, Micros>;
constexpr auto kUnits =
    std::to_array<Unit>({{"d", kDay}, {"h", kHour}, {"m", kMinute}, {"s", kSecond}, {"ms", kMillisecond}});
constexpr Micros kShortest = 100 * kMillisecond;
constexpr Micros kLongest = 366 * kDay;

}  // namespace

Micros parse_length(const Json& value, std::string_view field) {
  const std::string_view text = value.text;
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<Decimal> number = Decimal::parse(text.substr(0, end));
  const std::string_view suffix = text.substr(std::min(text.find_first_not_of(' ', end), text.size()));
  const auto* unit =
      std::ranges::find(kUnits, value.is_number() && suffix.empty() ? "s" : suffix, &Unit::first);
  const double length =
      number && unit != kUnits.end() ? number->to_double() * static_cast<double>(unit->second) : -1;
  if (length >= 0 && length <= kLongest) return static_cast<Micros>(length) / kMillisecond * kMillisecond;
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
  const auto* unit = std::find_if(kUnits.begin(), kUnits.end() - 1,
                                  [&](const Unit& one) { return length % one.second == 0; });
  return fmt::format("{}{}", length / unit->second, unit->first);
}

}  // namespace skua

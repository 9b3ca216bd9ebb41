#include "core/base/quantity.hpp"

#include <algorithm>

namespace skua {

Units time_units() {
  return {{"d", kDay}, {"h", kHour}, {"m", kMinute}, {"s", kSecond}, {"ms", kMillisecond}};
}

std::optional<int64_t> parse_quantity(std::string_view text, const Units& units) {
  constexpr double kLargestExact = 0x1p53;
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<Decimal> number = Decimal::parse(text.substr(0, end));
  const std::string_view suffix = text.substr(std::min(text.find_first_not_of(' ', end), text.size()));
  const auto unit = std::ranges::find(units, suffix, &Units::value_type::first);
  if (!number || unit == units.end() || (unit->second == 1 && !number->to_integer())) return {};
  const double amount = number->to_double() * static_cast<double>(unit->second);
  if (amount > kLargestExact) return {};
  return static_cast<int64_t>(amount);
}

}  // namespace skua

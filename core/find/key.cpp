#include "core/find/key.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

#include "core/base/json_writer.hpp"
#include "core/find/unicode.hpp"

namespace skua::find {
namespace {

bool is_numeric(Tag type) { return type == Tag::Integer || type == Tag::Decimal || type == Tag::Datetime; }

Decimal decimal_of(const Key& key) {
  if (key.exact) return key.exact.number();
  // The shortest text that gives this double back is the decimal that it came from.
  return Decimal::parse(fmt::to_string(key.number)).value_or(Decimal());
}

}  // namespace

Key Key::of(const Value& scalar) {
  if (!scalar) return {};
  if (scalar.tag == Tag::Boolean) return {scalar.is_true() ? 1.0 : 0.0, {}};
  if (!is_numeric(scalar.tag)) return {0, scalar};
  constexpr Int128 kPrecise = 1'000'000'000'000'000;
  constexpr double kLargest = std::numeric_limits<double>::max();
  const Decimal number = scalar.number();
  const bool precise = number.coefficient() < kPrecise && number.coefficient() > -kPrecise &&
                       std::abs(number.exponent()) < 280;
  return {std::clamp(number.to_double(), -kLargest, kLargest), precise ? Value() : scalar};
}

int compare_exactly(const Key& left, const Key& right) {
  if (left.exact == right.exact) return 0;
  if (!is_numeric(left.exact ? left.exact.tag : right.exact.tag)) {
    return compare_texts(left.exact.bytes, right.exact.bytes);
  }
  const std::strong_ordering order = decimal_of(left) <=> decimal_of(right);
  return static_cast<int>(std::is_gt(order)) - static_cast<int>(std::is_lt(order));
}

void write_key(JsonWriter& out, const Key& key, Tag type) {
  if (!key || key.exact) {
    write_value(out, key.exact);
  } else if (type == Tag::Boolean) {
    out.value(key.number != 0);
  } else {
    std::string bytes;
    decimal_of(key).encode(bytes);
    write_value(out, {type, bytes});
  }
}

double kilometres_between(const GeoPoint& from, const GeoPoint& to) {
  constexpr double kEarthRadius = 6371.0088;
  constexpr double kRadians = std::numbers::pi / 180;
  const auto haversine = [](double degrees) { return std::pow(std::sin(degrees * kRadians / 2), 2); };
  const double chord = haversine(to.lat - from.lat) + std::cos(from.lat * kRadians) *
                                                          std::cos(to.lat * kRadians) *
                                                          haversine(to.lon - from.lon);
  return 2 * kEarthRadius * std::asin(std::sqrt(std::min(chord, 1.0)));
}

}  // namespace skua::find

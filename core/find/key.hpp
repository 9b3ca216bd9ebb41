#pragma once

#include <cmath>
#include <limits>

#include "core/catalog/value.hpp"

namespace skua::find {

inline constexpr double kNoNumber = std::numeric_limits<double>::quiet_NaN();

/// One value in a form that is quick to compare, and still exact. Decimals of up to 15 digits each have a
/// double of their own, so most keys are only that.
struct Key {
  /// NaN for no value, and 0 for what is not a number.
  double number = kNoNumber;
  /// The value, where `number` does not say it all.
  Value exact;

  static Key of(const Value& scalar);

  explicit operator bool() const { return !std::isnan(number); }
  bool operator==(const Key&) const = default;
  template <class State>
  friend State AbslHashValue(State state, const Key& key) {  // NOLINT(readability-identifier-naming)
    return State::combine(std::move(state), key.number, key.exact.bytes);
  }
};

int compare_exactly(const Key& left, const Key& right);

/// Below, at or above 0. Both keys have a value, of one type.
inline int compare(const Key& left, const Key& right) {
  if (left.number != right.number) return left.number < right.number ? -1 : 1;
  return left.exact || right.exact ? compare_exactly(left, right) : 0;
}

/// Writes the value that a key of this type stands for.
void write_key(JsonWriter& out, const Key& key, Tag type);

double kilometres_between(const GeoPoint& from, const GeoPoint& to);

}  // namespace skua::find

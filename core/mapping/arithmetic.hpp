#pragma once

#include "core/base/decimal.hpp"

// A result is exact if it has at most Decimal::kMaxDigits digits, and is otherwise rounded to that many.

namespace skua::mapping {

enum class Rounding : uint8_t { HalfAwayFromZero, TowardZero, Down, Up };

Decimal add(const Decimal& left, const Decimal& right);
Decimal multiply(const Decimal& left, const Decimal& right);
/// The divisor is not 0.
Decimal divide(const Decimal& dividend, const Decimal& divisor);
/// With the sign of the dividend. The divisor is not 0.
Decimal remainder(const Decimal& dividend, const Decimal& divisor);
Decimal round(const Decimal& number, int places, Rounding rounding);

inline Decimal negate(const Decimal& number) { return Decimal(-number.coefficient(), number.exponent()); }

}  // namespace skua::mapping

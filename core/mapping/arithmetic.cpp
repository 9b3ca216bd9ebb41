#include "core/mapping/arithmetic.hpp"

#include <algorithm>
#include <array>
#include <boost/multiprecision/cpp_int.hpp>

namespace skua::mapping {
namespace {

/// Holds the product of two coefficients, and needs no heap.
using Wide = boost::multiprecision::int256_t;
constexpr int kWideDigits = 72;

const auto kPowers = [] {
  std::array<Wide, kWideDigits + 2> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

int digits_of(const Wide& number) {
  return static_cast<int>(std::upper_bound(kPowers.begin(), kPowers.end(), Wide(abs(number))) -
                          kPowers.begin());
}

Wide drop_digits(const Wide& number, int count, Rounding rounding) {
  const Wide& unit = kPowers[std::min(count, kWideDigits)];
  Wide kept;
  Wide rest;
  divide_qr(number, unit, kept, rest);
  const bool moves_away = rounding == Rounding::HalfAwayFromZero ? abs(rest) * 2 >= unit
                          : rounding == Rounding::Down           ? rest < 0
                                                                 : rounding == Rounding::Up && rest > 0;
  return moves_away ? kept + rest.sign() : kept;
}

Decimal narrow(const Wide& coefficient, int exponent) {
  const int excess = digits_of(coefficient) - Decimal::kMaxDigits;
  if (excess <= 0) return Decimal(static_cast<Int128>(coefficient), exponent);
  return Decimal(static_cast<Int128>(drop_digits(coefficient, excess, Rounding::HalfAwayFromZero)),
                 exponent + excess);
}

}  // namespace

Decimal add(const Decimal& left, const Decimal& right) {
  if (left.coefficient() == 0) return right;
  if (right.coefficient() == 0) return left;
  const auto& [fine, coarse] = std::ranges::minmax(left, right, {}, &Decimal::exponent);
  const int gap = coarse.exponent() - fine.exponent();
  if (digits_of(coarse.coefficient()) + gap > kWideDigits) return coarse;
  return narrow(kPowers[gap] * coarse.coefficient() + fine.coefficient(), fine.exponent());
}

Decimal multiply(const Decimal& left, const Decimal& right) {
  return narrow(Wide(left.coefficient()) * right.coefficient(), left.exponent() + right.exponent());
}

Decimal divide(const Decimal& dividend, const Decimal& divisor) {
  const int exponent = dividend.exponent() - divisor.exponent();
  if (dividend.coefficient() % divisor.coefficient() == 0)
    return Decimal(dividend.coefficient() / divisor.coefficient(), exponent);
  const int scale = kWideDigits - digits_of(dividend.coefficient());
  return narrow(kPowers[scale] * dividend.coefficient() / divisor.coefficient(), exponent - scale);
}

Decimal remainder(const Decimal& dividend, const Decimal& divisor) {
  int gap = dividend.exponent() - divisor.exponent();
  if (gap < -Decimal::kMaxDigits) return dividend;
  const Wide modulus = kPowers[std::max(-gap, 0)] * divisor.coefficient();
  Wide rest = dividend.coefficient() % modulus;
  for (; gap > 0; gap -= Decimal::kMaxDigits)
    rest = rest * kPowers[std::min(gap, Decimal::kMaxDigits)] % modulus;
  return narrow(rest, std::min(dividend.exponent(), divisor.exponent()));
}

Decimal round(const Decimal& number, int places, Rounding rounding) {
  const int excess = -places - number.exponent();
  return excess <= 0 ? number : narrow(drop_digits(number.coefficient(), excess, rounding), -places);
}

}  // namespace skua::mapping

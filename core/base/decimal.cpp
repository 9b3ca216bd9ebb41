#include "core/base/decimal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "core/base/bytes.hpp"
#include "core/base/problem.hpp"

namespace skua {
namespace {

using Unsigned128 = __uint128_t;

constexpr auto kPowers = [] {
  std::array<Int128, 39> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

[[noreturn]] void refuse_stored() {
  throw Problem(Fault::Damaged, "damaged", "a stored number is out of range");
}

Int128 magnitude(Int128 number) { return number < 0 ? -number : number; }

int digit_count(Int128 number) {
  return static_cast<int>(std::upper_bound(kPowers.begin(), kPowers.end(), magnitude(number)) -
                          kPowers.begin());
}

/// A number as text: its digits are `whole` then `fraction`, with no zero at either end.
struct Spelling {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  int64_t exponent = 0;
};

std::string_view take_digits(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

bool take(std::string_view& text, char wanted) {
  const bool found = text.starts_with(wanted);
  if (found) text.remove_prefix(1);
  return found;
}

bool take_sign(std::string_view& text) { return !take(text, '+') && take(text, '-'); }

std::optional<Spelling> spell(std::string_view text) {
  Spelling number;
  number.negative = take_sign(text);
  number.whole = take_digits(text);
  if (take(text, '.')) number.fraction = take_digits(text);
  if (number.whole.empty() && number.fraction.empty()) return {};
  if (take(text, 'e') || take(text, 'E')) {
    const bool negative = take_sign(text);
    const std::string_view digits = take_digits(text);
    int32_t exponent = 0;
    if (std::from_chars(digits.begin(), digits.end(), exponent).ec != std::errc()) return {};
    number.exponent = negative ? -exponent : exponent;
  }
  if (!text.empty()) return {};

  while (number.fraction.ends_with('0')) number.fraction.remove_suffix(1);
  number.exponent -= static_cast<int64_t>(number.fraction.size());
  while (take(number.whole, '0')) continue;
  while (number.whole.empty() && take(number.fraction, '0')) continue;
  for (; number.fraction.empty() && number.whole.ends_with('0'); ++number.exponent)
    number.whole.remove_suffix(1);
  return number;
}

std::string format_number(bool negative, std::string digits, int64_t exponent) {
  constexpr int64_t kMaxPadding = 40;
  const int64_t whole = static_cast<int64_t>(digits.size()) + exponent;
  if (exponent > kMaxPadding || whole < -kMaxPadding) {
    digits += fmt::format("e{}", exponent);
  } else if (exponent >= 0) {
    digits.append(exponent, '0');
  } else if (whole > 0) {
    digits.insert(whole, 1, '.');
  } else {
    digits.insert(0, "0." + std::string(-whole, '0'));
  }
  if (negative) digits.insert(0, 1, '-');
  return digits;
}

}  // namespace

Decimal::Decimal(Int128 coefficient, int exponent) : coefficient_(coefficient), exponent_(exponent) {
  if (coefficient_ == 0) exponent_ = 0;
  for (; coefficient_ != 0 && coefficient_ % 10 == 0; ++exponent_) coefficient_ /= 10;
}

std::optional<Decimal> Decimal::parse(std::string_view text) {
  const std::optional<Spelling> spelling = spell(text);
  if (!spelling) return {};
  const size_t digits = spelling->whole.size() + spelling->fraction.size();
  Decimal number;
  if (digits == 0) return number;
  if (digits > kMaxDigits || std::abs(spelling->exponent) > kMaxExponent) return {};
  for (const char digit : spelling->whole) number.coefficient_ = number.coefficient_ * 10 + (digit - '0');
  for (const char digit : spelling->fraction) number.coefficient_ = number.coefficient_ * 10 + (digit - '0');
  if (spelling->negative) number.coefficient_ = -number.coefficient_;
  number.exponent_ = static_cast<int>(spelling->exponent);
  return number;
}

void Decimal::encode(std::string& out) const {
  put_signed(out, exponent_);
  Unsigned128 bits = (static_cast<Unsigned128>(magnitude(coefficient_)) << 1) | (coefficient_ < 0 ? 1 : 0);
  for (; bits != 0; bits >>= 8) out.push_back(static_cast<char>(bits));
}

Decimal Decimal::decode(std::string_view bytes) {
  ByteReader in(bytes);
  Decimal number;
  const int64_t exponent = in.signed_varint();
  const std::string_view rest = in.rest();
  if (rest.size() >= sizeof(Int128) || exponent > 2 * kMaxExponent || exponent < -2 * kMaxExponent)
    refuse_stored();
  number.exponent_ = static_cast<int>(exponent);
  Unsigned128 bits = 0;
  for (size_t i = rest.size(); i-- > 0;) bits = (bits << 8) | static_cast<uint8_t>(rest[i]);
  number.coefficient_ = static_cast<Int128>(bits >> 1);
  if ((bits & 1) != 0) number.coefficient_ = -number.coefficient_;
  return number;
}

std::optional<int64_t> Decimal::to_integer() const {
  if (exponent_ < 0 || digit_count(coefficient_) + exponent_ > 19) return {};
  const Int128 whole = coefficient_ * kPowers[exponent_];
  if (whole < std::numeric_limits<int64_t>::min() || whole > std::numeric_limits<int64_t>::max()) return {};
  return static_cast<int64_t>(whole);
}

double Decimal::to_double() const {
  // Both operands are exact doubles here, so one operation rounds correctly.
  if (magnitude(coefficient_) < (Int128{1} << 53) && std::abs(exponent_) <= 18) {
    const auto coefficient = static_cast<double>(static_cast<int64_t>(coefficient_));
    const auto power = static_cast<double>(static_cast<int64_t>(kPowers[std::abs(exponent_)]));
    return exponent_ < 0 ? coefficient / power : coefficient * power;
  }
  return std::strtod(to_string().c_str(), nullptr);
}

std::string Decimal::to_string() const {
  return format_number(coefficient_ < 0, fmt::to_string(magnitude(coefficient_)), exponent_);
}

std::strong_ordering Decimal::operator<=>(const Decimal& other) const {
  const bool same_sign =
      coefficient_ != 0 && other.coefficient_ != 0 && (coefficient_ < 0) == (other.coefficient_ < 0);
  if (exponent_ == other.exponent_ || !same_sign) return coefficient_ <=> other.coefficient_;
  const int size = digit_count(coefficient_) + exponent_;
  const int other_size = digit_count(other.coefficient_) + other.exponent_;
  if (size != other_size) return coefficient_ < 0 ? other_size <=> size : size <=> other_size;
  const int common = std::min(exponent_, other.exponent_);
  return coefficient_ * kPowers[exponent_ - common] <=>
         other.coefficient_ * kPowers[other.exponent_ - common];
}

std::string canonical_number(std::string_view json_number) {
  const std::optional<Spelling> number = spell(json_number);
  if (!number) return std::string(json_number);
  if (number->whole.empty() && number->fraction.empty()) return "0";
  return format_number(number->negative, std::string(number->whole).append(number->fraction),
                       number->exponent);
}

}  // namespace skua

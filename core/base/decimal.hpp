#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace skua {

using Int128 = __int128_t;

/// An exact number: coefficient × 10^exponent. Each number has one form, so 12.50 equals 12.5.
class Decimal {
 public:
  static constexpr int kMaxDigits = 34;
  static constexpr int kMaxExponent = 400;

  Decimal() = default;
  explicit Decimal(Int128 coefficient, int exponent = 0);

  /// Reads `-12.5`, `+3`, `.5` or `1e3`. Empty for other text, and for a number that would lose digits.
  static std::optional<Decimal> parse(std::string_view text);
  static Decimal decode(std::string_view bytes);
  void encode(std::string& out) const;

  Int128 coefficient() const { return coefficient_; }
  int exponent() const { return exponent_; }
  /// Empty if the number has a fraction or does not fit.
  std::optional<int64_t> to_integer() const;
  /// The nearest double. Order is kept, but different decimals may give the same double.
  double to_double() const;
  /// A JSON number.
  std::string to_string() const;

  bool operator==(const Decimal&) const = default;
  std::strong_ordering operator<=>(const Decimal& other) const;

 private:
  Int128 coefficient_ = 0;
  int exponent_ = 0;
};

/// The one spelling of a JSON number of any length: `1.50e1` gives `15`.
std::string canonical_number(std::string_view json_number);

}  // namespace skua

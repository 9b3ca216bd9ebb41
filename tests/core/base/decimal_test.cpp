#include "core/base/decimal.hpp"

#include <gtest/gtest.h>

#include <limits>
#include <random>
#include <vector>

namespace skua {
namespace {

Decimal number(std::string_view text) { return Decimal::parse(text).value(); }

TEST(Decimal, EverySpellingOfANumberIsOneValue) {
  for (const char* text : {"12.5", "12.50", "+12.5", "012.500", "1.25e1", "125E-1", "0.0125e+3"}) {
    EXPECT_EQ(number(text), Decimal(125, -1)) << text;
    EXPECT_EQ(number(text).to_string(), "12.5") << text;
  }
  for (const char* text : {"0", "-0", "0.000", "-.0", "0e999", "0e-999"})
    EXPECT_EQ(number(text), Decimal()) << text;
  EXPECT_EQ(Decimal(1200), Decimal(12, 2));
  EXPECT_EQ(Decimal(0, 7), Decimal());
  EXPECT_EQ(number(".5"), Decimal(5, -1));
}

TEST(Decimal, RefusesWhatIsNotANumber) {
  for (const char* text : {"",      " ",   "-",  "+",  ".",    "e5",  "1e",  "1e+",   "--1",   "+-1",
                           "1.2.3", "1,5", " 1", "1 ", "0x10", "NaN", "inf", "1e5.5", "1e--5", "١٢"}) {
    EXPECT_FALSE(Decimal::parse(text)) << text;
  }
  EXPECT_FALSE(Decimal::parse(std::string_view("1\0", 2)));
}

TEST(Decimal, RefusesToLoseDigits) {
  const std::string most(Decimal::kMaxDigits, '9');
  EXPECT_EQ(number(most).to_string(), most);
  EXPECT_EQ(number("-0." + most).to_string(), "-0." + most);
  EXPECT_FALSE(Decimal::parse(most + "9"));
  EXPECT_FALSE(Decimal::parse("1." + most));
  EXPECT_EQ(number("000" + most + ".000").to_string(), most) << "zeros at the ends are not digits";
}

TEST(Decimal, BoundsItsExponent) {
  EXPECT_EQ(number("1e400").exponent(), 400);
  EXPECT_EQ(number("1e-400").exponent(), -400);
  for (const char* text : {"1e401", "1e-401", "1e2147483648", "1e99999999999999999999"}) {
    EXPECT_FALSE(Decimal::parse(text)) << text;
  }
}

TEST(Decimal, PrintsPlainlyUnlessThatWouldBeLong) {
  EXPECT_EQ(number("1e3").to_string(), "1000");
  EXPECT_EQ(number("-25e-4").to_string(), "-0.0025");
  EXPECT_EQ(number("9007199254740993").to_string(), "9007199254740993");
  EXPECT_EQ(number("1.5e300").to_string(), "15e299");
  EXPECT_EQ(number("-1e-300").to_string(), "-1e-300");
}

TEST(Decimal, IsAnIntegerOnlyWhenWholeAndWithin64Bits) {
  EXPECT_EQ(number("12.0").to_integer(), 12);
  EXPECT_EQ(number("1e18").to_integer(), 1'000'000'000'000'000'000);
  EXPECT_EQ(number("9223372036854775807").to_integer(), std::numeric_limits<int64_t>::max());
  EXPECT_EQ(number("-9223372036854775808").to_integer(), std::numeric_limits<int64_t>::min());
  for (const char* text : {"12.5", "1e-1", "9223372036854775808", "-9223372036854775809", "1e19", "1e400"}) {
    EXPECT_FALSE(number(text).to_integer()) << text;
  }
}

TEST(Decimal, OrdersByValue) {
  const std::vector<const char*> ascending{"-1e400",
                                           "-10",
                                           "-9.99",
                                           "-1e-400",
                                           "0",
                                           "1e-400",
                                           "0.1",
                                           "0.1000000000000000000000000000000001",
                                           "1234567.88",
                                           "1234567.89",
                                           "9007199254740992",
                                           "9007199254740993",
                                           "9999999999999999999999999999999999",
                                           "1e34",
                                           "1e400"};
  for (size_t i = 0; i < ascending.size(); ++i) {
    for (size_t j = 0; j < ascending.size(); ++j) {
      EXPECT_EQ(number(ascending[i]) <=> number(ascending[j]), i <=> j)
          << ascending[i] << ' ' << ascending[j];
    }
  }
}

TEST(Decimal, RandomNumbersSurviveTextAndBytesAndRoundAsStrtodDoes) {
  std::mt19937 random(1);
  for (int round = 0; round < 20'000; ++round) {
    std::string text = random() % 2 == 0 ? "-" : "";
    for (size_t digits = 1 + random() % Decimal::kMaxDigits; digits > 0; --digits)
      text += std::to_string(random() % 10);
    text += "e" + std::to_string(static_cast<int>(random() % 120) - 60);
    const Decimal value = number(text);
    std::string bytes;
    value.encode(bytes);
    ASSERT_EQ(Decimal::decode(bytes), value) << text;
    ASSERT_EQ(number(value.to_string()), value) << text;
    ASSERT_EQ(value.to_double(), std::strtod(text.c_str(), nullptr)) << text;
  }
}

TEST(CanonicalNumber, HasOneSpellingAtAnyLength) {
  EXPECT_EQ(canonical_number("1.50e1"), "15");
  EXPECT_EQ(canonical_number("-0.0"), "0");
  EXPECT_EQ(canonical_number("10e999"), canonical_number("1E+1000"));
  const std::string digits = std::string(100, '7') + "." + std::string(100, '3');
  EXPECT_EQ(canonical_number(digits + "000"), digits);
  EXPECT_EQ(canonical_number("1e-99999999999"), "1e-99999999999");
}

}  // namespace
}  // namespace skua

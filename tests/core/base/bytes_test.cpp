#include "core/base/bytes.hpp"

#include <gtest/gtest.h>

#include <limits>

#include "core/base/text.hpp"
#include "problems.hpp"

namespace skua {
namespace {

using namespace std::string_view_literals;

TEST(Bytes, NumbersAroundEveryPowerOfTwoComeBack) {
  for (int bit = 0; bit < 64; ++bit) {
    const uint64_t power = uint64_t{1} << bit;
    for (const uint64_t number : {power - 1, power, ~power, 0 - power}) {
      std::string bytes;
      put_varint(bytes, number);
      put_signed(bytes, static_cast<int64_t>(number));
      ByteReader in(bytes);
      EXPECT_EQ(in.varint(), number);
      EXPECT_EQ(in.signed_varint(), static_cast<int64_t>(number));
      EXPECT_TRUE(in.done());
    }
  }
}

TEST(Bytes, TheStoredFormIsFixed) {
  std::string bytes;
  put_varint(bytes, 300);
  put_signed(bytes, -2);
  put_text(bytes, "a\0z"sv);
  EXPECT_EQ(bytes,
            "\xac\x02\x03\x03"
            "a\0z"sv);
}

TEST(Bytes, DataCutOffAnywhereIsDamaged) {
  std::string bytes;
  put_varint(bytes, uint64_t{1} << 40);
  put_text(bytes, "text");
  put_digest(bytes, digest("a"));
  const auto read = [&](size_t size) {
    ByteReader in(std::string_view(bytes).substr(0, size));
    in.varint();
    in.text();
    return read_digest(in);
  };
  EXPECT_EQ(read(bytes.size()), digest("a"));
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_EQ(problem_of([&] { read(size); }).fault(), Fault::Damaged) << size;
  }
}

TEST(Bytes, AnEndlessNumberOrAHugeLengthIsDamaged) {
  const std::string endless(20, '\xff');
  EXPECT_EQ(problem_of([&] { ByteReader(endless).varint(); }).fault(), Fault::Damaged);
  std::string huge;
  put_varint(huge, std::numeric_limits<uint64_t>::max());
  EXPECT_EQ(problem_of([&] { ByteReader(huge).text(); }).fault(), Fault::Damaged);
}

TEST(Digest, IsXxh3SoThatStoredOnesStayValid) {
  EXPECT_EQ(digest(""), (Digest{0x6001c324468d497f, 0x99aa06d3014798d8}));
  EXPECT_NE(digest("a"), digest("a\0"sv));
  EXPECT_NE(digest("a", 1), digest("a", 2));
  EXPECT_TRUE(digest(""));
  EXPECT_FALSE(Digest());
}

TEST(Text, BadUtf8IsFoundAndRepaired) {
  EXPECT_TRUE(is_utf8("Crème 😀\0"sv));
  EXPECT_TRUE(is_utf8({}));
  EXPECT_FALSE(is_utf8("Cr\xe8me"));
  EXPECT_EQ(repair_utf8("Cr\xe8me"), "Cr\ufffdme");
  EXPECT_EQ(repair_utf8("Crème\0!"sv), "Crème\0!"sv);
}

TEST(Text, ALongQuotationIsCutToValidText) {
  EXPECT_EQ(quoted("a b"sv), "'a b'");
  std::string text = "a";
  for (int i = 0; i < 1000; ++i) text += "é";
  const std::string shown = quoted(std::string_view(text));
  EXPECT_LT(shown.size(), 120);
  EXPECT_TRUE(shown.ends_with("é...'")) << shown;
}

}  // namespace
}  // namespace skua

#include "core/base/time.hpp"

#include <gtest/gtest.h>

namespace skua {
namespace {

std::string in_utc(std::string_view text) {
  const std::optional<Decimal> seconds = parse_datetime(text);
  return seconds ? format_datetime(*seconds) : "refused";
}

TEST(Datetime, CountsSecondsSince1970) {
  EXPECT_EQ(parse_datetime("1970-01-01T00:00:00Z"), Decimal());
  EXPECT_EQ(parse_datetime("2001-09-09T01:46:40.25Z"), Decimal(100'000'000'025, -2));
  EXPECT_EQ(parse_datetime("1969-12-31T23:59:59.5Z"), Decimal(-5, -1));
}

TEST(Datetime, ReadsTheUsualFormsAndTakesNoOffsetAsUtc) {
  for (const char* text :
       {"2027-03-01T10:30:00Z", "2027-03-01T10:30:00", "2027-03-01 10:30:00", "2027-03-01T10:30",
        "2027-03-01T10:30Z", "2027-03-01t10:30:00z", "2027-03-01T10:30:00.000Z", "2027-03-01T12:30:00+02:00",
        "2027-03-01T12:30+0200", "2027-03-01 05:30:00 -0500", "2027-03-01T12:30:00+02",
        "2027-02-28T23:00:00-11:30"}) {
    EXPECT_EQ(in_utc(text), "2027-03-01T10:30:00Z") << text;
  }
  EXPECT_EQ(in_utc("2028-02-29"), "2028-02-29T00:00:00Z");
}

TEST(Datetime, KeepsWhatItWasGiven) {
  for (const char* text : {"0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999999999Z",
                           "1969-12-31T23:59:59.000000001Z", "2027-03-01T10:30:00.12Z"}) {
    EXPECT_EQ(in_utc(text), text);
  }
  EXPECT_EQ(in_utc("2027-03-01T10:30:00.123456789000Z"), "2027-03-01T10:30:00.123456789Z");
  EXPECT_EQ(in_utc("2027-03-01T10:30:00.1234567891Z"), "refused");
}

TEST(Datetime, RefusesWhatIsNoDate) {
  for (const char* text :
       {"", "2027", "2027-03", "27-03-01", "12027-03-01", "-2027-03-01", "2027-02-29", "2027-13-01",
        "2027-04-31", "2027-03-01T25:00", "2027-03-01T10:61", "2027-03-01T10:30:00+25:00", "03/01/2027",
        "2027-03-01T10:30:00 CET", "2027-03-01x", "infinite-future", "1800000000"}) {
    EXPECT_EQ(in_utc(text), "refused") << text;
  }
  EXPECT_EQ(in_utc(std::string_view("2027-03-01\0x", 12)), "refused");
}

TEST(Datetime, WhatItPrintsItCanRead) {
  for (const char* text : {"9999-12-31T23:59:59-05:00", "0000-01-01T00:00:00+05:00"}) {
    ASSERT_TRUE(parse_datetime(text)) << text;
    EXPECT_EQ(parse_datetime(in_utc(text)), parse_datetime(text)) << in_utc(text);
  }
}

TEST(Datetime, RoundsUpToMicroseconds) {
  EXPECT_EQ(to_micros(Decimal(3)), 3 * kSecond);
  EXPECT_EQ(to_micros(Decimal(1, -9)), 1);
  EXPECT_EQ(to_micros(Decimal(1000, -9)), 1);
  EXPECT_EQ(to_micros(Decimal(-999, -9)), 0);
  EXPECT_EQ(to_micros(Decimal(-1001, -9)), -1);
  EXPECT_EQ(to_micros(to_seconds(-kDay - 1)), -kDay - 1);
  EXPECT_EQ(format_time(kDay + kHour + kMinute + kMillisecond), "1970-01-02T01:01:00.001Z");
}

}  // namespace
}  // namespace skua

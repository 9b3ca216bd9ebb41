#include "core/base/compression.hpp"

#include <gtest/gtest.h>

#include <random>

#include "compressors.hpp"
#include "problems.hpp"

namespace skua {
namespace {

std::string expanded(std::string_view bytes) {
  std::string whole;
  decompress(bytes, [&](std::string_view piece) { whole += piece; });
  return whole;
}

std::string noise(size_t size) {
  std::mt19937 random(size);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

struct Format {
  const char* name;
  std::string (*compress)(std::string_view);
};

std::ostream& operator<<(std::ostream& out, const Format& format) { return out << format.name; }

class Compression : public testing::TestWithParam<Format> {
 protected:
  static std::string packed(std::string_view bytes) { return GetParam().compress(bytes); }
};

INSTANTIATE_TEST_SUITE_P(Formats, Compression, testing::Values(Format{"gzip", gzip}, Format{"zstd", zstd}),
                         testing::PrintToStringParamName());

TEST_P(Compression, IsKnownByItsFirstBytes) {
  EXPECT_TRUE(is_compressed(packed("{}")));
  EXPECT_FALSE(is_compressed(packed("{}").substr(0, 1)));
  EXPECT_FALSE(is_compressed("{}"));
  EXPECT_FALSE(is_compressed(""));
}

TEST_P(Compression, ExpandsSizesAroundItsBuffer) {
  for (const size_t size : {0, 1, (256 << 10) - 1, 256 << 10, (256 << 10) + 1, 1 << 20}) {
    EXPECT_TRUE(expanded(packed(noise(size))) == noise(size)) << size;
    EXPECT_TRUE(expanded(packed(std::string(size, 'a'))) == std::string(size, 'a')) << size;
  }
}

TEST_P(Compression, ReadsEveryPartOfJoinedFiles) {
  EXPECT_EQ(expanded(packed("one ") + packed("") + packed("two")), "one two");
}

TEST_P(Compression, RefusesDataCutOffAnywhere) {
  const std::string first = packed(noise(100));
  const std::string both = first + packed(std::string(1000, 'a'));
  for (size_t size = 4; size < both.size(); ++size) {
    if (size == first.size()) continue;
    EXPECT_EQ(problem_of([&] { expanded(both.substr(0, size)); }).code(), "bad_compression") << size;
  }
}

TEST_P(Compression, RefusesBytesAfterTheEnd) {
  EXPECT_EQ(problem_of([&] { expanded(packed("a") + "and more"); }).fault(), Fault::Invalid);
}

TEST_P(Compression, TheSinkStopsItEarly) {
  const std::string bytes = packed(std::string(16 << 20, 'a'));
  size_t seen = 0;
  const auto stop = [&](std::string_view piece) {
    seen += piece.size();
    throw invalid("body", "enough");
  };
  EXPECT_EQ(problem_of([&] { decompress(bytes, stop); }).field(), "body");
  EXPECT_LE(seen, 1 << 20);
}

TEST(Gzip, ChecksItsChecksum) {
  std::string bytes = gzip(noise(1000));
  bytes[500] ^= 1;
  EXPECT_EQ(problem_of([&] { expanded(bytes); }).code(), "bad_compression");
}

}  // namespace
}  // namespace skua

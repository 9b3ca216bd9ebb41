#include <fmt/format.h>
#include <gmock/gmock.h>

#include "cli/files.hpp"
#include "compressors.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/problems.hpp"

namespace skua::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

/// Each record as `LINE KEY JSON`, or `LINE CODE`.
std::vector<std::string> records(std::string_view content, const files::ReadOptions& options = {},
                                 const importing::Choices& choices = {}) {
  std::vector<std::string> seen;
  source_of(content, options, choices)->read([&](const importing::SourceRecord& record) {
    const std::string what =
        record.columns != nullptr ? JsonWriter().value(*record.columns).take() : record.problem->code();
    seen.push_back(fmt::format("{} {}{}", record.line, record.key, what));
  });
  return seen;
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(JsonSource, ReadsEveryShapeAlike) {
  for (const char* content : {
           R"([{"id":1},{"id":2}])",
           R"([{"id":1},{"id":2},])",
           R"({"id":1} {"id":2})",
           R"([{"id":1}][{"id":2}])",
           R"({"total":2,"products":[{"id":1},{"id":2}],"links":[{"rel":"next"}]})",
           R"({"id":"export-7","categories":[{"id":9}],"products":[{"id":1},{"id":2}]})",
           R"({"meta":{"page":1},"data":{"items":[{"id":1},{"id":2}]}})",
           R"({"name":"Spring feed","artikel":[{"id":1},{"id":2}]})",
           R"({"products":[{"id":1}]} {"products":[{"id":2}]})",
       }) {
    EXPECT_THAT(records(content), ElementsAre(R"(1 {"id":1})", R"(1 {"id":2})")) << content;
  }
}

TEST(JsonSource, GivesTheLineOnWhichARecordStarts) {
  EXPECT_THAT(records("\r\n{\"id\":1}\r\n  \r\n{\"id\":2}"), ElementsAre(R"(2 {"id":1})", R"(4 {"id":2})"));
  EXPECT_THAT(records("{\n\"products\": [\n{\n\"id\":1\n},\n{\"id\":2}\n]\n}\n"),
              ElementsAre(R"(3 {"id":1})", R"(6 {"id":2})"));
}

TEST(JsonSource, ReadsRecordsKeyedById) {
  EXPECT_THAT(records(R"({"A\u00e9":{"n":1},"B":{"n":2}})"), ElementsAre(R"(1 Aé{"n":1})", R"(1 B{"n":2})"));
  EXPECT_THAT(records(R"({"products":{"A":{"n":1}}})"), ElementsAre(R"(1 A{"n":1})"));
}

TEST(JsonSource, TakesAnObjectWithAnIdForOneRecord) {
  for (const std::string content :
       {R"({"items":[{"id":2}],"id":1})", R"({"id":1,"products":[{"id":2}],"price":9})",
        R"({"size":{"w":1},"sku":"A","images":[{"src":"x"}]})"}) {
    EXPECT_THAT(records(content), ElementsAre("1 " + content));
  }
  const std::string chosen = R"({"ref":"A","images":[{"src":"x"}]})";
  EXPECT_THAT(records(chosen, {}, {.id_column = "ref"}), ElementsAre("1 " + chosen));
}

TEST(JsonSource, AsksWhichArrayHoldsTheRecords) {
  const std::string content = R"({"a":[{"id":1}],"b":{"c":[{"id":3}]},"d":[{"id":2}]})";
  EXPECT_THAT(problem_of([&] { records(content); }).what(), HasSubstr("both 'a' and 'd'"));
  EXPECT_THAT(records(content, {.records = "d"}), ElementsAre(R"(1 {"id":2})"));
  EXPECT_THAT(records(content, {.records = "b.c"}), ElementsAre(R"(1 {"id":3})"));
  EXPECT_THAT(problem_of([&] { records(content, {.records = "e"}); }).what(), HasSubstr("no such member"));
}

TEST(JsonSource, ABadRecordFailsAlone) {
  EXPECT_THAT(
      records("{\"id\":0,\"na\n{\"id\":1}\n7\n{\"id\":\"\xff\"}\n{\"id\":2}\n", {.encoding = "utf-8"}),
      ElementsAre("1 invalid_json", R"(2 {"id":1})", "3 not_an_object", "4 invalid_utf8", R"(5 {"id":2})"));
  EXPECT_THAT(records("[\n{\"id\":NaN},\n{\"id\":1}]"), ElementsAre("2 invalid_json", R"(3 {"id":1})"));
}

TEST(JsonSource, NoticesEveryCut) {
  for (const std::string_view whole :
       {R"([{"id":1,"a":[1,"]"]},{"id":2}])", R"({"products":[{"id":1},{"id":2}],"n":2})",
        R"({"A":{"n":1},"B":{"n":2}})"}) {
    for (size_t size = 1; size < whole.size(); ++size) {
      const std::vector<std::string> seen = records(whole.substr(0, size));
      ASSERT_FALSE(seen.empty()) << whole.substr(0, size);
      EXPECT_EQ(seen.back(), "1 cut_off") << whole.substr(0, size);
    }
  }
  EXPECT_THAT(records("[\n{\"id\":1},\n{\"id\":"), ElementsAre(R"(2 {"id":1})", "3 cut_off"));
}

TEST(JsonSource, RefusesDeepNestingAsOneRecord) {
  const std::string deep = R"({"id":1,"a":)" + std::string(10'000, '[') + std::string(10'000, ']') + "}";
  EXPECT_THAT(records(deep), ElementsAre("1 too_deep"));
}

TEST(JsonSource, FindsNoRecordsInAnEmptyFile) {
  for (const char* content : {"", " \n", "[]", "{}", R"({"products":[]})", "\xef\xbb\xbf"}) {
    EXPECT_THAT(records(content), IsEmpty()) << content;
  }
}

TEST(Input, ExpandsGzipAndZstdAndRefusesThemCutOff) {
  const std::string content = "{\"id\":1}\n{\"id\":2}\n";
  for (const std::string& packed : {gzip(content), zstd(content)}) {
    EXPECT_THAT(records(packed), ElementsAre(R"(1 {"id":1})", R"(2 {"id":2})"));
    EXPECT_THAT(problem_of([&] { records(packed.substr(0, packed.size() - 3)); }).what(),
                HasSubstr("cut off"));
  }
}

TEST(Input, DecodesByTheMarkOrTheGivenEncoding) {
  const auto expected = ElementsAre(R"(1 {"id":"é€"})");
  EXPECT_THAT(records("\xef\xbb\xbf{\"id\":\"é€\"}"), expected);
  EXPECT_THAT(records(utf16(u"\ufeff{\"id\":\"é€\"}", false)), expected);
  EXPECT_THAT(records(gzip(utf16(u"\ufeff{\"id\":\"é€\"}", true))), expected);
  EXPECT_THAT(records("{\"id\":\"\xe9\x80\"}", {.encoding = "windows-1252"}), expected);
  EXPECT_THAT(problem_of([] { records("{}", {.encoding = "klingon"}); }).what(),
              HasSubstr("not a known encoding"));
  EXPECT_EQ(problem_of([] { records(utf16(u"\ufeff{}", false) + "x"); }).code(), "bad_encoding");
}

TEST(Input, DecodesTextThatIsLongerThanItsBuffers) {
  std::string expected;
  for (int i = 0; i < 700'000; ++i) expected += "€";
  const std::string content = R"({"id":")" + std::string(700'000, '\x80') + R"("})";
  EXPECT_TRUE(records(content, {.encoding = "cp1252"}) == std::vector{R"(1 {"id":")" + expected + R"("})"});
}

TEST(Input, SaysWhyAFileCannotBeRead) {
  EXPECT_EQ(problem_of([] { records("%PDF-1.7"); }).code(), "unknown_format");
  EXPECT_THAT(problem_of([] { files::open_sources("/no/such/file", {}, {}); }).what(),
              StartsWith("cannot open it: No such"));
  EXPECT_THAT(problem_of([] { files::open_sources("/", {}, {}); }).what(), HasSubstr("directory"));
}

}  // namespace
}  // namespace skua::test

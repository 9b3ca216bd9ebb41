#include "core/base/json.hpp"

#include <gmock/gmock.h>

#include <limits>

#include "core/base/json_merge.hpp"
#include "core/base/json_writer.hpp"
#include "problems.hpp"

namespace skua {
namespace {

using namespace std::string_view_literals;
using testing::ElementsAre;
using testing::HasSubstr;

Problem refusal(std::string_view text, size_t nesting = kMaxNesting) {
  return problem_of([&] { JsonDocument().parse(text, nesting); });
}

std::string rewritten(std::string_view text) { return JsonWriter().value(JsonDocument(text).root()).take(); }
std::string canonical(std::string_view text) { return canonical_json(JsonDocument(text).root()); }

TEST(Json, WalksChildrenAndSkipsWhatTheyHold) {
  const JsonDocument document(R"({"a": [1, [2, 3], {"x": null}], "b": {}, "": true})");
  const Json& root = document.root();
  std::vector<std::string_view> keys;
  for (const Json& member : root) keys.push_back(member.key);
  EXPECT_THAT(keys, ElementsAre("a", "b", ""));
  EXPECT_EQ(root.at("a").size(), 3);
  EXPECT_TRUE(root.at("b").empty());
  EXPECT_TRUE(root.at("").as_boolean());
  EXPECT_EQ(root.find("x"), nullptr);
  EXPECT_EQ(root.at("a").find(""), nullptr) << "an array has no members";
}

TEST(Json, KeepsNumbersAsWritten) {
  for (const char* text :
       {"9007199254740993", "12.50", "-0", "1E+2", "0.1234567890123456789012345678901234567890", "1e-999"}) {
    EXPECT_EQ(rewritten(text), text);
  }
}

TEST(Json, DecodesEscapes) {
  EXPECT_EQ(JsonDocument(R"("a\u0000\n\"\u00e9\ud83d\ude00")").root().as_string(), "a\0\n\"é😀"sv);
  EXPECT_EQ(JsonDocument(R"({"a\u0000b": 1})").root().at("a\0b"sv).as_integer(), 1);
}

TEST(Json, TheLastOfARepeatedKeyStands) {
  EXPECT_EQ(JsonDocument(R"({"a": 1, "a": 2})").root().at("a").as_integer(), 2);
}

TEST(Json, RefusesWhatIsNotJson) {
  for (const std::string_view text :
       {""sv, " "sv, "{"sv, "[1,]"sv, R"({"a":1,})"sv, "{a:1}"sv, "'a'"sv, "01"sv, "1."sv, "+1"sv, "NaN"sv,
        "tru"sv, "1 2"sv, "{}x"sv, "{}\0"sv, "\"a\nb\""sv, R"("\x")"sv, "[1]//"sv}) {
    EXPECT_EQ(refusal(text).code(), "invalid_json") << text;
  }
  EXPECT_THAT(refusal(R"({"a": [1, 2)").what(), HasSubstr("ends too soon"));
  EXPECT_THAT(refusal("[1, ?]").what(), HasSubstr("byte 5"));
}

TEST(Json, RefusesWhatIsNotUnicode) {
  for (const char* text :
       {"\"\xff\"", "\"\xc0\x80\"", "\"\xed\xa0\x80\"", "\"\xe2\x82\"", R"("\udc00")", R"({"\udc00": 1})"}) {
    EXPECT_EQ(refusal(text).code(), "invalid_utf8") << text;
  }
  EXPECT_EQ(refusal(R"("\ud800")").fault(), Fault::Invalid);
}

TEST(Json, BoundsNesting) {
  EXPECT_EQ(JsonDocument().parse(R"([{"a": []}, [[]]])", 3).kind, Json::Kind::Array);
  EXPECT_EQ(refusal(R"([{"a": [[]]}])", 3).code(), "too_deep");
  EXPECT_EQ(refusal(std::string(1'000'000, '[')).code(), "too_deep");
}

TEST(Json, ADocumentCanBeMovedAndUsedAgainAfterAFailure) {
  JsonDocument first(R"("a")");
  JsonDocument second = std::move(first);
  EXPECT_EQ(second.root().as_string(), "a");
  EXPECT_THROW(second.parse("[[1"), Problem);
  EXPECT_EQ(second.parse("[1, 2]").size(), 2);
}

TEST(Json, GettersConvertOrFallBack) {
  const JsonDocument document(R"({"n": 1.2e1, "list": ["a", "b"], "none": null, "flag": false})");
  const Json& root = document.root();
  EXPECT_EQ(root.at("n").as_integer(), 12);
  EXPECT_EQ(root.at("n").as_double(), 12.0);
  EXPECT_THAT(root.at("list").as_strings(), ElementsAre("a", "b"));
  EXPECT_EQ(root.optional("none"), nullptr);
  EXPECT_EQ(root.string_or("none", "fallback"), "fallback");
  EXPECT_FALSE(root.boolean_or("flag", true));
  EXPECT_TRUE(root.boolean_or("absent", true));
}

TEST(Json, GettersNameTheMemberAtFault) {
  const JsonDocument document(R"({"half": 1.5, "huge": 1e19, "mixed": ["a", 1], "none": null, "text": "1"})");
  const Json& root = document.root();
  EXPECT_EQ(problem_of([&] { root.at("half").as_integer(); }).field(), "half");
  EXPECT_EQ(problem_of([&] { root.at("huge").as_integer(); }).field(), "huge");
  EXPECT_EQ(problem_of([&] { root.at("mixed").as_strings(); }).field(), "mixed");
  EXPECT_EQ(problem_of([&] { root.at("none"); }).field(), "none");
  EXPECT_EQ(problem_of([&] { root.boolean_or("text", true); }).field(), "text");
  EXPECT_EQ(problem_of([&] { root.allow_only({"half", "huge", "mixed", "none"}); }).field(), "text");
  EXPECT_STREQ(problem_of([&] { root.at("text").as_array(); }).what(),
               "'text' must be an array, not a string");
}

TEST(JsonWriter, WritesEveryKindOfValue) {
  JsonWriter out;
  out.begin_object().member("text", "a\0\"\\\né"sv).member("least", std::numeric_limits<int64_t>::min());
  out.member("flag", true).member("ratio", 0.1).member("empty", std::string_view());
  out.member("infinite", std::numeric_limits<double>::infinity()).key("none").null().key("raw").raw("[1.50]");
  out.key("list").array(std::vector<int>{1, 2}).end_object();
  EXPECT_EQ(out.take(), R"({"text":"a\u0000\"\\\né","least":-9223372036854775808,"flag":true,"ratio":0.1,)"
                        R"("empty":"","infinite":null,"none":null,"raw":[1.50],"list":[1,2]})");
  EXPECT_EQ(out.value(1).take(), "1") << "it starts afresh";
}

TEST(JsonWriter, EscapesAByteWhereverItStands) {
  for (size_t size = 0; size < 50; ++size) {
    for (size_t at = 0; at <= size; ++at) {
      for (const auto& [byte, escaped] : {std::pair("\"", "\\\""), {"\\", "\\\\"}, {"\x1f", "\\u001F"}}) {
        EXPECT_EQ(JsonWriter().value(std::string(size, 'x').insert(at, byte)).take(),
                  '"' + std::string(size, 'x').insert(at, escaped) + '"');
      }
    }
  }
}

TEST(CanonicalJson, IgnoresKeyOrderSpacingEscapesAndSpellingOfNumbers) {
  EXPECT_EQ(canonical(R"( {"b": [2.50, {"z": 1e1, "y": "\u0041"}], "a": 1, "a": null} )"),
            R"({"a":null,"b":[2.5,{"y":"A","z":10}]})");
  EXPECT_NE(canonical("[1, 2]"), canonical("[2, 1]"));
  EXPECT_NE(canonical("9007199254740993"), canonical("9007199254740992"));
  EXPECT_NE(canonical(R"("1")"), canonical("1"));
}

TEST(MergePatch, MergesObjectsAndReplacesAllElse) {
  EXPECT_EQ(apply_merge_patch(R"({"a":1,"b":{"c":2,"d":3}})", R"({"a":null,"b":{"c":4},"e":5})"),
            R"({"b":{"c":4,"d":3},"e":5})");
  EXPECT_EQ(apply_merge_patch(R"({"a":[1,2]})", R"({"a":[null]})"), R"({"a":[null]})");
  EXPECT_EQ(apply_merge_patch(R"({"a":[1]})", R"({"a":{"b":null,"c":{"d":null}}})"), R"({"a":{"c":{}}})");
  EXPECT_EQ(apply_merge_patch(R"({"a":null})", R"({"b":null})"), R"({"a":null})");
  EXPECT_EQ(apply_merge_patch(R"({"a":1})", "[]"), "[]");
  EXPECT_EQ(apply_merge_patch("7", "{}"), "{}");
}

TEST(MergePatch, ADifferenceHoldsOnlyWhatChanged) {
  EXPECT_EQ(make_merge_patch(R"({"a":1,"b":{"c":2.0,"d":3},"e":4})", R"({"a":1.0,"b":{"c":2,"d":5}})"),
            R"({"b":{"d":5},"e":null})");
  EXPECT_EQ(make_merge_patch(R"({"a":{"b":1}})", R"({"a":{"b":1}})"), "{}");
}

TEST(MergePatch, ADifferenceTurnsAnyValueIntoAnyOther) {
  const std::vector<const char*> values{
      "1",          R"("a")",      "[]",           "[null]",           "{}",
      R"({"a":1})", R"({"a":{}})", R"({"a":[1]})", R"({"a":{"b":1}})", R"({"a":{"c":{}},"b":2})"};
  for (const char* before : values) {
    for (const char* after : values) {
      EXPECT_EQ(apply_merge_patch(before, make_merge_patch(before, after)), after) << "from " << before;
    }
  }
}

}  // namespace
}  // namespace skua

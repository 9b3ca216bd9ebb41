#include "core/mapping/mapping.hpp"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>
#include <random>

#include "core/base/problems.hpp"
#include "core/mapping/arithmetic.hpp"
#include "core/mapping/functions.hpp"
#include "core/mapping/library.hpp"
#include "support/doc.hpp"
#include "support/paths.hpp"

namespace skua::mapping {
namespace {

using test::Doc;
using test::json_string;
using testing::HasSubstr;

/// 2027-01-01T00:00:00Z.
constexpr Micros kNow = 1'798'761'600 * kSecond;

/// Each is an expression and a destination.
using Rules = std::vector<std::pair<std::string, std::string>>;

MappingPtr compile(const std::string& definition) {
  return std::make_shared<Mapping>(JsonDocument(definition).root());
}

MappingPtr mapping_of(const Rules& rules, bool pass_through = true) {
  std::vector<std::string> texts;
  for (const auto& [source, destination] : rules) {
    texts.push_back(fmt::format(R"({{"sourceType": "EXPRESSION", "source": {}, "destination": {}}})",
                                json_string(source), json_string(destination)));
  }
  return compile(
      fmt::format(R"({{"passThrough": {}, "mappings": [{}]}})", pass_through, fmt::join(texts, ",")));
}

Doc mapped(const MappingPtr& mapping, std::string_view record, const Limits& limits = {}) {
  return Doc(Mapper(mapping, limits, kNow).map_text(record));
}

Doc mapped(const Rules& rules, std::string_view record) { return mapped(mapping_of(rules), record); }

Doc value_of(const std::string& expression, std::string_view record = "{}") {
  const Doc result = mapped(mapping_of({{expression, "value"}}, false), record);
  return result.has("value") ? result["value"] : Doc("null");
}

std::string failure_of(const std::string& expression, std::string_view record = "{}") {
  return problem_of([&] { value_of(expression, record); }).what();
}

std::string repeated(std::string_view text, size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

/// A page of the manual.
class Page {
 public:
  explicit Page(const std::string& name) {
    std::getline(std::ifstream(test::source_path("docs/" + name)), text_, '\0');
  }

  std::string first_json() const {
    const size_t start = text_.find("```json") + 7;
    return text_.substr(start, text_.find("```", start) - start);
  }

  /// The cells under these last headings of a table, without their backticks.
  std::vector<std::vector<std::string>> rows(const std::vector<std::string>& headings) const {
    std::vector<std::vector<std::string>> rows;
    bool is_wanted = false;
    for (const std::string& line : std::vector<std::string>(absl::StrSplit(text_, '\n'))) {
      if (is_wanted && line.starts_with("| ")) {
        std::vector<std::string> cells = absl::StrSplit(line.substr(2, line.size() - 4), " | ");
        cells.erase(cells.begin(), cells.end() - std::ssize(headings));
        for (std::string& cell : cells) cell = absl::StrReplaceAll(cell, {{"`", ""}, {"\\|", "|"}});
        rows.push_back(cells);
      }
      is_wanted =
          !line.empty() && (is_wanted || line.ends_with(fmt::format("| {} |", fmt::join(headings, " | "))));
    }
    return rows;
  }

 private:
  std::string text_;
};

TEST(MappingManual, EveryExpressionGivesWhatItSaysAndEveryFunctionHasOne) {
  const Page page("expressions.md");
  std::string examples;
  for (const auto& row : page.rows({"Example", "Gives"})) {
    EXPECT_NO_THROW(EXPECT_EQ(value_of(row[0], page.first_json()), row[1]) << row[0]) << row[0];
    examples += row[0];
  }
  for (const Function* function : all_functions()) {
    if (std::isalpha(function->name.front()) == 0 || std::isalnum(function->name.back()) == 0) continue;
    EXPECT_THAT(examples, HasSubstr(fmt::format("{}(", function->name)));
  }
}

TEST(MappingManual, EveryRuleGivesWhatItSays) {
  const Page page("mappings.md");
  const auto rows = page.rows({"Source", "Destination", "Record", "Result"});
  EXPECT_GT(rows.size(), 10);
  for (const auto& row : rows) EXPECT_EQ(mapped({{row[0], row[1]}}, row[2]), row[3]) << row[0];
  const MappingPtr first = compile(page.first_json());
  EXPECT_EQ(mapped(first, R"({"id": "A1", "price": {"amount": 12.50, "currency": "EUR"}})"),
            R"({"id": "A1", "price": 12.5})");
  EXPECT_EQ(mapped(first, R"({"id": "A1", "price": 12.50})"), R"({"id": "A1", "price": 12.5})");
}

TEST(MappingRules, OneExpressionTakesAnObjectOrAnArray) {
  const std::string each = "body.xdmEntity.shop.internalSearch[*].searchFilter[*].filterType";
  const std::string source = fmt::format(
      "iif({0} == null, body.xdmEntity.shop.internalSearch.searchFilter[0].filterType, {0})", each);
  const auto record = [](std::string_view search) {
    return fmt::format(R"({{"body": {{"xdmEntity": {{"shop": {{"internalSearch": {}}}}}}}}})", search);
  };
  const std::string object = R"({"searchFilter": [{"filterType": "size"}]})";
  const std::string array =
      R"([{"searchFilter": [{"filterType": "a"}, {"filterType": "b"}]}, {"searchFilter": [{"filterType": "c"}]}])";

  EXPECT_EQ(mapped({{source, each}}, record(object)), record("[" + object + "]"));
  EXPECT_EQ(mapped({{source, each}}, record(array)), record(array));
  const Rules moved{{source, "search[*].searchFilter[*].filterType"}};
  EXPECT_EQ(mapped(moved, record(object)), R"({"search": [)" + object + "]}");
  EXPECT_EQ(mapped(moved, record(array)), R"({"search": )" + array + "}");
  EXPECT_EQ(mapped({{source, "types"}}, record(object)), R"({"types": "size"})");
  EXPECT_EQ(mapped({{source, "types"}}, record(array)), R"({"types": ["a", "b", "c"]})");
  EXPECT_EQ(mapped({{source, "types[*]"}}, record(object)), R"({"types": ["size"]})");
  EXPECT_EQ(mapped({{source, "types[*]"}}, record(array)), R"({"types": ["a", "b", "c"]})");
  EXPECT_EQ(mapped(moved, R"({"other": 1})"), R"({"other": 1})");
}

TEST(MappingRules, AttributesNeedNoBracesAndStaticsAreAnyJson) {
  const MappingPtr mapping = compile(R"-({"mappings": [
      {"sourceType": "ATTRIBUTE", "source": "Unit price (€)", "destination": "list-price"},
      {"sourceType": "ATTRIBUTE", "source": "${a.b}.${c\\}}[1]", "destination": "overrides.region.1001.${x.y}"},
      {"sourceType": "STATIC", "source": {"a": [1.10]}, "destination": "extra"},
      {"sourceType": "STATIC", "source": "a + b", "destination": "extra.text"},
      {"sourceType": "STATIC", "source": null, "destination": "brand"}]})-");
  EXPECT_EQ(mapped(mapping, R"-({"Unit price (€)": 2, "a.b": {"c}": [5, 6]}})-"),
            R"({"list-price": 2, "overrides": {"region": {"1001": {"x.y": 6}}}, "a.b": {"c}": [5]},
                "extra": {"a": [1.1], "text": "a + b"}, "brand": null})");
}

TEST(MappingRules, RulesReadTheRecordAsItCameAndTheLaterWriteWins) {
  EXPECT_EQ(mapped({{"a", "b"}, {"b", "a"}}, R"({"a": 1, "b": 2})"), R"({"a": 2, "b": 1})");
  EXPECT_EQ(mapped({{"a", "c"}, {"b", "c"}, {"nothing", "c"}}, R"({"a": 1, "b": 2, "c": 3})"), R"({"c": 2})");
  EXPECT_EQ(mapped({{"a", "c[1]"}, {"b", "c[0]"}, {"x", "c[2]"}, {"a", "c[9]"}}, R"({"a": 1, "b": 2})"),
            R"({"c": [2, 1, 1]})");
  EXPECT_EQ(mapped({{"v", "w"}, {"v[*].n * 2", "w[*].n"}}, R"({"v": [{"n": 1, "k": 0}]})"),
            R"({"w": [{"n": 2, "k": 0}]})");
  EXPECT_EQ(mapped({{"explode(a)", "t[*]"}}, R"({"a": "x", "t": [1, 2]})"), R"({"t": ["x"]})");
}

TEST(MappingRules, MembersKeepTheirOrder) {
  Mapper mapper(mapping_of({{"0", "new"}, {"b.x + 1", "b.x"}, {"a + 1", "a"}, {"1", "c[*].y"}}), {}, kNow);
  EXPECT_EQ(mapper.map_text(R"({"a":1,"b":{"x":1,"y":1},"c":{"y":0,"z":0},"d":1})"),
            R"({"a":2,"b":{"x":2,"y":1},"c":[{"y":1,"z":0}],"d":1,"new":0})");
}

TEST(MappingRules, ElementsOfSeveralRulesStayTogether) {
  EXPECT_EQ(mapped({{"v[*].a", "w[*].x"}, {"v[*].b", "w[*].y"}, {"u[*]", "w[*].z"}},
                   R"({"v": [{"b": 1}, {}, {"a": 2, "b": 3}], "u": [7]})"),
            R"({"w": [{"y": 1, "z": 7}, {"x": 2, "y": 3}]})");
  EXPECT_EQ(mapped({{"v[*].a", "w[*].x"}}, R"({"v": []})"), R"({"w": []})");
  EXPECT_EQ(mapped({{"v[*].a", "w[*].x"}}, R"({"v": null})"), R"({"w": null})");
  EXPECT_EQ(mapped({{"v[*].a", "w[*].x"}}, R"({"v": 5})"), R"({"v": 5})");
  EXPECT_EQ(mapped({{"v[*][*]", "w[*][*].n"}}, R"({"v": [[1], [2, 3]]})"),
            R"({"w": [[{"n": 1}], [{"n": 2}, {"n": 3}]]})");
}

TEST(MappingRules, NullifyRemovesAndNeverAdds) {
  EXPECT_EQ(mapped({{"nullify()", "v[*].a"}}, R"({"v": [{"a": 1, "b": 2}, 3, {"b": 4}]})"),
            R"({"v": [{"b": 2}, 3, {"b": 4}]})");
  EXPECT_EQ(mapped({{"nullify()", "v[*].a"}, {"nullify()", "w.x[0].y"}}, R"({"k": 1})"), R"({"k": 1})");
  EXPECT_EQ(mapped({{"nullify()", "v[*].a"}, {"nullify()", "w.x"}}, R"({"v": 1, "w": {}})"),
            R"({"v": 1, "w": {}})");
  EXPECT_EQ(mapped({{"v[*].a", "w"}, {"nullify()", "v[*].b"}}, R"({"v": [{"a": 1, "b": 2}]})"),
            R"({"w": [1]})");
  EXPECT_EQ(mapped({{"nullify()", "w.x"}}, R"({"w": {"x": 1}})"), "{}");
  EXPECT_EQ(mapped({{"iif(n > 1, nullify(), n)", "n"}}, R"({"n": 2})"), "{}");
}

TEST(MappingRules, NothingThatPassesThroughIsLostUnseen) {
  EXPECT_THAT(problem_of([] { mapped({{"1", "price.amount"}}, R"({"price": 5})"); }).what(),
              HasSubstr("rule 1, for 'price.amount': it needs an object where the record has a number"));
  EXPECT_EQ(problem_of([] { mapped({{"a", "b"}}, R"({"a": 1, "a": 2})"); }).code(), "duplicate_key");
  EXPECT_EQ(mapped({{"a.x", "b"}}, R"({"a": {"x": 1, "e": {}, "l": [], "n": null}})"),
            R"({"a": {"e": {}, "l": [], "n": null}, "b": 1})");
}

TEST(MappingRules, APatchWritesOnlyWhatItHas) {
  const Rules rules{
      {"upper(title)", "name"}, {"concat(a, ' ', b)", "text"}, {"cents / 100", "price"}, {"{x: x}", "extra"}};
  EXPECT_EQ(mapped(rules, R"({"cents": 150})"), R"({"price": 1.5})");
  EXPECT_EQ(mapped(rules, R"({"title": null, "cents": ""})"), R"({"name": null})");
}

TEST(MappingRules, AnItemKeepsItsEnvelope) {
  Mapper mapper(mapping_of({{"concat('No. ', id)", "name"}}, false), {}, kNow);
  const auto item = [&](std::string_view record, std::string_view key) {
    const JsonDocument document(record);
    std::map<std::string, std::string> members;
    for (const Json& member : mapper.map_item(document.root(), key)) members.emplace(member.key, member.text);
    return members;
  };
  using Members = std::map<std::string, std::string>;
  EXPECT_EQ(item(R"({"id": 7, "_delete": true, "_version": 3, "x": 1})", ""),
            (Members{{"id", "7"}, {"_delete", "true"}, {"_version", "3"}, {"name", "No. 7"}}));
  EXPECT_EQ(item("{}", "k"), (Members{{"id", "k"}, {"name", "No. k"}}));
}

TEST(MappingRules, AMapperCarriesNothingOverFromARecordThatFailed) {
  Mapper mapper(mapping_of({{"[sum(1 / v[*].n)]", "w"}}), {}, kNow);
  EXPECT_EQ(problem_of([&] { mapper.map_text(R"({"v": [{"n": 1}, {"n": 0}]})"); }).field(), "w");
  EXPECT_EQ(Doc(mapper.map_text(R"({"v": [{"n": 4}]})")), R"({"w": [0.25]})");
  EXPECT_EQ(Doc(mapper.map_text(R"({"k": 1})")), R"({"k": 1, "w": [null]})");
  EXPECT_EQ(problem_of([&] { mapper.map_text("[1]"); }).code(), "not_an_object");
}

TEST(MappingSyntax, AnErrorPointsAtItsColumn) {
  for (const auto& [source, message] :
       Rules{{"concat(brand name)", "column 14: expected ',' or ')', but found 'name)'"},
             {"'é' + ", "column 7: expected a value, but the text ends"},
             {"a + 'b", "column 5: this string is never closed"},
             {"1 + ${a", "column 5: this '${' is never closed"},
             {"1 + uper(a)", "column 5: there is no function 'uper'"},
             {"Upper(a)", "there is upper"},
             {" iif(a, b)", "column 2: 'iif' takes 3 arguments, not 2"},
             {"iif(a = 1, 2, 3)", "column 7: '=' is no operator"},
             {"a b", "column 3: expected an operator or the end"},
             {"concat(“a”)", "column 8: a string needs straight quotes"},
             {"zip == 01234", "column 8: a number cannot start with 0"},
             {"trim(a)[*]", "column 8: [*] can only follow a path"},
             {"matches_regex(a, '(?=x)')", "is not an RE2 pattern"},
             {"matches_regex(a, b)", "must be a string in quotes"},
             {"format(a, 'YYYY')", "'YYYY' is no part of a date's pattern"},
             {"'\\ud800'", "column 2: '\\u' needs"},
             {"date(a, 'yyyy-MM-dd hh:mm')", "needs 'a' for AM or PM"},
             {"", "column 1: expected a value"}}) {
    const Problem problem = problem_of([&] { mapping_of({{"1", "a"}, {source, "b"}}); });
    EXPECT_THAT(problem.what(), HasSubstr(message));
    EXPECT_EQ(problem.field(), "mappings[1].source");
  }
  EXPECT_THAT(problem_of([] { mapping_of({{"1", "a..b"}}); }).what(),
              HasSubstr("mappings[0].destination, column 3"));
  EXPECT_THAT(problem_of([] { mapping_of({{"1", "a[x]"}}); }).what(), HasSubstr("column 3"));
  EXPECT_EQ(problem_of([] { compile(R"({"mappings": [{"source": "a"}]})"); }).field(),
            "mappings[0].destination");
}

TEST(MappingSyntax, AnExpressionIsNotTakenForAPath) {
  EXPECT_EQ(problem_of([] { compile(R"({"mappings": [{"source": "a * 2", "destination": "b"}]})"); }).field(),
            "mappings[0].sourceType");
}

TEST(MappingSyntax, OperatorsBindAsUsual) {
  EXPECT_EQ(value_of("[1 + 2 * 3, 10 - 2 - 3, -2 * -3, 2 * 3 % 4, 1 < 2 == 2 gt 1, true or false and false, "
                     "not nothing]"),
            "[7, 5, 6, 2, true, true, true]");
  EXPECT_EQ(value_of("order div note + nullable", R"({"order": 6, "note": 3, "nullable": 1})"), "3");
  EXPECT_EQ(value_of("'\\u00e9\\ud83d\\ude00\\n'"), R"("é😀\n")");
}

TEST(MappingLimits, ADefinitionPastALimitIsRefused) {
  for (const std::string& deep : {repeated("(", 50'000), repeated("!", 50'000), repeated("1+", 50'000) + "1",
                                  "a" + repeated(".trim()", 5000)})
    EXPECT_THAT(failure_of(deep), HasSubstr("nests at most 128 deep"));
  EXPECT_THAT(failure_of("a" + repeated(".a", 64)), HasSubstr("at most 64 steps"));
  EXPECT_THAT(failure_of(repeated(" ", 300'000)), HasSubstr("at most 262144 bytes"));
  EXPECT_THAT(problem_of([] { mapping_of(Rules(1001, {"1", "a"})); }).what(),
              HasSubstr("at most 1000 rules"));
}

TEST(MappingLimits, ARecordThatWouldGrowWithoutBoundFails) {
  const std::string record =
      fmt::format(R"({{"s": "{}", "v": [{}1]}})", repeated("a", 100'000), repeated("1,", 20'000));
  for (const Rules& rules :
       {Rules{{"replacestr(s, 'a', s)", "x"}}, Rules{{"lpad('', 999999999999, 'x')", "x"}},
        Rules{{"join(s, v)", "x"}}, Rules{{"iif(v[*], v, 0)", "x"}}, Rules{{"iif(v[*], s, 0)", "x[*].y"}},
        Rules{{"explode(join(',', s, s, v, v, v, v), '[a1]')", "x"}},
        Rules{{"object_to_json(join_arrays(iif(v[*], s, 0)))", "x"}}}) {
    EXPECT_EQ(problem_of([&] { mapped(rules, record); }).code(), "mapping_limit") << rules[0].first;
  }
  EXPECT_EQ(mapped({{"v[*] + 1", "w[*].n"}}, record)["w"].size(), 20'001);
  EXPECT_EQ(value_of("matches_regex(s, '(a+)+b')", record), "false");
  EXPECT_THAT(
      problem_of([] { mapped(mapping_of({{"a", "b.c"}}), R"({"a": [[1]]})", {.nesting = 3}); }).what(),
      HasSubstr("nests more than 3 deep"));
}

TEST(MappingFunctions, AFailureNamesTheRuleTheFunctionAndTheValue) {
  EXPECT_EQ(failure_of("to_decimal(p)", R"({"p": "1,50"})"),
            "rule 1, for 'value', in 'to_decimal': '1,50' is not a number of at most 34 digits");
  EXPECT_THAT(failure_of("a + b", R"({"a": "1", "b": "2"})"), HasSubstr("could be added or joined"));
  EXPECT_THAT(failure_of("upper([1])"), HasSubstr("not an array"));
  EXPECT_THAT(failure_of("1e299 * 1e299"), HasSubstr("out of range"));
  EXPECT_THAT(failure_of("replace_regex('é', '\\C$', '')"), HasSubstr("cuts a character"));
  EXPECT_THAT(failure_of("date('01/02/2026')"), HasSubstr("give its pattern"));
  EXPECT_THAT(failure_of("date(1798761600)"), HasSubstr("give its pattern"));
  EXPECT_THAT(failure_of("date('30.02.2026', 'dd.MM.yyyy')"), HasSubstr("not a date of the pattern"));
  EXPECT_THAT(failure_of("date('infinite-future', 'yyyy')"), HasSubstr("year"));
  EXPECT_THAT(failure_of("make_date_time(2026, 2, 30)"), HasSubstr("there is no date"));
  EXPECT_THAT(failure_of("zone_date_to_zone(now(), 'Mars/Olympus')"), HasSubstr("not a time zone"));
}

TEST(MappingFunctions, NumbersStayExact) {
  EXPECT_EQ(Mapper(mapping_of({{"a", "b"}}), {}, kNow)
                .map_text(R"({"a":1.10,"c":123456789012345678901234567890123456789})"),
            R"({"c":123456789012345678901234567890123456789,"b":1.10})");
  EXPECT_EQ(
      value_of("[n * 1, n / 1, n - 1 + 1, n == 9007199254740992, n % 10]", R"({"n": 9007199254740993})"),
      "[9007199254740993, 9007199254740993, 9007199254740993, false, 3]");
  EXPECT_EQ(value_of("[2 / 3, 1e100 + 1, -7.5 % 2, 1e100 % 7, round(1e-90), ceil(1e-90)]"),
            "[0.6666666666666666666666666666666667, 1e100, -1.5, 4, 0, 1]");
}

TEST(MappingFunctions, ArithmeticAgreesWithIntegers) {
  std::mt19937_64 random(1);
  const auto draw = [&] { return Int128{static_cast<int64_t>(random()) >> (14 + random() % 48)}; };
  for (int i = 0; i < 2000; ++i) {
    const Int128 a = draw();
    const Int128 b = draw() | 1;
    const Decimal left(a, -2);
    const Decimal right(b, -5);
    ASSERT_EQ(add(left, right), Decimal(a * 1000 + b, -5));
    ASSERT_EQ(multiply(left, right), Decimal(a * b, -7));
    ASSERT_EQ(remainder(left, right), Decimal(a * 1000 % b, -5));
    ASSERT_EQ(round(divide(left, right), 0, Rounding::TowardZero), Decimal(a * 1000 / b));
  }
}

TEST(MappingFunctions, DatesKeepTheirOffsetAndFraction) {
  EXPECT_EQ(value_of("date('1969-12-31T23:59:59.9999999Z')"), R"("1969-12-31T23:59:59.9999999Z")");
  EXPECT_EQ(
      value_of(
          R"([date("2026-03-01 10:00:00.25+0530", "yyyy-MM-dd HH:mm:ss.SSZ"), date("20260301", "yyyyMMdd"),
                         date("2026-03-01T10:00:00Z", "yyyy-MM-dd'T'HH:mm:ssX"), date("1 march 26", "d MMMM yy"),
                         date("2026-03-01 10:00"), date(1798761600001), date("", "yyyy", "none"), date("20260301103000", "yyyyMMddHHmmss"),
                         date_part("week", "2027-01-01"), add_date_part("month", 1, "2028-01-31"),
                         zone_date_to_zone("2026-01-01", "-03:30"), format("2026-01-01", "h 'o''clock' 100%")])"),
      R"(["2026-03-01T10:00:00.25+05:30", "2026-03-01T00:00:00Z", "2026-03-01T10:00:00Z", "2026-03-01T00:00:00Z",
                "2026-03-01T10:00:00Z", "2027-01-01T00:00:00.001Z", "none", "2026-03-01T10:30:00Z", 53, "2028-02-29T00:00:00Z",
                "2025-12-31T20:30:00-03:30", "12 o'clock 100%"])");
}

/// Under the sanitizers this finds what reads past its memory.
TEST(MappingFunctions, AnyArgumentsGiveJsonOrAProblem) {
  const std::vector<std::string> values{"nothing",
                                        "n",
                                        "''",
                                        "'é,x'",
                                        "'d'",
                                        "-1",
                                        "2",
                                        "1.5",
                                        "9223372036854775807",
                                        "-9223372036854775808",
                                        "1e299",
                                        "true",
                                        "[]",
                                        "v",
                                        "v[*].a",
                                        "v[0]",
                                        "'2026-01-31'",
                                        "nullify()"};
  std::mt19937 random(1);
  int results = 0;
  for (const Function* function : all_functions()) {
    for (int i = 0; i < 60 && std::isalpha(function->name.front()) != 0; ++i) {
      std::vector<std::string> arguments(std::min(function->most, function->least + random() % 3));
      for (std::string& argument : arguments) argument = values[random() % values.size()];
      const std::string call = fmt::format("{}({})", function->name, fmt::join(arguments, ","));
      try {
        mapped({{call, std::array{"x", "v[*].b", "v[*]", "v[1].a[*]"}[i % 4]}},
               R"({"n": null, "v": [{"a": "1"}, {"a": [2]}, {}]})");
        ++results;
      } catch (const Problem& problem) {
        EXPECT_THAT(problem.code(), HasSubstr("mapping")) << call << ": " << problem.what();
      }
    }
  }
  EXPECT_GT(results, 1000);
}

TEST(MappingLibrary, KeepsTheLatestVersions) {
  Library library;
  for (uint32_t number = 1; number <= Library::kMaxVersions + 1; ++number) {
    Documents change;
    library.add("fix", number, kNow, R"({"mappings": []})", change);
    for (const auto& [key, value] : change) library.apply(key.substr(Library::kKey.size()), value);
  }
  EXPECT_EQ(library.find("fix").compiled()->reference(), "fix@1001");
  EXPECT_NE(library.find("fix@2").compiled()->fingerprint(), library.find("fix").compiled()->fingerprint());
  for (const char* missing : {"fix@1", "fix@", "fix@2x", "other"})
    EXPECT_EQ(problem_of([&] { library.find(missing); }).code(), "unknown_mapping") << missing;
}

}  // namespace
}  // namespace skua::mapping

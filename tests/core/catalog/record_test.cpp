// From a body's bytes to valid records: splitting, coercion and rejection.

#include "core/catalog/coerce.hpp"
#include "core/catalog/fixture.hpp"

namespace skua::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// Each record as "LINE KEY TEXT", with "broken" before one that is.
std::vector<std::string> split(std::string_view body) {
  std::vector<std::string> records;
  for (Splitter splitter(body); const auto raw = splitter.next();)
    records.push_back(fmt::format("{}{} {}{}", raw->broken ? "broken " : "", raw->line, raw->key, raw->text));
  return records;
}

TEST(Splitter, ReadsLines) {
  EXPECT_THAT(split("\xef\xbb\xbf{\"id\":1}\r\n\n  {\"id\":2}  \n{\"id\":3}"),
              ElementsAre(R"(1 {"id":1})", R"(3 {"id":2})", R"(4 {"id":3})"));
}

TEST(Splitter, ReadsArraysOnOneLineOrMany) {
  EXPECT_THAT(split(R"([{"id":"]"}, 5, {"id":"\"}\\"}])"),
              ElementsAre(R"(1 {"id":"]"})", "1 5", R"(1 {"id":"\"}\\"})"));
  EXPECT_THAT(split("[\n{\"id\":1},\n{\"id\":2}\n]\n"), ElementsAre(R"(2 {"id":1})", R"(3 {"id":2})"));
  EXPECT_THAT(split("[\n{\"id\":1}\n]"), ElementsAre(R"(2 {"id":1})"));
  EXPECT_THAT(split("[{\"id\":1}]\n[]\n[{\"id\":2}]"), ElementsAre(R"(1 {"id":1})", R"(3 {"id":2})"));
}

TEST(Splitter, TellsOneItemFromAnObjectKeyedById) {
  EXPECT_THAT(split("{\n\"extra\": {},\n\"id\": 1\n}"), ElementsAre("1 {\n\"extra\": {},\n\"id\": 1\n}"));
  EXPECT_THAT(split(R"({"overrides": {}})"), ElementsAre(R"(1 {"overrides": {}})"));
  EXPECT_THAT(split("{\"A\": {\"name\":1},\n \"id\": {}}"), ElementsAre(R"(1 "A"{"name":1})", R"(2 "id"{})"));
  EXPECT_THAT(split("{\"A\":\n{\"name\":1}}"), ElementsAre(R"(2 "A"{"name":1})"));
}

TEST(Splitter, ReadsItemsThatEachTakeSeveralLines) {
  EXPECT_THAT(split("{\n\"id\":1\n}\n{\n\"id\":2\n}"), ElementsAre("1 {\n\"id\":1\n}", "4 {\n\"id\":2\n}"));
}

TEST(Splitter, FindsNothingInAnEmptyBody) {
  for (const char* body : {"", " \n", "[]", "[\n]\n"}) EXPECT_THAT(split(body), IsEmpty()) << body;
}

TEST(Splitter, PassesOverAMillionArraysThatHoldNothing) {
  std::string body;
  for (int count = 0; count < 1'000'000; ++count) body += "[,]";
  EXPECT_THAT(split(body + "[5]"), ElementsAre("1 5"));
}

TEST(Splitter, KeepsABadFirstMemberApartFromTheItemsKeyedAfterIt) {
  EXPECT_THAT(split(R"({"A": null, "B": {}, "C": {}})"),
              ElementsAre(R"(1 "A"null)", R"(1 "B"{})", R"(1 "C"{})"));
  const std::string without_id = R"({"name": "x", "extra": {}, "overrides": {}})";
  EXPECT_THAT(split(without_id), ElementsAre("1 " + without_id));
}

TEST(Splitter, KeepsBadLinesApartEvenAtTheStart) {
  for (const char* bad : {R"({"id":"A)", R"({"id":)", "{", "junk", R"([{"id":1)", "[1]"}) {
    EXPECT_THAT(split(fmt::format("{}\n{{\"id\":2}}\n{{\"id\":3}}\n", bad)),
                ElementsAre(testing::StartsWith("1 "), R"(2 {"id":2})", R"(3 {"id":3})"))
        << bad;
  }
  EXPECT_THAT(split("{\"id\":\"A\njunk\n{\"id\":3}\n{\"id\":4}\n"),
              ElementsAre(R"(1 {"id":"A)", "2 junk", R"(3 {"id":3})", R"(4 {"id":4})"));
}

TEST(Splitter, MarksWhereAnArrayIsCutOff) {
  EXPECT_THAT(split(R"([{"id":1},{"id)"), ElementsAre(R"(1 {"id":1})", R"(broken 1 {"id)"));
  EXPECT_THAT(split(R"([{"id":1})"), ElementsAre(R"(1 {"id":1})", "broken 1 "));
}

using Records = EngineTest;

TEST_F(Records, ABodyCutOffAnywhereIsNoticedAndStoresNoPartOfARecord) {
  for (const std::string body : {R"([{"id": "A", "stock": 12}, {"id": "B", "stock": 12}])",
                                 "[\n{\"id\": \"A\", \"stock\": 12},\n{\"id\": \"B\", \"stock\": 12}\n]",
                                 R"({"A": {"stock": 12}, "B": {"stock": 12}})",
                                 "{\n\"A\":\n{\"stock\": 12},\n\"B\":\n{\"stock\": 12}\n}",
                                 "{\n  \"id\": \"A\",\n  \"stock\": 12\n}"}) {
    for (size_t size = 1; size < body.size(); ++size) {
      const Plan plan = put(body.substr(0, size));
      EXPECT_THAT(plan.head.rejections, testing::Contains(testing::Field(&Rejection::id, "")))
          << body.substr(0, size);
      for (const char* id : {"A", "B"}) EXPECT_TRUE(item(id).is_null() || item(id)["stock"] == "12");
    }
  }
}

TEST_F(Records, ASlicerBoundsEachSliceAndNumbersTheRecordsOfOneLine) {
  std::string body = "[";
  for (size_t i = 0; i <= Slice::kMaxRecords; ++i) body += fmt::format(R"({{"id":{}}},)", i);
  body.back() = ']';
  Slicer slicer(body);
  EXPECT_EQ(slicer.next().size(), Slice::kMaxRecords);
  ASSERT_FALSE(slicer.done());
  EXPECT_EQ(slicer.next().at(0).line, Slice::kMaxRecords + 1);
  EXPECT_TRUE(slicer.done());
}

struct Coercion {
  Tag type;
  std::string given;
  /// Empty if it must be refused.
  std::string stored = {};
};

TEST_F(Records, CoercionLosesNothing) {
  const std::vector<Coercion> cases{
      {Tag::String, R"("a\u0000é")", R"("a\u0000é")"},
      {Tag::String, "12.50", R"("12.50")"},
      {Tag::String, "true", R"("true")"},
      {Tag::String, "{}"},
      {Tag::String, R"(["a", "b"])"},
      {Tag::Integer, "9007199254740993", "9007199254740993"},
      {Tag::Integer, R"("-9223372036854775808")", "-9223372036854775808"},
      {Tag::Integer, "1.20e1", "12"},
      {Tag::Integer, "12.5"},
      {Tag::Integer, "9223372036854775808"},
      {Tag::Integer, "true"},
      {Tag::Decimal, R"("12.50")", "12.5"},
      {Tag::Decimal, "0.1234567890123456789012345678901234", "0.1234567890123456789012345678901234"},
      {Tag::Decimal, "0.12345678901234567890123456789012345"},
      {Tag::Decimal, R"("-1e300")", "-1e300"},
      {Tag::Decimal, R"("1.1e300")"},
      {Tag::Decimal, R"("-1e399")"},
      {Tag::Decimal, R"("12,50")"},
      {Tag::Decimal, R"("")"},
      {Tag::Boolean, R"("false")", "false"},
      {Tag::Boolean, "1", "true"},
      {Tag::Boolean, "2"},
      {Tag::Datetime, R"("2027-03-04T10:30:00+01:00")", R"("2027-03-04T09:30:00Z")"},
      {Tag::Datetime, R"("2027-03-04 09:30")", R"("2027-03-04T09:30:00Z")"},
      {Tag::Datetime, R"("2027-03-04")", R"("2027-03-04T00:00:00Z")"},
      {Tag::Datetime, R"("2027-02-30")"},
      {Tag::Datetime, "1798761600"},
      {Tag::Geo, R"({"latitude": "52.5", "lng": 13.4})", R"({"lat": 52.5, "lon": 13.4})"},
      {Tag::Geo, R"("52.5, 13.4")", R"({"lat": 52.5, "lon": 13.4})"},
      {Tag::Geo, R"({"lat": 91, "lon": 0})"},
      {Tag::Geo, R"({"lat": 1, "lon": 2, "height": 3})"},
      {Tag::Geo, R"("nan,0")"},
      {Tag::Geo, "[13.4, 52.5]"},
      {Tag::Json, R"({"b": [1.50, null], "a": {}})", R"({"a": {}, "b": [1.5, null]})"},
  };
  for (const auto& [type, given, stored] : cases) {
    const std::string name(name_of(type));
    define(custom(name, type));
    const Plan plan = put(fmt::format(R"({{"id": "A", "{}": {}}})", name, given));
    if (stored.empty()) {
      EXPECT_EQ(outcome(plan), fmt::format("rejected=1 A/{}/wrong_type", name)) << given;
    } else {
      EXPECT_EQ(item("A")[name], stored) << given;
    }
  }
}

TEST_F(Records, AListTakesOneValueOrMany) {
  put(R"([{"id": 7, "categories": 5}, {"id": "B", "categories": ["x", 5]}, {"id": "C", "categories": []}])");
  EXPECT_EQ(item("7")["categories"], R"(["5"])");
  EXPECT_EQ(item("B")["categories"], R"(["x", "5"])");
  EXPECT_EQ(item("C")["categories"], "[]");
  EXPECT_EQ(outcome(put(R"({"id": "D", "categories": ["x", null]})")), "rejected=1 D/categories/wrong_type");
}

TEST_F(Records, ABadRecordFailsAloneAndNamesItsCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"id": "A", "name)", "//invalid_json"},
      {"{\"id\": \"A\", \"name\": \"\xff\"}", "//invalid_utf8"},
      {R"({"id": "A", "extra": )" + std::string(64, '[') + std::string(64, ']') + "}", "//too_deep"},
      {"5", "//not_an_object"},
      {R"({"name": "x"})", "/id/missing_id"},
      {R"({"id": ""})", "/id/missing_id"},
      {R"({"id": true})", "/id/wrong_type"},
      {R"({"id": ")" + std::string(513, 'x') + "\"}", "/id/id_too_long"},
      {R"({"id": "A", "weight": 1})", "A/weight/undefined_property"},
      {R"({"id": "A", "name": "x", "name": "y"})", "A/name/duplicate_key"},
      {R"({"id": "A", "_version": 1.5})", "A/_version/wrong_type"},
      {R"({"id": "A", "_delete": "perhaps"})", "A/_delete/wrong_type"},
      {R"({"id": "A", "overrides": []})", "A/overrides/invalid_overrides"},
      {R"({"id": "A", "overrides": {"store": {}}})", "A/overrides/invalid_overrides"},
      {R"({"id": "A", "overrides": {"sku": {"a": {"price": 1}}}})", "A/overrides/invalid_overrides"},
      {R"({"id": "A", "overrides": {"sku": {"": {}}}})", "A/overrides/invalid_overrides"},
      {R"({"id": "A", "overrides": {"sku": {"a": {}, "a": {}}}})", "A/overrides/duplicate_key"},
      {R"({"id": "A", "overrides": {"sku": {"a": {}}}, "overrides": {}})", "A/overrides/duplicate_key"},
      {R"({"id": "A", "overrides": {"sku": {"a": {"properties": {"price": 1}, "properties": {}}}}})",
       "A/overrides/duplicate_key"},
      {R"({"id": "A", "id": "B"})", "/id/duplicate_key"},
      {R"({"id": "A", "overrides": {"sku": {"a": {"properties": {"id": "B"}}}}})", "A/id/invalid_overrides"},
      {R"({"id": "A", "overrides": {"lang": {"de": {"properties": {"price": "x"}}}}})", "A/price/wrong_type"},
      {R"({"id": "A", "overrides": {"region": {"west": {}}}})", "A/overrides/unknown_region"},
  };
  put(R"({"id": "good"})");
  for (const auto& [record, cause] : cases) {
    const Plan plan = put(fmt::format("{0}\n{1}\n{0}", R"({"id": "good"})", record));
    EXPECT_EQ(outcome(plan), "unchanged=2 rejected=1 " + cause) << record;
    for (const Rejection& rejection : plan.head.rejections) {
      EXPECT_EQ(rejection.line, 2);
      EXPECT_EQ(rejection.text, record);
    }
  }
  EXPECT_EQ(store.count(ItemType::Product), 1);
}

TEST_F(Records, AKeyGivesTheIdAndMustAgreeWithIt) {
  EXPECT_EQ(outcome(put(R"({"\u0041": {"name": "x"}, "B": {"id": "B"}, "C": {"id": "D"}, "E": 5})")),
            "changed=2 rejected=2 C/id/id_mismatch E//not_an_object");
  EXPECT_EQ(item("A")["name"], R"("x")");
}

TEST_F(Records, EachItemTypeHasItsKindsOfOverride) {
  EXPECT_EQ(outcome(put(R"({"id": "c", "overrides": {"lang": {"de": {}}}})", ItemType::Category)),
            "changed=1");
  EXPECT_EQ(outcome(put(R"({"id": "c", "overrides": {"sku": {}}})", ItemType::Category)),
            "rejected=1 c/overrides/invalid_overrides");
  EXPECT_EQ(outcome(put(R"({"id": "r", "overrides": {"region": {}}})", ItemType::Region)),
            "rejected=1 r/overrides/invalid_overrides");
}

TEST_F(Records, RequiredPropertiesAndDefaults) {
  Property unit = custom("unit", Tag::String);
  unit.default_value = {Tag::String, "piece"};
  Property supplier = custom("supplier", Tag::String);
  supplier.required = true;
  define(unit);
  define(supplier);

  EXPECT_EQ(outcome(put(R"({"id": "A", "supplier": null})")), "rejected=1 A/supplier/required");
  put(R"({"id": "A", "supplier": "s"})");
  EXPECT_EQ(item("A")["unit"], R"("piece")");
  EXPECT_EQ(outcome(patch(R"({"id": "A", "supplier": null})")), "rejected=1 A/supplier/required");
  patch(R"({"id": "A", "unit": "kg"})");

  const auto put_fields = [&](const std::vector<std::string>& fields) {
    return outcome(write(slice(Method::Put, R"([{"id": "A", "supplier": "t"}, {"id": "B", "supplier": "t"}])",
                               ItemType::Product, fields)));
  };
  EXPECT_EQ(put_fields({"name"}), "unchanged=1 rejected=1 B/supplier/required");
  EXPECT_EQ(put_fields({"supplier"}), "changed=2");
  EXPECT_EQ(item("A")["unit"], R"("kg")");
  EXPECT_EQ(item("B")["unit"], R"("piece")");
}

}  // namespace
}  // namespace skua::test

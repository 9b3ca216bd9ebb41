#include <fmt/format.h>
#include <gmock/gmock.h>

#include "cli/files.hpp"
#include "core/base/problems.hpp"
#include "core/catalog/coerce.hpp"
#include "core/import/converter.hpp"
#include "support/doc.hpp"

namespace skua::test {
namespace {

using namespace importing;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Plans imports into a site whose definitions grow with each.
class Planning : public testing::Test {
 protected:
  /// The records as they would be sent. One that cannot be sent is its problem's code.
  Doc convert(const std::vector<std::string>& contents) {
    Survey survey(choices);
    for (const std::string& content : contents) {
      survey.begin_file("file");
      source_of(content, {}, choices)->read([&](const SourceRecord& record) { survey.add(record); });
    }
    const Plan plan = make_plan(survey, schema);
    taxonomy.learn(survey, plan);
    schema = plan.schema;
    notes = plan.notes;
    fields.clear();
    std::vector<Doc> records;
    for (size_t file = 0; file < contents.size(); ++file) {
      fields.push_back(plan.files[file].fields);
      Converter converter(survey, plan, taxonomy, file);
      source_of(contents[file], {}, choices)->read([&](const SourceRecord& record) {
        try {
          records.emplace_back(converter.convert(record));
        } catch (const Problem& problem) {
          records.emplace_back(json_string(problem.code()));
        }
      });
    }
    return Doc(records);
  }

  Doc convert(const char* content) { return convert(std::vector<std::string>{content}); }
  std::string refusal(const char* content) {
    return problem_of([&] { convert(content); }).what();
  }

  std::string type_of(std::string_view name) const {
    const Property* property = schema.find(name);
    return property == nullptr ? "undefined"
                               : fmt::format("{}{}", name_of(property->type), property->list ? " list" : "");
  }

  void import_as(ItemType type) {
    choices.type = type;
    schema = Schema(type);
  }

  Choices choices;
  Schema schema{ItemType::Product};
  Taxonomy taxonomy;
  std::vector<std::string> notes;
  std::vector<std::vector<std::string>> fields;
};

TEST_F(Planning, MapsUsualNamesAndTellsOfEach) {
  EXPECT_EQ(
      convert(
          R"({"SKU":"A","Title":"Tea","vendor":"Leaf","imageLink":"/a.png"," Price ":" 4.50 ","inStock":"Yes"})"),
      R"([{"id":"A","name":"Tea","brand":"Leaf","image_url":"/a.png","price":"4.50","available":true}])");
  EXPECT_THAT(notes, testing::UnorderedElementsAre("SKU -> id", "Title -> name", "vendor -> brand",
                                                   "imageLink -> image_url", " Price  -> price",
                                                   "inStock -> available"));
}

TEST_F(Planning, TheOwnNameBeatsAUsualOneInAnyOrder) {
  EXPECT_EQ(convert(R"({"vendor":"Depot","sku":"S","brand":"Leaf","id":"A"})"),
            R"([{"id":"A","brand":"Leaf","vendor":"Depot","sku":"S"}])");
  EXPECT_EQ(convert(R"({"id":"A","vendor":"Depot"})"), R"([{"id":"A","vendor":"Depot"}])");
  EXPECT_THAT(refusal(R"([{"sku":"S","price":1}])"), HasSubstr("--id"));
}

TEST_F(Planning, AColumnThatDoesNotFitStaysCustom) {
  EXPECT_EQ(convert(R"({"id":1,"ean":["01","02"],"quantity":"500 g","price":{"eur":3},"_score":1})"),
            R"([{"id":1,"ean":["01","02"],"quantity":"500 g","source_price":{"eur":3},"score":1}])");
  EXPECT_TRUE(schema.find("ean")->find.searchable);
}

TEST_F(Planning, ABadValueOfACanonicalColumnIsLeftForTheServerToReject) {
  const Doc records = convert(R"([{"id":1,"price":"call us"},{"id":2,"price":""},{"price":3}])");
  EXPECT_EQ(records, R"([{"id":1,"price":"call us"},{"id":2,"price":null},{"id":null,"price":3}])");
  EXPECT_EQ(problem_of([&] { check_record(records[0].node(), schema); }).field(), "price");
  EXPECT_NO_THROW(check_record(records[1].node(), schema));
  EXPECT_EQ(problem_of([&] { check_record(records[2].node(), schema); }).code(), "missing_id");
}

TEST_F(Planning, ATitleThatExtendsTheNameBecomesTheNameAndStaysSo) {
  EXPECT_EQ(convert(R"({"id":1,"name":"K200","title":"Acme K200 kettle"})"),
            R"([{"id":1,"name":"Acme K200 kettle","short_name":"K200"}])");
  EXPECT_EQ(convert(R"({"id":2,"name":"T9","title":"Toaster"})"),
            R"([{"id":2,"name":"Toaster","short_name":"T9"}])");
}

TEST_F(Planning, AnUnrelatedTitleStaysCustom) {
  EXPECT_EQ(convert(R"({"id":1,"name":"Kettle","title":"Buy now"})"),
            R"([{"id":1,"name":"Kettle","title":"Buy now"}])");
}

TEST_F(Planning, InfersTypesFromTheWholeColumn) {
  convert(R"([
    {"id":1,"grams":1,"mixed":1,"zip":12345,"padded":12,"quoted":"1.6","ok":true,"day":"2027-01-02","tags":"a",
     "at":{"lat":1,"lon":2},"spec":{"a":1},"nothing":null,"long":1,"almost":"2027-01-02"},
    {"id":2,"grams":"2.5","mixed":"n/a","padded":"007","ok":"","day":"2027-01-03T10:00:00Z","tags":["b",null],
     "spec":"none","nothing":[],"long":12345678901234567890123456789012345678,"almost":"soon"}])");
  const std::map<std::string, std::string> expected{
      {"grams", "decimal"},    {"mixed", "string"}, {"zip", "string"},   {"padded", "string"},
      {"quoted", "string"},    {"ok", "boolean"},   {"day", "datetime"}, {"at", "geo"},
      {"tags", "string list"}, {"spec", "json"},    {"long", "string"},  {"nothing", "undefined"},
      {"almost", "string"}};
  for (const auto& [name, type] : expected) EXPECT_EQ(type_of(name), type) << name;
}

TEST_F(Planning, OnlyWhatAShopperWouldTypeIsSearchableAndNothingIsPublic) {
  convert(
      R"({"id":1,"colour":"red","mpn":4410,"manual":"https://x.test/a","cost":3,"internal_note":"late payer","range":"0 - 35"})");
  for (const char* name : {"colour", "mpn", "manual", "cost", "internal_note", "range"}) {
    EXPECT_EQ(schema.find(name)->find.searchable, name == std::string("colour") || name == std::string("mpn"))
        << name;
    EXPECT_FALSE(schema.find(name)->is_public);
  }
}

TEST_F(Planning, ADateThatCanBeReadInTwoWaysStopsIt) {
  EXPECT_THAT(refusal(R"({"id":1,"sale_end":"04/03/2026"})"),
              AllOf(HasSubstr("'sale_end'"), HasSubstr("--date-order")));
}

TEST_F(Planning, InventsNoIds) {
  const char* content = R"([{"name":"Tea","ref":"T1","kind":"x"},{"name":"Tea","ref":"T2","kind":"x"}])";
  EXPECT_THAT(refusal(content),
              AllOf(HasSubstr("--id COLUMN"), testing::EndsWith("are 'ref' (100% distinct)")));
  EXPECT_THAT(refusal(R"([{"handle":"a"},{"handle":"a"}])"), HasSubstr("1 of its values are repeats"));
  choices.id_column = "reff";
  EXPECT_THAT(refusal(content), HasSubstr("The columns are 'name', 'ref', 'kind'"));
  choices.id_column = "ref";
  EXPECT_EQ(convert(content)[0], R"({"id":"T1","name":"Tea","kind":"x"})");
}

TEST_F(Planning, AChosenIdKeepsItsOtherMeaningAndDisplacesTheIdColumn) {
  choices.id_column = "name";
  EXPECT_EQ(convert(R"({"id":7,"name":"Tea"})"), R"([{"id":"Tea","name":"Tea","source_id":7}])");
}

TEST_F(Planning, KeysAreIds) {
  EXPECT_EQ(convert(R"({"A":{"sku":"S"},"B":{"id":"B"},"C":{"id":"D"}})"),
            R"([{"id":"A","sku":"S"},{"id":"B"},"id_mismatch"])");
}

TEST_F(Planning, FollowsTheUsersMapping) {
  choices.renames = {
      {"bez", "name"}, {"secret", ""}, {"price.eur", "price"}, {"key.code", "id"}, {"key", ""}};
  EXPECT_EQ(convert(R"([{"key":{"code":"A"},"bez":"Tee","name":"x","secret":1,"price":{"eur":3}}])"),
            R"([{"id":"A","name":"Tee","source_name":"x","price":3,"source_price":{"eur":3}}])");
  choices.renames = {{"a", "name"}, {"b", "name"}};
  EXPECT_THAT(refusal(R"({"id":1,"a":1,"b":2})"), HasSubstr("'a' is mapped to that property too"));
  choices.renames = {{"a", "on_sale"}};
  EXPECT_THAT(refusal(R"({"id":1,"a":1})"), HasSubstr("derives"));
}

TEST_F(Planning, EachFileHasItsOwnFieldsAndIdColumn) {
  EXPECT_EQ(convert(std::vector<std::string>{R"({"id":"A","name":"Tea"})", R"({"sku":"A","price":3})",
                                             R"({"id":"B","title":"Jam"})"}),
            R"([{"id":"A","name":"Tea"},{"id":"A","price":3},{"id":"B","name":"Jam"}])");
  EXPECT_THAT(fields,
              ElementsAre(ElementsAre("id", "name"), ElementsAre("id", "price"), ElementsAre("id", "name")));
}

TEST_F(Planning, AnotherSpellingFindsTheDefinedProperty) {
  convert(R"({"id":1,"colour":"red"})");
  EXPECT_EQ(convert(R"([{"id":1,"Colour":"blue"},{"id":2,"colour":"red"}])"),
            R"([{"id":1,"colour":"blue"},{"id":2,"colour":"red"}])");
}

TEST_F(Planning, SkuasOwnShapePassesThrough) {
  const char* content = R"([
    {"id":"A","_version":3,"effective_price":5,"categories":["shoes"],"overrides":{
      "sku":{"properties":{"properties":{"size":"42"}}},"lang":null,
      "region":{"s1":{"properties":{"stock":1},"sku":{"A-1":{"properties":{"shelf":7}}}}}}},
    {"id":"B","_delete":true}])";
  EXPECT_EQ(convert(content), content);
  EXPECT_EQ(type_of("size"), "string");
  EXPECT_EQ(type_of("shelf"), "decimal");
  EXPECT_THAT(fields[0], ElementsAre("id", "categories"));
  EXPECT_THAT(taxonomy.additions(), IsEmpty());
  EXPECT_THAT(notes, Contains(HasSubstr("effective_price")));
}

TEST_F(Planning, PathsBecomeCategoriesUnderThoseThatExist) {
  taxonomy.know("c1", "Food");
  EXPECT_EQ(
      convert(
          R"([{"id":1,"category":"Food>Tea> Green"},{"id":2,"category":["Food > Tea","Food","c1","TVs > >55"]}])"),
      R"([{"id":1,"categories":"Food > Tea > Green"},{"id":2,"categories":["Food > Tea","c1","c1","TVs > >55"]}])");
  std::vector<std::string> made;
  for (const Taxonomy::Category& category : taxonomy.additions())
    made.push_back(category.parent_id + "/" + category.name);
  EXPECT_THAT(made, ElementsAre("c1/Tea", "Food > Tea/Green", "/TVs", "TVs/>55"));
}

TEST_F(Planning, APathPastTheLimitsFailsItsRecord) {
  const std::string content = R"([{"id":1,"category":"A > )" + std::string(600, 'b') + R"("}])";
  EXPECT_EQ(convert(content.c_str()), R"(["category_too_long"])");
  EXPECT_THAT(taxonomy.additions(), IsEmpty());
}

TEST_F(Planning, ACategorysAncestorsGiveItsParent) {
  import_as(ItemType::Category);
  const Doc records = convert(
      R"([{"id":"a","path":[{"id":"a"}]},{"id":"c","path":[{"id":"a"},{"id":"b","name":"Toys"},{"id":"c"}]}])");
  EXPECT_EQ(records.without({"source_path"}), R"([{"id":"a"},{"id":"c","parent_id":"b"}])");
  EXPECT_THAT(taxonomy.additions(), ElementsAre(testing::FieldsAre("b", "Toys", "a")));
}

TEST_F(Planning, StoresHaveTheirOwnUsualNames) {
  import_as(ItemType::Region);
  EXPECT_EQ(convert(R"({"storeId":7,"currency":"EUR","_geoloc":{"lat":1,"lng":2}})"),
            R"([{"id":7,"currency_code":"EUR","location":{"lat":1,"lng":2}}])");
}

TEST_F(Planning, RefusesMoreColumnsThanACollectionHolds) {
  std::string content = R"({"id":1)";
  for (size_t i = 0; i < Limits{}.properties; ++i) content += fmt::format(R"(,"c{}":1)", i);
  EXPECT_THAT(refusal(content.append("}").c_str()), HasSubstr("more than 50000"));
}

}  // namespace
}  // namespace skua::test

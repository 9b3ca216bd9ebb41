// What the OpenSearch sink writes. sink_suite_test.cpp has what all sinks must do.

#include <fmt/format.h>

#include "e2e/opensearch_fixture.hpp"

namespace skua::e2e {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST_F(OpenSearch, MapsEachTypeAndKeepsNumbersExact) {
  site.make_catalog(R"({"serial": {"type": "integer"}, "rate": {"type": "decimal"}, "at": {"type": "geo"},
      "seen": {"type": "datetime", "list": true}, "extra": {"type": "json"}, "note": {"type": "string"}})");
  site.put("category", R"([{"id": "c", "name": "Food"}, {"id": "d", "name": "Tea", "parent_id": "c"}])").ok();
  put(fmt::format(R"(
      {{"id": "a", "name": "Green tea", "brand": "Leaf Co", "price": 1234567.89, "serial": 9007199254740993, "rate": 9007199254740993, "categories": ["d"], "at": {{"lat": 52.5, "lon": 13.4}}, "extra": {{"a.b": [1, {{"": "\u00e9\n"}}]}}}}
      {{"id": "b", "name": "N\u0000L", "price": 1234567.88, "serial": 9007199254740992, "rate": 9007199254740992, "seen": ["2027-01-02T03:04:05.123456789Z"], "extra": 5}}
      {{"id": "c", "rate": "1e300", "serial": -9223372036854775808, "seen": ["9999-12-31T23:59:59-05:00"], "note": "{0}", "gtin": "{0}"}}
      {{"id": "hidden", "hidden": true}})",
                  std::string(40'000, 'x')));

  for (const char* id : {"a", "b"})
    EXPECT_EQ(os.get(os.path("products/_doc/") + id)["_source"], site.view("product", id).ok());
  EXPECT_EQ(matching(R"({"match_all": {}})"), R"(["a", "b", "c"])");
  EXPECT_EQ(os.search({}, "s2-products").size(), 4);
  for (const char* query :
       {R"({"term": {"serial": 9007199254740993}})", R"({"range": {"serial": {"gt": 9007199254740992}}})",
        R"({"term": {"price": 1234567.89}})", R"({"range": {"price": {"gt": 1234567.88}}})",
        R"({"term": {"rate.exact": "9007199254740993"}})", R"({"match": {"name": "TEA"}})",
        R"({"term": {"brand.keyword": "Leaf Co"}})", R"({"term": {"category_paths": "Food > Tea"}})",
        R"({"geo_distance": {"distance": "5km", "at": {"lat": 52.5, "lon": 13.41}}})"})
    EXPECT_EQ(matching(query), R"(["a"])") << query;
  EXPECT_EQ(matching(R"({"range": {"seen": {"gt": "2028-01-01"}}})"), R"(["c"])");
  EXPECT_EQ(os.search(R"("sort": ["serial"])").pluck("id"), R"(["c", "b", "a"])");
  EXPECT_EQ(os.search(R"("sort": ["price"])").pluck("id"), R"(["b", "a", "c"])");
  EXPECT_EQ(os.search(R"("sort": ["rate", "rate.exact"])").pluck("id"), R"(["b", "a", "c"])");

  site.patch("category", R"({"id": "c", "name": "Drink"})", "wait=all").ok();
  catch_up();
  EXPECT_EQ(matching(R"({"term": {"category_paths": "Drink > Tea"}})"), R"(["a"])");
  EXPECT_EQ(os.search(R"("sort": ["id"])", "categories").pluck("path"), R"(["Drink", "Drink > Tea"])");
  expect_whole();
}

TEST_F(OpenSearch, VariantsAndThousandsOfRegionsAddNoFields) {
  std::vector<std::string> regions;
  std::string offers;
  for (int i = 0; i < 6000; ++i) {
    regions.push_back(fmt::format("r.{}", i));
    offers += fmt::format(
        R"({}"r.{}": {{"properties": {{"price": {}}}, "sku": {{"rs": {{"properties": {{"stock": 0}}}}}}}})",
        i == 0 ? "" : ",", i, i + 1);
  }
  site.make_catalog(R"({"colour": {"type": "string"}, "sku": {"type": "string"}})", regions);
  catch_up();
  const Doc before = fields();
  put(fmt::format(
      R"({{"id": "a", "price": 9, "overrides": {{"region": {{{}}}, "lang": {{"de": {{"properties": {{"name": "Hemd"}}}}}},
      "sku": {{"rs": {{"properties": {{"colour": "red", "sku": "S"}}}}, "bm": {{"properties": {{"colour": "blue", "sku": "M"}}}}}}}}}})",
      offers));
  EXPECT_EQ(fields(), before);
  const auto red_in = [&](std::string_view size) {
    return within(
        "overrides",
        fmt::format(R"({{"term": {{"overrides.colour": "red"}}}}, {{"term": {{"overrides.sku": "{}"}}}})",
                    size));
  };
  EXPECT_EQ(red_in("S"), R"(["a"])");
  EXPECT_EQ(red_in("M"), "[]");
  EXPECT_EQ(
      within("overrides", R"({"term": {"overrides._lang": "de"}}, {"match": {"overrides.name": "hemd"}})"),
      R"(["a"])");
  const auto sold_out_at = [&](int price) {
    return within("overrides", fmt::format(R"({{"term": {{"overrides._region": "r.5999"}}}},
        {{"term": {{"overrides._sku": "rs"}}}}, {{"term": {{"overrides.available": false}}}},
        {{"term": {{"overrides.effective_price": {}}}}})",
                                           price));
  };
  EXPECT_EQ(sold_out_at(6000), R"(["a"])");
  EXPECT_EQ(sold_out_at(9), "[]");
  expect_whole();
}

TEST_F(OpenSearch, FiftyThousandPropertiesAndOddNamesCanAllBeQueried) {
  std::string definitions = R"({"a": {"type": "string"}, "a.b": {"type": "integer"}, ".": {"type": "json"},
      " ": {"type": "boolean"}, "type": {"type": "string"}, "properties": {"type": "string"}, "Größe \"EU\"": {"type": "string"})";
  for (int i = 0; i < 49'970; ++i) definitions += fmt::format(R"(,"p{}": {{"type": "integer"}})", i);
  const Catalog catalog = site.make_catalog(definitions + "}");
  catch_up();
  reconfigure(os.config("fields: 5000"));
  server
      .put(site.collections(catalog.product_collection + "/properties/late"),
           R"({"type": "string", "findAttributeSettings": {"filterable": true}})")
      .ok();
  put(R"({"id": "a", "a": "x", "a.b": 1, ".": {"k": 1}, " ": true, "type": "t", "properties": "p", "Größe \"EU\"": "42",
          "p0": 5, "p49969": 6, "late": "l", "overrides": {
    "sku" : {
      "s" : { "properties" : {"p49968" : 7} }
    }}
}
         {"id": "/?#\"\u0000", "p49969": 7, "p49968": 6})");
  EXPECT_LT(fields().size(), 260) << "an index keeps the limit that it was made with";
  for (const char* query : {R"({"term": {"p0": 5}})", R"({"term": {"late": "l"}})", R"({"term": {"a": "x"}})",
                            R"json({"term": {"Größe \"EU\"": "42"}})json"})
    EXPECT_EQ(matching(query), R"(["a"])") << query;
  const auto having = [&](std::string_view path, std::string_view name, int value) {
    return within(
        path, fmt::format(R"({{"term": {{"{0}.name": "{1}"}}}}, {{"term": {{"{0}.integer": {2}}}}})", path,
                          name, value));
  };
  EXPECT_EQ(having("_attributes", "p49969", 6), R"(["a"])");
  EXPECT_EQ(having("_attributes", "a.b", 1), R"(["a"])");
  EXPECT_EQ(having("overrides._attributes", "p49968", 7), R"(["a"])");
  command("restart").ok();
  catch_up();
  expect_whole();
}

TEST_F(OpenSearch, AliasesSwitchAtActivationAndDeletedSnapshotsGo) {
  const Catalog catalog = site.make_catalog();
  put(products(0, 2));
  const std::string next = site.make_snapshot(catalog);
  site.put("product", products(1, 4), "snapshotId=" + next).ok();
  site.act(next, "complete").ok();
  site.put("product", products(4, 5), "wait=all&snapshotId=" + next).ok();
  EXPECT_EQ(os.search({}, "s3-products").size(), 4);
  EXPECT_EQ(matching(R"({"prefix": {"id": "p"}})"), R"(["p0", "p1"])");

  site.act(next, "activate").ok();
  ASSERT_TRUE(eventually([&] {
    const Doc found = matching(R"({"prefix": {"id": "p"}})");
    if (found == R"(["p0", "p1"])") return false;
    EXPECT_EQ(found, R"(["p1", "p2", "p3", "p4"])");
    return true;
  }));
  site.act(catalog.products, "activate", "force=true").ok();
  catch_up();
  EXPECT_EQ(matching(R"({"prefix": {"id": "p"}})"), R"(["p0", "p1"])");
  server.remove(site.snapshots(next)).ok();
  EXPECT_TRUE(eventually([&] { return os.indices().size() == 5; }));
  EXPECT_THAT(os.indices(), ElementsAre("s1-regions", "s2-categories", "s2-content", "s2-products", "state"));
}

TEST_F(OpenSearch, ARefusedItemIsSetAsideAndTheOthersLand) {
  site.make_catalog();
  catch_up();
  const auto limit_overrides = [&](int most) {
    os.call("PUT", os.path("s2-products/_settings"),
            fmt::format(R"({{"mapping.nested_objects.limit": {}}})", most))
        .ok();
  };
  limit_overrides(1);
  put(products(0, 1) + products(1, 2, R"("overrides": {"sku": {"s": {}, "m": {}}})") + products(2, 3));
  EXPECT_EQ(matching(R"({"match_all": {}})"), R"(["p0", "p2"])");
  server.crash_and_restart();
  catch_up();
  const Doc rows = server.get("/control/v1/default/sinks/opensearch/set-aside")["rows"];
  EXPECT_EQ(rows.only({"snapshotId", "table", "id"}),
            R"([{"snapshotId": "s2", "table": "products", "id": "p1"}])");
  EXPECT_THAT(rows[0]["reason"].str(), HasSubstr("nested documents"));
  EXPECT_EQ(command("verify")["differences"].pluck("kind"), R"(["set_aside"])");
  limit_overrides(2);
  command("resync").ok();
  EXPECT_EQ(matching(R"({"match_all": {}})"), R"(["p0", "p1", "p2"])");
  expect_whole();
}

TEST_F(OpenSearch, MendsWhatWasChangedFromOutside) {
  reconfigure(os.config() + "limits: {id_bytes: 1000}");
  site.make_catalog();
  put(products(0, 3) + fmt::format(R"({{"id": "{}"}})", std::string(600, 'i')));
  os.call("PUT", os.path("s2-products/_doc/p0?version=999999999999999&version_type=external"),
          R"({"id": "p0"})")
      .ok();
  os.remove(os.path("s2-products/_doc/p1")).ok();
  EXPECT_EQ(os.call("PUT", os.path("s2-products/_doc/stray"), "{}"), 201);
  EXPECT_EQ(
      command("resync")["differences"].only({"id", "kind"}),
      R"([{"id": "p0", "kind": "different"}, {"id": "p1", "kind": "missing"}, {"id": "stray", "kind": "extra"}])");
  expect_whole();

  os.remove(os.path("s2-products")).ok();
  site.remove("product", "p2").ok();
  EXPECT_TRUE(eventually([&] { return os.get(os.path("products/_count")).status == 200; }));
  EXPECT_EQ(os.search().size(), 3);
  os.remove(os.path("state")).ok();
  EXPECT_TRUE(eventually([&] { return os.indices().size() == 5 && os.indices().back() == "state"; }));
  put(products(0, 1, R"("price": 2)"));
  expect_whole();
}

TEST(SearchSinkSettings, AMalformedOneStopsTheStartAndIsNotRepeated) {
  const TempDir folder;
  for (const char* keys : {"url: 'https://skua:top#secret@localhost'", "url: 'http://localhost', prefix: a-b",
                           "url: 'localhost:9200'", "url: 'http://localhost', api_key: 'a secret'"}) {
    folder.write("skua.yaml", fmt::format("opensearch: {{{}}}", keys));
    const Outcome outcome = Process({"serve", "--data", folder.path() / "data", "--listen", "127.0.0.1:0",
                                     "--config", folder.path() / "skua.yaml"})
                                .wait();
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("opensearch."));
    EXPECT_THAT(outcome.err, Not(HasSubstr("secret")));
  }
}

}  // namespace
}  // namespace skua::e2e

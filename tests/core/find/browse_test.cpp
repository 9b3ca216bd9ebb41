// Filters, facets, sorts, regions and paging.

#include <fmt/format.h>

#include "core/find/stores.hpp"
#include "shop.hpp"

namespace skua::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using Browse = Shop;

constexpr const char* kShirts = R"([
  {"id": "a", "brand": "Acme", "price": 30, "overrides": {"sku": {
    "a1": {"properties": {"colour": "red", "size": "S", "price": 10}},
    "a2": {"properties": {"colour": "blue", "size": "M", "price": 40}},
    "a3": {"properties": {"colour": "blue", "size": "L", "price": 25}}}}},
  {"id": "b", "brand": "Big Co", "price": 20, "colour": "blue", "size": "M"},
  {"id": "c", "brand": "Acme"}])";

TEST_F(Browse, FiltersHoldWithinOneVariantWhichTheDocNames) {
  put(kShirts);
  EXPECT_EQ(ids({{"filter", "colour:red"}, {"filter", "size:M"}}), "");
  EXPECT_EQ(search({{"filter", "colour:blue"}, {"filter", "size:M"}})["docs"].only({"_sku", "price"}),
            R"([{"_sku": "a2", "price": 40}, {"price": 20}])");
  EXPECT_EQ(search({{"filter", "id:a"}})["docs"].only({"_sku", "price", "min_price"}),
            R"([{"price": 30, "min_price": 10}])");
  EXPECT_EQ(search({{"filter", "id:a"}, {"fl", "_variants,size"}})["docs"][0]["_variants"].pluck("size"),
            R"(["S", "M", "L"])");
}

TEST_F(Browse, AProductWhoseVariantsAreAllSoldOutIsNotShownAsAvailable) {
  put(R"({"id": "a", "price": 10, "overrides": {"sku": {"one": {"properties": {"stock": 0}}, "two": {"properties": {"stock": 0}}}}})");
  const auto doc = [&] { return search({{"filter", "id:a"}})["docs"][0].only({"available", "_sku"}); };
  EXPECT_EQ(doc(), R"({"_sku": "one", "available": false})");
  patch(R"({"id": "a", "overrides": {"sku": {"two": {"properties": {"stock": 1}}}}})");
  EXPECT_EQ(doc(), R"({"available": true})");
}

TEST_F(Browse, FacetsCountProductsAndIgnoreTheirOwnFilter) {
  put(kShirts);
  const Doc facets = search({{"filter", "brand:Acme"}, {"facet", "brand"}, {"facet", "colour"}})["facets"];
  EXPECT_EQ(facets["brand"], R"([{"value": "Acme", "count": 2}, {"value": "Big Co", "count": 1}])");
  EXPECT_EQ(facets["colour"], R"([{"value": "blue", "count": 1}, {"value": "red", "count": 1}])");
  const Doc prices = search({{"facet", "price:ranges(20,50)"}});
  EXPECT_EQ(
      prices["facets"]["price"].only({"value", "count"}),
      R"([{"value": "[* TO 20}", "count": 1}, {"value": "[20 TO 50}", "count": 2}, {"value": "[50 TO *]", "count": 0}])");
  EXPECT_EQ(prices["stats"], R"({"price": {"min": 10, "max": 40}})");
}

TEST_F(Browse, EveryTypeCanBeFiltered) {
  define("since", Tag::Datetime);
  define("fresh", Tag::Boolean);
  define("place", Tag::Geo);
  define("extra", Tag::Json);
  put(R"([{"id": "a", "brand": "Big Co", "since": "2020-01-01", "fresh": true, "place": "52.5,13.4", "extra": {"k": 1}, "labels": ["x", "y"], "rank": 3},
          {"id": "b", "brand": "Acme", "since": "2024-06-01T12:00:00Z", "fresh": false, "place": "48.1,11.6", "rank": -4}, {"id": "c"}])");
  const std::vector<std::pair<std::string, std::string>> cases{{R"(brand:("Big Co" OR Acme))", "a b"},
                                                               {"brand:Big Co", "a"},
                                                               {"-brand:Acme", "a c"},
                                                               {"brand:*", "a b"},
                                                               {"-brand:*", "c"},
                                                               {"brand:[a TO b]", "b"},
                                                               {"since:[2024-06-01T12:00:00Z TO *]", "b"},
                                                               {"since:{2024-06-01T12:00:00Z TO *]", ""},
                                                               {"fresh:false", "b"},
                                                               {"place:within(52,13,100)", "a"},
                                                               {R"(extra:"{\"k\": 1.0}")", "a"},
                                                               {"labels:y", "a"},
                                                               {"rank:([-5 TO -3.5] OR 3)", "a b"}};
  for (const auto& [filter, expected] : cases) EXPECT_EQ(passing(filter), expected) << filter;
  EXPECT_EQ(ids({{"sort", "place:from(48,11) asc"}}), "b a c");
  EXPECT_EQ(ids({{"sort", "since desc"}}), "b a c");
}

TEST_F(Browse, NumbersThatOneDoubleStandsForStayApart) {
  put(R"([{"id": "a", "rank": 9007199254740993, "stock": 9007199254740993, "price": 1234567.89},
          {"id": "b", "rank": 9007199254740992, "stock": 9007199254740992, "price": 1234567.88},
          {"id": "c", "price": 1234567.880000000000000001}])");
  for (const std::string property : {"rank", "stock"}) {
    EXPECT_EQ(passing(property + ":9007199254740993"), "a");
    EXPECT_EQ(passing(property + ":[* TO 9007199254740993}"), "b");
    EXPECT_EQ(ids({{"sort", property + " asc"}}), "b a c");
    EXPECT_EQ(search({{"facet", property}})["facets"][property].pluck("value"),
              "[9007199254740992, 9007199254740993]");
  }
  EXPECT_EQ(passing("price:1234567.88"), "b");
  EXPECT_EQ(ids({{"sort", "price desc"}}), "a c b");
}

TEST_F(Browse, PriceSortsByTheCheapestMatchingVariantInOneOfManyRegions) {
  std::string regions;
  std::string offers;
  for (int i = 0; i < 2000; ++i) {
    regions += fmt::format("{{\"id\": \"s{}\"}}\n", i);
    offers += fmt::format(R"({}"s{}": {{"sku": {{"a2": {{"properties": {{"price": {}}}}}}}}})",
                          i > 0 ? "," : "", i, i);
  }
  put(regions, ItemType::Region);
  put(kShirts);
  patch(R"({"id": "a", "overrides": {"region": {)" + offers + "}}}");
  const auto blue_in = [&](const char* region) {
    return search({{"filter", "colour:blue"}, {"sort", "price asc"}, {"region", region}})["docs"].only(
        {"_sku", "price"});
  };
  EXPECT_EQ(ids({{"sort", "price asc"}}), "a b c");
  EXPECT_EQ(blue_in("s7"), R"([{"_sku": "a2", "price": 7}, {"price": 20}])");
  EXPECT_EQ(blue_in("s1999"), R"([{"price": 20}, {"_sku": "a3", "price": 25}])");
  patch(R"({"id": "b", "overrides": {"region": {"s1999": {"properties": {"price": 26}}}}})");
  EXPECT_EQ(blue_in("s1999").pluck("price"), "[25, 26]");
}

TEST_F(Browse, AChangeToOneOfManyOffersReachesJustThatStore) {
  constexpr int kStores = 150;
  for (int store = 0; store < kStores; ++store)
    put(fmt::format(R"({{"id": "s{}"}})", store), ItemType::Region);
  put(R"({"id": "a", "price": 1000})");
  std::vector<int> prices(kStores, 1000);
  for (int turn = 0; turn < 500; ++turn) {
    const int store = turn * 37 % kStores;
    const bool removes = turn % 7 == 0;
    prices[store] = removes ? 1000 : turn;
    patch(fmt::format(R"({{"id": "a", "overrides": {{"region": {{"s{}": {}}}}}}})", store,
                      removes ? "null" : fmt::format(R"({{"properties": {{"price": {}}}}})", turn)));
  }
  for (int store = 0; store < kStores; ++store) {
    EXPECT_EQ(
        ids({{"region", fmt::format("s{}", store)}, {"filter", fmt::format("price:{}", prices[store])}}), "a")
        << store;
  }
}

TEST_F(Browse, ACategoryIncludesThoseBelowItAndFollowsAMove) {
  put(R"([{"id": "1", "name": "Food"}, {"id": "10", "name": "Toys"}, {"id": "2", "name": "Fruit", "parent_id": "1"}, {"id": "3", "name": "Nuts", "parent_id": "1"}])",
      ItemType::Category);
  put(R"([{"id": "a", "categories": ["2", "3"]}, {"id": "b", "categories": ["10"]}])");
  EXPECT_EQ(passing("categories:1"), "a");
  const Doc food = search({{"facet", "categories:tree"}})["facets"]["categories"][0];
  EXPECT_EQ(food.only({"name", "count"}), R"({"name": "Food", "count": 1})");
  EXPECT_EQ(food["children"].pluck("path"), R"(["Food > Fruit", "Food > Nuts"])");
  patch(R"({"id": "3", "parent_id": "10"})", ItemType::Category);
  EXPECT_EQ(passing("category_paths:Toys"), "a b");
  EXPECT_EQ(search({{"facet", "category_paths"}})["facets"]["category_paths"].pluck("value"),
            R"(["Toys", "Food", "Food > Fruit", "Toys > Nuts"])");
}

TEST_F(Browse, ACategoryFacetHasNamesInTheLanguageAskedFor) {
  put(R"({"id": "1", "name": "Shoes", "overrides": {"lang": {"de": {"properties": {"name": "Schuhe"}}}}})",
      ItemType::Category);
  put(R"({"id": "a", "categories": ["1"]})");
  const auto facet = [&](const char* language) {
    return search({{"facet", "categories"}, {"lang", language}})["facets"]["categories"].only(
        {"name", "path"});
  };
  EXPECT_EQ(facet("de-CH"), R"([{"name": "Schuhe", "path": "Shoes"}])");
  EXPECT_EQ(facet("fr"), R"([{"name": "Shoes", "path": "Shoes"}])");
}

TEST_F(Browse, AnOutsiderSeesASaleOnlyOnceItStarts) {
  put(R"({"id": "a", "price": 10, "sale_price": 5, "sale_start": "2027-01-02"})");
  EXPECT_EQ(passing("sale_price:5"), "a");
  audience.outsider = true;
  EXPECT_EQ(passing("sale_price:*"), "");
  EXPECT_EQ(search({{"facet", "sale_price"}})["facets"]["sale_price"], "[]");
  EXPECT_EQ(search({})["docs"].only({"sale_price", "sale_start", "effective_price"}),
            R"([{"effective_price": 10}])");
  catalog.now += kDay;
  for (const Plan& plan : catalog.run(sweep_sales())) feed(plan);
  EXPECT_EQ(passing("effective_price:5"), "a");
  EXPECT_EQ(search({})["docs"].pluck("sale_price"), "[5]");
}

TEST_F(Browse, ADocDoesNotGiveAwayTheComingSaleOfAVariant) {
  put(R"({"id": "a", "price": 10, "overrides": {"sku": {"one": {"properties": {"sale_price": 5, "sale_start": "2027-01-02"}}}}})");
  const auto doc = [&] { return search({{"sort", "price asc"}})["docs"][0].only({"id", "_sku"}); };
  EXPECT_EQ(doc(), R"({"id": "a", "_sku": "one"})");
  audience.outsider = true;
  EXPECT_EQ(doc(), R"({"id": "a"})");
  catalog.now += kDay;
  for (const Plan& plan : catalog.run(sweep_sales())) feed(plan);
  EXPECT_EQ(doc(), R"({"id": "a", "_sku": "one"})");
}

TEST_F(Browse, ACursorNeitherRepeatsNorSkipsWhatKeptItsPlace) {
  for (const char* sort : {"price asc", "_score desc"}) {
    for (int i = 0; i < 40; ++i)
      put(fmt::format(R"({{"id": "p{}", "name": "Lamp {}", "price": {}}})", i, std::string(i % 7 * 9, 'x'),
                      i / 3));
    std::map<std::string, int> seen;
    Doc page = search({{"query", "lamp"}, {"sort", sort}, {"rows", "3"}});
    for (int turn = 0;; ++turn) {
      for (const Doc& doc : page["docs"].children()) ++seen[doc["id"].str()];
      if (page["cursor"].is_null()) break;
      patch(fmt::format(R"({{"id": "p{}", "price": {}}})", turn % 10, turn * 7 % 15));
      patch(fmt::format(R"({{"id": "p{}", "colour": "c{}"}})", 10 + turn % 30, turn));
      put(fmt::format(R"({{"id": "new{}{}", "name": "Chair"}})", sort[0], turn));
      page = search({{"query", "lamp"}, {"sort", sort}, {"rows", "3"}, {"cursor", page["cursor"].str()}});
    }
    for (int i = 10; i < 40; ++i) EXPECT_EQ(seen[fmt::format("p{}", i)], 1) << sort << i;
  }
}

TEST_F(Browse, RewritingEveryProductLeavesTheIndexItsSize) {
  const auto rewrite = [&](int round) {
    for (int batch = 0; batch < 30; ++batch) {
      std::string body;
      for (int i = batch; i < 3000; i += 30)
        body += fmt::format("{{\"id\": \"p{0}\", \"name\": \"Lamp m{1}x{0}\"}}\n", i, round);
      put(body);
    }
    return index.size(ItemType::Product);
  };
  const find::Index::Size first = rewrite(10);
  for (int round = 11; round < 20; ++round) rewrite(round);
  const find::Index::Size last = rewrite(20);
  EXPECT_LE(last.docs, first.docs * 5 / 4);
  EXPECT_LE(last.postings, first.postings * 5 / 4);
  EXPECT_LE(last.words, first.words * 2);
  EXPECT_LE(last.segments, 16);
  EXPECT_EQ(found("m20x7"), "p7");
  EXPECT_EQ(found("m19x7"), "");
}

TEST_F(Browse, ALargeBatchIsIndexedWholeAndItsLastVersionOfAnItemStands) {
  std::string body;
  for (int i = 0; i < 70'000; ++i) {
    body += fmt::format("{{\"id\": \"p{}\", \"name\": \"Lamp\", \"note\": \"n{}\", \"price\": {}}}\n", i,
                        i % 2, i);
  }
  const Plan plan = catalog.put(body);
  const std::vector<ItemPtr> items = catalog.store.get(ItemType::Product, plan.replaced);
  std::vector<find::ItemUpdate> updates(items.size());
  for (size_t i = 0; i < items.size(); ++i) updates[i] = {plan.replaced[i], items[i]};
  updates.push_back({plan.replaced.back(), nullptr});
  index.apply(catalog.schemas[ItemType::Product], updates);
  const Doc reply = search({{"query", "lamp n1"}, {"sort", "price desc"}, {"rows", "2"}});
  EXPECT_EQ(reply["numFound"], "34999");
  EXPECT_EQ(reply["docs"].pluck("price"), "[69997, 69995]");
  EXPECT_LE(index.size(ItemType::Product).segments, 9);
}

TEST_F(Browse, AChangeOfPriceOrOfferTouchesNoText) {
  put(R"({"id": "s1"})", ItemType::Region);
  put_named({"One", "Two", "Three", "Four", "Five", "Six", "Seven"});
  patch(
      R"({"id": "a", "price": 3, "stock": 1, "overrides": {"region": {"s1": {"properties": {"stock": 0}}}}})");
  EXPECT_EQ(index.size(ItemType::Product).docs, 7);
  EXPECT_EQ(passing("price:3"), "a");
  EXPECT_EQ(ids({{"filter", "available:false"}, {"region", "s1"}}), "a");
}

TEST_F(Browse, NearbyStoresAreThoseWithTheProductAvailable) {
  put(R"([{"id": "far", "location": "48.1,11.6"}, {"id": "near", "location": "52.5,13.4"}, {"id": "out", "location": "52.5,13.41"}, {"id": "web"}])",
      ItemType::Region);
  put(R"({"id": "a", "price": 5, "stock": 0, "overrides": {"region": {"far": {"properties": {"stock": 1}}, "near": {"properties": {"stock": 2, "price": 4}}}}})");
  const auto stores = [&](const Parameters& parameters) {
    return ask([&](const find::SearchContext& context) {
      return find::nearby_stores(catalog.store.find(ItemType::Product, "a"), parameters, context);
    })["stores"];
  };
  EXPECT_EQ(stores({{"id", "a"}, {"near", "52.5,13.4"}}).only({"id", "price"}),
            R"([{"id": "near", "price": 4}, {"id": "far", "price": 5}])");
  EXPECT_EQ(stores({{"id", "a"}, {"near", "53.5,13.4"}, {"radius", "200"}}).pluck("distance"), "[111.195]");
  EXPECT_THAT(problem_of([&] { stores({{"id", "a"}, {"near", "95,0"}}); }), HasSubstr("a latitude"));
  patch(
      R"({"id": "a", "overrides": {"sku": {"x": {"properties": {"size": "1"}}, "y": {"properties": {"hidden": true}}}}})");
  EXPECT_EQ(stores({{"id", "a"}, {"near", "52.5,13.4"}, {"sku", "x"}}).pluck("id"), R"(["near", "far"])");
  for (const char* sku : {"y", "z"})
    EXPECT_THAT(problem_of([&] { stores({{"id", "a"}, {"near", "0,0"}, {"sku", sku}}); }),
                HasSubstr("no variant"));
}

TEST_F(Browse, ABadQueryNamesTheParameterAndThePlace) {
  put_named({"Lamp", "Lamp"});
  const std::vector<std::array<std::string, 3>> cases{
      {"filter", "price:[10 20]", "character 11: expected 'TO'"},
      {"filter", "price:cheap", "character 7: 'price' must be a decimal"},
      {"filter", "brand:(a b)", "character 10: expected 'OR'"},
      {"filter", "brand:\"a", "character 7: this quotation mark"},
      {"filter", "brand:a OR b", "(a OR b)"},
      {"filter", "description:x", "not filterable"},
      {"sort", "price up", "character 7"},
      {"facet", "price:ranges(5,1)", "must rise"},
      {"cursor", "AAAA", "not a cursor"},
      {"region", "mars", "no region"},
      {"rows", "10001", "10000"},
      {"query", std::string(1025, 'a'), "1024 bytes"},
      {"query", fmt::format("{}", fmt::join(std::vector(65, 'a'), " ")), "64 words"},
      {"filter", fmt::format("rank:({})", fmt::join(std::vector(1025, 1), " OR ")), "1024"},
      {"qeury", "x", "not a parameter"}};
  for (const auto& [name, value, cause] : cases)
    EXPECT_THAT(refusal({{name, value}}), testing::AllOf(StartsWith(name + ": "), HasSubstr(cause)));
  EXPECT_THAT(refusal({{"sort", "price"}, {"cursor", search({{"rows", "1"}})["cursor"].str()}}),
              StartsWith("cursor: "));
  out_of_time = [] { return true; };
  EXPECT_THAT(refusal({{"query", "lamp"}}), HasSubstr("took longer"));
}

TEST_F(Browse, BlankParametersAreAbsentAndADirectionHasAnyCase) {
  put(R"([{"id": "x", "price": 1, "size": "odd"}, {"id": "y", "price": 2, "size": "odd"}])");
  EXPECT_EQ(search({{"filter", ""}, {"facet", " "}, {"fl", ""}, {"region", ""}, {"sort", ""}}), search({}));
  EXPECT_EQ(ids({{"filter", "size:odd"}, {"sort", "price DESC, name Asc"}}), "y x");
}

TEST_F(Browse, EachOfManyPropertiesHasItsOwnValues) {
  constexpr int kProperties = 80;
  const auto value_of = [](int item, int property) {
    return std::string(property % 9 == 0 ? 70 : 1, 'a' + (item + property) % 3);
  };
  std::array<std::string, 3> items;
  for (int property = 0; property < kProperties; ++property) {
    define(fmt::format("p{}", property));
    for (int item = 0; item < 3; ++item)
      items[item] += fmt::format(R"(, "p{}": "{}")", property, value_of(item, property));
  }
  for (int item = 0; item < 3; ++item) put(fmt::format(R"({{"id": "wide{}"{}}})", item, items[item]));
  for (int property = 0; property < kProperties; ++property)
    EXPECT_EQ(passing(fmt::format("p{}:{}", property, value_of(1, property))), "wide1") << property;
}

}  // namespace
}  // namespace skua::test

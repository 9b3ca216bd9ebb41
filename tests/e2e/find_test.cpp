// Find's addresses, and the keys that web pages hold.

#include "e2e/harness.hpp"

namespace skua::e2e {
namespace {

using testing::HasSubstr;

class Find : public CatalogTest {
 protected:
  explicit Find(std::string config = {}) : CatalogTest(std::move(config)) {
    site.put("product", R"([{"id": "a", "name": "Sofa", "stock": 1}, {"id": "b", "name": "Couch"}])",
             "wait=find")
        .ok();
  }

  std::string key = site.make_key(R"(["find"])");
  Client page = server.as("");
};

TEST_F(Find, MerchandisingWorksAtOnceAndOutlivesACrash) {
  server.put(site.path("find", "synonyms/seats"), R"({"words": ["sofa", "couch"]})").ok();
  EXPECT_EQ(site.find_ids("query=sofa"), R"(["a", "b"])");
  server.put(site.path("find", "rules/push"), R"({"queries": ["sofa"], "pin": ["b"]})").ok();
  server.put(site.path("find", "stopwords/noise"), R"({"words": ["cheap"]})").ok();
  server.crash_and_restart();
  EXPECT_EQ(site.as(key).find_ids("query=sofa"), R"(["b", "a"])");
  EXPECT_EQ(site.find_ids("query=cheap+couch&match=all"), R"(["b", "a"])");
  EXPECT_EQ(server.get(site.path("find", "rules"))["rules"],
            R"([{"name": "push", "queries": ["sofa"], "pin": ["b"]}])");
  server.remove(site.path("find", "rules/push")).ok();
  EXPECT_EQ(site.find_ids("query=sofa"), R"(["a", "b"])");
  EXPECT_EQ(server.get(site.path("find", "rules/push")), 404);
}

TEST_F(Find, MerchandisingIsCheckedAndKeptFromOutsidersAndOtherSites) {
  const Reply bad = server.put(site.path("find", "rules/r"), R"({"hide": [{"filter": "nope:1"}]})");
  EXPECT_EQ(bad, 400);
  EXPECT_THAT(bad.body, HasSubstr("nope"));
  EXPECT_EQ(server.as(key).get(site.path("find", "rules")), 403);
  EXPECT_EQ(server.as(key).put(site.path("find", "rules/r"), R"({"pin": ["a"]})"), 403);
  server.put(make_site(server, "other").path("find", "rules/r"), R"({"hide": [{"ids": ["a"]}]})").ok();
  EXPECT_EQ(site.find_ids("query=sofa"), R"(["a"])");
}

TEST_F(Find, APageGetsSuggestionsAndNearbyStores) {
  site.patch("region", R"({"id": "north", "location": "60,10"})", "wait=find").ok();
  EXPECT_EQ(page.get(site.path("find", "suggest", "query=so&key=" + key))["suggestions"].pluck("text"),
            R"(["sofa"])");
  EXPECT_EQ(page.get(site.path("find", "stores", "id=a&near=60,10&key=" + key))["stores"].pluck("id"),
            R"(["north"])");
  EXPECT_EQ(page.get(site.path("find", "stores", "id=zz&near=60,10&key=" + key)), 404);
}

class GuardedFind : public Find {
 protected:
  GuardedFind()
      : Find(
            "browsers: {origins: 'https://shop.example', requests_per_second: 1, burst: 3, address_header: "
            "X-Forwarded-For}") {}
};

TEST_F(GuardedFind, OnlyListedOriginsMayReadAndOnlyFind) {
  const auto allowed = [&](const std::string& path, const std::string& origin) {
    return page.send("GET", path, "", {"Origin: " + origin}).headers["access-control-allow-origin"];
  };
  EXPECT_EQ(allowed(site.path("find"), "https://shop.example"), "https://shop.example");
  EXPECT_EQ(allowed(site.path("find"), "https://other.example"), "");
  EXPECT_EQ(allowed(site.path("streaming-view", "product"), "https://shop.example"), "");
}

TEST_F(GuardedFind, AKeyIsLimitedForEachAddress) {
  const auto from = [&](const std::string& address) {
    return page.send("GET", site.path("find", "", "key=" + key), "", {"X-Forwarded-For: " + address});
  };
  for (int i = 0; i < 3; ++i) EXPECT_EQ(from("192.0.2.1"), 200);
  Reply last;
  for (int i = 0; i < 100 && last.status != 429; ++i)
    last = from("192.0.2." + std::to_string(i) + ", 192.0.2.1:" + std::to_string(5000 + i));
  EXPECT_EQ(last, 429);
  EXPECT_TRUE(last.headers.contains("retry-after"));
  EXPECT_EQ(from("192.0.2.2"), 200);
  for (int i = 0; i < 10; ++i) EXPECT_EQ(site.find(), 200);
}

}  // namespace
}  // namespace skua::e2e

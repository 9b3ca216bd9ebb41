// What a partner may see, in which formats, and what happens when its feed fails.

#include <fmt/format.h>

#include <fstream>

#include "adapters/duckdb/parquet.hpp"
#include "core/base/time.hpp"
#include "e2e/partners.hpp"

namespace skua::e2e {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;
using testing::Not;

using Entitled = Partnered;

TEST_F(Entitled, WhatAPartnerMayNotSeeLooksLikeWhatDoesNotExist) {
  const Outsider partner = add("p", R"({"categories": ["11"], "regions": ["north"]})");
  EXPECT_EQ(partner.get("realtime?id=saw").body, partner.get("realtime?id=none").body);
  EXPECT_EQ(partner.get("realtime?id=shoe&region=south").body,
            partner.get("realtime?id=shoe&region=none").body);
  EXPECT_THAT(partner.realtime("id=shoe&region=south"), ElementsAre(Key("shoe/41/"), Key("shoe/42/")));
  EXPECT_THAT(partner.realtime("id=shoe&region=north"),
              ElementsAre(Key("shoe/41/north"), Key("shoe/42/north")));
  for (const std::string address : {"taxonomy?", "products?", "deltas?", "realtime?id=shoe&"}) {
    for (const char* category : {"10", "1", "Tools", "99"})
      EXPECT_EQ(partner.get(address + "category=" + category), 404);
    EXPECT_EQ(partner.get(address + "category=" + escape("Shoes > Trail")), 200);
  }
  EXPECT_EQ(partner.client().get(site.path("streaming-view", "product/shoe")), 403);
  EXPECT_EQ(partner.client().get(site.path("find")), 403);
  EXPECT_EQ(partner.client().get(kPartners + std::string("p")), 403);
  add("other", R"({"categories": ["*"]})");
  EXPECT_EQ(partner.get("products?partner=other"), 403);
  make_site(server, "second");
  EXPECT_EQ(partner.client().get("/feeds/v1/second/taxonomy"), 403);
  EXPECT_EQ(server.as(site.make_key(R"(["read"])")).get("/feeds/v1/default/taxonomy?partner=p"), 403);
  EXPECT_EQ(server.get("/feeds/v1/default/taxonomy?partner=p").body, partner.get("taxonomy").body);
}

TEST_F(Entitled, ANarrowedEntitlementHoldsAtOnce) {
  Outsider partner = add("p", R"({"categories": ["*"], "properties": ["cost"]})");
  partner.snapshot();
  change("p", R"({"categories": ["11"], "properties": []})");
  EXPECT_THAT(partner.snapshot().products, ElementsAre(testing::Pair("shoe", Not(HasSubstr("cost")))));
}

TEST_F(Entitled, EarlierDeltasLoseWhatThePartnerLoses) {
  Outsider partner = add("p", R"({"categories": ["*"], "properties": ["cost"]})");
  FeedCopy kept = partner.snapshot();
  site.patch("product", R"({"id": "saw", "name": "Unreleased", "price": 777}
      {"id": "both", "cost": 555}
      {"id": "shoe", "cost": 666, "overrides": {"region": {"north": {"properties": {"stock": 888}}}}})")
      .ok();
  run("feeds.delta");
  const auto said = [&](const std::string& query) { return Doc(partner.deltas(query)).json(); };
  const auto loses = [&](const std::string& entitlement, const std::string& secret) {
    EXPECT_THAT(said(""), HasSubstr(secret));
    change("p", entitlement);
    for (const char* query : {"", "&frequency=daily", "&category=1", "&category=10"})
      EXPECT_THAT(said(query), Not(HasSubstr(secret))) << entitlement << query;
  };
  loses(R"({"excludeItems": ["saw"]})", "Unreleased");
  EXPECT_THAT(said(""), Not(HasSubstr("777")));
  server.crash_and_restart();
  loses(R"({"regions": ["south"]})", "888");
  loses(R"({"categories": ["11"]})", "555");
  loses(R"({"properties": []})", "666");
  for (const Doc& delta : partner.deltas()) kept.apply(delta);
  EXPECT_EQ(kept.prices, partner.realtime("id=shoe,saw,both,loose"));
  EXPECT_EQ(kept.products, partner.snapshot().products);
  EXPECT_THAT(run("quality.reconcile"), HasSubstr("equals the catalog"));
}

TEST_F(Entitled, APropertyThatTurnsPrivateLeavesTheSnapshotWithTheNextDeltas) {
  Outsider partner = add("p", R"({"categories": ["*"]})");
  partner.snapshot();
  site.patch("product", R"({"id": "saw", "colour": "teal"})").ok();
  run("feeds.delta");
  EXPECT_THAT(Doc(partner.deltas()).json(), HasSubstr("teal"));
  EXPECT_EQ(server.cli({"property", "set", "colour", "--no-public"}).status, 0);
  run("feeds.delta");
  EXPECT_THAT(Doc(partner.deltas()).json(), Not(HasSubstr("colour")));
  EXPECT_THAT(partner.snapshot().products.at("shoe"), Not(HasSubstr("colour")));
}

TEST_F(Entitled, AreRotatedSuspendedLimitedAndRemoved) {
  const std::string path = kPartners + std::string("p");
  const Doc first = server.put(path, R"({"categories": ["1"], "regions": []})").ok();
  const Outsider old(server, first);
  const Doc kept = server.put(path, R"({"items": [7]})").ok();
  EXPECT_EQ(kept.only({"categories", "items", "regions", "clientSecret"}),
            R"({"categories": ["1"], "items": ["7"], "regions": []})");
  const Doc second = server.post(path + "/rotate").ok();
  EXPECT_EQ(second["clientId"], first["clientId"]);
  EXPECT_EQ(old.get("taxonomy"), 401);
  EXPECT_EQ(Outsider::token(server, first), 401);

  Outsider partner(server, second);
  server.post(path + "/suspend").ok();
  EXPECT_EQ(partner.get("realtime?id=shoe"), 403);
  server.post(path + "/resume").ok();
  partner.snapshot();
  partner.get("realtime?id=shoe").ok();
  server.restart();
  EXPECT_EQ(server.get(path + "/fetches")["totals"].only({"kind", "count"}),
            R"([{"kind": "download", "count": 4},
            {"kind": "price-availability", "count": 1}, {"kind": "products", "count": 1}, {"kind": "realtime", "count": 1}])");

  change("p", R"({"requestsPerSecond": 1})");
  EXPECT_TRUE(eventually([&] { return partner.get("taxonomy").headers.contains("retry-after"); }));
  server.remove(path).ok();
  EXPECT_EQ(partner.get("taxonomy"), 401);
  EXPECT_EQ(server.get(path), 404);
  EXPECT_EQ(add("p", "{}").get("products")["files"], "[]");
}

TEST_F(Entitled, BadRequestsNameTheirCause) {
  const std::vector<std::pair<std::string, std::string>> bodies{
      {R"({"category": ["1"]})", "category"},
      {R"({"categories": "1"})", "categories"},
      {R"({"regions": [""]})", "regions"},
      {R"({"format": "pdf"})", "parquet"},
      {R"({"requestsPerSecond": -1})", "requestsPerSecond"}};
  for (const auto& [body, cause] : bodies) {
    const Reply reply = server.put(kPartners + std::string("p"), body);
    EXPECT_EQ(reply, 400);
    EXPECT_THAT(reply.body, HasSubstr(cause));
  }
  EXPECT_EQ(server.put(kPartners + std::string("a%2Fb"), "{}"), 400);
  EXPECT_EQ(server.get("/partners/v1/default")["partners"], "[]");
  const Outsider partner = add("p", "{}");
  EXPECT_EQ(partner.get("realtime"), 400);
  EXPECT_EQ(partner.get("realtime?id=" + std::string(99, ',')), 200);
  EXPECT_EQ(partner.get("realtime?id=" + std::string(100, ',')), 400);
  EXPECT_EQ(partner.get("deltas?from=yesterday"), 400);
  EXPECT_EQ(partner.get("deltas?frequency=weekly"), 400);
  EXPECT_EQ(partner.get("deltas?from=2020-01-02T15"), 410);
  EXPECT_EQ(partner.get("deltas?from=" + format_time(system_time() - kDay).substr(0, 10))["files"], "[]");
}

TEST_F(Entitled, GetCsvParquetAndMerchantXml) {
  const auto only_file = [&](const std::string& format, const std::string& address) {
    change("p", fmt::format(R"({{"format": "{}"}})", format));
    const Doc files = server.get("/feeds/v1/default/" + address + "?partner=p")["files"];
    return Outsider::bytes_of(files.children().back());
  };
  const auto parquet_rows = [&](const std::string& address) {
    const std::string path = server.folder().path() / "feed";
    std::ofstream(path + ".parquet", std::ios::binary) << only_file("parquet", address);
    duckdb::parquet_to_json_lines(path + ".parquet", path + ".jsonl");
    return Doc(test::json_lines(read_file(path + ".jsonl")));
  };
  add("p", R"({"categories": ["11"], "regions": ["south"]})");
  EXPECT_EQ(test::gunzip(only_file("csv", "price-availability")),
            "\"id\",\"sku\",\"region\",\"price\",\"effective_price\",\"stock\",\"available\",\"currency\"\r\n"
            "\"shoe\",\"41\",,80,80,,true,\"EUR\"\r\n\"shoe\",\"42\",,85,85,,true,\"EUR\"\r\n"
            "\"shoe\",\"41\",\"south\",70,70,,true,\"EUR\"\r\n");
  EXPECT_THAT(
      test::gunzip(only_file("merchant", "products")),
      HasSubstr("<item><g:id>shoe:42</g:id><g:availability>in_stock</g:availability><g:price>85 EUR</g:price>"
                "<g:item_group_id>shoe</g:item_group_id><g:title>Shoe</g:title><g:color>red</g:color>"
                "<g:product_type>Shoes &gt; Trail</g:product_type></item>"));
  EXPECT_THAT(test::gunzip(only_file("merchant", "price-availability")),
              HasSubstr("70 EUR</g:price><g:store_code>south"));
  EXPECT_EQ(parquet_rows("products").only({"id", "price", "categories", "available", "cost"}),
            R"([{"id": "shoe", "price": 80, "categories": ["11"], "available": true}])");
  site.patch(
          "product",
          R"({"id": "shoe", "overrides": {"region": {"south": {"sku": {"41": {"properties": {"price": 69.95}}}}}}})")
      .ok();
  run("feeds.delta");
  EXPECT_EQ(parquet_rows("deltas").only({"feed", "op", "sku", "price"}),
            R"([{"feed": "price-availability", "op": "upsert", "sku": "41", "price": 69.95}])");
  EXPECT_THAT(test::gunzip(only_file("csv", "deltas")),
              HasSubstr("\"upsert\",\"shoe\",\"41\",\"south\",69.95,"));
  EXPECT_THAT(run("quality.reconcile"), HasSubstr("equals the catalog"));

  // No digit is lost, in a decimal column or, past what that holds, in one of text.
  for (const char* price : {"19.990000000000002", "0.1234567890123456789012", "123456789012345678901.5"}) {
    site.patch("product", fmt::format(R"({{"id": "shoe", "price": {}}})", price)).ok();
    run("feeds.snapshot");
    EXPECT_THAT(parquet_rows("products").only({"price"}).json(), HasSubstr(price));
  }
}

TEST_F(Entitled, AnAnomalyIsAnAlertAndAStoredResult) {
  add("p", R"({"categories": ["*"]})").snapshot();
  site.patch("product", R"({"id": "shoe", "price": 8000})").ok();
  run("feeds.snapshot");
  EXPECT_EQ(firing(), R"([{"kind": "feed_anomaly", "subject": "p"}])");
  run("feeds.snapshot");
  EXPECT_EQ(failing("p"), "[]");
  EXPECT_THAT(server.get(kPartners + std::string("p/checks")).body, HasSubstr("the mean price went from"));
}

TEST_F(Entitled, OneThatIsStuckIsLateAndDelaysNoOther) {
  server.set_config("jobs: {feeds.delta: {every: 200ms, late_after: 2s}}");
  server.restart();
  Outsider stuck = add("stuck", R"({"items": ["saw"]})");
  Outsider other = add("other", R"({"items": ["saw"]})");
  stuck.snapshot();
  other.snapshot();
  const auto act = [&](const std::string& action) {
    server.post("/control/v1/default/actors/" + action, R"({"name": "default/partners/stuck"})").ok();
  };
  act("pause");
  EXPECT_TRUE(eventually([&] { return failing("stuck") == R"(["late"])"; }));
  EXPECT_TRUE(eventually([&] { return firing().json().find("feed_late") != std::string::npos; }));
  site.patch("product", R"({"id": "saw", "price": 13})").ok();
  EXPECT_TRUE(eventually([&] { return other.deltas().size() == 2; }));
  EXPECT_THAT(stuck.deltas(), IsEmpty());
  act("restart");
  EXPECT_TRUE(eventually([&] { return stuck.deltas().size() == 2 && failing("stuck") == "[]"; }));
}

TEST_F(Entitled, AFailedRunIsAnAlertAndIsTriedAgainWhileOthersGoOn) {
  Outsider large = add("large", R"({"categories": ["10"]})");
  Outsider small = add("small", R"({"items": ["loose"]})");
  large.snapshot();
  small.snapshot();
  // Nothing can read this partner's file, which it needs after a restart.
  const std::string url = large.get("products")["files"][0]["url"].str();
  const auto file =
      server.data() / "storage" / url.substr(url.find("feeds/"), url.find('?') - url.find("feeds/"));
  std::filesystem::rename(file, server.folder().path() / "aside");
  std::filesystem::create_symlink(file, file);
  server.restart();
  site.patch("product", R"({"id": "saw", "price": 13} {"id": "loose", "price": 3})").ok();
  EXPECT_THAT(run("feeds.delta"), AllOf(HasSubstr("large: failed"), HasSubstr("small: 2 delta lines")));
  EXPECT_EQ(firing(), R"([{"kind": "feed_failed", "subject": "large"}])");
  std::filesystem::rename(server.folder().path() / "aside", file);
  EXPECT_TRUE(eventually([&] { return large.deltas().size() == 2 && failing("large") == "[]"; }));
}

TEST_F(Entitled, TheFilesOfARemovedOneExpire) {
  server.set_config("storage: {url_age: 1s}\njobs: {feeds.expire: {every: 200ms}}");
  server.restart();
  const auto stored = [&] {
    return std::ranges::count_if(std::filesystem::recursive_directory_iterator(server.data() / "storage"),
                                 [](const auto& entry) { return entry.path().extension() == ".gz"; });
  };
  add("stays", R"({"items": ["saw"]})");
  add("goes", R"({"categories": ["*"]})");
  run("feeds.snapshot");
  EXPECT_EQ(stored(), 8);
  server.remove(kPartners + std::string("goes")).ok();
  EXPECT_TRUE(eventually([&] { return run("feeds.expire") == "0 old files removed." && stored() == 2; }));
}

}  // namespace
}  // namespace skua::e2e

#include <fmt/format.h>

#include <fstream>
#include <random>
#include <thread>

#include "adapters/duckdb/parquet.hpp"
#include "core/base/secrets.hpp"
#include "e2e/minio_server.hpp"
#include "support/feed_copy.hpp"

namespace skua::e2e {
namespace {

using test::FeedCopy;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;
using testing::Not;
using testing::UnorderedElementsAre;

constexpr const char* kPartners = "/partners/v1/default/";

/// A partner's side of the API.
class Outsider {
 public:
  Outsider(const Client& server, const Doc& credentials)
      : client_(server.as(token(server, credentials)["access_token"].str())) {}

  static Reply token(const Client& server, const Doc& credentials) {
    return server.as("").post("/auth/v1/oauth2/token",
                              fmt::format("grant_type=client_credentials&client_id={}&client_secret={}",
                                          credentials["clientId"].str(), credentials["clientSecret"].str()));
  }

  const Client& client() const { return client_; }
  Reply get(const std::string& rest) const { return client_.get("/feeds/v1/default/" + rest); }

  static std::string bytes_of(const Doc& file) {
    const Reply reply = download(file["url"].str());
    EXPECT_EQ(reply, 200);
    EXPECT_EQ(sha256_hex(reply.body), file["sha256"].str());
    EXPECT_EQ(static_cast<int64_t>(reply.body.size()), file["bytes"].integer());
    return reply.body;
  }

  static std::vector<Doc> lines_in(const Doc& listing) {
    std::vector<Doc> all;
    for (const Doc& file : listing["files"].children()) {
      const std::vector<Doc> lines = test::json_lines(test::gunzip(bytes_of(file)));
      EXPECT_EQ(static_cast<int64_t>(lines.size()), file["records"].integer());
      all.insert(all.end(), lines.begin(), lines.end());
    }
    return all;
  }

  /// `query` is empty, or starts with `&`.
  FeedCopy snapshot(const std::string& query = {}) {
    FeedCopy copy;
    const Doc products = get("products?" + query).ok();
    from_ = products["deltasFrom"].str();
    for (const Doc& line : lines_in(products)) EXPECT_TRUE(copy.add_product(line)) << line;
    for (const Doc& line : lines_in(get("price-availability?" + query).ok()))
      EXPECT_TRUE(copy.add_price(line)) << line;
    return copy;
  }

  /// Those since the snapshot that it took last.
  std::vector<Doc> deltas(const std::string& query = {}) const {
    return lines_in(get("deltas?from=" + from_ + query).ok());
  }

  FeedCopy current(const std::string& query = {}) {
    FeedCopy copy = snapshot(query);
    for (const Doc& delta : deltas(query)) copy.apply(delta);
    return copy;
  }

  /// The deltas since the last call, in short.
  std::vector<std::string> news() {
    const std::vector<Doc> all = deltas();
    std::vector<std::string> fresh;
    for (; seen_ < all.size(); ++seen_) fresh.push_back(test::summary_of(all[seen_]));
    return fresh;
  }

  FeedCopy::Lines realtime(const std::string& query) const {
    FeedCopy copy;
    for (const Doc& line : get("realtime?" + query)["items"].children()) copy.add_price(line);
    return copy.prices;
  }

 private:
  Client client_;
  std::string from_;
  size_t seen_ = 0;
};

class Partnered : public CatalogTest {
 protected:
  explicit Partnered(std::string config = {}) : CatalogTest(std::move(config)) {
    site.put("category", R"([{"id": "1", "name": "Shoes"}, {"id": "11", "name": "Trail", "parent_id": "1"},
                             {"id": "10", "name": "Tools"}])")
        .ok();
    site.put("product", R"([
      {"id": "shoe", "name": "Shoe", "price": 80, "currency": "EUR", "categories": ["11"], "colour": "red",
       "cost": 31.5, "overrides": {
         "sku": {"41": {"properties": {"size": "41", "cost": 32.5}}, "42": {"properties": {"price": 85}}},
         "region": {"north": {"properties": {"stock": 3, "colour": "blue"},
                              "sku": {"42": {"properties": {"stock": 0}}}},
                    "south": {"sku": {"41": {"properties": {"price": 70, "colour": "sand"}}}}}}},
      {"id": "saw", "name": "Saw", "price": 12.5, "stock": 4, "categories": ["10"]},
      {"id": "both", "price": 5, "categories": ["10", "1"]},
      {"id": "draft", "price": 1, "categories": ["1"], "hidden": true},
      {"id": "loose", "price": 2}])")
        .ok();
    EXPECT_EQ(site.count("category") + site.count("product"), 8);
  }

  Outsider add(const std::string& name, const std::string& body) {
    return {server, server.put(kPartners + name, body).ok()};
  }
  void change(const std::string& name, const std::string& body) { server.put(kPartners + name, body).ok(); }
  std::string run(const std::string& job) {
    return server.post("/control/v1/default/jobs/" + job + "/run")["message"].str();
  }
  Doc firing() const {
    return server.get("/alerts/v1/default?state=firing")["alerts"].only({"kind", "subject"}).sorted();
  }
  Doc failing(const std::string& name) const { return server.get(kPartners + name)["failing"]; }

  std::vector<std::string> news(Outsider& partner) {
    run("feeds.delta");
    return partner.news();
  }
};

class Feeds : public WithStorage, public Partnered {
 protected:
  Feeds() : Partnered(storage.config("retries: 0")) {}

  std::string key_of(const Doc& file) const {
    const std::string url = file["url"].str();
    return url.substr(url.find("feeds/"), url.find('?') - url.find("feeds/"));
  }
};
SKUA_ON_EACH_STORE(Feeds);

TEST_P(Feeds, AnEntitlementGivesItsSubtreeAndNothingElse) {
  Outsider shoes = add("shoes", R"({"categories": ["1"], "regions": ["north"]})");
  Outsider nobody = add("nobody", "{}");
  Outsider picky = add(
      "picky",
      R"({"categories": ["*"], "items": ["saw"], "excludeItems": ["saw"], "regions": [], "properties": ["cost"]})");
  run("feeds.snapshot");

  const FeedCopy copy = shoes.snapshot();
  EXPECT_THAT(copy.products, ElementsAre(Key("both"), Key("shoe")));
  EXPECT_EQ(Doc(copy.products.at("both")).only({"categories", "category_paths"}),
            R"({"categories": ["1"], "category_paths": ["Shoes"]})");
  EXPECT_EQ(Doc(copy.products.at("shoe"))["overrides"]["region"],
            R"({"north": {"properties": {"colour": "blue"}}})");
  EXPECT_THAT(copy.products.at("shoe"), AllOf(HasSubstr("red"), Not(HasSubstr("cost"))));
  EXPECT_THAT(copy.prices, ElementsAre(Key("both//"), Key("shoe/41/"), Key("shoe/41/north"), Key("shoe/42/"),
                                       Key("shoe/42/north")));
  EXPECT_EQ(Doc(copy.prices.at("shoe/42/north")),
            R"({"id": "shoe", "sku": "42", "region": "north", "price": 85,
            "effective_price": 85, "stock": 0, "available": false, "currency": "EUR"})");
  EXPECT_EQ(shoes.realtime("id=shoe&id=saw&id=both,draft,loose"), copy.prices);
  EXPECT_EQ(shoes.get("taxonomy")["categories"], R"([{"id": "1", "name": "Shoes", "path": "Shoes", "children":
            [{"id": "11", "name": "Trail", "path": "Shoes > Trail", "children": []}]}])");

  EXPECT_EQ(nobody.get("products")["files"], "[]");
  EXPECT_EQ(nobody.get("taxonomy")["categories"], "[]");
  EXPECT_THAT(nobody.realtime("id=shoe,saw,loose"), IsEmpty());

  const FeedCopy rest = picky.snapshot();
  EXPECT_THAT(rest.prices, ElementsAre(Key("both//"), Key("loose//"), Key("shoe/41/"), Key("shoe/42/")));
  EXPECT_THAT(rest.products.at("shoe"), AllOf(HasSubstr("32.5"), Not(HasSubstr("north"))));
}

TEST_P(Feeds, ItemsAndCategoriesThatComeAndGoAreUpsertsAndRemovals) {
  Outsider partner = add("p", R"({"categories": ["Shoes > Trail"], "regions": []})");
  partner.snapshot();
  site.patch("product", R"({"id": "saw", "categories": ["11"]} {"id": "shoe", "categories": ["10"]})").ok();
  EXPECT_THAT(news(partner), UnorderedElementsAre("upsert saw", "upsert saw//", "remove shoe",
                                                  "remove shoe/41/", "remove shoe/42/"));
  change("p", R"({"categories": ["10"], "excludeItems": ["shoe"]})");
  EXPECT_THAT(news(partner),
              UnorderedElementsAre("remove saw", "remove saw//", "upsert both", "upsert both//"));
  EXPECT_EQ(Doc(partner.deltas("&category=11")).pluck("op"),
            R"(["remove", "remove", "remove", "remove", "remove"])")
      << "it can still follow what it has lost";
  site.patch("product", R"({"id": "both", "hidden": true} {"id": "saw", "price": 1})").ok();
  EXPECT_THAT(news(partner), UnorderedElementsAre("remove both", "remove both//"));
}

TEST_P(Feeds, MovingOrRenamingACategoryChangesPathsAndEntitlements) {
  Outsider partner = add("p", R"({"categories": ["10"], "regions": []})");
  partner.snapshot();
  site.patch("category", R"({"id": "11", "parent_id": "10"})").ok();
  EXPECT_THAT(news(partner), UnorderedElementsAre("upsert shoe", "upsert shoe/41/", "upsert shoe/42/"));
  site.patch("category", R"({"id": "11", "name": "Boots"})").ok();
  EXPECT_THAT(news(partner), ElementsAre("upsert shoe"));
  EXPECT_EQ(partner.deltas().back()["category_paths"], R"(["Tools > Boots"])");
  site.patch("category", R"({"id": "11", "parent_id": null})").ok();
  EXPECT_THAT(news(partner), UnorderedElementsAre("remove shoe", "remove shoe/41/", "remove shoe/42/"));
}

TEST_P(Feeds, AClosedStoreAndAnActivationGiveOnlyTheirDifference) {
  Outsider partner = add("p", R"({"categories": ["*"]})");
  partner.snapshot();
  site.remove("region", "south").ok();
  EXPECT_THAT(news(partner), UnorderedElementsAre("upsert shoe", "remove shoe/41/south"));
  const std::string next = site.make_snapshot(catalog, catalog.products);
  site.patch("product", R"({"id": "saw", "name": "Big saw"} {"id": "loose", "_delete": true})",
             "snapshotId=" + next)
      .ok();
  EXPECT_THAT(news(partner), IsEmpty());
  site.go_live(next, "force=true");
  EXPECT_THAT(news(partner), UnorderedElementsAre("upsert saw", "remove loose", "remove loose//"));
}

TEST_P(Feeds, ASaleThatEndsWhileTheServerIsDownHasEnded) {
  Outsider partner = add("p", R"({"items": ["saw"]})");
  const Micros end = system_time() + 3 * kSecond;
  site.patch("product",
             fmt::format(R"({{"id": "saw", "sale_price": 9, "sale_end": "{}"}})", format_time(end)))
      .ok();
  const FeedCopy before = partner.snapshot();
  if (system_time() < end) {
    EXPECT_EQ(Doc(before.prices.at("saw//"))["effective_price"], "9");
  }
  server.kill();
  std::this_thread::sleep_for(std::chrono::microseconds(end - system_time()));
  server.start();
  run("feeds.delta");
  const FeedCopy after = partner.current();
  EXPECT_EQ(Doc(after.prices.at("saw//"))["effective_price"], "12.5");
  EXPECT_EQ(Doc(after.products.at("saw"))["on_sale"], "false");
  EXPECT_EQ(partner.realtime("id=saw"), after.prices);
}

TEST_P(Feeds, PartnersShareThePartitionsThatTheySeeAlike) {
  Outsider all = add("all", R"({"categories": ["*"]})");
  Outsider shoes = add("shoes", R"({"categories": ["11"], "properties": ["cost"]})");
  run("feeds.snapshot");
  const size_t stored = storage.objects()->list_all("feeds/").size();
  EXPECT_EQ(stored, 3U * 2 + 1) << "the second partner needs only its own product file";
  Outsider twin = add("twin", R"({"categories": ["*"]})");
  EXPECT_EQ(twin.snapshot().prices, all.snapshot().prices);
  EXPECT_THAT(shoes.snapshot().products.at("shoe"), HasSubstr("cost"));
  EXPECT_EQ(storage.objects()->list_all("feeds/").size(), stored);
}

TEST_P(Feeds, TheHoursFileGrowsUnderANewAddress) {
  Outsider partner = add("p", R"({"items": ["saw"]})");
  partner.snapshot();
  const auto grow = [&](int stock) {
    site.patch("product", fmt::format(R"({{"id": "saw", "stock": {}}})", stock)).ok();
    run("feeds.delta");
    return partner.get("deltas")["files"].children().back();
  };
  const Doc first = grow(1);
  const Reply start = download(first["url"].str(), {"Range: bytes=0-19"});
  const Doc second = grow(2);
  EXPECT_EQ(sha256_hex(start.body + download(first["url"].str(), {"Range: bytes=20-"}).body),
            first["sha256"].str());
  if (first["hour"] == second["hour"]) {
    EXPECT_EQ(second["name"], first["name"]);
    EXPECT_EQ(second["records"], "4");
  }
}

TEST_P(Feeds, DamagedFilesAreFoundAndMadeAgain) {
  Outsider partner = add("p", R"({"categories": ["*"]})");
  partner.snapshot();
  site.patch("product", R"({"id": "saw", "price": 13})").ok();
  run("feeds.delta");
  EXPECT_THAT(run("quality.check"), HasSubstr("1 delta lines agree"));
  EXPECT_THAT(run("quality.reconcile"), HasSubstr("snapshot plus deltas equals the catalog"));
  EXPECT_EQ(firing(), "[]");
  const FeedCopy right = partner.current();

  storage.objects()->remove(key_of(partner.get("price-availability")["files"][0]));
  run("quality.reconcile");
  EXPECT_EQ(firing(), R"([{"kind": "feed_mismatch", "subject": "p"}])");
  EXPECT_EQ(partner.current().prices, right.prices);

  site.patch("product", R"({"id": "saw", "name": "Handsaw"})").ok();
  run("feeds.delta");
  storage.objects()->put(key_of(partner.get("deltas")["files"].children().back()), "junk");
  run("quality.check");
  EXPECT_THAT(firing().json(), HasSubstr("feed_differs"));
  EXPECT_EQ(partner.current().prices, right.prices);
  server.crash_and_restart();
  EXPECT_EQ(failing("p"), R"(["realtime", "reconcile"])");
  run("quality.check");
  run("quality.reconcile");
  EXPECT_EQ(failing("p"), "[]");
  EXPECT_TRUE(eventually([&] { return firing() == "[]"; }));
}

/// Writes, entitlement changes, activations and kills in a random order.
class Storm {
 public:
  explicit Storm(unsigned seed) : chance_(seed) {}

  size_t below(size_t end) { return chance_() % end; }
  std::string one_of(std::initializer_list<const char*> texts) { return texts.begin()[below(texts.size())]; }
  std::string id() { return fmt::format("p{}", below(kProducts)); }
  std::string category() { return one_of({"1", "10", "11", "12"}); }

  static std::string all_ids() {
    std::string query = "id=shoe,saw,both,draft,loose";
    for (size_t n = 0; n < kProducts; ++n) query += fmt::format(",p{}", n);
    return query;
  }

  std::string layer() {
    const std::string member = one_of({"price", "stock", "sale_price", "cost", "hidden", "sale_start"});
    const std::string value = member == "hidden"       ? one_of({"true", "false", "false"})
                              : member == "sale_start" ? one_of({R"("2001-01-01")", R"("2999-01-01")"})
                                                       : std::to_string(below(9));
    return fmt::format(R"("{}": {})", member, value);
  }

  std::string record(bool patches) {
    if (below(8) == 0) return fmt::format(R"({{"id": "{}", "_delete": true}})", id());
    const auto sku = [&] {
      const std::string content =
          patches && below(3) == 0 ? "null" : fmt::format(R"({{"properties": {{{}}}}})", layer());
      return fmt::format(R"("sku": {{"{}": {}}})", one_of({"s", "m", R"(q\",)"}), content);
    };
    const std::string local = patches && below(4) == 0 ? "null"
                              : below(2) == 0          ? "{" + sku() + "}"
                                                       : fmt::format(R"({{"properties": {{{}}}}})", layer());
    const std::string overrides =
        below(3) == 0 ? sku() : fmt::format(R"("region": {{"{}": {}}})", one_of({"north", "south"}), local);
    const std::string own = patches && below(2) == 0 ? ""
                                                     : fmt::format(R"("categories": ["{}", "{}"], {}, )",
                                                                   category(), category(), layer());
    return fmt::format(R"({{"id": "{}", {}"overrides": {{{}}}}})", id(), own, overrides);
  }

  std::string batch(bool patches) {
    std::string lines;
    for (size_t left = 1 + below(12); left > 0; --left) lines += record(patches) + "\n";
    return lines;
  }

  std::string entitlement() {
    return fmt::format(
        R"({{"categories": ["{}"], "items": ["{}"], "excludeItems": ["{}"], "regions": {}, "properties": {}}})",
        below(4) == 0 ? "*" : category(), id(), id(), one_of({"[]", R"(["north"])", R"(["*"])"}),
        one_of({"[]", R"(["cost"])"}));
  }

 private:
  static constexpr size_t kProducts = 24;
  std::mt19937 chance_;
};

TEST_P(Feeds, SnapshotPlusDeltasEqualsRealtimeThroughAnyStorm) {
  const unsigned seed =
      testing::UnitTest::GetInstance()->random_seed() * (GTEST_FLAG_GET(shuffle) ? 1 : 0) + 8;
  SCOPED_TRACE(fmt::format("seed {}; --gtest_shuffle tries others", seed));
  Storm storm(seed);
  Outsider changing = add("changing", storm.entitlement());
  Outsider whole = add("whole", R"({"categories": ["*"]})");
  // These two keep their first snapshot, and live on deltas alone.
  Outsider loyal = changing;
  Outsider aisle = whole;
  const FeedCopy loyal_start = loyal.snapshot();
  const FeedCopy aisle_start = aisle.snapshot("&category=1");
  std::vector<std::string> snapshots{catalog.products};

  const std::vector<std::function<void()>> events{
      [&] { site.put("product", storm.batch(false)).ok(); },
      [&] { site.put("product", storm.batch(false)).ok(); },
      [&] { site.patch("product", storm.batch(true)).ok(); },
      [&] { site.patch("product", storm.batch(true)).ok(); },
      [&] { change("changing", storm.entitlement()); },
      [&] {
        site.put("category", fmt::format(R"({{"id": "{}", "name": "n{}", "parent_id": "{}"}})",
                                         storm.one_of({"11", "12"}), storm.below(2), storm.category()))
            .ok();
      },
      [&] {
        storm.below(2) == 0 ? site.remove("region", "south") : site.put("region", R"({"id": "south"})");
      },
      [&] { run(storm.one_of({"feeds.snapshot", "feeds.delta", "quality.check"})); },
      [&] {
        if (storm.below(2) == 0)
          return void(site.act(snapshots[storm.below(snapshots.size())], "activate", "force=true").ok());
        const std::string next = site.make_snapshot(catalog, snapshots.back());
        site.put("product", storm.batch(false), "snapshotId=" + next).ok();
        site.go_live(snapshots.emplace_back(next), "force=true");
      },
      [&] {
        std::jthread job([&, name = storm.one_of({"feeds.snapshot", "feeds.delta"})] {
          try {
            run(name);
          } catch (const NoReply&) {
            return;
          }
        });
        std::this_thread::sleep_for(std::chrono::milliseconds(storm.below(25)));
        server.kill();
        job.join();
        server.start();
      }};

  size_t lines_seen = 0;
  for (int round = 0; round < 30; ++round) {
    SCOPED_TRACE(fmt::format("round {}", round));
    for (int step = 0; step < 4; ++step) events[storm.below(events.size())]();
    run("feeds.delta");
    const FeedCopy fresh = changing.current();
    ASSERT_EQ(fresh.prices, changing.realtime(Storm::all_ids()));
    FeedCopy kept = loyal_start;
    for (const Doc& delta : loyal.deltas(round % 2 == 0 ? "" : "&frequency=daily")) kept.apply(delta);
    ASSERT_EQ(kept.prices, fresh.prices);
    ASSERT_EQ(kept.products, fresh.products);
    FeedCopy part = aisle_start;
    for (const Doc& delta : aisle.deltas("&category=1")) part.apply(delta);
    ASSERT_EQ(part.prices, whole.realtime("category=1&" + Storm::all_ids()));
    ASSERT_EQ(part.products, whole.current("&category=1").products);
    lines_seen += fresh.prices.size();
    if (round % 5 == 4) run("quality.reconcile");
    for (const char* name : {"changing", "whole"})
      ASSERT_THAT(failing(name).json(), testing::AnyOf("[]", R"(["anomaly"])"))
          << server.get(kPartners + std::string(name) + "/checks");
  }
  EXPECT_GT(lines_seen, 200U);
}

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

// What snapshots and deltas hold as the catalog changes, on each kind of object storage.

#include <fmt/format.h>

#include <random>
#include <thread>

#include "core/base/secrets.hpp"
#include "e2e/minio_server.hpp"
#include "e2e/partners.hpp"

namespace skua::e2e {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;
using testing::Not;
using testing::UnorderedElementsAre;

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

}  // namespace
}  // namespace skua::e2e

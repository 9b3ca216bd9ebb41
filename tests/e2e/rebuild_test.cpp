// Rebuilds that lose nothing: carry-over, rollback, the activation's difference, and changing a definition.

#include <fmt/format.h>

#include <atomic>
#include <thread>

#include "e2e/harness.hpp"
#include "support/model.hpp"

namespace skua::e2e {
namespace {

using testing::HasSubstr;

class Rebuild : public CatalogTest {
 protected:
  Rebuild() {
    site.put("product",
             R"([{"id": "A", "name": "Apple", "price": 1}, {"id": "B", "name": "Bread", "price": 2}])")
        .ok();
    next = site.make_snapshot(catalog);
    server.post(site.snapshots(next + "/complete")).ok();
  }

  void load(std::string_view body) const { site.put("product", body, "snapshotId=" + next).ok(); }
  Reply activate(const std::string& id, const std::string& query = "force=true") const {
    return server.post(site.snapshots(id + "/activate?" + query));
  }
  Doc product(std::string_view id) const { return site.view("product", id).ok().only({"name", "price"}); }

  /// Checks that a reader of the site's whole stream has what View shows.
  void expect_stream_gives_view() const {
    test::Replica replica;
    std::string cursor;
    for (const Doc& delta : site.deltas(cursor, "limit=7")) replica.apply(delta);
    std::map<std::string, Doc> viewed;
    for (const Doc& item : site.items("product")) viewed.emplace(item["id"].str(), item);
    EXPECT_EQ(test::difference(replica.items("product"), viewed), "");
  }

  std::string next;
};

TEST_F(Rebuild, ASnapshotWithNoContentCanReplaceOneWithContentWhileRecordsHaveFailed) {
  EXPECT_EQ(site.put("product", R"({"id": "C", "price": "free"})")["counts"]["rejected"], "1");
  site.put("content", R"({"id": "about", "name": "About us"})").ok();
  const std::string bare =
      server
          .post(site.snapshots(),
                fmt::format(R"({{"name": "bare", "type": "product", "from": "{}",
                                 "collections": {{"product": "{}", "category": "{}"}}}})",
                            catalog.products, catalog.product_collection, catalog.category_collection))["id"]
          .str();
  site.go_live(bare);
  EXPECT_EQ(site.find_ids("query=apple"), R"(["A"])");

  activate(catalog.products).ok();
  EXPECT_EQ(site.count("content"), 1);
}

TEST_F(Rebuild, LiveWritesWinOverWhatWasLoadedLater) {
  site.patch("product", R"({"id": "A", "price": 9})").ok();
  site.put("product", R"({"id": "C", "name": "Cheese"})").ok();
  site.remove("product", "B").ok();
  load(R"([{"id": "A", "name": "Green apple", "price": 1}, {"id": "B", "name": "Bread"}])");
  EXPECT_EQ(activate(next, "")["carried"]["changed"], "3");
  EXPECT_EQ(product("A"), R"({"name": "Green apple", "price": 9})");
  EXPECT_EQ(site.find_ids().sorted(), R"(["A", "C"])");
}

TEST_F(Rebuild, AHigherVersionInTheNewSnapshotStands) {
  site.patch("product", R"({"id": "A", "price": 9, "name": "Live", "_version": 5})").ok();
  load(R"({"id": "A"})");
  site.patch("product", R"({"id": "A", "price": 7, "_version": 6})", "snapshotId=" + next).ok();
  activate(next).ok();
  EXPECT_EQ(product("A"), R"({"name": "Live", "price": 7})");
}

TEST_F(Rebuild, OnlyLiveWritesAreCarriedAndOnlyIfWanted) {
  load(R"([{"id": "A", "price": 1}, {"id": "B", "price": 2}])");
  site.patch("product", R"({"id": "A", "price": 9})", "snapshotId=" + catalog.products).ok();
  EXPECT_EQ(activate(next, "dryRun=true")["carried"]["received"], "0");
  site.patch("product", R"({"id": "B", "price": 9})").ok();
  activate(next, "carry=false").ok();
  EXPECT_EQ(product("B"), R"({"price": 2})");
}

TEST_F(Rebuild, LiveWritesAreCarriedIfTheActiveSnapshotIsArchivedFirst) {
  load(R"([{"id": "A", "price": 1}, {"id": "B", "price": 2}])");
  site.patch("product", R"({"id": "A", "price": 9})").ok();
  site.act(catalog.products, "archive", "force=true").ok();
  site.act(site.make_snapshot(catalog), "archive").ok();
  server.restart();
  EXPECT_EQ(activate(next)["carried"]["changed"], "1");
  EXPECT_EQ(product("A"), R"({"price": 9})");
  expect_stream_gives_view();
}

TEST_F(Rebuild, OneThatWasArchivedWithoutEverBeingActiveGetsTheLiveWritesSinceItsCreation) {
  load(R"([{"id": "A", "price": 1}, {"id": "B", "price": 2}])");
  site.patch("product", R"({"id": "A", "price": 9})").ok();
  site.act(next, "archive").ok();
  activate(next).ok();
  EXPECT_EQ(product("A"), R"({"price": 9})");
}

TEST_F(Rebuild, WritesAfterARestartAreStillCarried) {
  server.crash_and_restart();
  site.patch("product", R"({"id": "A", "price": 9})").ok();
  load(R"({"id": "A", "price": 1})");
  activate(next).ok();
  EXPECT_EQ(product("A"), R"({"price": 9})");
}

TEST_F(Rebuild, WhatCannotApplyBecomesAFailedRecordAndTheRestIsCarried) {
  Catalog plain = catalog;
  plain.product_collection = site.make_collection("product", R"({"size": {"type": "integer"}})");
  next = site.make_snapshot(plain);
  load(R"({"id": "A"})");
  site.patch("product", R"([{"id": "A", "price": 9, "size": "XL"}, {"id": "B", "price": 8}])").ok();
  site.go_live(next, "force=true");
  EXPECT_EQ(product("A"), R"({"price": 9})");
  const Doc batch = server.get(site.path("batches"))["batches"][0];
  EXPECT_EQ(batch["reasons"].pluck("code").sorted(), R"(["unknown_id", "wrong_type"])");
  const std::string failed = server.get(site.path("batches", batch["trackingId"].str() + "/failed")).body;
  EXPECT_THAT(failed, HasSubstr(R"({"id":"A","size":"XL",)"));
  EXPECT_THAT(failed, HasSubstr(R"({"id":"B","price":8,)"));
}

TEST_F(Rebuild, ARollbackKeepsTheLiveWritesSince) {
  load(R"([{"id": "A", "name": "Wrong", "price": 1}, {"id": "B", "name": "Wrong"}])");
  activate(next).ok();
  site.patch("product", R"({"id": "A", "price": 9})").ok();
  server.restart();
  activate(catalog.products, "").ok();
  EXPECT_EQ(product("A"), R"({"name": "Apple", "price": 9})");
  EXPECT_EQ(site.find_ids("filter=price:9"), R"(["A"])");
  expect_stream_gives_view();
}

TEST_F(Rebuild, TheStreamShowsTheDifferenceAndNothingMore) {
  std::string cursor = site.delta_cursor();
  load(R"([{"id": "A", "name": "Apple", "price": 1.5}, {"id": "C"}])");
  const Doc preview = activate(next, "dryRun=true").ok();
  EXPECT_EQ(preview["changes"]["product"], R"({"added": 1, "changed": 1, "deleted": 1})");
  EXPECT_EQ(preview["state"].str(), "complete");
  EXPECT_TRUE(site.deltas(cursor).empty());

  activate(next).ok();
  const Doc deltas(site.deltas(cursor, "limit=1"));
  EXPECT_EQ(deltas.only({"id", "op"}),
            R"([{"id": "A", "op": "upsert"}, {"id": "C", "op": "upsert"}, {"id": "B", "op": "delete"}])");
  EXPECT_EQ(deltas[0]["changes"], R"({"price": 1.5})");

  const Outcome diff = server.cli({"snapshot", "diff", catalog.products, next, "--json"});
  EXPECT_EQ(Doc(diff.out)["deltas"], deltas.only({"itemType", "id", "op", "changes"}));
  EXPECT_THAT(server.cli({"snapshot", "diff", next, catalog.products}).out,
              HasSubstr("1 added, 1 changed, 1 deleted"));
}

TEST_F(Rebuild, AnActivationThatIsRefusedCarriesNothing) {
  site.put("product", R"({"id": "C"})").ok();
  EXPECT_THAT(activate(next, "dryRun=true")["refusal"].str(), HasSubstr("from 3 to 1"));
  EXPECT_EQ(activate(next, "").status, 409);
  EXPECT_EQ(site.count("product", "snapshotId=" + next), 0);
}

TEST_F(Rebuild, ADefinitionChangesWhileWritesAndSearchesGoOn) {
  constexpr int kProducts = 5000;
  std::string lines;
  for (int n = 0; n < kProducts; ++n)
    lines += fmt::format("{{\"id\": \"P{}\", \"size\": \"{}\", \"stock\": 0}}\n", n, n % 9);
  site.put("product", lines, "wait=find").ok();

  std::atomic<bool> done = false;
  int written = 0;
  std::jthread shop([&, own = Site(Client(server.url(), kAdminToken))] {
    while (!done && written < kProducts) {
      EXPECT_EQ(
          own.patch("product", fmt::format(R"({{"id": "P{}", "stock": 1}})", written++))["counts"]["changed"],
          "1");
      EXPECT_EQ(own.find("rows=0")["numFound"].integer(), kProducts + 2);
    }
  });
  for (const char* type : {"integer", "decimal", "string", "integer"}) {
    const Outcome outcome = server.cli({"property", "set", "size", "--type", type, "--sortable"});
    EXPECT_EQ(outcome.status, 0) << outcome;
  }
  done = true;
  shop.join();
  site.patch("product", R"({"id": "A", "price": 3})", "wait=find").ok();
  EXPECT_EQ(site.find("filter=stock:1")["numFound"].integer(), written);
  EXPECT_EQ(site.find("sort=size+desc")["docs"][0]["size"], "8");
  expect_stream_gives_view();
}

TEST_F(Rebuild, AKillDuringActivationsLeavesOneActiveSnapshotAndAWholeStream) {
  std::string lines;
  for (int n = 0; n < 100; ++n) lines += fmt::format("{{\"id\": \"P{}\"}}\n", n);
  load(lines);
  for (int round = 0; round < 6; ++round) {
    std::jthread switcher([this, admin = Client(server.url(), kAdminToken)] {
      try {
        for (int turn = 0; turn < 8; ++turn) {
          admin.post(site.snapshots((turn % 2 == 0 ? next : catalog.products) + "/activate?force=true"));
        }
      } catch (const NoReply&) {
        return;
      }
    });
    std::this_thread::sleep_for(std::chrono::milliseconds(1 + 3 * round));
    server.kill();
    switcher.join();
    server.start();
    const std::vector<Doc> states = server.get(site.snapshots())["snapshots"].pluck("state").children();
    EXPECT_EQ(std::ranges::count(states, Doc(R"("active")")), 2) << "one of products, and one of places";
    EXPECT_EQ(site.find()["numFound"].integer(), site.count("product"));
  }
  expect_stream_gives_view();
}

}  // namespace
}  // namespace skua::e2e

// Replaying failed records, and what a replay must leave alone.

#include <fmt/format.h>

#include <thread>

#include "e2e/batches.hpp"

namespace skua::e2e {
namespace {

TEST_F(Batches, ReplayMendsSomeAndKeepsTheRestWithTheirNewReason) {
  const std::string batch =
      tracking_id(site.put("product", wrapped("a", 12) + wrapped("b", 1, R"(, "stock": "many")") +
                                          "not json\n" + R"({"id": "c"})"));
  std::string cursor = site.delta_cursor();
  EXPECT_EQ(replay(R"({"mapping": "fix", "dryRun": true})"), counts(1, 0, 0, 2));
  EXPECT_EQ(site.view("product", "a"), 404);
  EXPECT_EQ(failed(batch).at(1)["_errors"][0]["property"].str(), "price");

  const std::string id = begin(R"({"mapping": "fix"})");
  EXPECT_EQ(finish(id), counts(1, 0, 0, 2));
  EXPECT_EQ(price("a"), "12");
  EXPECT_EQ(Doc(site.deltas(cursor)).pluck("trackingId"), only(batch));
  const std::vector<Doc> left = failed(batch);
  ASSERT_EQ(left.size(), 2);
  EXPECT_EQ(left[0].without({"_errors"}), wrapped("b", 1, R"(, "stock": "many")"));
  EXPECT_EQ(left[0]["_errors"].only({"line", "property"}), R"([{"line": 2, "property": "stock"}])");
  EXPECT_EQ(ids("property=price"), "[]");
  EXPECT_EQ(ids("property=stock"), only(batch));

  const Doc status = server.get(site.path("streaming-status", batch)).ok();
  EXPECT_EQ(status["counts"], counts(1, 0, 0, 3));
  EXPECT_EQ(status["replayed"], counts(1, 0, 0, 0));
  EXPECT_EQ(status["failed"], "2");
  EXPECT_EQ(status["replayId"].str(), id);
}

TEST_F(Batches, AReplayNeedsNoBody) {
  site.patch("product", R"({"id": "a", "stock": 1})").ok();
  site.put("product", R"({"id": "a"})", "fields=name").ok();
  EXPECT_EQ(replay(""), counts(1, 0, 0, 0));
}

TEST_F(Batches, ReplayTakesOnlyWhatIsChosen) {
  const std::string first = tracking_id(site.put("product", wrapped("a", 1)));
  const std::string second = tracking_id(site.put("product", wrapped("b", 1) + R"({"id": "c", "nope": 1})"));
  site.put("product", wrapped("d", 1)).ok();
  EXPECT_EQ(
      replay(fmt::format(
          R"({{"batches": ["{}", "{}"], "filter": {{"reason": "price:wrong_type"}}, "mapping": "fix"}})",
          first, second)),
      counts(2, 0, 0, 0));
  EXPECT_EQ(Doc(site.items("product")).pluck("id"), R"(["a", "b"])");
  EXPECT_EQ(server.get(path(first))["status"].str(), "replayed");
  for (const auto& [request, status] : {std::pair{R"({"batches": []})", 400},
                                        {R"({"batches": ["x-1"]})", 404},
                                        {R"({"mapping": "none"})", 404},
                                        {R"({"filter": {"reson": "x"}})", 400},
                                        {R"({"rate": -1})", 400}})
    EXPECT_EQ(server.post(path("replays"), request), status);
}

TEST_F(Batches, ReplayLeavesALaterWriteEvenIfThatChangedNothing) {
  const std::string same = R"({"id": "put", "price": 10})";
  site.put("product", same + "\n" + R"({"id": "patched", "price": 10})").ok();
  site.put("product", wrapped("put", 12) + wrapped("patched", 12, R"(, "name": "new")")).ok();
  EXPECT_EQ(site.put("product", same)["counts"], counts(0, 1, 0, 0));
  EXPECT_EQ(site.patch("product", R"({"id": "patched", "price": 10})")["counts"], counts(0, 1, 0, 0));
  server.crash_and_restart();

  EXPECT_EQ(replay(), counts(1, 0, 1, 0));
  EXPECT_EQ(price("put"), "10");
  EXPECT_EQ(site.view("product", "patched").ok().only({"name", "price"}), R"({"name": "new", "price": 10})");
  EXPECT_EQ(listed(), "[]");
}

TEST_F(Batches, FailedRecordsKeepTheirOrderWhicheverIsReplayedFirst) {
  site.put("product", wrapped("a", 1) + wrapped("b", 1) + wrapped("b", 2)).ok();
  const std::string later = tracking_id(site.put("product", wrapped("a", 3)));
  EXPECT_EQ(replay(R"({"mapping": "fix", "batches": [")" + later + "\"]}"), counts(1, 0, 0, 0));
  EXPECT_EQ(replay(), counts(2, 0, 1, 0));
  EXPECT_EQ(price("a"), "3");
  EXPECT_EQ(price("b"), "2");
}

TEST_F(Batches, ALateDeleteSparesAnItemThatWasWrittenSince) {
  site.put("product", products(0, 2, R"("name": "kept", "price": 1)")).ok();
  site.put("product", R"([{"id": "p0", "gone": true}, {"id": "p1", "gone": true}])").ok();
  site.patch("product", R"({"id": "p0", "price": 2})").ok();
  map("drop", "gone", "_delete");
  EXPECT_EQ(replay(R"({"mapping": "drop"})"), counts(1, 0, 1, 0));
  EXPECT_EQ(Doc(site.items("product")).only({"id", "name"}), R"([{"id": "p0", "name": "kept"}])");
}

TEST_F(Batches, ReplayBringsBackNothingThatADeleteOrARebuildTookAway) {
  site.put("product", R"([{"id": "deleted"}, {"id": "dropped"}, {"id": "rebuilt"}, {"id": "late"}])").ok();
  for (const char* id : {"deleted", "dropped", "rebuilt", "late", "new"})
    site.put("product", wrapped(id, 12)).ok();
  site.remove("product", "deleted").ok();
  const std::string next = site.make_snapshot(catalog);
  site.put("product", R"({"id": "rebuilt", "price": 10})", "snapshotId=" + next).ok();
  site.go_live(next, "force=true");
  site.remove("product", "late").ok();
  server.remove(site.snapshots(catalog.products)).ok();
  site.go_live(site.make_snapshot(catalog, next));
  server.crash_and_restart();

  EXPECT_EQ(replay(), counts(1, 0, 4, 0));
  EXPECT_EQ(Doc(site.items("product")).only({"id", "price"}).sorted(),
            R"([{"id": "new", "price": 12}, {"id": "rebuilt", "price": 10}])");
}

TEST_F(Batches, ReplayBringsBackNoOverrideThatWentBeforeOrWithARebuild) {
  const auto offer = [](std::string_view id, std::string_view more = {}) {
    return fmt::format(
        R"({{"id": "{}", "overrides": {{"region": {{"north": {{"properties": {{"stock": 1}}}}}},
                           "sku": {{"s": {{}}}}}}{}}})",
        id, more);
  };
  const std::vector<std::string> ids{"cleared", "dropped", "owed", "recreated", "removed"};
  for (const std::string& id : ids) {
    site.put("product", id == "owed" ? R"({"id": "owed"})" : offer(id)).ok();
    site.patch("product", offer(id, R"(, "price": {"amount": 12})")).ok();
  }
  site.patch("product", R"({"id": "removed", "overrides": {"region": {"north": null}, "sku": {"s": null}}})")
      .ok();
  site.put("product", R"({"id": "cleared", "overrides": {"region": {}, "sku": {}}})").ok();
  site.remove("product", "recreated").ok();
  for (int rebuild = 0; rebuild < 2; ++rebuild) {
    const std::string next = site.make_snapshot(catalog);
    for (const std::string& id : ids)
      site.put("product", fmt::format(R"({{"id": "{}"}})", id), "snapshotId=" + next).ok();
    site.go_live(next, "force=true");
  }
  server.crash_and_restart();

  EXPECT_EQ(replay(), counts(1, 0, 4, 0));
  for (const std::string& id : ids)
    EXPECT_EQ(site.view("product", id).ok().has("overrides"), id == "owed") << id;
}

TEST_F(Batches, ReplayCreatesNoItemThatALaterSyncDidNotName) {
  site.put("product", wrapped("unnamed", 1) + wrapped("named", 2, R"(, "name": "Tea")")).ok();
  const std::string sync = server.post(site.path("streaming-ingest", "product/syncs"))["id"].str();
  site.put("product", wrapped("named", 3) + wrapped("own", 4), "fields=price&syncId=" + sync).ok();
  site.put("product", wrapped("beside", 5)).ok();
  server.post(site.path("streaming-ingest", "product/syncs/" + sync + "/finish")).ok();
  EXPECT_EQ(site.count("product"), 0);
  site.go_live(site.make_snapshot(catalog, catalog.products));
  server.crash_and_restart();

  EXPECT_EQ(replay(), counts(4, 0, 1, 0));
  EXPECT_EQ(Doc(site.items("product")).only({"id", "name", "price"}).sorted(),
            R"([{"id": "beside", "price": 5}, {"id": "named", "name": "Tea", "price": 3},
                {"id": "own", "price": 4}])");
}

TEST_F(Batches, WhatARebuildLacksBecauseItFailedThereIsReplayedAfterTheSwitch) {
  const std::string offer = R"(, "overrides": {"region": {"north": {"properties": {"stock": 1}}}})";
  site.put("product", R"([{"id": "item"}, {"id": "older"}, {"id": "offer")" + offer + "}]").ok();
  site.put("product", wrapped("older", 1)).ok();
  const std::string next = site.make_snapshot(catalog);
  site.put("product", R"({"id": "offer"})", "snapshotId=" + next).ok();
  site.put("product", wrapped("item", 2), "snapshotId=" + next).ok();
  site.patch("product", wrapped("offer", 3, offer), "snapshotId=" + next).ok();
  site.go_live(next, "force=true");

  EXPECT_EQ(replay(), counts(2, 0, 1, 0));
  EXPECT_EQ(Doc(site.items("product")).only({"id", "price"}).sorted(),
            R"([{"id": "item", "price": 2}, {"id": "offer", "price": 3}])");
  EXPECT_TRUE(server.get(site.path("streaming-view", "product/offer")).ok().has("overrides"));
}

TEST_F(Batches, ARecordThatARebuildWouldNotHaveKeptBringsNothingBack) {
  site.put("product", R"([{"id": "omitted twice"}, {"id": "named"}])").ok();
  const std::string first = site.make_snapshot(catalog);
  site.put("product", wrapped("omitted twice", 1), "snapshotId=" + first).ok();
  const std::string named =
      tracking_id(site.put("product", wrapped("named", 1), "snapshotId=" + catalog.products));
  site.go_live(first, "force=true");
  EXPECT_EQ(replay(R"({"mapping": "fix", "batches": [")" + named + R"("]})"), counts(0, 0, 1, 0));

  const std::string second = site.make_snapshot(catalog);
  site.put("product", R"({"id": "not carried"})").ok();
  site.put("product", wrapped("not carried", 1)).ok();
  site.go_live(second, "force=true&carry=false");
  const std::string third = site.make_snapshot(catalog);
  EXPECT_EQ(replay(R"({"mapping": "fix", "dryRun": true, "snapshotId": ")" + third + "\"}"),
            counts(0, 0, 2, 0));
  EXPECT_EQ(replay(), counts(0, 0, 2, 0));
}

TEST_F(Batches, ARollbackStopsAllThatFailedBeforeIt) {
  site.go_live(site.make_snapshot(catalog), "force=true");
  site.put("product", R"({"id": "dropped"})").ok();
  site.put("product", wrapped("dropped", 1)).ok();
  server.post(site.snapshots(catalog.products + "/activate") + "?force=true&carry=false").ok();
  EXPECT_EQ(replay(), counts(0, 0, 1, 0));
}

TEST_F(Batches, ARebuildRemembersTheLastSync) {
  site.put("product", wrapped("unnamed", 1)).ok();
  const std::string sync = server.post(site.path("streaming-ingest", "product/syncs"))["id"].str();
  site.put("product", products(0, 1), "syncId=" + sync).ok();
  server.post(site.path("streaming-ingest", "product/syncs/" + sync + "/finish")).ok();
  site.go_live(site.make_snapshot(catalog), "force=true");
  EXPECT_EQ(replay(), counts(0, 0, 1, 0));
}

TEST_F(Batches, ACarriedValueCountsFromWhenItWasWritten) {
  const std::string next = site.make_snapshot(catalog);
  site.put("product", products(0, 2, R"("price": 5)")).ok();
  site.patch("product", products(0, 2, kWrapped)).ok();
  site.patch("product", R"({"id": "p1", "price": 10})").ok();
  site.go_live(next);
  EXPECT_EQ(replay(), counts(1, 0, 1, 0));
  EXPECT_EQ(price("p0"), "12");
  EXPECT_EQ(price("p1"), "10");
}

TEST_F(Batches, WhatIsReplayedDuringARebuildIsCarriedButYieldsToTheRebuild) {
  site.put("product", products(0, 2, R"("price": 5)")).ok();
  site.patch("product", products(0, 2, kWrapped)).ok();
  const std::string next = site.make_snapshot(catalog, catalog.products);
  site.patch("product", R"({"id": "p1", "price": 10})", "snapshotId=" + next).ok();
  EXPECT_EQ(replay(), counts(2, 0, 0, 0));
  site.go_live(next);
  EXPECT_EQ(price("p0"), "12");
  EXPECT_EQ(price("p1"), "10");
}

TEST_F(Batches, ReplayKeepsTheRequestsMethodFieldsSnapshotAndMapping) {
  site.put("product", products(0, 3, R"("name": "kept", "price": 1)")).ok();
  const std::string next = site.make_snapshot(catalog);
  site.patch("product", "{\"p0\": {\"price\": {\"amount\": 2}}}").ok();
  site.put("product", wrapped("p1", 3, R"(, "name": "ignored")"), "fields=price").ok();
  site.put("product", wrapped("elsewhere", 4), "snapshotId=" + next).ok();
  EXPECT_EQ(replay(), counts(3, 0, 0, 0));

  site.patch("product", wrapped("p2", 5, R"(, "weight": 7)"), "mapping=fix").ok();
  map("fix", "price.other", "price");
  server.put(site.collections(catalog.product_collection + "/properties/weight"), R"({"type": "integer"})")
      .ok();
  EXPECT_EQ(replay("{}"), counts(1, 0, 0, 0));
  EXPECT_EQ(Doc(site.items("product")).only({"name", "price"}),
            R"([{"name": "kept", "price": 2}, {"name": "kept", "price": 3}, {"name": "kept", "price": 5}])");
  EXPECT_EQ(site.view("product", "elsewhere", "snapshotId=" + next)["price"], "4");
}

TEST_F(Batches, RecordsOfASnapshotThatHasGoneWaitForAnother) {
  const std::string next = site.make_snapshot(catalog);
  const std::string batch = tracking_id(site.put("product", wrapped("a", 4), "snapshotId=" + next));
  server.remove(site.snapshots(next)).ok();
  EXPECT_EQ(replay(), counts(0, 0, 0, 1));
  EXPECT_EQ(failed(batch).at(0)["_errors"][0]["code"].str(), "unknown_snapshot");
  EXPECT_EQ(replay(R"({"mapping": "fix", "snapshotId": ")" + catalog.products + "\"}"), counts(1, 0, 0, 0));
  EXPECT_EQ(price("a"), "4");
}

TEST_F(Batches, ADryRunSeesWhatItsEarlierRecordsWouldDo) {
  site.put("product", wrapped("a", 1)).ok();
  site.patch("product", R"({"id": "a", "stock": 1})").ok();
  EXPECT_EQ(replay(R"({"mapping": "fix", "dryRun": true})"), counts(2, 0, 0, 0));
  EXPECT_EQ(site.count("product"), 0);
  EXPECT_EQ(replay(), counts(2, 0, 0, 0));
}

TEST_F(Batches, ReplayPausesResumesAndIsCancelled) {
  site.put("product", products(0, 2000, kWrapped)).ok();
  const auto began = std::chrono::steady_clock::now();
  const std::string id = begin(R"({"mapping": "fix", "rate": 50})");
  ASSERT_TRUE(eventually([&] { return taken(id) >= 20; }));
  const Doc paused = act(id, "pause").ok();
  const int64_t so_far = paused["counts"]["received"].integer();
  EXPECT_LE(so_far,
            10 + 50 * std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
  EXPECT_EQ(paused.only({"state", "total"}), R"({"state": "paused", "total": 2000})");
  server.restart();
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  EXPECT_EQ(site.count("product"), so_far);

  act(id, "resume").ok();
  ASSERT_TRUE(eventually([&] { return taken(id) > so_far; }));
  const int64_t in_all = act(id, "cancel")["counts"]["received"].integer();
  EXPECT_EQ(act(id, "resume"), 409);
  EXPECT_EQ(listed()[0]["failed"].integer(), 2000 - in_all);
  EXPECT_EQ(replay()["changed"].integer(), 2000 - in_all);
  EXPECT_EQ(server.get(path("replays"))["replays"].pluck("state"), R"(["cancelled", "done"])");
}

TEST_F(Batches, ReplayWaitsWhileTheServerIsDrained) {
  site.put("product", products(0, 500, kWrapped)).ok();
  const std::string id = begin(R"({"mapping": "fix", "rate": 100})");
  EXPECT_EQ(server.post("/control/v1/drain")["state"].str(), "drained");
  const int64_t so_far = taken(id);
  std::this_thread::sleep_for(std::chrono::milliseconds(400));
  EXPECT_EQ(taken(id), so_far);
  server.remove("/control/v1/drain").ok();
  set_rate(id, 0);
  EXPECT_EQ(finish(id), counts(500, 0, 0, 0));
}

TEST_F(Batches, ReplayGoesOnAfterKillsAndAppliesEachRecordOnce) {
  for (int first = 0; first < 6000; first += 300)
    site.put("product", products(first, first + 300, kWrapped) + "not json\n").ok();
  std::string cursor = site.delta_cursor();
  const std::string id = begin(R"({"mapping": "fix", "rate": 1000})");
  for (int kill = 0; kill < 3; ++kill) {
    const int64_t before = taken(id);
    ASSERT_TRUE(eventually([&] { return taken(id) > before; }));
    server.crash_and_restart();
  }
  EXPECT_LT(taken(id), 6020);
  set_rate(id, 0);
  EXPECT_EQ(finish(id), counts(6000, 0, 0, 20));
  EXPECT_EQ(site.deltas(cursor).size(), 6000);
  EXPECT_EQ(server.get(path("causes"))["records"], "20");
}

TEST_F(Batches, TwoReplaysAtOnceShareTheRecords) {
  for (int first = 0; first < 3000; first += 100)
    site.put("product", products(first, first + 100, kWrapped)).ok();
  const std::string slow = begin(R"({"mapping": "fix", "rate": 300})");
  ASSERT_TRUE(eventually([&] { return taken(slow) > 0; }));
  const Doc fast = replay();
  EXPECT_EQ(finish(slow)["received"].integer() + fast["received"].integer(), 3000);
  EXPECT_EQ(site.count("product"), 3000);
}

}  // namespace
}  // namespace skua::e2e

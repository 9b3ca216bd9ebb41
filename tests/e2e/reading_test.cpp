// View, history, status, deltas and failed batches.

#include <fmt/format.h>

#include "e2e/harness.hpp"

namespace skua::e2e {
namespace {

class Reading : public CatalogTest {
 protected:
  Reply list(std::string_view query) { return server.get(site.path("streaming-view", "product", query)); }
  Reply history(std::string_view query = {}) {
    return server.get(site.path("streaming-view", "product/A/history", query));
  }
  Reply deltas(std::string_view query = {}) { return server.get(site.path("streaming-delta", "", query)); }
  Reply status(const std::string& batch) { return server.get(site.path("streaming-status", batch)); }
  Reply failed(const std::string& batch) { return server.get(site.path("batches", batch + "/failed")); }
};

TEST_F(Reading, ViewGivesAnItemThatCanBePutBack) {
  const Doc sent(
      R"({"id": "A1", "name": "Trail shoe", "price": 89.90, "categories": ["shoes"], "colour": "red",
    "overrides": {"sku": {"A1-42": {"properties": {"size": "42", "price": 79.90}}},
                  "lang": {"de": {"properties": {"name": "Laufschuh"}}},
                  "region": {"north": {"properties": {"price": 84, "stock": 3},
                                       "sku": {"A1-42": {"properties": {"stock": 0}}}}}}})");
  site.put("product", sent.json()).ok();
  const Doc item = site.view("product", "A1").ok();
  EXPECT_EQ(item.without({"available", "effective_price", "on_sale", "min_price", "max_price"}), sent);
  EXPECT_EQ(item["min_price"], "79.9");
  EXPECT_EQ(site.put("product", item.json())["counts"]["unchanged"], "1");
  EXPECT_EQ(site.view("product", "A2"), 404);
}

TEST_F(Reading, ViewListsIdsOrACount) {
  site.put("product", products(0, 3)).ok();
  site.remove("product", "p1").ok();
  EXPECT_EQ(list("responseStyle=count").ok(), R"({"count": 2})");
  EXPECT_EQ(list("responseStyle=id")["items"], R"(["p0", "p2"])");
  for (const char* query : {"responseStyle=all", "limit=0", "limit=10001", "cursor=nonsense"})
    EXPECT_EQ(list(query), 400);
}

TEST_F(Reading, PagesOfViewAndTheDeltasAfterThemMissNothing) {
  site.put("product", products(0, 5)).ok();
  const Doc first = list("limit=3").ok();
  EXPECT_EQ(first["items"].pluck("id"), R"(["p0", "p1", "p2"])");
  site.remove("product", "p0").ok();
  site.patch("product", R"({"id": "p1", "price": 2})").ok();

  const Doc second = list("limit=3&cursor=" + escape(first["cursor"].str())).ok();
  EXPECT_EQ(second["items"].pluck("id"), R"(["p3", "p4"])");
  EXPECT_TRUE(second["cursor"].is_null());
  std::string cursor = second["deltaCursor"].str();
  EXPECT_EQ(Doc(site.deltas(cursor)).only({"itemType", "id", "op", "changes"}),
            R"([{"itemType": "product", "id": "p0", "op": "delete", "changes": null},
                {"itemType": "product", "id": "p1", "op": "upsert", "changes": {"price": 2}}])");
}

TEST_F(Reading, HistoryTellsWhatChangedAndByWhichBatch) {
  const std::string created = tracking_id(site.put("product", R"([{"id": "B"}, {"id": "A", "price": 1}])"));
  site.patch("product", R"({"id": "A", "price": 1})").ok();
  const std::string patched =
      tracking_id(site.patch("product", R"([{"id": "A", "price": 2}, {"id": "B", "price": 3}])"));
  const std::string deleted = tracking_id(site.remove("product", "A"));
  server.crash_and_restart();

  const Doc newest = history("limit=2").ok();
  EXPECT_EQ(newest["history"].without({"time"}),
            fmt::format(R"([{{"trackingId": "{}", "op": "delete", "changes": null}},
                            {{"trackingId": "{}", "op": "upsert", "changes": {{"price": 2}}}}])",
                        deleted, patched));
  const Doc oldest = history("cursor=" + escape(newest["cursor"].str())).ok();
  EXPECT_EQ(oldest["history"].pluck("trackingId"), fmt::format(R"(["{}"])", created));
  EXPECT_TRUE(oldest["cursor"].is_null());
}

TEST_F(Reading, StatusGivesItemsAndMillisecondsForEachService) {
  site.put("product", R"({"id": "B"})").ok();
  const std::string batch =
      tracking_id(site.put("product", R"([{"id": "A"}, {"id": "B"}, {"id": ""}])", "wait=all"));
  const char* services = R"([{"service": "ingest", "state": "done", "items": 3},
                             {"service": "engine", "state": "done", "items": 2},
                             {"service": "view", "state": "done", "items": 1},
                             {"service": "find", "state": "done", "items": 1},
                             {"service": "storage", "state": "done", "items": 1}])";
  const Doc done = status(batch).ok();
  EXPECT_EQ(done["state"], R"("done")");
  EXPECT_EQ(done["services"].without({"millis"}), services);
  for (const Doc& service : done["services"].children()) EXPECT_GE(service["millis"].node().as_double(), 0);
  server.crash_and_restart();
  EXPECT_TRUE(eventually([&] { return status(batch)["services"].without({"millis"}) == services; }));
  EXPECT_EQ(status("nonsense"), 404);
}

TEST_F(Reading, StatusNamesOnlyTheServicesInvolved) {
  const Reply reply = site.put("product", R"({"id": "A"})", "snapshotId=" + site.make_snapshot(catalog));
  EXPECT_EQ(status(tracking_id(reply))["services"].pluck("service"), R"(["ingest", "engine", "view"])");
}

TEST_F(Reading, DeltasResumeFromAnyCursorWithoutGapOrRepeat) {
  EXPECT_EQ(deltas()["deltas"].pluck("id"), R"(["north", "south"])");
  const std::string start = site.delta_cursor();
  site.put("product", products(0, 5)).ok();
  site.put("product", products(3, 8)).ok();
  server.crash_and_restart();

  std::string cursor = start;
  const std::vector<Doc> all = site.deltas(cursor, "limit=2");
  EXPECT_EQ(Doc(all).pluck("id"), R"(["p0", "p1", "p2", "p3", "p4", "p5", "p6", "p7"])");
  for (auto delta = all.begin(); delta != all.end(); ++delta)
    EXPECT_EQ(deltas("after=" + escape((*delta)["cursor"].str()))["deltas"], Doc({delta + 1, all.end()}));
  EXPECT_EQ(deltas("after=now")["deltas"], "[]");
  EXPECT_EQ(deltas("after=nonsense"), 400);
}

TEST_F(Reading, RejectedRecordsAreKeptAsTheyCameAndCanBeSentAgain) {
  site.put("product", R"({"id": "fine"})").ok();
  const std::string batch = tracking_id(
      site.put("product", "[{\"id\": \"A\",\n \"weight\": 1.50}, {\"id\": \"B\"}, \"\xff\", {\"id\": \"C"));
  server.crash_and_restart();

  const Doc listed = server.get(site.path("batches", "", "status=failed"))["batches"];
  ASSERT_EQ(listed.pluck("trackingId"), fmt::format(R"(["{}"])", batch));
  EXPECT_EQ(listed[0]["counts"]["rejected"], "3");
  EXPECT_EQ(listed[0]["reasons"][0], R"({"property": "weight", "code": "undefined_property", "count": 1})");

  const std::vector<Doc> records = failed(batch).lines();
  ASSERT_EQ(records.size(), 3);
  EXPECT_EQ(records[0].without({"_errors"}), R"({"id": "A", "weight": 1.50})");
  EXPECT_EQ(records[0]["_errors"].pluck("code"), R"(["undefined_property"])");
  EXPECT_EQ(records[2]["_raw"].str(), R"({"id": "C)");

  server.put(site.collections(catalog.product_collection + "/properties/weight"), R"({"type": "decimal"})")
      .ok();
  EXPECT_EQ(site.put("product", records[0].json())["counts"]["changed"], "1");
}

TEST_F(Reading, FailedBatchesArePaged) {
  std::vector<Doc> sent;
  sent.reserve(3);
  for (int i = 0; i < 3; ++i) sent.emplace_back(json_string(tracking_id(site.put("product", "{}"))));
  const Doc first = server.get(site.path("batches", "", "status=failed&limit=2")).ok();
  const Doc second =
      server.get(site.path("batches", "", "status=failed&limit=2&cursor=" + escape(first["cursor"].str())))
          .ok();
  std::vector<Doc> listed = first["batches"].pluck("trackingId").children();
  listed.push_back(second["batches"][0]["trackingId"]);
  EXPECT_EQ(Doc(listed).sorted(), Doc(sent).sorted());
  EXPECT_TRUE(second["cursor"].is_null());
}

class Retention : public Reading, public testing::WithParamInterface<const char*> {};

TEST_P(Retention, TrimsDeltasAndHistoryButLosesNoItemOrFailedRecord) {
  server.set_config(fmt::format("{{log: {{{}}}, checkpoint: {{every: 50ms}}}}", GetParam()));
  server.restart();
  const std::string key = site.make_key(R"(["read"])");
  const std::string start = site.delta_cursor();
  const std::string batch =
      tracking_id(site.put("product", R"([{"id": "A", "_version": 9, "price": 9}, {"id": ""}])"));
  site.put("product", products(0, 3000, fmt::format(R"("description": "{}")", std::string(1000, 'd')))).ok();
  site.put("product", R"({"id": "B"})").ok();
  ASSERT_TRUE(
      eventually([&] { return deltas("limit=1&after=" + start) == 410 && history()["history"] == "[]"; }));
  EXPECT_EQ(deltas(), 200);

  server.crash_and_restart();
  // The kill may have come before the trimming was on disk.
  EXPECT_TRUE(eventually([&] { return deltas("limit=1&after=" + start) == 410; }));
  EXPECT_EQ(site.as(key).count("product"), 3002);
  EXPECT_EQ(site.find()["numFound"], "3002");
  EXPECT_EQ(failed(batch).lines().size(), 1);
  EXPECT_EQ(site.patch("product", R"({"id": "A", "_version": 8, "price": 8})")["counts"]["stale"], "1");
  EXPECT_NE(tracking_id(site.put("product", R"({"id": "C", "colour": "red"})")), batch);
}

INSTANTIATE_TEST_SUITE_P(Log, Retention, testing::Values("max_age: 1s", "max_bytes: 1MiB"),
                         [](const auto& test) { return test.index == 0 ? "ByAge" : "BySize"; });

}  // namespace
}  // namespace skua::e2e

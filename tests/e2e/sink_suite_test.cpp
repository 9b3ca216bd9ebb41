// What every sink must do. A new sink adds a Subject to sink_subjects.cpp, and its name to the list at the
// end.

#include <fmt/format.h>

#include <random>
#include <thread>

#include "e2e/postgres_server.hpp"
#include "e2e/sink_subjects.hpp"

namespace skua::e2e {
namespace {

struct WithSubject {
  std::unique_ptr<Subject> subject;
};

std::string offered(std::string_view id, int price, int north) {
  return fmt::format(
      R"({{"id": "{}", "price": {}, "overrides": {{"region": {{"north": {{"properties": {{"price": {}}}}}}}}}}})"
      "\n",
      id, price, north);
}

class EverySink : public testing::WithParamInterface<std::string>, protected WithSubject, public CatalogTest {
 protected:
  EverySink() : WithSubject{subject_for(GetParam())}, CatalogTest(subject->config()) {
    site.put("product", offered("kept", 1, 2) + offered("changed", 3, 4) + offered("deleted", 5, 6)).ok();
    catch_up();
  }

  Reply command(std::string_view action) const { return command_sink(server, GetParam(), action); }
  Doc status() const { return sink_status(server, GetParam()); }
  Contents contents() { return subject->contents(site); }

  void catch_up() const {
    EXPECT_TRUE(eventually(
        [&] { return !site.patch("product", R"({"id": "kept"})", "wait=all").ok().has("behind"); }));
  }

  Contents stored() const {
    Contents contents;
    for (const Doc& item : site.items("product")) contents[item["id"].str()] = prices_in(item);
    return contents;
  }

  /// One batch, after which the sink must hold `kAfterChanges`.
  Reply change(std::string_view query = {}) const {
    return site.put("product",
                    R"({"id": "changed", "price": 7, "overrides": {"region": {}}})"
                    "\n"
                    R"({"id": "deleted", "_delete": true})"
                    "\n" +
                        offered("new", 8, 9),
                    query);
  }

  inline static const Contents kAfterChanges{{"kept", "1 2 "}, {"changed", "7 7 "}, {"new", "8 9 "}};
};

TEST_P(EverySink, TheLastPutStandsAfterAPutAndADeleteInOneBatch) {
  const std::string gone = "{\"id\": \"changed\", \"_delete\": true}\n";
  site.put("product", offered("changed", 10, 11) + gone + R"({"id": "changed", "price": 12})", "wait=all")
      .ok();
  EXPECT_EQ(contents()["changed"], "12 12 ");
  site.put("product", gone + offered("changed", 13, 14) + gone, "wait=all").ok();
  EXPECT_FALSE(contents().contains("changed"));
}

TEST_P(EverySink, EndsAsTheStoreDoesAfterRacingWritesRestartsAndChecks) {
  std::vector<std::jthread> writers;
  writers.reserve(3);
  for (unsigned seed = 0; seed < 3; ++seed) {
    writers.emplace_back([this, seed] {
      std::mt19937 random(seed);
      for (int i = 0; i < 150; ++i) {
        const std::string id = fmt::format("p{}", random() % 12);
        const int price = static_cast<int>(random() % 3);
        switch (random() % 4) {
          case 0: EXPECT_EQ(site.remove("product", id), 200); break;
          case 1:
            EXPECT_EQ(site.put("product",
                               fmt::format(R"({{"id": "{}", "price": {}, "overrides": {{"region": {{}}}}}})",
                                           id, price)),
                      200);
            break;
          default: EXPECT_EQ(site.put("product", offered(id, price, static_cast<int>(random() % 3))), 200);
        }
      }
    });
  }
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(command("verify")["differences"], "[]");
    command("restart").ok();
    catch_up();
  }
  writers.clear();
  catch_up();
  EXPECT_EQ(contents(), stored());
}

TEST_P(EverySink, TakesTheSameChangesAgainWithNoHarm) {
  change("wait=all").ok();
  subject->rewind(server);
  command("restart").ok();
  site.put("product", offered("kept", 1, 20)).ok();
  site.put("product", offered("kept", 1, 2)).ok();
  catch_up();
  EXPECT_EQ(contents(), kAfterChanges);
  EXPECT_EQ(command("verify")["differing"], "0");
}

TEST_P(EverySink, LosesNothingInACrashBetweenAWriteAndItsCursor) {
  subject->crash_within(server, [&] { change().ok(); });
  server.start();
  catch_up();
  EXPECT_EQ(contents(), kAfterChanges);
  EXPECT_EQ(status()["overtaken"], "false");
}

TEST_P(EverySink, ResyncsWithDeletionsOnceRetentionHasOvertakenIt) {
  server.set_config(subject->config() +
                    "log: {max_age: 1ms}\ncheckpoint: {every: 20ms}\ntombstone_age: 1ms\n");
  server.restart();
  catch_up();
  command("pause").ok();
  const std::string before = site.delta_cursor();
  change().ok();
  site.put("product", offered("kept", 1, 2)).ok();
  ASSERT_TRUE(eventually(
      [&] { return server.get(site.path("streaming-delta", {}, "after=" + escape(before))).status == 410; }));
  // Readers get 410 just before the trim is committed, and a write waits for that commit.
  site.put("product", offered("kept", 1, 2)).ok();
  server.crash_and_restart();
  catch_up();
  EXPECT_EQ(contents(), kAfterChanges);
  EXPECT_EQ(status()["overtaken"], subject->is_durable() ? "true" : "false");
}

TEST_P(EverySink, GoesBackWithARestoreThoughTheLogHasPassedItsCursor) {
  const std::string file = server.folder().path() / "backup.tar.zst";
  command("pause").ok();
  ASSERT_EQ(server.cli({"backup", file}).status, 0);
  command("resume").ok();
  site.put("product", offered("lost", 5, 6) + offered("kept", 3, 4)).ok();
  catch_up();
  ASSERT_TRUE(contents().contains("lost"));
  server.stop();
  std::filesystem::remove_all(server.data());
  ASSERT_EQ(Process({"restore", file, "--data", server.data()}).wait().status, 0);
  server.start();
  command("pause").ok();
  change().ok();
  for (int price = 30; price >= 8; --price) site.put("product", offered("new", price, 9)).ok();
  server.restart();
  command("resume").ok();
  catch_up();
  EXPECT_EQ(contents(), kAfterChanges);
  EXPECT_EQ(command("verify")["differing"], "0");
}

TEST_P(EverySink, HearsOfADeletionWhoseTombstoneHasExpired) {
  server.set_config(subject->config() + "checkpoint: {every: 5ms}\ntombstone_age: 1ms\n");
  server.restart();
  catch_up();
  command("pause").ok();
  site.remove("product", "deleted", "_version=9").ok();
  site.remove("product", "changed", "_version=9").ok();
  // An older version is taken once the tombstones have gone.
  ASSERT_TRUE(eventually([&] {
    return site.put("product", R"({"id": "changed", "price": 7, "_version": 1})")["counts"]["changed"] == "1";
  }));
  site.put("product", offered("new", 8, 9)).ok();
  command("resume").ok();
  catch_up();
  EXPECT_EQ(contents(), kAfterChanges);
}

TEST_P(EverySink, APausedOneFallsBehindAndVerifyListsWhatItLacks) {
  const Contents before = contents();
  EXPECT_EQ(command("pause")["state"], R"("paused")");
  const Reply written = change("wait=all");
  EXPECT_EQ(written["behind"], fmt::format(R"(["{}"])", GetParam()));
  EXPECT_TRUE(eventually([&] { return status()["lag"]["items"] == "3"; }));
  const std::string tracked = site.path("streaming-status", tracking_id(written));
  EXPECT_EQ(server.get(tracked)["state"], R"("pending")");

  const Doc found = command("verify").ok();
  EXPECT_EQ(found["differences"].only({"id", "kind"}),
            R"([{"id": "changed", "kind": "different"}, {"id": "deleted", "kind": "extra"},
                {"id": "new", "kind": "missing"}])");
  // Three products and two regions. A topic is compared only on the changes that are on their way.
  EXPECT_EQ(found["compared"], GetParam() == "kafka" ? "3" : "5");
  EXPECT_EQ(command("resync"), 409);
  EXPECT_EQ(contents(), before);

  EXPECT_EQ(command("resume")["state"], R"("running")");
  catch_up();
  EXPECT_EQ(contents(), kAfterChanges);
  EXPECT_TRUE(eventually([&] { return status()["lag"] == R"({"items": 0, "since": null})"; }));
  const std::vector<Doc> services = server.get(tracked)["services"].children();
  const auto own =
      std::ranges::find(services, GetParam(), [](const Doc& doc) { return doc["service"].str(); });
  ASSERT_NE(own, services.end());
  const Doc& stage = *own;
  EXPECT_EQ(stage.without({"millis"}),
            fmt::format(R"({{"service": "{}", "state": "done", "items": 3}})", GetParam()));
  EXPECT_FALSE(stage["millis"].is_null());
}

TEST_P(EverySink, StatusTimesAWriteThatCameBeforeItHadStartedOnTheSnapshot) {
  command("pause").ok();
  const std::string next = site.make_snapshot(catalog);
  site.act(next, "complete").ok();
  const Reply written = site.put("product", offered("early", 1, 2), "snapshotId=" + next);
  command("resume").ok();
  const std::string tracked = site.path("streaming-status", tracking_id(written));
  EXPECT_TRUE(eventually([&] { return server.get(tracked)["state"] == R"("done")"; }));
  for (const Doc& stage : server.get(tracked)["services"].children())
    EXPECT_FALSE(stage["millis"].is_null()) << stage;
}

TEST_P(EverySink, AResyncLeavesItWholeAndFollowing) {
  change().ok();
  command("restart").ok();
  EXPECT_EQ(command("resync")["differing"], "0");
  catch_up();
  EXPECT_EQ(contents(), kAfterChanges);
  site.put("product", offered("new", 8, 10), "wait=all").ok();
  EXPECT_EQ(contents()["new"], "8 10 ");
}

TEST_P(EverySink, OnlyAnAdminCommandsItAndOnlyByItsName) {
  EXPECT_EQ(command_sink(server.as(site.make_key(R"(["read", "ingest"])")), GetParam(), "pause"), 403);
  const Reply unknown = command_sink(server, "nothing", "pause");
  EXPECT_EQ(unknown, 404);
  EXPECT_THAT(unknown.body, testing::HasSubstr(GetParam()));
  EXPECT_EQ(status()["state"], R"("running")");
}

INSTANTIATE_TEST_SUITE_P(Kafka, EverySink, testing::Values("kafka"),
                         [](const auto& instance) { return instance.param; });
INSTANTIATE_TEST_SUITE_P(Sinks, EverySink, testing::Values("find", "postgres", "storage"),
                         [](const auto& instance) { return instance.param; });
INSTANTIATE_TEST_SUITE_P(OpenSearchSuite, EverySink, testing::Values("opensearch"),
                         [](const auto& instance) { return instance.param; });

}  // namespace
}  // namespace skua::e2e

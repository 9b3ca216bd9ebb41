#include <fmt/format.h>

#include <filesystem>
#include <future>
#include <thread>

#include "e2e/minio_server.hpp"
#include "e2e/postgres_server.hpp"
#include "e2e/signals.hpp"
#include "support/paths.hpp"

namespace skua::e2e {
namespace {

using testing::Each;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class SignalFiles : public WithStorage, public CatalogTest {
 protected:
  SignalFiles() : CatalogTest(storage.config()) {}

  std::vector<std::string> files(const std::string& prefix) const {
    std::vector<std::string> keys;
    for (const ObjectInfo& object : objects->list_all(prefix)) {
      if (object.key.ends_with(".parquet")) keys.push_back(object.key);
    }
    return keys;
  }

  void reconfigure(const std::string& more) {
    server.set_config(storage.config("retries: 0") + more);
    server.restart();
  }

  /// Posts the ids `first` to just before `end`, over that many days, and waits for their file.
  void post_clicks(int first, int end, int days) {
    std::string body;
    for (int id = first; id < end; ++id)
      body += click_line(std::to_string(id), fmt::format("u{}", id % 10), id % days);
    post_signals(server, body, "wait=all").ok();
  }

  ObjectStorePtr objects = storage.objects();
};
SKUA_ON_EACH_STORE(SignalFiles);

TEST_P(SignalFiles, AreWrittenWithoutBeingAskedFor) {
  reconfigure("signals: {write_every: 50ms}");
  post_signals(server, click_line("a", "u")).ok();
  site.put("product", R"({"id": "A1"})").ok();
  EXPECT_TRUE(eventually([&] { return files("signals/default/raw/").size() == 1; }));
  EXPECT_TRUE(eventually([&] { return !files("catalog/default/raw/").empty(); }));
}

TEST_P(SignalFiles, StayFewWhenOldDaysArriveAFewAtATime) {
  for (int round = 0; round < 3; ++round) {
    for (int first = round * 400; first < (round + 1) * 400; first += 100)
      post_clicks(first, first + 100, 400);
    EXPECT_THAT(files("signals/default/raw/"), SizeIs(4));
    const Doc before = signal_rows(server, "FROM signals ORDER BY id");
    compact(server).ok();
    EXPECT_EQ(signal_rows(server, "FROM signals ORDER BY id"), before);
    EXPECT_THAT(files("signals/default/raw/"), IsEmpty());
    // A round that runs over midnight has one more day.
    EXPECT_THAT(files("signals/default/compacted/year="),
                SizeIs(testing::AllOf(testing::Ge(400), testing::Le(401))));
  }
  EXPECT_EQ(count_signals(server), 1200);
}

TEST_P(SignalFiles, CountOnceInQueriesDuringCompaction) {
  post_clicks(0, 2000, 40);
  compact(server).ok();
  post_clicks(2000, 4000, 40);
  auto compaction = std::async(std::launch::async, [&] { return compact(server); });
  do {
    EXPECT_EQ(signal_rows(server, "SELECT count(*), count(DISTINCT id) FROM signals"), "[[4000, 4000]]");
  } while (compaction.wait_for(std::chrono::seconds(0)) != std::future_status::ready);
  EXPECT_EQ(compaction.get(), 200);
}

TEST_P(SignalFiles, CountOnceAfterAKillInTheMiddleOfCompaction) {
  constexpr int kDays = 150;
  post_clicks(0, kDays, kDays);
  compact(server).ok();
  int posted = kDays;
  // While new files appear, and then while the old ones go.
  for (const bool is_committed : {false, true}) {
    post_clicks(posted, posted + kDays, kDays);
    post_signals(server, click_line("", "only in the log")).ok();
    posted += kDays + 1;
    const std::vector<std::string> before = files("signals/default/compacted/");
    auto compaction = std::async(std::launch::async, [&] { return compact(server); });
    const auto has_begun = [&] {
      return is_committed ? !objects->stat(before.front()) || files("signals/default/raw/").empty()
                          : files("signals/default/compacted/") != before;
    };
    while (!has_begun() && compaction.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready)
      continue;
    server.kill();
    compaction.wait();
    server.start();
    EXPECT_EQ(signal_rows(server, "SELECT count(*), count(DISTINCT id) FROM signals"),
              fmt::format("[[{0}, {0}]]", posted));
    compact(server).ok();
    const Doc stored = server.get("/signals/v1/default")["signals"]["compacted"];
    EXPECT_EQ(stored["rows"].integer(), posted);
    EXPECT_THAT(files("signals/default/"), SizeIs(stored["files"].integer()));
  }
}

TEST_P(SignalFiles, CountOnceAfterKillsWhileTheyAreWritten) {
  reconfigure("signals: {write_every: 1ms}");
  for (int round = 0; round < 8; ++round) {
    post_signals(server, click_line("", "u") + click_line(std::to_string(round), "u")).ok();
    std::this_thread::sleep_for(std::chrono::milliseconds(round * 40));
    server.crash_and_restart();
  }
  EXPECT_EQ(count_signals(server), 16);
  EXPECT_THAT(files("signals/default/"),
              SizeIs(server.get("/signals/v1/default")["signals"]["raw"]["files"].integer()));
}

TEST_P(SignalFiles, ReadAsOneTableAcrossASchemaChange) {
  const auto post = [&](std::string_view id, std::string_view time) {
    post_signals(server,
                 fmt::format(R"({{"id": "{}", "type": "buy", "timestamp": "{}", "rank": 4}})", id, time))
        .ok();
  };
  post("compacted", "2024-01-01");
  post("rewritten", "2024-01-02");
  compact(server).ok();
  post("logged", "2024-01-02");
  server.put("/signals/v1/default/schema", R"({"fields": {"rank": {"type": "int"}}})").ok();
  EXPECT_EQ(count_signals(server, "rank IS NULL"), 3);
  post("new", "2024-01-02");
  for (int pass = 0; pass < 2; ++pass) {
    EXPECT_EQ(
        signal_rows(server, "SELECT id, rank, params ->> 'rank' FROM signals ORDER BY id"),
        R"([["compacted", null, "4"], ["logged", null, "4"], ["new", 4, null], ["rewritten", null, "4"]])");
    compact(server).ok();
  }
}

TEST_P(SignalFiles, ExpireByAge) {
  post_clicks(0, 20, 20);
  compact(server).ok();
  EXPECT_EQ(count_signals(server), 20);
  reconfigure("signals: {retention: 7d}");
  post_signals(server, click_line("late", "u", 100)).ok();
  compact(server).ok();
  EXPECT_EQ(count_signals(server), 8);
  EXPECT_THAT(files("signals/default/"), SizeIs(8));
}

TEST_P(SignalFiles, LoseAnErasedUserEverywhere) {
  const std::string user = "o'brien/%\"secret\"";
  site.put("product", R"({"id": "A1"})", "wait=find").ok();
  post_signals(server,
               click_line("alone that day", user, 9) + click_line("1", user) + click_line("2", "other"))
      .ok();
  compact(server).ok();
  post_signals(server, click_line("raw", user) + click_line("3", ""), "wait=all").ok();
  server.post("/control/v1/default/jobs/signals.aggregate/run").ok();
  post_signals(server, click_line("logged", user) + fmt::format(R"({{"userId": {}}})", json_string(user)))
      .ok();
  site.find("query=tv&user_id=" + escape(user)).ok();

  EXPECT_EQ(server.remove("/signals/v1/default/users/" + escape(user)).ok(),
            R"({"erased": 5, "failedRecords": 1})");
  EXPECT_THAT(files("signals/default/"), SizeIs(2));
  EXPECT_EQ(server.get("/recommend/v1/default/items-for-user?fallback=false&user=" + escape(user))["items"],
            "[]");
  for (const char* name : {"signals.db", "signals.db-wal"})
    EXPECT_EQ(read_file(server.data() / "sites/default" / name).find("secret"), std::string::npos) << name;
  server.crash_and_restart();
  post_signals(server, click_line("1", user) + click_line("afterwards", user)).ok();
  EXPECT_EQ(signal_rows(server, "SELECT id FROM signals ORDER BY 1"), R"([["2"], ["3"], ["afterwards"]])");
  EXPECT_THAT(server.cli({"signals", "erase", "other"}).out, HasSubstr("Signals erased: 1."));
}

TEST_P(SignalFiles, OutliveTheDataFolder) {
  post_clicks(0, 10, 2);
  server.stop();
  std::filesystem::remove_all(server.data());
  server.start();
  post_clicks(5, 15, 2);
  EXPECT_EQ(count_signals(server), 15);
}

TEST_P(SignalFiles, GoOnAfterTheDataFolderIsRestored) {
  const std::filesystem::path backup = server.folder().path() / "backup";
  server.stop();
  std::filesystem::copy(server.data(), backup, std::filesystem::copy_options::recursive);
  server.start();
  for (int id = 0; id < 2; ++id) post_clicks(id, id + 1, 1);
  server.stop();
  std::filesystem::remove_all(server.data());
  std::filesystem::rename(backup, server.data());
  server.start();
  for (int id = 2; id < 5; ++id) post_signals(server, click_line("", "u")).ok();
  EXPECT_EQ(count_signals(server), 5);
}

TEST_P(SignalFiles, GoBackWithARestoreAndTakeEachNewSignal) {
  const std::string file = server.folder().path() / "backup.tar.zst";
  site.put("product", R"({"id": "A1", "price": 3})", "wait=all").ok();
  post_signals(server, click_line("", "before")).ok();
  ASSERT_EQ(server.cli({"backup", file}).status, 0);
  site.put("product", R"([{"id": "A1", "price": 4}, {"id": "lost"}])", "wait=all").ok();
  post_clicks(0, 1, 1);
  server.stop();
  std::filesystem::remove_all(server.data());
  ASSERT_EQ(Process({"restore", file, "--data", server.data()}).wait().status, 0);
  server.start();
  for (int i = 0; i < 3; ++i) post_signals(server, click_line("", "after")).ok();
  EXPECT_EQ(count_signals(server, "user_id = 'before'"), 1);
  EXPECT_EQ(count_signals(server, "user_id = 'after'"), 3);
  EXPECT_EQ(command_sink(server, "storage", "verify")["differing"], "0");
  EXPECT_EQ(signal_rows(server, "SELECT price FROM catalog WHERE item_type = 'product' AND op = 'state'"),
            "[[3]]");
}

TEST_P(SignalFiles, NameOneThatIsLostAndGoOnAfterAResync) {
  post_clicks(0, 2, 2);
  compact(server).ok();
  const std::string lost = files("signals/default/").front();
  objects->remove(lost);
  const Reply refusal = server.post("/signals/v1/default/sql", R"({"sql": "FROM signals"})");
  EXPECT_THAT(refusal.body, HasSubstr(lost));
  EXPECT_EQ(server.post("/control/v1/default/sinks/storage/verify")["differences"][0]["id"].str(), lost);
  server.post("/control/v1/default/sinks/storage/resync").ok();
  EXPECT_EQ(count_signals(server), 1);
}

TEST_P(SignalFiles, NameOneWhoseBytesHaveChanged) {
  site.put("product", R"({"id": "A1", "price": 3})", "wait=all").ok();
  EXPECT_EQ(command_sink(server, "storage", "verify")["differing"], "0");
  const std::string key = files("catalog/default/").front();
  std::string bytes = objects->get(key);
  bytes[bytes.size() / 3] ^= 1;
  objects->put(key, bytes);
  EXPECT_EQ(command_sink(server, "storage", "verify")["differences"].only({"id", "kind"}),
            fmt::format(R"([{{"id": "{}", "kind": "different"}}])", key));
  command_sink(server, "storage", "resync").ok();
  EXPECT_EQ(command_sink(server, "storage", "verify")["differing"], "0");
  EXPECT_EQ(signal_rows(server, "SELECT price FROM catalog WHERE id = 'A1' AND op = 'state'"), "[[3]]");
}

TEST_P(SignalFiles, AreBroughtIntoLineWithAnotherCatalogByAResync) {
  site.put("product", R"([{"id": "old"}, {"id": "both", "sale_price": 3}])", "wait=all").ok();
  server.stop();
  std::filesystem::remove_all(server.data());
  server.start();
  site.make_catalog();
  site.put("product", R"({"id": "both", "price": 4})").ok();
  EXPECT_EQ(command_sink(server, "storage", "resync")["differences"].only({"id", "kind"}),
            R"([{"id": "both", "kind": "different"}, {"id": "old", "kind": "extra"}])");
  site.patch("product", R"({"id": "both", "price": null, "stock": 2})").ok();
  EXPECT_EQ(command_sink(server, "storage", "verify")["differing"], "0");
}

TEST_P(SignalFiles, HoldTheHistoryOfTheActiveSnapshot) {
  const auto click = [&] { post_signals(server, R"({"type": "click", "params": {"doc_id": "A1"}})").ok(); };
  site.put("product", R"({"id": "A1", "price": 10.10, "stock": 3})").ok();
  click();
  const Reply write = site.patch("product", R"({"id": "A1", "price": 8})", "wait=all");
  EXPECT_FALSE(write.ok().has("behind"));
  EXPECT_THAT(files("catalog/default/raw/"), testing::Not(IsEmpty()));
  EXPECT_EQ(server.get("/streaming-status/v1/default/" + tracking_id(write))["state"], R"("done")");
  click();
  const std::string next = site.make_snapshot(catalog);
  site.put("product", R"({"id": "B1", "price": 1})", "snapshotId=" + next).ok();
  site.put("product", R"({"id": "B1", "price": 2})", "snapshotId=" + next).ok();
  site.go_live(next, "force=true");
  server.crash_and_restart();
  compact(server).ok();

  EXPECT_THAT(files("catalog/default/"), Each(HasSubstr("/compacted/year=")));
  EXPECT_EQ(
      signal_rows(server,
                  "SELECT id, op, price::DOUBLE, stock FROM catalog WHERE item_type = 'product' ORDER BY id, "
                  "sequence"),
      R"([["A1", "upsert", 10.1, 3], ["A1", "upsert", 8, null], ["A1", "delete", null, null], ["B1", "upsert", 2, null]])");
  EXPECT_EQ(
      signal_rows(server,
                  "SELECT price::DOUBLE FROM signals ASOF JOIN (FROM catalog WHERE price IS NOT NULL) c "
                  "ON doc_id = c.id AND timestamp_tdt >= c.time ORDER BY timestamp_tdt"),
      "[[10.1], [8]]");
}

TEST_P(SignalFiles, HoldTheWholeCatalogOnceAPausedSinkIsOvertaken) {
  reconfigure("log: {max_bytes: 1}\ncheckpoint: {every: 20ms, after_bytes: 1}");
  std::string cursor = site.delta_cursor();
  server.post("/control/v1/default/sinks/storage/pause").ok();
  EXPECT_EQ(site.put("product", products(0, 3), "wait=all")["behind"], R"(["storage"])");
  ASSERT_TRUE(eventually([&] {
    site.patch("product", fmt::format(R"({{"id": "p0", "serial": {}}})", system_time())).ok();
    return server.get("/streaming-delta/v1/default?after=" + cursor).status == 410;
  }));
  server.post("/control/v1/default/sinks/storage/resume").ok();
  EXPECT_EQ(signal_rows(server,
                        "SELECT DISTINCT id, price::INT FROM catalog WHERE op = 'state' AND item_type = "
                        "'product' ORDER BY 1"),
            R"([["p0", 1], ["p1", 1], ["p2", 1]])");
}

using LongSignals = CatalogTest;

TEST_F(LongSignals, AreCompactedThoughTheyOutgrowMemory) {
  // A default makes each row long at no cost to the test.
  server
      .put("/signals/v1/default/schema",
           fmt::format(R"({{"fields": {{"note": {{"type": "string", "default": "{}"}}}}}})",
                       std::string(500'000, 'x')))
      .ok();
  for (int round = 0; round < 4; ++round) {
    std::string body;
    for (int n = 0; n < 500; ++n) body += click_line("", "u", n == 0 ? 1 : 0);
    post_signals(server, body, "wait=all").ok();
  }
  compact(server).ok();
  const Reply described = server.get("/signals/v1/default");
  EXPECT_EQ(described["signals"]["compacted"]["rows"], "2000");
  EXPECT_EQ(count_signals(server, "strlen(note) = 500000"), 2000);
}

TEST(MinioOutage, KeepsSignalsUntilTheBufferIsFullAndAlerts) {
  TestStorage storage(StoreKind::Minio);
  Server server(storage.config("retries: 0") +
                "signals: {write_every: 10ms, buffer_bytes: 4KiB}\nalerts: {down_after: 1ms}");
  storage.minio()->stop();
  int taken = 0;
  while (taken < 1000 && post_signals(server, click_line("", "u")).status == 200) ++taken;
  EXPECT_GT(taken, 10);
  EXPECT_EQ(post_signals(server, click_line("", "u")), 429);
  EXPECT_TRUE(eventually(
      [&] { return server.get("/alerts/v1/default").body.find("signals_stalled") != std::string::npos; }));
  server.crash_and_restart();
  storage.minio()->start();
  EXPECT_EQ(count_signals(server), taken);
  EXPECT_EQ(post_signals(server, click_line("", "u")), 200);
}

class Pyarrow : public SignalFiles {
 protected:
  Doc read(const std::string& folder) const {
    std::string address = storage.address() + "/" + folder;
    if (const MinioServer* minio = storage.minio())
      address +=
          "?scheme=http&region=us-east-1&endpoint_override=" + minio->endpoint().substr(sizeof "http:/");
    const Outcome outcome = Process({test::source_path("tests/e2e/read_parquet.py"), address},
                                    {{"AWS_ACCESS_KEY_ID", MinioServer::kAccessKey},
                                     {"AWS_SECRET_ACCESS_KEY", MinioServer::kSecretKey},
                                     {"AWS_EC2_METADATA_DISABLED", "true"}},
                                    {}, test::tool_path("pyarrow-27.0.0/bin/python"))
                                .wait();
    if (outcome.status != 0) throw std::runtime_error(outcome.err);
    return Doc(outcome.out).sorted();
  }
};
// The name gives both the label `all`, whose run installs pyarrow.
INSTANTIATE_TEST_SUITE_P(MinioAndFolder, Pyarrow, testing::Values(StoreKind::Folder, StoreKind::Minio));

TEST_P(Pyarrow, ReadsTheSameRowsBeforeAndAfterCompaction) {
  post_signals(server,
               R"({"id": "old", "type": "click", "timestamp": "2024-01-02T03:04:05.678Z", "query": "茶"})",
               "wait=all")
      .ok();
  server.put("/signals/v1/default/schema", "schema: {total: {type: decimal}, skus: {type: array}}").ok();
  post_signals(server,
               R"({"id": "new", "type": "buy", "timestamp": "2024-12-31", "total": 0.1, "skus": ["a"]})",
               "wait=all")
      .ok();
  site.put("product", R"({"id": "A1", "price": 12.5})", "wait=all").ok();
  const Doc raw = read("signals/default/raw");
  const Doc history = read("catalog/default/raw");
  EXPECT_EQ(raw.only({"id", "query", "month", "timestamp_tdt", "total", "skus"}).sorted(), R"([
      {"id": "new", "query": null, "month": 12, "timestamp_tdt": "2024-12-31 00:00:00+00:00", "total": "0.100000000", "skus": ["a"]},
      {"id": "old", "query": "茶", "month": 1, "timestamp_tdt": "2024-01-02 03:04:05.678000+00:00", "total": null, "skus": null}])");
  EXPECT_THAT(history.json(), HasSubstr("12.500000000"));
  compact(server).ok();
  EXPECT_EQ(read("signals/default/compacted"), raw);
  EXPECT_EQ(read("catalog/default/compacted"), history);
}

}  // namespace
}  // namespace skua::e2e

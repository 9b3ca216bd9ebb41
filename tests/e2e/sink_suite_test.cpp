// What every sink must do. A new sink adds a Subject, and its name to the list at the end.

#include <fmt/format.h>

#include <random>
#include <thread>

#include "adapters/kafka/topics.hpp"
#include "core/base/json_merge.hpp"
#include "e2e/kafka_server.hpp"
#include "e2e/minio_server.hpp"
#include "e2e/opensearch_server.hpp"
#include "e2e/postgres_server.hpp"
#include "e2e/signals.hpp"

namespace skua::e2e {
namespace {

/// By product id, its price and its price in the region `north`.
using Contents = std::map<std::string, std::string>;

/// From an item as View shows it.
std::string prices_in(const Doc& item) {
  Doc local = item;
  for (const char* name : {"overrides", "region", "north", "properties"})
    local = local.has(name) ? local[name] : item;
  return fmt::format("{} {} ", item["price"].json(), local["price"].json());
}

class Subject {
 public:
  virtual ~Subject() = default;

  virtual std::string config() const = 0;
  /// As the sink's own users read them.
  virtual Contents contents(const Site& site) = 0;
  /// Whether it has a cursor that outlasts the server. One without starts from nothing each time.
  virtual bool is_durable() const = 0;
  /// Makes it forget that it has had the changes since the snapshot was made.
  virtual void rewind(Server& server) = 0;
  /// Kills the server when the sink has been given `write`, and has not recorded that.
  virtual void crash_within(Server& server, const std::function<void()>& write) = 0;
};

class FindSubject final : public Subject {
 public:
  std::string config() const override { return {}; }
  bool is_durable() const override { return false; }
  /// It starts from nothing.
  void rewind(Server& server) override { server.restart(); }

  Contents contents(const Site& site) override {
    Contents contents;
    for (const char* query : {"rows=1000", "rows=1000&region=north"}) {
      for (const Doc& doc : site.find(query)["docs"].children())
        contents[doc["id"].str()] += doc["price"].json() + " ";
    }
    return contents;
  }

  void crash_within(Server& server, const std::function<void()>& write) override {
    command_sink(server, "find", "pause").ok();
    write();
    server.kill();
  }
};

class PostgresSubject final : public Subject {
 public:
  std::string config() const override { return postgres_.config(); }
  bool is_durable() const override { return true; }
  void rewind(Server& /*server*/) override {
    postgres_.sql("UPDATE skua_default_s2._cursor SET sequence = 0, commits = 0");
  }

  Contents contents(const Site& /*site*/) override {
    Contents contents;
    for (const auto& row : postgres_.session().run(
             "SELECT id, p.price || ' ' || coalesce(o.price, p.price) || ' ' FROM skua_default.products p "
             "FULL JOIN (SELECT id, price FROM skua_default.overrides WHERE region = 'north') o USING "
             "(id)")) {
      contents[row[0]] = row[1];
    }
    return contents;
  }

  void crash_within(Server& server, const std::function<void()>& write) override {
    postgres::Connection blocker = postgres_.session();
    blocker.run("BEGIN; SELECT FROM skua_default_s2._cursor FOR UPDATE");
    write();
    EXPECT_TRUE(
        postgres_.comes_to("SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query "
                           "LIKE 'UPDATE%_cursor%'",
                           "1"));
    server.kill();
  }

 private:
  PostgresServer postgres_;
};

class StorageSubject final : public Subject {
 public:
  std::string config() const override { return storage_.config(); }
  bool is_durable() const override { return true; }

  /// Its cursor and its list of files are one object, so both go back. The files themselves stay.
  void rewind(Server& server) override {
    server.stop();
    const ObjectStorePtr objects = storage_.objects();
    const Doc manifest(objects->get(kManifest));
    ASSERT_GT(manifest["files"].size(), 0);
    objects->put(kManifest, apply_merge_patch(manifest.without({"positions"}).json(),
                                              R"({"positions": {}, "files": []})"));
    server.start();
  }

  Contents contents(const Site& site) override {
    std::map<std::string, std::string> items;
    std::string whole_at;
    std::set<std::string> seen;
    for (const Doc& row :
         signal_rows(site.client(),
                     "SELECT id, op, changes, time, sequence, entry FROM catalog WHERE item_type = 'product' "
                     "ORDER BY sequence, op = 'state', entry")
             .children()) {
      EXPECT_TRUE(seen.insert(row.json()).second) << "a row is there twice: " << row;
      if (row[1].str() == "state" && std::exchange(whole_at, row[3].str()) != row[3].str()) items.clear();
      std::string& item = items.try_emplace(row[0].str(), "{}").first->second;
      if (row[1].str() == "delete") {
        items.erase(row[0].str());
      } else {
        item = apply_merge_patch(item, row[2].str());
      }
    }
    Contents contents;
    for (const auto& [id, item] : items) contents[id] = prices_in(Doc(item));
    return contents;
  }

  void crash_within(Server& server, const std::function<void()>& write) override {
    const ObjectStorePtr objects = storage_.objects();
    const std::string before = objects->get(kManifest);
    write();
    EXPECT_TRUE(eventually([&] { return signal_rows(server, "FROM catalog WHERE id = 'new'").size() == 1; }));
    server.kill();
    objects->put(kManifest, before);
  }

 private:
  static constexpr const char* kManifest = "catalog/default/_manifest.json";

  TestStorage storage_{StoreKind::Folder};
};

/// Its users apply the topic's messages in order.
class KafkaSubject final : public Subject {
 public:
  std::string config() const override { return kafka_.config(); }
  bool is_durable() const override { return true; }

  void rewind(Server& /*server*/) override {
    const std::string cursor = Doc(kafka_.messages(topic_).front().value.value_or(""))["cursor"].str();
    const std::string log = cursor.substr(0, cursor.find('-'));
    kafka::open_topics(kafka_.settings())->publisher("default." + log)->commit(log + "-1-0");
  }

  Contents contents(const Site& /*site*/) override {
    std::map<int, Items> partitions;
    for (const TopicReader::Message& message : kafka_.messages(topic_))
      partitions[message.partition].apply(Doc(message.value.value_or("")));
    Contents contents;
    for (const auto& [partition, items] : partitions) {
      for (const auto& [id, text] : items.texts) contents[id] = prices_in(Doc(text));
    }
    return contents;
  }

  void crash_within(Server& server, const std::function<void()>& write) override {
    write();
    server.kill();
  }

 private:
  struct Items {
    void apply(const Doc& message) {
      const std::string op = message["op"].str();
      if (op == "resync_begin") heard.clear();
      if (op == "resync_end")
        std::erase_if(texts, [&](const auto& item) { return !heard.contains(item.first); });
      if (!message.has("id") || message["itemType"].str() != "product") return;
      const std::string id = message["id"].str();
      heard.insert(id);
      if (op != "upsert") texts.erase(id);
      if (op != "delete")
        texts[id] = apply_merge_patch(texts.contains(id) ? texts[id] : "{}", message["changes"].json());
    }

    std::map<std::string, std::string> texts;
    std::set<std::string> heard;
  };

  KafkaServer& kafka_ = KafkaServer::shared();
  std::string topic_ = kafka_.settings().out_topic;
};

class OpenSearchSubject final : public Subject {
 public:
  std::string config() const override { return space_.config(); }
  bool is_durable() const override { return true; }

  void rewind(Server& /*server*/) override {
    std::vector<std::string> snapshots;
    for (const Doc& snapshot : space_.get(space_.path("state/_doc/claim"))["_source"]["snapshots"].children())
      snapshots.push_back(snapshot.without({"cursor"}).json().insert(1, R"("cursor":0,)"));
    put_back(fmt::format("[{}]", fmt::join(snapshots, ",")));
  }

  Contents contents(const Site& /*site*/) override {
    Contents contents;
    for (const Doc& doc : space_.search().children()) {
      const Doc local = doc.has("overrides") ? doc["overrides"][0] : doc;
      contents[doc["id"].str()] = fmt::format("{} {} ", doc["price"].json(), local["price"].json());
    }
    return contents;
  }

  void crash_within(Server& server, const std::function<void()>& write) override {
    const Doc before = space_.get(space_.path("state/_doc/claim"))["_source"]["snapshots"];
    const Doc documents = space_.search();
    write();
    EXPECT_TRUE(eventually([&] { return space_.search() != documents; }));
    server.kill();
    put_back(before.json());
  }

 private:
  void put_back(const std::string& cursors) const {
    space_
        .call("POST", space_.path("state/_update/claim?retry_on_conflict=5"),
              fmt::format(R"({{"doc": {{"snapshots": {}}}}})", cursors))
        .ok();
  }

  OpenSearchSpace space_;
};

struct WithSubject {
  explicit WithSubject(const std::string& sink) {
    if (sink == "find") subject = std::make_unique<FindSubject>();
    if (sink == "storage") subject = std::make_unique<StorageSubject>();
    if (sink == "kafka") subject = std::make_unique<KafkaSubject>();
    if (sink == "postgres") subject = std::make_unique<PostgresSubject>();
    if (sink == "opensearch") subject = std::make_unique<OpenSearchSubject>();
  }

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
  EverySink() : WithSubject(GetParam()), CatalogTest(subject->config()) {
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

#include "e2e/sink_subjects.hpp"

#include <fmt/format.h>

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

}  // namespace

std::string prices_in(const Doc& item) {
  Doc local = item;
  for (const char* name : {"overrides", "region", "north", "properties"})
    local = local.has(name) ? local[name] : item;
  return fmt::format("{} {} ", item["price"].json(), local["price"].json());
}

std::unique_ptr<Subject> subject_for(std::string_view sink) {
  if (sink == "find") return std::make_unique<FindSubject>();
  if (sink == "storage") return std::make_unique<StorageSubject>();
  if (sink == "kafka") return std::make_unique<KafkaSubject>();
  if (sink == "postgres") return std::make_unique<PostgresSubject>();
  if (sink == "opensearch") return std::make_unique<OpenSearchSubject>();
  throw std::invalid_argument(fmt::format("no subject is called {}", sink));
}

}  // namespace skua::e2e

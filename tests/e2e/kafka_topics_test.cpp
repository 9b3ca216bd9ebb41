// The Kafka sink and sources, on a real broker. sink_suite_test.cpp has what the sink shares with others.

#include <fmt/format.h>

#include <csignal>
#include <future>
#include <thread>

#include "adapters/kafka/admin.hpp"
#include "adapters/kafka/cluster.hpp"
#include "core/base/problems.hpp"
#include "e2e/cluster.hpp"
#include "e2e/postgres_server.hpp"
#include "e2e/signals.hpp"

namespace skua::e2e {
namespace {

TopicReader::Message keyed_message(std::optional<std::string> key, std::optional<std::string> value,
                                   int partition = 0) {
  return {partition, 0, std::move(key), std::move(value)};
}

class KafkaTopics : public CatalogTest {
 protected:
  /// Restarts the server with the sink, and with a source of the topic `in` if it has these members.
  void connect(std::string_view source = {}, std::string_view more = {}) {
    server.set_config(
        broker.config(source.empty() ? "" : fmt::format("sources: [{{topic: {}, {}}}]", in, source)) +
        std::string(more));
    server.restart();
  }

  Doc source() const { return server.get("/control/v1/default/sources")["sources"][0]; }

  int64_t consumed() const {
    int64_t total = 0;
    for (const Doc& offset : source()["offsets"].children()) total += offset.integer();
    return total;
  }

  void send(const std::vector<TopicReader::Message>& messages) {
    broker.produce(in, messages);
    sent += std::ssize(messages);
  }

  void catch_up() const {
    EXPECT_TRUE(eventually([&] { return consumed() == sent; })) << source();
  }

  /// The site's messages, and the deltas of its stream, in the same order.
  std::pair<Doc, Doc> published_and_streamed() const {
    EXPECT_TRUE(eventually([&] { return !site.put("product", "", "wait=all").ok().has("behind"); }));
    std::vector<Doc> published;
    for (const TopicReader::Message& message : broker.messages(out))
      published.push_back(Doc(message.value.value_or("")).without({"site"}));
    std::string cursor;
    return {Doc(published).sorted(), Doc(site.deltas(cursor)).sorted()};
  }

  std::vector<Doc> failed() const { return server.get("/batches/v1/default/failed").lines(); }

  bool has_alert(std::string_view kind) const {
    return eventually([&] {
      return server.get("/alerts/v1/default")["alerts"].pluck("kind").json().find(kind) != std::string::npos;
    });
  }

  KafkaServer& broker = KafkaServer::shared();
  const std::string in = broker.settings().prefix + ".in";
  const std::string out = broker.settings().out_topic;
  int64_t sent = 0;
};

TEST_F(KafkaTopics, EachDeltaIsPublishedUnderItsSiteTypeAndIdAndInOrder) {
  connect();
  const Site other = make_site(server, "other");
  other.make_catalog();
  other.put("product", R"({"id": "A/1", "price": 99})", "wait=all").ok();
  for (int price = 1; price <= 20; ++price)
    site.put("product", fmt::format(R"({{"id": "A/1", "price": {}}})", price)).ok();
  const Reply last = site.remove("product", "A/1", "wait=all");
  EXPECT_FALSE(last.ok().has("behind"));
  EXPECT_THAT(server.get(site.path("streaming-status", tracking_id(last)))["services"]
                  .only({"service", "state"})
                  .children(),
              testing::Contains(Doc(R"({"service": "kafka", "state": "done"})")));

  std::map<std::string, std::vector<Doc>> by_key;
  for (const TopicReader::Message& message : broker.messages(out))
    by_key[message.key.value_or("")].emplace_back(message.value.value_or(""));
  std::string cursor;
  const std::vector<Doc> deltas = site.deltas(cursor);
  EXPECT_EQ(Doc(by_key["default/product/A/1"]).without({"site"}),
            Doc(std::vector(deltas.end() - 21, deltas.end())));
  EXPECT_EQ(Doc(by_key["other/product/A/1"]).only({"site", "op"}), R"([{"site": "other", "op": "upsert"}])");
}

TEST_F(KafkaTopics, KillsNeitherLoseNorRepeatADelta) {
  connect();
  for (int round = 0; round < 3; ++round) {
    site.put("product", products(0, 1, fmt::format(R"("price": {})", round + 10)), "wait=all").ok();
    site.put("product", products(0, 2000, fmt::format(R"("price": {})", round))).ok();
    std::this_thread::sleep_for(std::chrono::milliseconds(round * 15));
    server.crash_and_restart();
  }
  const auto [published, streamed] = published_and_streamed();
  EXPECT_EQ(published.size(), 2 + 3 * 2001);
  EXPECT_TRUE(published == streamed);
}

TEST_F(KafkaTopics, AChangeThatTheTopicCannotHoldIsAnnouncedAndBlocksNothing) {
  broker.create(out, 1, {{"max.message.bytes", "20000"}});
  connect();
  const std::string large =
      fmt::format(R"({{"id": "large", "description": "{}"}})", std::string(30'000, 'x'));
  EXPECT_FALSE(site.put("product", large + "\n" + products(0, 500), "wait=all").ok().has("behind"));
  const std::vector<TopicReader::Message> messages = broker.messages(out);
  ASSERT_EQ(messages.size(), 503);
  EXPECT_EQ(Doc(messages[2].value.value_or("")),
            R"({"site": "default", "itemType": "product", "id": "large", "op": "reload"})");
}

TEST_F(KafkaTopics, ASourceWritesDeletesAndKeepsBadMessagesAsFailedRecords) {
  broker.create(in, 1);
  site.put("product", products(0, 4, R"("price": 1, "colour": "red")")).ok();
  connect("target: {itemType: product, method: PATCH}");
  send({keyed_message("a store", R"({"id": "p0", "price": 2})"),
        keyed_message("p1", "{\n  \"price\": 3\n}\n"), keyed_message("p1", "not\nJSON \xff"),
        keyed_message({}, R"({"id": "p0", "price": "free"})"), keyed_message(R"("p2")", {}),
        keyed_message({}, {}), keyed_message("p0", ""),
        keyed_message({}, R"([{"id": "p3", "price": 4}, {"id": "p3", "stock": 5}])")});
  catch_up();
  EXPECT_EQ(Doc(site.items("product")).only({"id", "price", "colour", "stock"}),
            R"([{"id": "p0", "price": 2, "colour": "red"}, {"id": "p1", "price": 3, "colour": "red"},
                {"id": "p3", "price": 4, "colour": "red", "stock": 5}])");
  EXPECT_EQ(source().only({"state", "behind", "counts"}), R"({"state": "running", "behind": 0,
      "counts": {"received": 9, "changed": 5, "unchanged": 0, "stale": 0, "rejected": 4}})");
  EXPECT_THAT(server.get("/metrics").body, testing::ContainsRegex("skua_source_up[^ ]* 1"));
  std::vector<int64_t> offsets;
  for (const Doc& record : failed()) offsets.push_back(record["_errors"][0]["line"].integer());
  EXPECT_THAT(offsets, testing::ElementsAre(2, 3, 5, 6));
}

TEST_F(KafkaTopics, ASourceWaitsForItsTopicAndMappingAndForTheEndOfADrain) {
  connect("target: {itemType: product}, mapping: erp", "alerts: {down_after: 1ms}");
  const auto waits_for = [&](std::string_view cause) {
    return eventually([&] { return source().json().find(cause) != std::string::npos; });
  };
  EXPECT_TRUE(waits_for("Unknown topic"));
  EXPECT_TRUE(has_alert("source_stalled"));
  broker.create(in, 1);
  send({keyed_message("1", R"({"sku": "1", "cost": 5})"), keyed_message("2", R"({"sku": "2", "cost": 6})"),
        keyed_message("3", R"({"sku": "3", "cost": 7})")});
  EXPECT_TRUE(waits_for("erp"));
  server
      .put("/mappings/v1/default/erp", R"json({"mappings": [
      {"sourceType": "EXPRESSION", "source": "concat('P', sku)", "destination": "id"},
      {"sourceType": "EXPRESSION", "source": "cost * 2", "destination": "price"}], "passThrough": false})json")
      .ok();
  catch_up();

  server.post("/control/v1/drain").ok();
  send({keyed_message("1", {}), keyed_message(R"({"sku": "2"})", {})});
  EXPECT_TRUE(waits_for("drained"));
  EXPECT_EQ(site.count("product"), 3);
  server.remove("/control/v1/drain").ok();
  catch_up();
  EXPECT_EQ(Doc(site.items("product")).only({"id", "price"}), R"([{"id": "P3", "price": 14}])");
}

TEST_F(KafkaTopics, KillsNeitherLoseNorRepeatAMessage) {
  broker.create(in, 3);
  connect("target: {itemType: product}");
  // Each message changes its item or fails, so one that came twice would show.
  for (int round = 0; round < 3; ++round) {
    std::vector<TopicReader::Message> messages;
    for (int i = 0; i < 9000; ++i) {
      const std::string price = i % 100 == 0 ? R"("free")" : std::to_string(round * 9000 + i);
      messages.push_back(
          keyed_message(fmt::format("p{}", i % 30), fmt::format(R"({{"price": {}}})", price), i % 3));
    }
    send(messages);
    EXPECT_TRUE(eventually([&] { return consumed() > sent - 9000; }));
    server.crash_and_restart();
  }
  catch_up();
  std::string cursor;
  EXPECT_EQ(site.deltas(cursor).size(), 2 + 27'000 - 270);
  EXPECT_EQ(failed().size(), 270);
  EXPECT_EQ(site.view("product", "p29")["price"], "26999");
}

TEST_F(KafkaTopics, SignalsArriveOnceThroughKillsAndBadOnesAreKept) {
  broker.create(in, 2);
  connect("target: signals");
  for (int round = 0; round < 3; ++round) {
    // All alike, and with no id.
    std::vector messages(6000, keyed_message({}, click_line("", "ann"), round % 2));
    messages[1].value = "[1]";
    messages[2] = keyed_message("ann", {});
    send(messages);
    EXPECT_TRUE(eventually([&] { return consumed() > sent - 6000; }));
    server.crash_and_restart();
  }
  catch_up();
  EXPECT_EQ(count_signals(server), 3 * 5998);
  EXPECT_EQ(failed().size(), 6);
}

TEST_F(KafkaTopics, OffsetsOutlastTheLogAndMessagesThatExpiredUnreadRaiseAnAlert) {
  broker.create(in, 1);
  connect("target: {itemType: product}", "log: {max_age: 1ms}\ncheckpoint: {every: 20ms}");
  const std::string start = site.delta_cursor();
  send({keyed_message("first", R"({"price": 1})")});
  catch_up();
  site.remove("product", "first").ok();
  ASSERT_TRUE(eventually(
      [&] { return server.get(site.path("streaming-delta", {}, "after=" + start)).status == 410; }));
  server.restart();
  send({keyed_message("second", R"({"price": 1})")});
  catch_up();
  server.stop();
  send({keyed_message("expired", R"({"price": 1})"), keyed_message("last", R"({"price": 1})")});
  kafka::Admin(broker.settings()).delete_before(in, 3);
  server.start();
  catch_up();
  EXPECT_EQ(Doc(site.items("product")).pluck("id").sorted(), R"(["last", "second"])");
  EXPECT_TRUE(has_alert("source_gap"));
}

TEST_F(KafkaTopics, ATopicThatIsMadeAgainIsReadFromItsStart) {
  const auto fill = [&](const std::string& stem, int count) {
    broker.create(in, 1);
    std::vector<TopicReader::Message> messages;
    messages.reserve(count);
    for (int n = 0; n < count; ++n) messages.push_back(keyed_message(stem + std::to_string(n), "{}"));
    broker.produce(in, messages);
  };
  const auto comes_to = [&](int64_t count) {
    return eventually([&] { return site.count("product") == count; });
  };
  fill("first", 2);
  connect("target: {itemType: product}");
  ASSERT_TRUE(comes_to(2));

  // Each is longer than the last by the time that the server sees it, so the old offset is valid.
  server.stop();
  broker.remove(in);
  fill("stopped", 3);
  server.start();
  EXPECT_TRUE(comes_to(2 + 3));
  EXPECT_TRUE(has_alert("source_gap"));

  server.process().signal(SIGSTOP);
  broker.remove(in);
  fill("frozen", 4);
  server.process().signal(SIGCONT);
  EXPECT_TRUE(comes_to(2 + 3 + 4));
  EXPECT_EQ(source()["offsets"], R"({"0": 4})");
}

TEST_F(KafkaTopics, SignalsOfATopicThatIsMadeAgainAreNotTakenForThoseBefore) {
  broker.create(in, 1);
  const std::vector click{keyed_message({}, click_line("", "ann"))};
  broker.produce(in, click);
  connect("target: signals");
  EXPECT_TRUE(eventually([&] { return consumed() == 1; }));
  server.stop();
  broker.remove(in);
  broker.create(in, 1);
  broker.produce(in, click);
  server.start();
  EXPECT_TRUE(eventually([&] { return count_signals(server) == 2; }));
}

TEST_F(KafkaTopics, TheSinkASourceAndALogGoOnAfterTheBrokerIsKilled) {
  broker.create(in, 1);
  connect("target: {itemType: product}");
  send({keyed_message("before", R"({"price": 1})")});
  catch_up();
  const auto log = kafka::open_cluster(broker.settings())->open_log("shop");
  const std::array record{std::make_shared<const LogRecord>()};
  const uint64_t epoch = log->fence();
  log->append(epoch, record);
  kafka::Admin admin(broker.settings());
  admin.offsets_of(in);

  broker.stop();
  // It still takes the broker for the topic's leader.
  auto offsets = std::async([&] { return problem_of([&] { admin.offsets_of(in); }).fault(); });
  site.put("product", R"({"id": "during"})").ok();
  EXPECT_EQ(problem_of([&] { log->append(epoch, record); }).fault(), Fault::Unavailable);
  EXPECT_EQ(problem_of([&] { log->follow(1, 0); }).fault(), Fault::Unavailable);
  EXPECT_TRUE(eventually([&] { return sink_status(server, "kafka")["state"].str() == "down"; }));
  EXPECT_EQ(site.put("product", R"({"id": "down"})", "wait=all")["behind"], R"(["kafka"])");
  EXPECT_EQ(source()["state"].str(), "waiting");
  EXPECT_EQ(offsets.wait_for(std::chrono::minutes(1)), std::future_status::ready);

  broker.start();
  EXPECT_EQ(offsets.get(), Fault::Unavailable);
  send({keyed_message("after", R"({"price": 1})")});
  catch_up();
  const auto [published, streamed] = published_and_streamed();
  EXPECT_EQ(published.pluck("id").sorted(), R"(["after", "before", "down", "during", "north", "south"])");
  EXPECT_EQ(published, streamed);
  EXPECT_EQ(log->append(log->fence(), record), 2);
}

TEST_F(KafkaTopics, APropertyThatIsUnknownOrSkuasOwnStopsTheStart) {
  for (const auto& [property, cause] : {std::pair("sasl.pasword", "No such configuration property"),
                                        std::pair("acks", "Skua sets 'acks' itself"),
                                        std::pair("batch.size", "Skua sets 'batch.size' itself")}) {
    server.folder().write("bad.yaml", broker.config(fmt::format("properties: {{{}: 0}}", property)));
    const Outcome outcome =
        Process({"serve", "--listen", "127.0.0.1:0", "--config", server.folder().path() / "bad.yaml"}).wait();
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, testing::HasSubstr(cause));
  }
}

TEST_F(KafkaTopics, ASitesSocketsToKafkaCountAmongItsFiles) {
  connect();
  // Without the sink that is room for eight.
  server.process().limit_open_files(192);
  for (int number = 2; number <= 4; ++number) make_site(server, fmt::format("shop{}", number));
  EXPECT_EQ(server.put("/sites/v1/fifth").json()["code"].str(), "too_many_sites");
}

using KafkaRights = ClusterTest;

TEST_F(KafkaRights, AUserNeedsWhatTheManualListsAndIsToldWhatItLacks) {
  const std::string prefix = kafka.settings().prefix;
  const std::string in = prefix + "-in";
  const std::string out = prefix + "-out";
  constexpr auto kRead = RD_KAFKA_ACL_OPERATION_READ;
  constexpr auto kWrite = RD_KAFKA_ACL_OPERATION_WRITE;
  constexpr auto kCreate = RD_KAFKA_ACL_OPERATION_CREATE;
  constexpr auto kConfigs = RD_KAFKA_ACL_OPERATION_DESCRIBE_CONFIGS;
  kafka.create(in, 1);
  kafka.produce(in, {keyed_message("A1", "{}")});
  // librdkafka 2.0 cannot name a transactional id here, so those are open to all.
  for (const auto type : {RD_KAFKA_RESOURCE_TOPIC, RD_KAFKA_RESOURCE_GROUP})
    kafka.allow(type, prefix, {kRead}, "another");
  kafka.allow(RD_KAFKA_RESOURCE_TOPIC, prefix + ".",
              {kCreate, kRead, kWrite, kConfigs, RD_KAFKA_ACL_OPERATION_DELETE});
  kafka.allow(RD_KAFKA_RESOURCE_GROUP, prefix + ".writers", {kRead});
  Server& node = nodes.emplace_back(fmt::format(
      "kafka: {{brokers: '{}', prefix: {}, out_topic: {}, sources: [{{topic: {}, target: {{itemType: "
      "product}}}}], "
      "properties: {{security.protocol: SASL_SSL, ssl.ca.location: '{}', sasl.mechanism: PLAIN, "
      "sasl.username: {}, sasl.password: {}}}}}\ncluster: {{role: auto}}",
      kafka.secure_brokers(), prefix, out, in, kafka.certificate(), KafkaServer::kLimitedUser,
      KafkaServer::kPassword));
  const Site site(node);
  site.make_catalog("{}", {"north"});
  const auto is_refused = [&](std::string_view what, const std::string& cause) {
    const auto state = [&] { return node.get(site.path("control", what)).body; };
    EXPECT_TRUE(eventually([&] { return state().find(cause) != std::string::npos; })) << state();
  };

  is_refused("sources", in + ": Broker: Topic authorization failed");
  kafka.allow(RD_KAFKA_RESOURCE_TOPIC, in, {kRead});
  is_refused("sinks", out + ": Broker: Topic authorization failed");
  kafka.allow(RD_KAFKA_RESOURCE_TOPIC, out, {kCreate, kRead, kWrite, kConfigs});
  is_refused("sinks", "Group authorization failed");
  kafka.allow(RD_KAFKA_RESOURCE_GROUP, prefix + ".", {kRead});
  EXPECT_TRUE(eventually([&] { return kafka.messages(out).size() == 2; }));
  EXPECT_EQ(site.count("product"), 1);

  node.process().limit_open_files(128);
  EXPECT_EQ(node.put("/sites/v1/second").json()["code"].str(), "too_many_sites");
}

using KafkaTakeover = ClusterTest;

TEST_F(KafkaTakeover, ANewWriterGoesOnWithTheSourceAndTheSinkWhereTheDeadOneStopped) {
  const std::string in = kafka.settings().prefix + ".in";
  kafka.create(in, 2);
  for (int i = 0; i < 2; ++i)
    nodes.emplace_back(
        kafka.config(fmt::format("sources: [{{topic: {}, target: {{itemType: product}}}}]", in)) +
        "cluster: {role: auto}");
  Site(nodes.front()).make_catalog("{}", {"north"});
  std::vector<TopicReader::Message> messages;
  messages.reserve(10'000);
  for (int i = 0; i < 10'000; ++i)
    messages.push_back(
        keyed_message(fmt::format("p{}", i % 10), fmt::format(R"({{"price": {}}})", i), i % 2));
  Server& first = writer();
  kafka.produce(in, messages);
  EXPECT_TRUE(eventually([&] { return Site(first).count("product") > 0; }));
  destroy(first);
  kafka.produce(in, messages);

  const Site site(writer());
  EXPECT_TRUE(eventually([&] {
    return site.client().get("/control/v1/default/sources")["sources"].pluck("offsets") ==
           R"([{"0": 10000, "1": 10000}])";
  }));
  EXPECT_FALSE(site.put("product", "", "wait=all").ok().has("behind"));
  std::string cursor;
  EXPECT_EQ(site.deltas(cursor).size(), 1 + 20'000);
  EXPECT_EQ(kafka.messages(kafka.settings().out_topic).size(), 1 + 20'000);
}

}  // namespace
}  // namespace skua::e2e

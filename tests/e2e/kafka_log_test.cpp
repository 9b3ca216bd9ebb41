// What the nodes of a cluster share, on a real broker. Each ClusterService stands for one process.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include <future>
#include <random>

#include "adapters/kafka/admin.hpp"
#include "adapters/kafka/cluster.hpp"
#include "core/base/problems.hpp"
#include "e2e/kafka_server.hpp"

namespace skua::e2e {
namespace {

std::vector<LogRecordPtr> records_headed(const std::vector<std::string>& heads,
                                         const std::string& body = {}) {
  std::vector<LogRecordPtr> records;
  records.reserve(heads.size());
  for (const std::string& head : heads)
    records.push_back(std::make_shared<LogRecord>(LogRecord{0, RecordKind::Write, 3, 7, head, body}));
  return records;
}

/// `SEQUENCE:HEAD` of each record after one, up to the last.
std::vector<std::string> followed(SharedLog& log, Sequence after, Sequence last) {
  std::vector<std::string> found;
  EXPECT_TRUE(eventually([&] {
    for (const LogRecord& record : log.follow(after, 100 * kMillisecond))
      found.push_back(fmt::format("{}:{}", after = record.sequence, record.head));
    return after >= last;
  }));
  return found;
}

class KafkaLogs : public testing::Test {
 protected:
  std::shared_ptr<ClusterService> node() const { return kafka::open_cluster(broker.settings()); }
  std::shared_ptr<SharedLog> open() const { return node()->open_log("shop"); }
  std::string topic() const { return broker.settings().prefix + ".log.shop"; }

  KafkaServer& broker = KafkaServer::shared();
};

TEST_F(KafkaLogs, AFollowerGetsEachRecordFromAnyPlace) {
  const auto writer = open();
  const auto follower = open();
  EXPECT_THAT(follower->follow(0, 0), testing::IsEmpty());
  const uint64_t epoch = writer->fence();
  std::vector<std::string> all;
  for (Sequence next = 1; next < 60; next += 2) {
    ASSERT_EQ(writer->append(epoch, records_headed({"a", "b"})), next);
    all.insert(all.end(), {fmt::format("{}:a", next), fmt::format("{}:b", next + 1)});
  }
  EXPECT_EQ(followed(*follower, 0, 60), all);
  for (const int after : {59, 1, 30, 17})
    EXPECT_EQ(followed(*follower, after, 60), std::vector(all.begin() + after, all.end())) << after;
  EXPECT_THAT(follower->follow(60, 0), testing::IsEmpty());
  EXPECT_EQ(follower->last(), 60);
}

TEST_F(KafkaLogs, ARecordMayBeFarLargerThanAMessage) {
  std::string noise(size_t{5} << 20, 0);
  std::ranges::generate(
      noise, [random = std::mt19937(noise.size())]() mutable { return static_cast<char>(random()); });
  const auto writer = open();
  const uint64_t epoch = writer->fence();
  writer->append(epoch, records_headed({"first", "second"}, noise));
  writer->append(epoch, records_headed({"third"}, noise));
  const LogRecord record = open()->follow(1, kMinute).at(0);
  EXPECT_EQ(std::tie(record.sequence, record.kind, record.snapshot, record.time, record.head),
            std::tuple(2, RecordKind::Write, 3, 7, "second"));
  EXPECT_TRUE(record.body == noise);
  EXPECT_EQ(followed(*open(), 2, 3), std::vector<std::string>{"3:third"});
}

TEST_F(KafkaLogs, ANewWriterShutsOutTheOldAndWhatItHadUnderWay) {
  const auto first = open();
  const uint64_t epoch = first->fence();
  first->append(epoch, records_headed({"kept"}));
  const auto second = open();
  second->append(second->fence(), records_headed({"second"}));
  EXPECT_EQ(problem_of([&] { first->append(epoch, records_headed({"late"})); }).code(), "fenced");

  // A writer that dies with its messages in the topic, and no commit.
  const TopicReader::Message model = broker.messages(topic()).back();
  kafka::Admin admin(broker.settings());
  const int64_t end = admin.offsets_of(topic()).end;
  kafka::Transactor dying(broker.settings(), topic(), topic(), {});
  const std::string key = model.key.value_or("");
  const std::string value = model.value.value_or("");
  rd_kafka_message_t message = kafka::message_of(key, value);
  dying.add(0, {&message, 1});
  ASSERT_TRUE(eventually([&] { return admin.offsets_of(topic()).end > end; }));

  const uint64_t again = first->fence();
  EXPECT_EQ(first->last(), 2);
  first->append(again, records_headed({"third"}));
  EXPECT_THAT(followed(*open(), 0, 3), testing::ElementsAre("1:kept", "2:second", "3:third"));
}

TEST_F(KafkaLogs, TrimmingDeletesWholeAppendsFromTheBrokerAndKeepsTheSequence) {
  const auto writer = open();
  const uint64_t epoch = writer->fence();
  writer->start_after(epoch, 100);
  for (const char* head : {"a", "b", "c"}) writer->append(epoch, records_headed({head, head}));
  writer->trim(103);
  EXPECT_THAT(followed(*open(), 0, 106), testing::ElementsAre("103:b", "104:b", "105:c", "106:c"));
  writer->trim(106);
  EXPECT_THAT(broker.messages(topic()), testing::SizeIs(1));

  writer->append(epoch, {});
  writer->trim(106);
  ASSERT_THAT(broker.messages(topic()), testing::SizeIs(1));
  EXPECT_EQ(broker.messages(topic()).front().value, "");
  const auto next = open();
  EXPECT_EQ(next->append(next->fence(), records_headed({"d"})), 107);
  EXPECT_THAT(followed(*open(), 106, 107), testing::ElementsAre("107:d"));
}

TEST_F(KafkaLogs, ATopicKeepsEverythingOrIsNotWrittenTo) {
  open()->fence();
  EXPECT_THAT(
      kafka::Admin(broker.settings()).config_of(topic()),
      testing::IsSupersetOf({testing::Pair("retention.ms", "-1"), testing::Pair("retention.bytes", "-1"),
                             testing::Pair("flush.messages", "1")}));
  broker.create(topic() + "2", 1);
  EXPECT_THAT(problem_of([&] { node()->open_log("shop2")->fence(); }).what(),
              testing::HasSubstr("retention.ms=604800000, and would lose records"));
}

TEST_F(KafkaLogs, TheFirstProposalOfAFactStands) {
  std::vector<std::future<std::string>> answers;
  for (const char* proposal : {"a", "b", "c"})
    answers.push_back(std::async([proposal, own = node()] { return own->agree("key", proposal); }));
  std::set<std::string> agreed;
  for (auto& answer : answers) agreed.insert(answer.get());
  ASSERT_THAT(agreed, testing::SizeIs(1));
  EXPECT_EQ(node()->facts(), (std::map<std::string, std::string>{{"key", *agreed.begin()}}));
}

TEST_F(KafkaLogs, MembersShareTheLogsEvenlyAndKeepTheirOwn) {
  std::set<std::string> logs{"a", "b", "c", "d", "e", "f"};
  std::vector<std::unique_ptr<Membership>> members;
  const auto are_even = [&] {
    std::multiset<std::string> all;
    for (const auto& member : members) {
      const std::set<std::string> own = member->owned();
      if (own.size() != logs.size() / members.size()) return false;
      all.insert(own.begin(), own.end());
    }
    return std::ranges::equal(all, logs);
  };
  for (int i = 0; i < 3; ++i) members.emplace_back(node()->join())->offer(logs);
  ASSERT_TRUE(eventually(are_even));

  const std::set<std::string> before = members.front()->owned();
  const auto is_even_with_nothing_lost = [&] {
    EXPECT_THAT(members.front()->owned(), testing::IsSupersetOf(before));
    return HasFailure() || are_even();
  };
  members.pop_back();
  ASSERT_TRUE(eventually(is_even_with_nothing_lost));
  logs.insert({"g", "h"});
  members.front()->offer(logs);
  ASSERT_TRUE(eventually([&] { return members.front()->owned().contains("g"); }));
  members.back()->offer(logs);
  EXPECT_TRUE(eventually(are_even));
}

TEST(KafkaMockBrokers, ALoneOneThatWantsThreeReplicasOfItsOwnTopicsIsNamedAsTheCause) {
  config::KafkaSettings settings;
  const kafka::Client host(settings, RD_KAFKA_PRODUCER, {{"test.mock.num.brokers", "1"}});
  rd_kafka_mock_cluster_t* mock = rd_kafka_handle_mock_cluster(host.get());
  settings.brokers = rd_kafka_mock_cluster_bootstraps(mock);
  rd_kafka_mock_topic_create(mock, "skua.log.shop", 1, 1);
  // As such a broker does, it says that no coordinator is available.
  constexpr int16_t kFindCoordinator = 10;
  const std::vector refusals(10'000, RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE);
  rd_kafka_mock_push_request_errors_array(mock, kFindCoordinator, refusals.size(), refusals.data());

  const auto member = kafka::open_cluster(settings)->join();
  member->offer({"shop"});
  EXPECT_EQ(member->trouble(), "");
  EXPECT_THAT(problem_of([&] { kafka::Transactor(settings, "id", "skua.log.shop", {}); }).what(),
              testing::HasSubstr("transaction.state.log.replication.factor"));
  EXPECT_TRUE(eventually([&] { return !member->trouble().empty(); }));
  EXPECT_THAT(member->trouble(), testing::HasSubstr("offsets.topic.replication.factor"));
}

TEST(KafkaMockBrokers, ACursorIsGivenUpWhileItsGroupsCoordinatorIsDown) {
  config::KafkaSettings settings;
  const kafka::Client host(settings, RD_KAFKA_PRODUCER, {{"test.mock.num.brokers", "2"}});
  rd_kafka_mock_cluster_t* mock = rd_kafka_handle_mock_cluster(host.get());
  settings.brokers = rd_kafka_mock_cluster_bootstraps(mock);
  rd_kafka_mock_topic_create(mock, "out", 1, 1);
  rd_kafka_mock_coordinator_set(mock, "transaction", "id", 1);
  rd_kafka_mock_coordinator_set(mock, "group", "cursors", 2);
  kafka::Transactor writer(settings, "id", "out", {});
  writer.add_note("cursors", "first");

  rd_kafka_mock_broker_set_down(mock, 2);
  auto refusal = std::async(
      [&] { return std::string(problem_of([&] { writer.add_note("cursors", "second"); }).what()); });
  EXPECT_EQ(refusal.wait_for(std::chrono::minutes(1)), std::future_status::ready);
  rd_kafka_mock_broker_set_up(mock, 2);
  EXPECT_THAT(refusal.get(), testing::HasSubstr("store a cursor in the group cursors"));
}

TEST_F(KafkaLogs, TlsAndSaslSettingsArePassedThrough) {
  config::KafkaSettings settings = broker.settings();
  settings.brokers = broker.secure_brokers();
  settings.properties = {{"security.protocol", "SASL_SSL"},
                         {"ssl.ca.location", broker.certificate()},
                         {"sasl.mechanism", "PLAIN"},
                         {"sasl.username", KafkaServer::kUser},
                         {"sasl.password", KafkaServer::kPassword}};
  const auto log = kafka::open_cluster(settings)->open_log("shop");
  log->append(log->fence(), records_headed({"secret"}));
  EXPECT_EQ(followed(*log, 0, 1), std::vector<std::string>{"1:secret"});

  const auto refusal_of = [](const config::KafkaSettings& wrong) {
    return std::async(
        [wrong] { return std::string(problem_of([&] { kafka::open_cluster(wrong)->facts(); }).what()); });
  };
  config::KafkaSettings with_scram = settings;
  with_scram.properties["sasl.mechanism"] = "SCRAM-SHA-512";
  auto scram = std::async([&]() -> std::string {
    try {
      return kafka::open_cluster(with_scram)->agree("scram", "accepted");
    } catch (const Problem& problem) {
      return problem.what();
    }
  });
  settings.properties["sasl.password"] = "mistyped";
  auto mistyped = refusal_of(settings);
  settings.properties.erase("ssl.ca.location");
  auto untrusted = refusal_of(settings);
  EXPECT_THAT(mistyped.get(), testing::AllOf(testing::HasSubstr("Invalid username or password"),
                                             testing::Not(testing::HasSubstr("mistyped"))));
  EXPECT_THAT(untrusted.get(), testing::HasSubstr("certificate"));
  EXPECT_THAT(scram.get(), testing::HasSubstr(rd_kafka_version() < 0x02060100 ? "use 2.6.1" : "accepted"));
}

}  // namespace
}  // namespace skua::e2e

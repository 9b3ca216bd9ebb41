#include "e2e/kafka_server.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "adapters/kafka/admin.hpp"
#include "adapters/kafka/cluster.hpp"
#include "core/base/bytes.hpp"
#include "core/base/problem.hpp"
#include "e2e/listeners.hpp"
#include "support/paths.hpp"

namespace skua::e2e {

KafkaServer& KafkaServer::shared() {
  static KafkaServer server;
  server.start();
  return server;
}

KafkaServer::KafkaServer() { make_certificate(certificate()); }

void KafkaServer::start() {
  if (process_) return;
  process_ = std::make_unique<Process>(
      std::vector<std::string>{
          folder_.path(), std::to_string(port_.number()), std::to_string(controller_port_.number()),
          fmt::format("listeners=PLAINTEXT://{},SASL_SSL://{},CONTROLLER://127.0.0.1:{}", brokers(),
                      secure_brokers(), controller_port_.number()),
          "ssl.keystore.type=PEM", "ssl.keystore.location=" + certificate(),
          "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512",
          "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
          "allow.everyone.if.no.acl.found=true", fmt::format("super.users=User:ANONYMOUS;User:{}", kUser),
          fmt::format("SCRAM-SHA-512=[name={},password={}]", kUser, kPassword),
          ("listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config="
           "org.apache.kafka.common.security.scram.ScramLoginModule required;"),
          fmt::format("listener.name.sasl_ssl.plain.sasl.jaas.config="
                      "org.apache.kafka.common.security.plain.PlainLoginModule required "
                      "user_{0}=\"{2}\" user_{1}=\"{2}\";",
                      kUser, kLimitedUser, kPassword)},
      Environment{{"SKUA_CACHE", test::tool_path("")}}, "", test::source_path("scripts/kafka"));
  config::KafkaSettings probe;
  probe.brokers = brokers();
  const auto cluster = kafka::open_cluster(probe);
  const auto is_settled = [&] {
    try {
      return !process_->running() || cluster->open_log("probe")->fence() > 0;
    } catch (const Problem&) {
      return false;
    }
  };
  // A busy machine may need more than one wait.
  if (!(eventually(is_settled) || eventually(is_settled)) || !process_->running())
    throw std::runtime_error("Kafka did not start:\n" + std::exchange(process_, nullptr)->output());
}

std::string KafkaServer::brokers() const { return fmt::format("127.0.0.1:{}", port_.number()); }
std::string KafkaServer::secure_brokers() const { return fmt::format("127.0.0.1:{}", secure_port_.number()); }

config::KafkaSettings KafkaServer::settings() const {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  config::KafkaSettings settings;
  settings.brokers = brokers();
  settings.prefix = fmt::format("t{:x}", digest(fmt::format("{} {} {}", test.test_suite_name(), test.name(),
                                                            test.result()->start_timestamp()))
                                             .low);
  settings.out_topic = settings.prefix + ".out";
  return settings;
}

std::string KafkaServer::config(std::string_view more) const {
  const config::KafkaSettings own = settings();
  return fmt::format("kafka: {{brokers: '{}', prefix: {}, out_topic: {}{}{}}}\n", own.brokers, own.prefix,
                     own.out_topic, more.empty() ? "" : ", ", more);
}

void KafkaServer::create(const std::string& topic, int partitions,
                         const std::map<std::string, std::string>& config) const {
  kafka::Admin(settings()).ensure(topic, partitions, config);
}

void KafkaServer::remove(const std::string& topic) const {
  kafka::Admin admin(settings());
  const kafka::Owned<rd_kafka_DeleteTopic_t, rd_kafka_DeleteTopic_destroy> wish(
      rd_kafka_DeleteTopic_new(topic.c_str()));
  admin.ask("delete a test's topic", [&](auto* options, auto* queue) {
    rd_kafka_DeleteTopic_t* one = wish.get();
    rd_kafka_DeleteTopics(admin.client().get(), &one, 1, options, queue);
  });
  EXPECT_TRUE(eventually([&] {
    try {
      return kafka::Admin(settings()).partitions_of(topic) == 0;
    } catch (const Problem&) {
      return true;
    }
  }));
}

void KafkaServer::allow(rd_kafka_ResourceType_t type, const std::string& prefix,
                        const std::vector<rd_kafka_AclOperation_t>& operations, std::string_view user) const {
  const kafka::Admin admin(settings());
  for (const rd_kafka_AclOperation_t operation : operations) {
    const kafka::Owned<rd_kafka_AclBinding_t, rd_kafka_AclBinding_destroy> wish(rd_kafka_AclBinding_new(
        type, prefix.c_str(), RD_KAFKA_RESOURCE_PATTERN_PREFIXED, fmt::format("User:{}", user).c_str(), "*",
        operation, RD_KAFKA_ACL_PERMISSION_TYPE_ALLOW, nullptr, 0));
    admin.ask("give a test's user a right", [&](auto* options, auto* queue) {
      rd_kafka_AclBinding_t* one = wish.get();
      rd_kafka_CreateAcls(admin.client().get(), &one, 1, options, queue);
    });
  }
}

void KafkaServer::produce(const std::string& topic, const std::vector<TopicReader::Message>& messages) const {
  const kafka::Client producer(settings(), RD_KAFKA_PRODUCER, {{"enable.idempotence", "true"}});
  const kafka::TopicHandle handle = producer.topic(topic);
  for (TopicReader::Message message : messages) {
    auto& [partition, offset, key, value, time] = message;
    if (rd_kafka_produce(handle.get(), partition, RD_KAFKA_MSG_F_COPY, value ? value->data() : nullptr,
                         value ? value->size() : 0, key ? key->data() : nullptr, key ? key->size() : 0,
                         nullptr) != 0)
      producer.check(rd_kafka_last_error(), "take a test's message");
  }
  producer.check(rd_kafka_flush(producer.get(), 60'000), "take a test's messages");
}

std::vector<TopicReader::Message> KafkaServer::messages(const std::string& topic) const {
  const int partitions = kafka::Admin(settings()).partitions_of(topic);
  const auto consumer = kafka::plain_consumer(settings(), {{"fetch.wait.max.ms", "5"}});
  kafka::Reader reader(*consumer, topic);
  for (int partition = 0; partition < partitions; ++partition) reader.start(partition, 0);
  std::vector<TopicReader::Message> messages;
  for (std::set<int> ended; std::ssize(ended) < partitions;) {
    const kafka::MessagePtr message = reader.next(std::chrono::minutes(1));
    if (message && message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      // A commit is answered before each partition has its marker.
      if (message->offset >= reader.seen_end(message->partition)) ended.insert(message->partition);
      continue;
    }
    consumer->check(message ? message->err : RD_KAFKA_RESP_ERR__TIMED_OUT, "give a test its messages");
    messages.push_back({message->partition, message->offset, std::string(kafka::key_of(*message)),
                        std::string(kafka::value_of(*message))});
  }
  return messages;
}

}  // namespace skua::e2e

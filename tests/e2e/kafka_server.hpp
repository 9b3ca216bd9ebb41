#pragma once

#include <librdkafka/rdkafka.h>

#include <memory>

#include "config/kafka.hpp"
#include "core/ports/topics.hpp"
#include "e2e/process.hpp"

namespace skua::e2e {

/// A real Apache Kafka broker on loopback. It takes seconds to start, so the tests whose suites' names start
/// with `Kafka` run in one process and share it. Each has names of its own there.
class KafkaServer {
 public:
  static constexpr const char* kUser = "skua";
  static constexpr const char* kLimitedUser = "limited";
  static constexpr const char* kPassword = "a-secret-of-the-test";

  /// Running, even if the last test left it stopped. Call it on the test's own thread.
  static KafkaServer& shared();

  /// Kills it. `start` brings it back, with its ports and its data.
  void stop() { process_.reset(); }
  void start();

  std::string brokers() const;
  /// Where it asks for TLS and SASL, and the file of its certificate.
  std::string secure_brokers() const;
  std::string certificate() const { return folder_.path() / "both.pem"; }

  /// With a prefix and an `out_topic` that only the running test has.
  config::KafkaSettings settings() const;
  /// The same as a line of a config file. `more` is further members, such as "sources: [...]".
  std::string config(std::string_view more = {}) const;

  void create(const std::string& topic, int partitions,
              const std::map<std::string, std::string>& config = {}) const;
  void remove(const std::string& topic) const;
  /// On the names that start so. From then on, kLimitedUser may do nothing there but what it is allowed.
  void allow(rd_kafka_ResourceType_t type, const std::string& prefix,
             const std::vector<rd_kafka_AclOperation_t>& operations,
             std::string_view user = kLimitedUser) const;
  /// As another program would. Their offsets are ignored.
  void produce(const std::string& topic, const std::vector<TopicReader::Message>& messages) const;
  /// All that has been committed, in order within each partition.
  std::vector<TopicReader::Message> messages(const std::string& topic) const;

 private:
  KafkaServer();

  TempDir folder_;
  ReservedPort port_;
  ReservedPort secure_port_;
  ReservedPort controller_port_;
  std::unique_ptr<Process> process_;
};

}  // namespace skua::e2e

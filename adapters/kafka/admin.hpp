#pragma once

#include <functional>

#include "adapters/kafka/client.hpp"

namespace skua::kafka {

/// Creates topics, and tells what the brokers say of them. Thread-safe.
class Admin {
 public:
  struct Range {
    int64_t first = 0;
    int64_t end = 0;
  };

  explicit Admin(config::KafkaSettings settings);

  const config::KafkaSettings& settings() const { return settings_; }
  const Client& client() const { return client_; }

  /// How many partitions the topic has, as of the last second. Throws unless it exists and one has a leader.
  int partitions_of(const std::string& topic);
  /// Creates the topic unless it exists, so that no acknowledged message is lost with one machine.
  void ensure(const std::string& topic, int partitions, Properties config);
  /// The same for a topic of one partition, from which the brokers drop nothing unless they are told to.
  void ensure_log(const std::string& topic);
  /// Throws unless the topic is still such a one.
  void check_log(const std::string& topic);
  Properties config_of(const std::string& topic) const;

  /// With transactions that are still open.
  Range offsets_of(const std::string& topic, int32_t partition = 0);
  void delete_before(const std::string& topic, int64_t offset) const;

  /// Waits for the answer to the request that `send` starts.
  using Send = std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>;
  Event ask(const std::string& action, const Send& send) const;

 private:
  struct Shape {
    rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR__TIMED_OUT;
    int partitions = 0;
    int brokers = 0;
  };
  struct Known {
    TopicHandle handle;
    Shape shape = {};
  };

  Shape shape_of(const std::string& topic, Millis max_age);
  void refresh();
  int64_t look_up(const std::string& topic, int32_t partition, int64_t which) const;
  void create(const std::string& topic, int partitions, int replicas, const Properties& config) const;

  config::KafkaSettings settings_;
  Client client_;
  std::mutex mutex_;
  std::map<std::string, Known> known_;
  Steady::time_point refreshed_at_;
};

}  // namespace skua::kafka

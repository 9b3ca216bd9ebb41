#pragma once

#include <librdkafka/rdkafka.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>

#include "config/kafka.hpp"
#include "core/base/problem.hpp"

// librdkafka's handles, and its errors as Problems.

namespace skua::kafka {

using Steady = std::chrono::steady_clock;
using Millis = std::chrono::milliseconds;
using Properties = std::map<std::string, std::string>;

/// How long one call may wait for the brokers.
inline constexpr Millis kTimeout{5000};

/// Brokers that cannot create their topic of transactions or of groups only ever tell a client to try again.
inline constexpr std::string_view kTooFewBrokers =
    " (with fewer than 3 brokers, lower their offsets.topic.replication.factor, "
    "transaction.state.log.replication.factor and transaction.state.log.min.isr)";

template <auto kDestroy>
struct Destroy {
  void operator()(auto* object) const { kDestroy(object); }
};
template <class T, auto kDestroy>
using Owned = std::unique_ptr<T, Destroy<kDestroy>>;

using TopicHandle = Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>;
using Queue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using Event = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using MessagePtr = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;
using PartitionList = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

PartitionList one_partition(const std::string& topic, int64_t offset, int32_t partition = 0);

inline std::string_view key_of(const rd_kafka_message_t& message) {
  return {static_cast<const char*>(message.key), message.key_len};
}
inline std::string_view value_of(const rd_kafka_message_t& message) {
  return {static_cast<const char*>(message.payload), message.len};
}

/// It points into both.
rd_kafka_message_t message_of(std::string_view key, std::string_view value);

Problem unavailable(const std::string& message);

/// A producer or a consumer, with the operator's properties. It must outlast all that was made from it.
class Client {
 public:
  /// `own` goes before the operator's properties, and `events` says which librdkafka should queue.
  Client(const config::KafkaSettings& settings, rd_kafka_type_t type, const Properties& own, int events = 0);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  rd_kafka_t* get() const { return handle_; }
  TopicHandle topic(const std::string& name) const;

  /// "Kafka could not `action`: `cause`", and what has just gone wrong with a connection, if anything.
  Problem problem(std::string_view action, std::string_view cause) const;
  void check(rd_kafka_resp_err_t code, std::string_view action) const;
  /// Takes the error over. The Problem has the code `fenced` if another producer has taken this one's place.
  void check(rd_kafka_error_t* error, std::string_view action) const;

 private:
  static void hear(const rd_kafka_t* handle, int level, const char* facility, const char* text);

  mutable std::mutex mutex_;
  std::string failure_;
  Steady::time_point failed_at_;
  rd_kafka_t* handle_ = nullptr;
};

/// A consumer that is in no group, and sees only what was committed.
std::unique_ptr<Client> plain_consumer(const config::KafkaSettings& settings, Properties own);

/// The same, for a message here and there.
std::unique_ptr<Client> seeking_consumer(const config::KafkaSettings& settings, Properties own = {});

/// Reads partitions of a topic. A consumer serves many, but only one for each partition.
class Reader {
 public:
  Reader(const Client& consumer, const std::string& topic);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader();

  /// Starts a partition, or moves it.
  void start(int32_t partition, int64_t offset);
  bool has(int32_t partition) const { return started_.contains(partition); }
  /// A message, an error or a partition's end. nullptr if none comes in time.
  MessagePtr next(Millis patience);
  /// The offset after the partition's last, as of the last fetch. Negative before the first.
  int64_t seen_end(int32_t partition) const;

 private:
  const Client& consumer_;
  TopicHandle topic_;
  Queue queue_;
  std::set<int32_t> started_;
};

/// The one producer under a transactional id. After a Problem it is of no more use.
class Transactor {
 public:
  /// Fences the last one, and returns once its last transaction is committed or aborted.
  Transactor(const config::KafkaSettings& settings, const std::string& id, const std::string& topic,
             Properties own);

  /// Where Java's producers would put the key, among so many partitions.
  int32_t partition_for(std::string_view key, int32_t partitions) const;

  /// Copies the messages, of which only the key and the value count. Either `add` begins a transaction.
  void add(int32_t partition, std::span<rd_kafka_message_t> messages);
  /// Stores a note with the transaction, as the metadata of a group's offset for the topic.
  void add_note(const std::string& group, const std::string& note);
  void commit();

 private:
  void begin();

  std::shared_ptr<Client> producer_;
  std::string name_;
  TopicHandle topic_;
  bool is_open_ = false;
  size_t bytes_ = 0;
};

}  // namespace skua::kafka

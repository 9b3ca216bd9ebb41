#include "adapters/kafka/topics.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "adapters/kafka/admin.hpp"
#include "core/base/archive.hpp"

namespace skua::kafka {
namespace {

constexpr int kOutPartitions = 12;
/// Of a batch of messages, in a topic that Skua creates.
constexpr size_t kOutBytes = size_t{32} << 20;
/// Room for what Kafka wraps a message in, and for compression that makes it longer.
constexpr size_t without_framing(size_t bytes) { return bytes - std::min(bytes / 2, bytes / 128 + 1024); }

/// The cursor is the metadata of a group's offset, which a transaction can store along with its messages.
class KafkaPublisher final : public Publisher {
 public:
  KafkaPublisher(Admin& admin, const std::string& stream)
      : topic_(admin.settings().out_topic),
        name_(fmt::format("{}.out.{}", admin.settings().prefix, stream)),
        limit_(prepare_topic(admin)),
        writer_(admin.settings(), name_, topic_,
                {{"message.max.bytes", std::to_string(limit_)},
                 {"batch.size", std::to_string(std::min<size_t>(without_framing(limit_), 1'000'000))},
                 {"compression.type", "lz4"}}),
        admin_(admin) {}

  size_t max_bytes() const override { return without_framing(limit_); }

  std::string cursor() override {
    const auto consumer = plain_consumer(admin_.settings(), {{"group.id", name_}});
    const PartitionList list = one_partition(topic_, RD_KAFKA_OFFSET_INVALID);
    const std::string action = "read the cursor in the group " + name_;
    for (Millis patience = kTimeout / 8;; patience *= 2) {
      const rd_kafka_resp_err_t code =
          rd_kafka_committed(consumer->get(), list.get(), static_cast<int>(patience.count()));
      if (code != RD_KAFKA_RESP_ERR__TIMED_OUT && code != RD_KAFKA_RESP_ERR__WAIT_COORD) {
        consumer->check(code, action);
        break;
      }
      // A missing right comes as a message, while the call goes on waiting for a coordinator.
      if (const MessagePtr refusal{rd_kafka_consumer_poll(consumer->get(), 0)})
        consumer->check(refusal->err, action);
      if (patience >= kTimeout) consumer->check(code, fmt::format("{}{}", action, kTooFewBrokers));
    }
    consumer->check(list->elems->err, action);
    return {static_cast<const char*>(list->elems->metadata), list->elems->metadata_size};
  }

  /// librdkafka takes a partition's messages together for less than one by one.
  void add(std::span<const Message> messages) override {
    const int partitions = admin_.partitions_of(topic_);
    std::vector<std::vector<rd_kafka_message_t>> sorted(partitions);
    for (auto& some : sorted) some.reserve(messages.size() / partitions * 5 / 4);
    for (const Message& message : messages) {
      const rd_kafka_message_t one = message_of(message.key, message.value);
      if (message.is_for_all) {
        for (auto& some : sorted) some.push_back(one);
      } else {
        sorted.at(writer_.partition_for(message.key, partitions)).push_back(one);
      }
    }
    for (int32_t partition = 0; partition < partitions; ++partition)
      writer_.add(partition, sorted[partition]);
  }

  void commit(const std::string& cursor) override {
    writer_.add_note(name_, cursor);
    writer_.commit();
  }

 private:
  /// Returns its limit on a batch of messages.
  size_t prepare_topic(Admin& admin) const {
    admin.ensure(topic_, kOutPartitions, {{"max.message.bytes", std::to_string(kOutBytes)}});
    size_t limit = 0;
    if (!absl::SimpleAtoi(admin.config_of(topic_)["max.message.bytes"], &limit))
      throw unavailable("Kafka does not tell max.message.bytes of the topic " + topic_);
    return std::clamp<size_t>(limit, 1000, kOutBytes);
  }

  std::string topic_;
  std::string name_;
  size_t limit_;
  Transactor writer_;
  Admin& admin_;
};

TopicReader::Message copy_of(const rd_kafka_message_t& message) {
  TopicReader::Message copy{
      message.partition, message.offset, {}, {}, rd_kafka_message_timestamp(&message, nullptr)};
  if (message.key != nullptr) copy.key = key_of(message);
  if (message.payload != nullptr) copy.value = value_of(message);
  return copy;
}

TopicMark mark_of(const TopicReader::Message& message) {
  std::string facts;
  Encoder{facts}(message.time, message.key.value_or(""), message.value.value_or(""));
  return {message.partition, message.offset, digest(facts).low};
}

/// Notices a topic that was deleted and made again. Before 2.3, librdkafka tells no topic's id and reads on
/// at the old offsets, so this looks for a message that the topic had.
class TopicWatch {
 public:
  TopicWatch(Admin& admin, std::string topic, TopicMark mark)
      : admin_(admin),
        topic_(std::move(topic)),
        seeker_(seeking_consumer(admin.settings(), {{"auto.offset.reset", "error"}})),
        mark_(mark) {}

  /// `latest` was read before the call. It looks if `is_urgent`, or if it has not for a while.
  bool finds_replaced(const TopicMark& latest, bool is_urgent) {
    const auto rest = latest == mark_ ? std::chrono::seconds(10) : std::chrono::seconds(1);
    if (mark_.offset < 0) mark_ = latest;
    if (mark_.offset < 0 || (!is_urgent && Steady::now() < looked_at_ + rest)) return false;
    if (!may_be_same()) return true;
    looked_at_ = Steady::now();
    mark_ = latest;
    return false;
  }

 private:
  bool may_be_same() const {
    if (mark_.partition >= admin_.partitions_of(topic_)) return false;
    Reader reader(*seeker_, topic_);
    reader.start(mark_.partition, mark_.offset);
    const MessagePtr message = reader.next(kTimeout);
    const rd_kafka_resp_err_t error = message ? message->err : RD_KAFKA_RESP_ERR__TIMED_OUT;
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR && message->offset == mark_.offset)
      return mark_of(copy_of(*message)) == mark_;
    if (error != RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET && error != RD_KAFKA_RESP_ERR__PARTITION_EOF)
      seeker_->check(error, "read " + topic_);
    // The message has gone. Only retention and compaction may do that.
    const Admin::Range range = admin_.offsets_of(topic_, mark_.partition);
    if (mark_.offset < range.first) return true;
    // A new leader may not show it for a moment.
    const bool was_passed = error != RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET && message->offset > mark_.offset;
    return mark_.offset < range.end && (!was_passed || may_be_compacted());
  }

  bool may_be_compacted() const {
    try {
      return admin_.config_of(topic_)["cleanup.policy"] != "delete";
    } catch (const Problem&) {
      // A source needs no right to ask.
      return true;
    }
  }

  Admin& admin_;
  std::string topic_;
  std::unique_ptr<Client> seeker_;
  TopicMark mark_;
  Steady::time_point looked_at_ = Steady::time_point::min();
};

class KafkaTopicReader final : public TopicReader {
 public:
  KafkaTopicReader(Admin& admin, const std::string& topic, const TopicPosition& from)
      : admin_(admin),
        topic_(topic),
        consumer_(plain_consumer(admin.settings(), {{"auto.offset.reset", "error"},
                                                    {"queued.min.messages", "1000000"},
                                                    {"queued.max.messages.kbytes", "131072"}})),
        reader_(*consumer_, topic),
        next_(from.offsets),
        mark_(from.mark),
        watch_(admin, topic, from.mark) {}

  Batch read(size_t max_messages, size_t max_bytes, Micros patience) override {
    const int partitions = admin_.partitions_of(topic_);
    for (int32_t partition = 0; partition < partitions; ++partition) {
      if (!reader_.has(partition))
        reader_.start(partition, next_.try_emplace(partition, RD_KAFKA_OFFSET_BEGINNING).first->second);
    }
    Batch batch;
    for (size_t bytes = 0; batch.messages.size() < max_messages && bytes < max_bytes;) {
      const MessagePtr message = reader_.next(Millis(batch.messages.empty() ? patience / kMillisecond : 0));
      if (!message) break;
      take(*message, batch);
      bytes += message->len + message->key_len;
    }
    if (!batch.messages.empty()) mark_ = mark_of(batch.messages.back());
    batch.mark = mark_;
    if (watch_.finds_replaced(mark_, !batch.gap.empty())) {
      const std::string gap = topic_ + " was deleted and made again, or has lost its last messages";
      return {.messages = {}, .gap = gap, .mark = {}, .is_replaced = true};
    }
    for (const auto& [partition, offset] : next_)
      batch.behind += std::max<int64_t>(reader_.seen_end(partition) - std::max<int64_t>(offset, 0), 0);
    return batch;
  }

 private:
  void take(const rd_kafka_message_t& message, Batch& batch) {
    if (message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      next_[message.partition] = message.offset;
    } else if (message.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET && was_out_of_range(message)) {
      batch.gap = fmt::format("partition {} of {} no longer has the offset {}", message.partition, topic_,
                              next_[message.partition]);
      reader_.start(message.partition, next_[message.partition] = RD_KAFKA_OFFSET_BEGINNING);
    } else if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR) {
      throw consumer_->problem("read " + topic_, rd_kafka_message_errstr(&message));
    } else {
      batch.messages.push_back(copy_of(message));
      next_[message.partition] = message.offset + 1;
    }
  }

  /// The same error also reports a failure to find a partition's oldest message.
  bool was_out_of_range(const rd_kafka_message_t& message) { return next_[message.partition] >= 0; }

  Admin& admin_;
  std::string topic_;
  std::unique_ptr<Client> consumer_;
  Reader reader_;
  Offsets next_;
  TopicMark mark_;
  TopicWatch watch_;
};

class KafkaTopics final : public Topics {
 public:
  explicit KafkaTopics(const config::KafkaSettings& settings) : admin_(settings) {}

  std::unique_ptr<Publisher> publisher(const std::string& stream) override {
    return std::make_unique<KafkaPublisher>(admin_, stream);
  }

  std::unique_ptr<TopicReader> reader(const std::string& topic, const TopicPosition& from) override {
    admin_.partitions_of(topic);
    return std::make_unique<KafkaTopicReader>(admin_, topic, from);
  }

 private:
  Admin admin_;
};

}  // namespace

std::shared_ptr<Topics> open_topics(const config::KafkaSettings& settings) {
  return std::make_shared<KafkaTopics>(settings);
}

}  // namespace skua::kafka

#include "adapters/kafka/topics.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "adapters/kafka/admin.hpp"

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
    const PartitionList list = first_partition(topic_, RD_KAFKA_OFFSET_INVALID);
    const std::string action = "read the cursor in the group " + name_;
    consumer->check(rd_kafka_committed(consumer->get(), list.get(), 2 * kTimeout.count()), action);
    consumer->check(list->elems->err, action);
    return {static_cast<const char*>(list->elems->metadata), list->elems->metadata_size};
  }

  void publish(std::span<const Message> messages, const std::string& cursor) override {
    writer_.begin();
    for (const Message& message : messages) {
      if (!message.is_for_all) writer_.add(message.key, message.value);
      for (int partition = message.is_for_all ? admin_.partitions_of(topic_) : 0; partition-- > 0;)
        writer_.add(message.key, message.value, partition);
    }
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

class KafkaTopicReader final : public TopicReader {
 public:
  KafkaTopicReader(Admin& admin, const std::string& topic, Offsets from)
      : admin_(admin),
        topic_(topic),
        consumer_(plain_consumer(admin.settings(), {{"auto.offset.reset", "error"},
                                                    {"queued.min.messages", "1000000"},
                                                    {"queued.max.messages.kbytes", "131072"}})),
        reader_(*consumer_, topic),
        next_(std::move(from)) {}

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
      Message& taken = batch.messages.emplace_back(Message{message.partition, message.offset, {}, {}});
      if (message.key != nullptr) taken.key = key_of(message);
      if (message.payload != nullptr) taken.value = value_of(message);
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
};

class KafkaTopics final : public Topics {
 public:
  explicit KafkaTopics(const config::KafkaSettings& settings) : admin_(settings) {}

  std::unique_ptr<Publisher> publisher(const std::string& stream) override {
    return std::make_unique<KafkaPublisher>(admin_, stream);
  }

  std::unique_ptr<TopicReader> reader(const std::string& topic, const Offsets& from) override {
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

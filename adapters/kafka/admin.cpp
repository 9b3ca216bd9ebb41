#include "adapters/kafka/admin.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <thread>

namespace skua::kafka {
namespace {

constexpr Millis kFresh{1000};
constexpr Millis kMetadataTimeout{3000};

Properties keeping_everything() {
  return {{"cleanup.policy", "delete"}, {"retention.bytes", "-1"}, {"retention.ms", "-1"}};
}

}  // namespace

Admin::Admin(config::KafkaSettings settings)
    : settings_(std::move(settings)),
      client_(settings_, RD_KAFKA_PRODUCER,
              {{"isolation.level", "read_uncommitted"}, {"enable.idempotence", "false"}}) {}

Event Admin::ask(const std::string& action, const Send& send) const {
  const Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options(
      rd_kafka_AdminOptions_new(client_.get(), RD_KAFKA_ADMIN_OP_ANY));
  std::array<char, 256> ignored{};
  rd_kafka_AdminOptions_set_request_timeout(options.get(), kTimeout.count(), ignored.data(), ignored.size());
  rd_kafka_AdminOptions_set_operation_timeout(options.get(), kTimeout.count(), ignored.data(),
                                              ignored.size());
  const Queue queue(rd_kafka_queue_new(client_.get()));
  send(options.get(), queue.get());
  Event answer(rd_kafka_queue_poll(queue.get(), 2 * kTimeout.count()));
  client_.check(answer ? rd_kafka_event_error(answer.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT, action);
  return answer;
}

/// One request serves every topic that this process uses.
void Admin::refresh() {
  const rd_kafka_metadata_t* answer = nullptr;
  const auto error = rd_kafka_metadata(client_.get(), 0, nullptr, &answer, kMetadataTimeout.count());
  refreshed_at_ = Steady::now();
  for (auto& [name, known] : known_) known.shape = {answer == nullptr ? error : RD_KAFKA_RESP_ERR__TIMED_OUT};
  if (answer == nullptr) return;
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);
  for (const rd_kafka_metadata_topic_t& topic : std::span(metadata->topics, metadata->topic_cnt)) {
    const auto known = known_.find(topic.topic);
    if (known == known_.end()) continue;
    const bool is_led = std::ranges::any_of(std::span(topic.partitions, topic.partition_cnt),
                                            [](const auto& partition) { return partition.leader >= 0; });
    known->second.shape = {topic.err == RD_KAFKA_RESP_ERR_NO_ERROR && !is_led
                               ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE
                               : topic.err,
                           topic.partition_cnt, metadata->broker_cnt};
  }
}

Admin::Shape Admin::shape_of(const std::string& topic, Millis max_age) {
  const Steady::time_point asked_at = Steady::now();
  const std::lock_guard lock(mutex_);
  const bool is_new = !known_.contains(topic);
  if (is_new)
    known_.emplace(topic,
                   Known{client_.topic(topic), known_.empty() ? Shape() : known_.begin()->second.shape});
  // While the brokers are down, those who queued for the lock share one failure.
  const Shape& shape = known_.at(topic).shape;
  if (refreshed_at_ < asked_at - max_age || (is_new && shape.brokers > 0)) refresh();
  return shape;
}

int Admin::partitions_of(const std::string& topic) {
  const Shape shape = shape_of(topic, kFresh);
  client_.check(shape.error, "reach the topic " + topic);
  return shape.partitions;
}

void Admin::create(const std::string& topic, int partitions, int replicas, const Properties& config) const {
  const std::string action = "create the topic " + topic;
  std::array<char, 256> error{};
  const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> wish(
      rd_kafka_NewTopic_new(topic.c_str(), partitions, replicas, error.data(), error.size()));
  if (!wish) throw client_.problem(action, error.data());
  for (const auto& [name, value] : config)
    rd_kafka_NewTopic_set_config(wish.get(), name.c_str(), value.c_str());
  const Event answer = ask(action, [&](auto* options, auto* queue) {
    rd_kafka_NewTopic_t* one = wish.get();
    rd_kafka_CreateTopics(client_.get(), &one, 1, options, queue);
  });
  size_t count = 0;
  const auto** results =
      rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(answer.get()), &count);
  for (const rd_kafka_topic_result_t* result : std::span(results, count)) {
    const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) continue;
    const char* cause = rd_kafka_topic_result_error_string(result);
    throw client_.problem(action, cause != nullptr ? cause : rd_kafka_err2str(code));
  }
}

void Admin::ensure(const std::string& topic, int partitions, Properties config) {
  if (const Shape shape = shape_of(topic, kFresh); shape.error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
    const int replicas = settings_.replicas > 0 ? settings_.replicas : std::clamp(shape.brokers, 1, 3);
    config.insert({{"min.insync.replicas", std::to_string(replicas / 2 + 1)},
                   {"unclean.leader.election.enable", "false"}});
    // Kafka leaves durability to the replicas. A lone copy has to reach the disk.
    if (replicas == 1) config.emplace("flush.messages", "1");
    create(topic, partitions, replicas, config);
    const Steady::time_point deadline = Steady::now() + kTimeout;
    while (shape_of(topic, Millis(0)).error != RD_KAFKA_RESP_ERR_NO_ERROR && Steady::now() < deadline)
      std::this_thread::sleep_for(Millis(20));
  }
  partitions_of(topic);
}

void Admin::ensure_log(const std::string& topic) {
  Properties config = keeping_everything();
  // Trimmed records leave the disk a segment at a time. A broker maps two files for each, and Linux lets it
  // map about 65,000, so they must be few.
  config.insert(
      {{"segment.bytes", "134217728"}, {"segment.ms", "86400000"}, {"max.message.bytes", "1048588"}});
  ensure(topic, 1, std::move(config));
}

void Admin::check_log(const std::string& topic) {
  if (const int partitions = partitions_of(topic); partitions != 1)
    throw unavailable(
        fmt::format("the Kafka topic {} has {} partitions, and must have one", topic, partitions));
  Properties config = config_of(topic);
  for (const auto& [name, value] : keeping_everything()) {
    if (config[name] == value) continue;
    throw unavailable(fmt::format("the Kafka topic {} has {}={}, and would lose records; set it to {}", topic,
                                  name, config[name], value));
  }
}

Properties Admin::config_of(const std::string& topic) const {
  const std::string action = "describe the topic " + topic;
  const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> wish(
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
  const Event answer = ask(action, [&](auto* options, auto* queue) {
    rd_kafka_ConfigResource_t* one = wish.get();
    rd_kafka_DescribeConfigs(client_.get(), &one, 1, options, queue);
  });
  size_t count = 0;
  const auto** results =
      rd_kafka_DescribeConfigs_result_resources(rd_kafka_event_DescribeConfigs_result(answer.get()), &count);
  Properties config;
  for (const rd_kafka_ConfigResource_t* result : std::span(results, count)) {
    client_.check(rd_kafka_ConfigResource_error(result), action);
    const auto** entries = rd_kafka_ConfigResource_configs(result, &count);
    for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
      if (const char* value = rd_kafka_ConfigEntry_value(entry))
        config[rd_kafka_ConfigEntry_name(entry)] = value;
    }
  }
  return config;
}

/// Before librdkafka 2.3, rd_kafka_query_watermark_offsets waits for a dead leader until that is back.
int64_t Admin::look_up(const std::string& topic, int32_t partition, int64_t which) const {
  // The leader of a new topic may learn of it a moment after the broker that told of it.
  for (const Steady::time_point deadline = Steady::now() + kFresh;; std::this_thread::sleep_for(Millis(20))) {
    const PartitionList list = one_partition(topic, which, partition);
    rd_kafka_resp_err_t code =
        rd_kafka_offsets_for_times(client_.get(), list.get(), kMetadataTimeout.count());
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) code = list->elems->err;
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR && list->elems->offset >= 0) return list->elems->offset;
    if (Steady::now() >= deadline)
      throw client_.problem("find the offsets of " + topic, rd_kafka_err2str(code));
  }
}

Admin::Range Admin::offsets_of(const std::string& topic, int32_t partition) {
  partitions_of(topic);
  return {look_up(topic, partition, RD_KAFKA_OFFSET_BEGINNING),
          look_up(topic, partition, RD_KAFKA_OFFSET_END)};
}

void Admin::delete_before(const std::string& topic, int64_t offset) const {
  const std::string action = "trim the topic " + topic;
  const Owned<rd_kafka_DeleteRecords_t, rd_kafka_DeleteRecords_destroy> wish(
      rd_kafka_DeleteRecords_new(one_partition(topic, offset).get()));
  const Event answer = ask(action, [&](auto* options, auto* queue) {
    rd_kafka_DeleteRecords_t* one = wish.get();
    rd_kafka_DeleteRecords(client_.get(), &one, 1, options, queue);
  });
  const auto* results =
      rd_kafka_DeleteRecords_result_offsets(rd_kafka_event_DeleteRecords_result(answer.get()));
  for (const rd_kafka_topic_partition_t& result : std::span(results->elems, results->cnt))
    client_.check(result.err, action);
}

}  // namespace skua::kafka

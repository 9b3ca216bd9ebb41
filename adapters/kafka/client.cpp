#include "adapters/kafka/client.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <syslog.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <future>
#include <thread>

namespace skua::kafka {
namespace {

/// What Skua's promises rest on, with librdkafka's other names for them.
constexpr auto kReserved = std::to_array<std::string_view>({"acks",
                                                            "request.required.acks",
                                                            "auto.offset.reset",
                                                            "allow.auto.create.topics",
                                                            "bootstrap.servers",
                                                            "metadata.broker.list",
                                                            "enable.auto.commit",
                                                            "auto.commit.enable",
                                                            "enable.auto.offset.store",
                                                            "enable.idempotence",
                                                            "enable.partition.eof",
                                                            "group.id",
                                                            "group.instance.id",
                                                            "isolation.level",
                                                            "partition.assignment.strategy",
                                                            "partitioner",
                                                            "session.timeout.ms",
                                                            "heartbeat.interval.ms",
                                                            "transactional.id",
                                                            "message.max.bytes",
                                                            "batch.size",
                                                            "queue.buffering.max.messages",
                                                            "queue.buffering.max.kbytes"});

Properties properties_of(const config::KafkaSettings& settings, const Properties& own) {
  for (const auto& [name, value] : settings.properties) {
    if (std::ranges::count(kReserved, name) > 0)
      throw invalid("kafka.properties", fmt::format("kafka.properties: Skua sets {} itself", quoted(name)));
  }
  Properties all = settings.properties;
  all.insert(own.begin(), own.end());
  all.insert({{"bootstrap.servers", settings.brokers},
              {"client.id", settings.prefix},
              {"allow.auto.create.topics", "false"},
              {"socket.nagle.disable", "true"},
              {"socket.keepalive.enable", "true"},
              {"socket.timeout.ms", "10000"},
              {"reconnect.backoff.max.ms", "1000"},
              {"retry.backoff.ms", "20"},
              {"fetch.error.backoff.ms", "100"},
              {"log.thread.name", "false"}});
  return all;
}

Properties with_transactions(const std::string& id, Properties own) {
  own.insert({{"transactional.id", id},
              {"transaction.timeout.ms", "60000"},
              // The caller bounds a transaction.
              {"queue.buffering.max.messages", "2147483647"},
              {"queue.buffering.max.kbytes", "2147483647"}});
  return own;
}

rd_kafka_error_t* send_note(const Client& producer, const std::string& topic, const std::string& group,
                            const std::string& note) {
  const PartitionList list = one_partition(topic, 0);
  // The list frees it.
  list->elems->metadata =
      std::memcpy(rd_kafka_mem_malloc(nullptr, note.size() + 1), note.c_str(), note.size() + 1);
  list->elems->metadata_size = note.size();
  const Owned<rd_kafka_consumer_group_metadata_t, rd_kafka_consumer_group_metadata_destroy> metadata(
      rd_kafka_consumer_group_metadata_new(group.c_str()));
  return rd_kafka_send_offsets_to_transaction(producer.get(), list.get(), metadata.get(), kTimeout.count());
}

}  // namespace

PartitionList one_partition(const std::string& topic, int64_t offset, int32_t partition) {
  PartitionList list(rd_kafka_topic_partition_list_new(1));
  rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition)->offset = offset;
  return list;
}

rd_kafka_message_t message_of(std::string_view key, std::string_view value) {
  rd_kafka_message_t message{};
  message.key = const_cast<char*>(key.data());
  message.key_len = key.size();
  message.payload = const_cast<char*>(value.data());
  message.len = value.size();
  return message;
}

Problem unavailable(const std::string& message) { return {Fault::Unavailable, "kafka_unavailable", message}; }

Client::Client(const config::KafkaSettings& settings, rd_kafka_type_t type, const Properties& own,
               int events) {
  Owned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf(rd_kafka_conf_new());
  std::array<char, 512> error{};
  const auto refusal = [&] {
    return invalid("kafka.properties", fmt::format("kafka.properties: {}", error.data()));
  };
  for (const auto& [name, value] : properties_of(settings, own)) {
    if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), error.data(), error.size()) !=
        RD_KAFKA_CONF_OK)
      throw refusal();
  }
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_log_cb(conf.get(), hear);
  rd_kafka_conf_set_events(conf.get(), events);
  // Without reports, a commit looks only every 10 ms whether its messages have arrived.
  if (type == RD_KAFKA_PRODUCER)
    rd_kafka_conf_set_dr_msg_cb(conf.get(), [](rd_kafka_t*, const rd_kafka_message_t*, void*) {});
  handle_ = rd_kafka_new(type, conf.get(), error.data(), error.size());
  if (handle_ == nullptr) throw refusal();
  std::ignore = conf.release();
}

Client::~Client() {
  if (rd_kafka_type(handle_) == RD_KAFKA_PRODUCER) {
    rd_kafka_purge(handle_, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    rd_kafka_poll(handle_, 0);
  }
  rd_kafka_destroy_flags(handle_, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

void Client::hear(const rd_kafka_t* handle, int level, const char* facility, const char* text) {
  spdlog::debug("librdkafka {}: {}", facility, text);
  if (handle == nullptr || level > LOG_ERR || std::string_view(facility) != "FAIL") return;
  auto& client = *static_cast<Client*>(rd_kafka_opaque(handle));
  const std::lock_guard lock(client.mutex_);
  client.failure_ = text;
  // It repeats its nonce, which Kafka 4 takes for a wrong password.
  constexpr int kScramIsMended = 0x02060100;
  if (client.failure_.find("mechanism SCRAM") != std::string::npos && rd_kafka_version() < kScramIsMended) {
    client.failure_ += fmt::format(
        "; Kafka 4 refuses all SCRAM logins of librdkafka {}, so use 2.6.1 or later, or another mechanism",
        rd_kafka_version_str());
  }
  client.failed_at_ = Steady::now();
}

TopicHandle Client::topic(const std::string& name) const {
  TopicHandle topic(rd_kafka_topic_new(handle_, name.c_str(), nullptr));
  if (!topic) throw problem("open " + name, rd_kafka_err2str(rd_kafka_last_error()));
  return topic;
}

Problem Client::problem(std::string_view action, std::string_view cause) const {
  // librdkafka repeats a failure that lasts every 30 s.
  constexpr std::chrono::seconds kRecent{40};
  const std::lock_guard lock(mutex_);
  const bool is_recent = !failure_.empty() && Steady::now() - failed_at_ < kRecent;
  return unavailable(fmt::format("Kafka could not {}: {}{}{}", action, cause, is_recent ? "; " : "",
                                 is_recent ? failure_ : ""));
}

void Client::check(rd_kafka_resp_err_t code, std::string_view action) const {
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw problem(action, rd_kafka_err2str(code));
}

void Client::check(rd_kafka_error_t* error, std::string_view action) const {
  const Owned<rd_kafka_error_t, rd_kafka_error_destroy> owned(error);
  if (!owned) return;
  for (const auto code : {rd_kafka_error_code(error), rd_kafka_fatal_error(handle_, nullptr, 0)}) {
    if (code == RD_KAFKA_RESP_ERR__FENCED || code == RD_KAFKA_RESP_ERR_PRODUCER_FENCED ||
        code == RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH)
      throw Problem(Fault::Unavailable, "fenced", "another node has taken the site over; try again");
  }
  throw problem(action, rd_kafka_error_string(error));
}

std::unique_ptr<Client> plain_consumer(const config::KafkaSettings& settings, Properties own) {
  own.insert({{"isolation.level", "read_committed"},
              {"enable.auto.commit", "false"},
              {"enable.auto.offset.store", "false"},
              {"enable.partition.eof", "true"},
              {"auto.offset.reset", "earliest"},
              {"check.crcs", "true"}});
  return std::make_unique<Client>(settings, RD_KAFKA_CONSUMER, own);
}

std::unique_ptr<Client> seeking_consumer(const config::KafkaSettings& settings, Properties own) {
  own.insert({{"fetch.wait.max.ms", "5"}, {"fetch.message.max.bytes", "16384"}});
  return plain_consumer(settings, std::move(own));
}

Reader::Reader(const Client& consumer, const std::string& topic)
    : consumer_(consumer), topic_(consumer.topic(topic)), queue_(rd_kafka_queue_new(consumer.get())) {}

Reader::~Reader() {
  for (const int32_t partition : started_) rd_kafka_consume_stop(topic_.get(), partition);
}

void Reader::start(int32_t partition, int64_t offset) {
  if (started_.erase(partition) > 0) rd_kafka_consume_stop(topic_.get(), partition);
  if (rd_kafka_consume_start_queue(topic_.get(), partition, offset, queue_.get()) != 0)
    consumer_.check(rd_kafka_last_error(), "read a topic");
  started_.insert(partition);
}

MessagePtr Reader::next(Millis patience) {
  return MessagePtr(
      rd_kafka_consume_queue(queue_.get(), static_cast<int>(std::max(patience, Millis(0)).count())));
}

int64_t Reader::seen_end(int32_t partition) const {
  int64_t low = -1;
  int64_t high = -1;
  rd_kafka_get_watermark_offsets(consumer_.get(), rd_kafka_topic_name(topic_.get()), partition, &low, &high);
  return high;
}

Transactor::Transactor(const config::KafkaSettings& settings, const std::string& id, const std::string& topic,
                       Properties own)
    : producer_(std::make_shared<Client>(settings, RD_KAFKA_PRODUCER, with_transactions(id, std::move(own)))),
      name_(topic),
      topic_(producer_->topic(topic)) {
  // The first use of transactions makes the brokers create a topic for them.
  rd_kafka_error_t* error = rd_kafka_init_transactions(producer_->get(), 2 * kTimeout.count());
  const bool is_late = rd_kafka_error_code(error) == RD_KAFKA_RESP_ERR__TIMED_OUT;
  producer_->check(error, fmt::format("start a writer for {}{}", name_, is_late ? kTooFewBrokers : ""));
}

int32_t Transactor::partition_for(std::string_view key, int32_t partitions) const {
  return rd_kafka_msg_partitioner_murmur2(topic_.get(), key.data(), key.size(), partitions, nullptr, nullptr);
}

void Transactor::begin() {
  if (std::exchange(is_open_, true)) return;
  bytes_ = 0;
  producer_->check(rd_kafka_begin_transaction(producer_->get()), "write to " + name_);
}

void Transactor::add(int32_t partition, std::span<rd_kafka_message_t> messages) {
  begin();
  // This frees the messages that have arrived.
  rd_kafka_poll(producer_->get(), 0);
  rd_kafka_produce_batch(topic_.get(), partition, RD_KAFKA_MSG_F_COPY, messages.data(),
                         static_cast<int>(messages.size()));
  for (const rd_kafka_message_t& message : messages) {
    bytes_ += message.len;
    if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR)
      producer_->check(rd_kafka_error_new(message.err, "%s", rd_kafka_err2str(message.err)),
                       "write to " + name_);
  }
}

/// While the group's coordinator is down, librdkafka's call ignores its timeout. So it gets a thread that can
/// be left behind, with the producer, to end when the coordinator is back.
void Transactor::add_note(const std::string& group, const std::string& note) {
  begin();
  const std::string action = "store a cursor in the group " + group;
  std::packaged_task task([producer = producer_, topic = name_, group, note, action] {
    producer->check(send_note(*producer, topic, group, note), action);
  });
  std::future<void> sent = task.get_future();
  std::thread sender(std::move(task));
  if (sent.wait_for(2 * kTimeout) != std::future_status::ready) {
    // It may outlast the logger.
    rd_kafka_set_log_level(producer_->get(), LOG_EMERG);
    sender.detach();
    throw producer_->problem(action, "the group's coordinator does not answer");
  }
  sender.join();
  sent.get();
}

void Transactor::commit() {
  constexpr size_t kLeastBytesPerMillisecond = 2000;
  const auto timeout = static_cast<int>(kTimeout.count() + bytes_ / kLeastBytesPerMillisecond);
  producer_->check(rd_kafka_commit_transaction(producer_->get(), timeout), "write to " + name_);
  is_open_ = false;
}

}  // namespace skua::kafka

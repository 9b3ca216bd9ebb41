#include <spdlog/spdlog.h>

#include <atomic>
#include <span>
#include <thread>

#include "adapters/kafka/node.hpp"

// The nodes that may write are a consumer group over the logs' topics. It only shares them out: no member
// reads through it, and it is the fence that keeps two writers apart.

namespace skua::kafka {
namespace {

/// The least that brokers allow by default.
constexpr Millis kSession{6000};
constexpr Millis kHeartbeat{500};
/// A group waits a session for members that have died, and 3 s for its first ones.
constexpr Millis kPatienceToJoin{10'000};
constexpr Millis kLook{100};

class GroupMember final : public Membership {
 public:
  explicit GroupMember(std::shared_ptr<Node> node)
      : node_(std::move(node)),
        consumer_(
            std::make_unique<Client>(node_->admin.settings(), RD_KAFKA_CONSUMER,
                                     Properties{{"group.id", node_->admin.settings().prefix + ".writers"},
                                                {"partition.assignment.strategy", "cooperative-sticky"},
                                                {"session.timeout.ms", std::to_string(kSession.count())},
                                                {"heartbeat.interval.ms", std::to_string(kHeartbeat.count())},
                                                {"max.poll.interval.ms", "30000"},
                                                {"enable.auto.commit", "false"}},
                                     RD_KAFKA_EVENT_REBALANCE)),
        events_(rd_kafka_queue_get_consumer(consumer_->get())),
        listener_([this](const std::stop_token& stop) {
          while (!stop.stop_requested()) listen();
        }),
        subscriber_([this](const std::stop_token& stop) {
          for (; !stop.stop_requested(); std::this_thread::sleep_for(kLook)) subscribe();
        }) {}

  GroupMember(const GroupMember&) = delete;
  GroupMember& operator=(const GroupMember&) = delete;
  ~GroupMember() override {
    subscriber_ = {};
    listener_ = {};
    // The last revocation comes on a queue of the caller's.
    events_.reset(rd_kafka_queue_new(consumer_->get()));
    rd_kafka_error_destroy(rd_kafka_consumer_close_queue(consumer_->get(), events_.get()));
    const Steady::time_point deadline = Steady::now() + kSession / 3;
    while (rd_kafka_consumer_closed(consumer_->get()) == 0 && Steady::now() < deadline) listen();
    const bool is_closed = rd_kafka_consumer_closed(consumer_->get()) != 0;
    events_.reset();
    // Before 2.3, librdkafka aborts if it destroys a sticky assignor that has had no assignment. And it may
    // wait long for a consumer that is still closing.
    if (!is_closed || (!has_had_assignment_ && !subscribed_.empty())) abandon(std::move(consumer_));
  }

  void offer(const std::set<std::string>& logs) override {
    const std::lock_guard lock(mutex_);
    offered_ = logs;
    if (!asked_at_ && !logs.empty()) asked_at_ = Steady::now();
  }

  std::set<std::string> owned() override {
    const std::lock_guard lock(mutex_);
    const Steady::time_point now = Steady::now();
    return now < doubted_until_ || was_frozen(now) ? std::set<std::string>() : owned_;
  }

  std::string trouble() override {
    const std::lock_guard lock(mutex_);
    if (has_had_assignment_ || !asked_at_ || Steady::now() - *asked_at_ < kPatienceToJoin) return {};
    return fmt::format("Kafka does not let this node into the group {}.writers{}",
                       node_->admin.settings().prefix,
                       last_error_.empty() ? std::string(kTooFewBrokers) : ": " + last_error_);
  }

 private:
  static void abandon(std::unique_ptr<Client> consumer) {
    static std::mutex mutex;
    static auto* const kAbandoned = new std::vector<std::unique_ptr<Client>>;
    const std::lock_guard lock(mutex);
    kAbandoned->push_back(std::move(consumer));
  }

  /// For so long that the group may have gone on without this node.
  bool was_frozen(Steady::time_point now) const { return now - listened_at_ > kSession - 2 * kHeartbeat; }

  void listen() {
    const Event event(rd_kafka_queue_poll(events_.get(), kLook.count()));
    {
      const std::lock_guard lock(mutex_);
      const Steady::time_point now = Steady::now();
      // The next heartbeats tell.
      if (was_frozen(now)) doubted_until_ = now + 4 * kHeartbeat;
      listened_at_ = now;
    }
    if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_REBALANCE) {
      rebalance(*event);
    } else if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_ERROR) {
      report(rd_kafka_event_error_string(event.get()));
    }
  }

  void rebalance(rd_kafka_event_t& event) {
    const bool gains = rd_kafka_event_error(&event) == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    if (gains) has_had_assignment_ = true;
    const rd_kafka_topic_partition_list_t* topics = rd_kafka_event_topic_partition_list(&event);
    for (const rd_kafka_topic_partition_t& topic : std::span(topics->elems, topics->cnt)) {
      const std::string log = std::string(topic.topic).substr(node_->topic_of("").size());
      const std::lock_guard lock(mutex_);
      gains ? void(owned_.insert(log)) : void(owned_.erase(log));
    }
    // The group's record of who has what is kept apart from the partitions to fetch, which are none.
    const PartitionList none(rd_kafka_topic_partition_list_new(0));
    rd_kafka_error_destroy(
        (gains ? rd_kafka_incremental_assign : rd_kafka_incremental_unassign)(consumer_->get(), none.get()));
  }

  void subscribe() {
    std::unique_lock lock(mutex_);
    const std::set<std::string> logs = offered_;
    lock.unlock();
    if (logs == subscribed_) return;
    try {
      const PartitionList topics(rd_kafka_topic_partition_list_new(static_cast<int>(logs.size())));
      for (const std::string& log : logs) {
        node_->admin.ensure_log(node_->topic_of(log));
        rd_kafka_topic_partition_list_add(topics.get(), node_->topic_of(log).c_str(), RD_KAFKA_PARTITION_UA);
      }
      consumer_->check(logs.empty() ? rd_kafka_unsubscribe(consumer_->get())
                                    : rd_kafka_subscribe(consumer_->get(), topics.get()),
                       "join the writers' group");
      subscribed_ = logs;
    } catch (const Problem& problem) {
      report(problem.what());
    }
  }

  void report(std::string_view trouble) {
    const std::lock_guard lock(mutex_);
    last_error_ = trouble;
    if (Steady::now() < quiet_until_) return;
    quiet_until_ = Steady::now() + std::chrono::minutes(1);
    spdlog::warn("the writers' group: {}", trouble);
  }

  std::shared_ptr<Node> node_;
  std::unique_ptr<Client> consumer_;
  Queue events_;
  std::atomic<bool> has_had_assignment_ = false;
  std::set<std::string> subscribed_;

  std::mutex mutex_;
  std::set<std::string> offered_;
  std::set<std::string> owned_;
  Steady::time_point listened_at_ = Steady::now();
  Steady::time_point doubted_until_;
  Steady::time_point quiet_until_;
  std::optional<Steady::time_point> asked_at_;
  std::string last_error_;

  std::jthread listener_;
  /// Apart from the listener, since it may wait for the brokers.
  std::jthread subscriber_;
};

}  // namespace

std::unique_ptr<Membership> join_group(std::shared_ptr<Node> node) {
  return std::make_unique<GroupMember>(std::move(node));
}

}  // namespace skua::kafka

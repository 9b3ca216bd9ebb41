#include "adapters/kafka/cluster.hpp"

#include "adapters/kafka/node.hpp"

namespace skua::kafka {
namespace {

/// A topic in which the first message with a key settles it.
class Facts {
 public:
  explicit Facts(Node& node) : node_(node), topic_(node.admin.settings().prefix + ".facts.v1") {}

  std::map<std::string, std::string> all() {
    node_.admin.ensure_log(topic_);
    const int64_t end = node_.admin.offsets_of(topic_).end;
    const std::lock_guard lock(mutex_);
    if (next_ >= end) return facts_;
    Reader reader(*node_.seeker, topic_);
    reader.start(0, next_);
    while (next_ < end) {
      const MessagePtr message = reader.next(kTimeout);
      if (message && message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) continue;
      node_.seeker->check(message ? message->err : RD_KAFKA_RESP_ERR__TIMED_OUT, "read " + topic_);
      facts_.emplace(key_of(*message), value_of(*message));
      next_ = message->offset + 1;
    }
    return facts_;
  }

  std::string agree(const std::string& key, const std::string& proposal) {
    if (auto facts = all(); facts.contains(key)) return facts[key];
    node_.admin.check_log(topic_);
    const Client producer(node_.admin.settings(), RD_KAFKA_PRODUCER, {{"acks", "all"}, {"linger.ms", "0"}});
    if (rd_kafka_produce(producer.topic(topic_).get(), 0, RD_KAFKA_MSG_F_COPY,
                         const_cast<char*>(proposal.data()), proposal.size(), key.data(), key.size(),
                         nullptr) != 0)
      producer.check(rd_kafka_last_error(), "write to " + topic_);
    producer.check(rd_kafka_flush(producer.get(), kTimeout.count()), "write to " + topic_);
    if (auto facts = all(); facts.contains(key)) return facts[key];
    throw producer.problem("write to " + topic_, "the brokers refused the message");
  }

 private:
  Node& node_;
  const std::string topic_;
  std::mutex mutex_;
  std::map<std::string, std::string> facts_;
  int64_t next_ = 0;
};

class KafkaCluster final : public ClusterService {
 public:
  explicit KafkaCluster(const config::KafkaSettings& settings) : node_(std::make_shared<Node>(settings)) {}

  std::string agree(const std::string& key, const std::string& proposal) override {
    return facts_.agree(key, proposal);
  }
  std::map<std::string, std::string> facts() override { return facts_.all(); }
  std::unique_ptr<Membership> join() override { return join_group(node_); }

  std::shared_ptr<SharedLog> open_log(const std::string& name) override {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<SharedLog>& log = logs_[name];
    if (!log) log = kafka::open_log(node_, name);
    return log;
  }

 private:
  std::shared_ptr<Node> node_;
  Facts facts_{*node_};
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<SharedLog>> logs_;
};

}  // namespace

std::shared_ptr<ClusterService> open_cluster(const config::KafkaSettings& settings) {
  return std::make_shared<KafkaCluster>(settings);
}

}  // namespace skua::kafka

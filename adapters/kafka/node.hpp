#pragma once

#include "adapters/kafka/admin.hpp"
#include "core/ports/cluster.hpp"

namespace skua::kafka {

/// What the logs of one process share, so that its connections and fetches do not grow with its sites.
struct Node {
  explicit Node(const config::KafkaSettings& settings)
      : admin(settings),
        follower(
            plain_consumer(settings, {{"fetch.wait.max.ms", "250"}, {"fetch.message.max.bytes", "8388608"}})),
        seeker(seeking_consumer(settings)) {}

  std::string topic_of(const std::string& log) const { return admin.settings().prefix + ".log." + log; }

  Admin admin;
  /// Its fetches wait at the broker for news, so a partition that it starts on must wait too.
  std::unique_ptr<Client> follower;
  std::unique_ptr<Client> seeker;
};

/// A node may have one at a time for each name.
std::unique_ptr<SharedLog> open_log(std::shared_ptr<Node> node, const std::string& name);
std::unique_ptr<Membership> join_group(std::shared_ptr<Node> node);

}  // namespace skua::kafka

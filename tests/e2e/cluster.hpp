#pragma once

#include <list>

#include "e2e/harness.hpp"
#include "e2e/kafka_server.hpp"

namespace skua::e2e {

/// Nodes on the shared broker. A test's suite must have a name that starts with `Kafka`.
class ClusterTest : public testing::Test {
 protected:
  /// Starts a node on an empty folder. `cluster` are members of that section, and `more` further lines.
  Server& add_node(std::string_view cluster = "role: auto", std::string_view more = {}) {
    return nodes.emplace_back(config_of(cluster, more));
  }
  std::string config_of(std::string_view cluster, std::string_view more = {}) const {
    return kafka.config() + common + "cluster: {" + std::string(cluster) + "}\n" + std::string(more);
  }
  std::string shared_storage() const { return "storage: {url: 'file://" + storage.path().string() + "'}\n"; }

  /// Kills a node, and removes its disk.
  void destroy(Server& node) {
    node.kill();
    nodes.remove_if([&](const Server& other) { return &other == &node; });
  }

  static Doc standing(const Client& node, std::string_view site = "default") {
    try {
      for (const Doc& entry : node.get("/cluster/v1")["sites"].children()) {
        if (entry["site"].str() == site) return entry;
      }
    } catch (const NoReply&) {
      return Doc(R"({"role": "stopped"})");
    }
    return Doc(R"({"role": "unknown"})");
  }

  /// Waits until there is one.
  Server& writer(std::string_view site = "default", const Server* but = nullptr) {
    Server* found = nullptr;
    const bool exists = eventually([&] {
      for (Server& node : nodes) {
        if (&node != but && standing(node, site)["role"].str() == "writer") found = &node;
      }
      return found != nullptr;
    });
    if (!exists) throw std::runtime_error("no node became the writer");
    return *found;
  }

  /// The parameter with which a read waits for all that the writer has now.
  std::string up_to_date(std::string_view site = "default") {
    return "minCursor=" + standing(writer(site), site)["cursor"].str();
  }

  KafkaServer& kafka = KafkaServer::shared();
  TempDir storage;
  /// Lines of every node's config.
  std::string common;
  std::list<Server> nodes;
};

}  // namespace skua::e2e

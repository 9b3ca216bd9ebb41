#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/catalog/ids.hpp"

namespace skua::config {

/// An upstream topic that a site ingests.
struct KafkaSource {
  /// Unique in its site. The topic's, unless it is given.
  std::string name;
  std::string topic;
  std::string site = "default";
  bool is_signals = false;
  ItemType item_type = ItemType::Product;
  /// PUT or PATCH.
  std::string method = "PUT";
  /// `NAME` or `NAME@VERSION`. Empty for none.
  std::string mapping;
};

struct KafkaSettings {
  /// Empty for no Kafka.
  std::string brokers;
  /// Starts the names of Skua's own topics, groups and transactional ids.
  std::string prefix = "skua";
  /// Empty for no sink.
  std::string out_topic = "streaming.engine.out";
  /// Of the topics that Skua creates. 0 for as many as there are brokers, up to three.
  int replicas = 0;
  /// For librdkafka. They may hold passwords.
  std::map<std::string, std::string> properties;
  std::vector<KafkaSource> sources;
};

}  // namespace skua::config

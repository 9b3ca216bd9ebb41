#pragma once

#include "config/kafka.hpp"
#include "core/ports/cluster.hpp"

namespace skua::kafka {

/// Waits for no broker. Throws a Problem (Invalid) for properties that librdkafka refuses.
std::shared_ptr<ClusterService> open_cluster(const config::KafkaSettings& settings);

}  // namespace skua::kafka

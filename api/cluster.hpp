#pragma once

#include <thread>

#include "api/routes.hpp"

namespace skua::api {

Routes cluster_routes();

/// How far a site's run on this node is behind the cluster's log. Nothing, on a writer that can reach Kafka.
struct Staleness {
  uint64_t records = 0;
  Micros time = 0;
};
Staleness staleness_of(const Site& site);

/// Until it is stopped: takes the searches that followers have recorded to their sites' writers, and brings
/// back what those have learned.
void relay_between_nodes(const Service& service, const std::stop_token& stop);

}  // namespace skua::api

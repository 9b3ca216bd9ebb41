#pragma once

#include "actors/runtime.hpp"

namespace skua::actors {

/// Whether the sites have a Kafka sink.
inline bool publishes_deltas(const Environment& environment) {
  return environment.registry.topics && !environment.settings.kafka.out_topic.empty();
}

/// Publishes each delta of the site's stream once.
Self::Factory<SinkActor> kafka_sink(SitePtr site);

/// Starts an actor for each of the site's `kafka.sources`, as children of the site's.
void start_sources(Self& self, const SitePtr& site);

}  // namespace skua::actors

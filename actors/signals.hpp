#pragma once

#include "actors/runtime.hpp"

namespace skua::signals {
class Lake;
}

namespace skua::actors {

/// Starts the signals' log and their consumer as children of the site's actor.
void start_signals(Self& self, const SitePtr& site);

/// Writes the site's deltas to the catalog's table. Raising `restarts` ends the call in which it waits.
Self::Factory<SinkActor> storage_sink(SitePtr site, std::shared_ptr<std::atomic<uint64_t>> restarts);

/// The job `signals.compact`, for both of a site's tables. It also applies their retention.
void compact_signals(Self& self, const JobCall& call);

/// Starts that job ahead of its time if the table has gathered many raw files.
void compact_if_crowded(const Site& site, signals::Lake& lake);

}  // namespace skua::actors

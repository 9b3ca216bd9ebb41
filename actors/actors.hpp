#pragma once

#include "actors/runtime.hpp"

// How to start each actor. protocol/messages.hpp says what each does.

namespace skua::actors {

/// Starts these sites. They are listed in the registry before this returns.
Self::Factory<SupervisorActor> supervisor_actor(Registry& registry, std::map<std::string, SiteStorage> sites);

Self::Factory<SiteActor> site_actor(std::string name, SiteStorage storage, Address<SiteActor> address);

/// The site's first `logged_names` names are in the log already. `epoch` is from Log::fence.
Self::Factory<LogActor> log_actor(SitePtr site, uint64_t epoch, size_t logged_names);
Self::Factory<CheckpointerActor> checkpointer_actor(SitePtr site);
Self::Factory<CollectionActor> collection_actor(SitePtr site, CollectionNo number);

/// `first` is a new snapshot's image, which its first start takes in place of reading the checkpoint.
Self::Factory<SnapshotActor> snapshot_actor(SitePtr site, SnapshotNo number, LiveSnapshotPtr live,
                                            std::shared_ptr<Image> first);

/// What a delta actor and its sinks work on.
struct Source {
  SitePtr site;
  SnapshotNo snapshot = 0;
  LiveSnapshotPtr live;
  std::shared_ptr<const Store> store;
  Address<DeltaActor> delta;
};

Self::Factory<DeltaActor> delta_actor(Source source);
Self::Factory<SinkActor> find_sink(Source source);

/// Lists the site's sinks on its board before this returns, since each delta actor reads them from there.
Self::Factory<SinksActor> sinks_actor(const Environment& environment, SitePtr site);
/// Runs one of Environment::mirrors. Raising `restarts` ends the call in which it waits.
Self::Factory<SinkActor> mirror_sink(SitePtr site, std::string sink,
                                     std::shared_ptr<std::atomic<uint64_t>> restarts);

}  // namespace skua::actors

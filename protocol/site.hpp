#pragma once

#include <atomic>
#include <limits>

#include "core/alerts/intake.hpp"
#include "core/base/directory.hpp"
#include "core/ports/storage.hpp"
#include "core/site/progress.hpp"
#include "core/site/sink_board.hpp"
#include "core/site/site_view.hpp"
#include "protocol/jobs.hpp"
#include "protocol/messages.hpp"
#include "protocol/roster.hpp"
#include "protocol/sinks.hpp"

namespace skua {
class Analyst;
class Node;
class ObjectStore;
class Topics;
}  // namespace skua

namespace skua::parquet {
class Writer;
}

namespace skua::signals {
struct Lakes;
}

namespace skua::find {
class Index;
}

// What actors publish, so that a read never waits in a mailbox. Any thread may use all of it.

namespace skua::protocol {

struct SiteSignals;
struct SourceStatus;

class Feeds;

/// A snapshot that is in memory. It outlives restarts of its actors, so reads go on through them.
struct LiveSnapshot {
  static constexpr Sequence kNoAppend = std::numeric_limits<Sequence>::max();

  Address<SnapshotActor> actor;
  /// Each is set by the time that its Progress has started.
  Published<Store> store;
  Progress stored;
  Published<find::Index> index;
  Progress indexed;
  /// nullptr until it has a delta actor.
  Published<Feed> feed;
  /// How far a sink has got with it. Find's is `indexed`.
  Progress& progress_of(std::string_view sink) { return sink == kFindSink ? indexed : mirrored.of(sink); }
  ProgressByName mirrored;

  /// While an append is on its way, the log may hold records after this one that the store lacks.
  std::atomic<Sequence> applied_through = kNoAppend;
  /// Set by the site while it changes the snapshot's state. No write is decided meanwhile.
  std::atomic<bool> held = false;
  /// Set to index an archived snapshot ahead of a rollback.
  std::atomic<bool> wants_index = false;
  /// When a request last needed it. Only kept up while it is archived.
  std::atomic<Micros> last_used = 0;
};

/// One run of a site's actor. After a restart there is a new one, and this one's addresses lead nowhere.
struct Site {
  Site(std::string site_name, SiteStorage site_storage, Tick next_tick)
      : name(std::move(site_name)), storage(std::move(site_storage)), ticks(next_tick) {}

  const std::string name;
  const SiteStorage storage;
  const std::shared_ptr<Names> names = std::make_shared<Names>();
  Ticks ticks;
  Published<SiteView> view;
  /// Lets subscribers wait for an append. It starts with the first of this run.
  Progress logged;
  SinkBoard sinks;
  /// The upstream topics that it ingests, by name.
  Directory<std::string, std::shared_ptr<const SourceStatus>> sources;
  Intake intake;
  /// nullptr until the scheduler has started.
  Published<JobStatuses> jobs;
  /// Set before the site is listed.
  std::shared_ptr<Feeds> feeds;
  /// The replay that may have a write on its way, or 0.
  std::atomic<uint32_t> replaying = 0;
  /// Set before the site is listed, unless the server has no Registry::lakes.
  std::shared_ptr<SiteSignals> signals;

  Address<SiteActor> actor;
  Address<LogActor> log;
  Address<CheckpointerActor> checkpointer;
  Address<SinksActor> sink_control;
  Address<SchedulerActor> scheduler;
  Directory<CollectionNo, Address<CollectionActor>> collections;
  Directory<SnapshotNo, LiveSnapshotPtr> snapshots;

  std::atomic<bool> running = true;
  /// False on a node that follows another's writes. Such a run has only the checkpointer, the snapshots and
  /// Find. It may become the writer, and stays that until it ends.
  std::atomic<bool> writes = storage.replica == nullptr;
  /// On a follower: the view has the records up to this one, and the snapshots may apply them.
  std::atomic<Sequence> followed = 0;
  /// Whether every snapshot has been loaded and indexed. Once true, it stays so.
  bool has_recovered();

 private:
  std::atomic<bool> recovered_ = false;
};

using SitePtr = std::shared_ptr<Site>;

/// The whole server.
struct Registry {
  /// nullptr until a site's documents have been read.
  Directory<std::string, SitePtr> sites;
  Address<SupervisorActor> supervisor;
  Roster roster;
  /// Set at shutdown, so that nothing goes on waiting for a sink.
  std::atomic<bool> stopping = false;

  /// The store of `storage.url`, and the way to other folders and buckets. Set before any actor starts.
  std::shared_ptr<ObjectStore> objects;
  std::function<std::shared_ptr<ObjectStore>(const std::string& address)> open_objects;
  /// Writes Parquet files, and gives a site's tables in `objects`. Set before any actor starts.
  std::shared_ptr<parquet::Writer> parquet;
  std::function<signals::Lakes(const std::string& site)> lakes;
  /// Runs SQL over signals, and keeps what was learned from them. Set before any actor starts.
  std::shared_ptr<Analyst> analyst;
  /// nullptr without Kafka. Set before any actor starts.
  std::shared_ptr<Topics> topics;

  /// nullptr unless the server is part of a cluster.
  Node* node = nullptr;

  Address<AlertsActor> alerts;
  /// By site.
  Directory<std::string, std::shared_ptr<const AlertBook>> alert_books;
  /// Why a channel's last delivery failed, if it did.
  Directory<Channel, std::string> delivery_errors;
};

}  // namespace skua::protocol

#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <vector>

#include "core/engine/planner.hpp"
#include "core/site/carry.hpp"
#include "core/site/collection.hpp"
#include "core/site/receipt.hpp"
#include "core/site/snapshot.hpp"
#include "protocol/address.hpp"

// Every actor's interface. Messages carry batches, and share what is large.

namespace skua {
struct SiteStorage;
}

namespace skua::protocol {

struct LiveSnapshot;
using LiveSnapshotPtr = std::shared_ptr<LiveSnapshot>;

/// Every actor sends this to itself, to go on when an answer or a time has come.
struct Resume {
  std::function<void()> task;
};

/// Something that the actor goes by has changed: a snapshot's state or flags, or a follower's log.
struct Reconsider {};

// The supervisor owns the sites.

/// Starts a site, unless there is one of that name. Answers once its storage exists.
struct AddSite {
  std::string name;
  Reply<Done> reply = {};
};
/// In a cluster: ends the site's present run, if any, and starts another unless `storage` is nullptr.
struct RunSite {
  std::string name;
  std::shared_ptr<const SiteStorage> storage;
};
using SupervisorActor = Interface<AddSite, RunSite>;

// A site orders the changes to its documents, and runs the actors that they call for.

/// Logs a change and publishes it. Its sender has decided it.
struct Amend {
  Documents change;
  Reply<Done> reply = {};
};
/// The site fills in the number and the time.
struct CreateCollection {
  Collection collection;
  std::optional<CollectionNo> from;
  Reply<CollectionNo> reply = {};
};
struct CreateSnapshot {
  Snapshot snapshot;
  /// Its first items. The site takes them.
  std::shared_ptr<Image> items;
  Reply<SnapshotNo> reply = {};
};
/// While it lasts, the site changes nothing, and the snapshots that it holds take no writes.
using Lease = std::shared_ptr<void>;
/// Changes a snapshot's state, between two of its writes.
struct MoveSnapshot {
  SnapshotNo snapshot = 0;
  SnapshotState state = SnapshotState::Complete;
  /// The active snapshot against which the guard was checked, or 0 for none. Another one is a conflict.
  std::optional<SnapshotNo> expected_active;
  /// From HoldSnapshots, if the sender had work to do between the last write and the move.
  Lease lease = {};
  /// An encoded Switch, to be logged with the move.
  std::string switch_record = {};
  /// In an activation: live writes have been carried over.
  bool carried = false;
  Reply<Done> reply = {};
};
/// Holds the snapshots that a move concerns, and answers once their writes have landed.
struct HoldSnapshots {
  MoveSnapshot move;
  Reply<Lease> reply = {};
};
struct DropSnapshot {
  SnapshotNo snapshot = 0;
  Reply<Done> reply = {};
};
/// Starts an archived snapshot's actor, which then stays while it is in use.
struct LoadSnapshot {
  SnapshotNo snapshot = 0;
  Reply<LiveSnapshotPtr> reply = {};
};
using SiteActor = Interface<Amend, CreateCollection, CreateSnapshot, MoveSnapshot, HoldSnapshots,
                            DropSnapshot, LoadSnapshot, Reconsider>;

// The log actor is a site's only writer. Appends that arrive together share one sync of the disk.

/// Answers with the first record's sequence. With no records, it only waits for the appends before it.
struct Append {
  std::vector<LogRecordPtr> records;
  Reply<Sequence> reply = {};
};
using LogActor = Interface<Append>;

// The checkpointer writes behind the log, and trims it.

struct SaveCheckpoint {
  SnapshotNo snapshot = 0;
  std::shared_ptr<const Image> image;
  /// The image is the whole of a new snapshot, not the blocks that changed.
  bool is_first = false;
  Reply<Done> reply = {};
};
/// Removes the checkpoints of all snapshots but these, and those from `below` on.
struct KeepCheckpoints {
  std::set<SnapshotNo> snapshots;
  SnapshotNo below = std::numeric_limits<SnapshotNo>::max();
};
using CheckpointerActor = Interface<SaveCheckpoint, KeepCheckpoints>;

// A collection's actor decides the changes to its definitions, one at a time.

struct Define {
  std::vector<Property> properties;
  Reply<Done> reply = {};
};
struct Undefine {
  std::string property;
  Reply<Done> reply = {};
};
struct Publish {
  Reply<Done> reply = {};
};
struct DropCollection {
  Reply<Done> reply = {};
};
using CollectionActor = Interface<Define, Undefine, Publish, DropCollection>;

// A snapshot's actor decides its writes, logs them, applies them and answers.

/// The code of the Problem that refuses a live write to a snapshot that is no longer active.
inline constexpr std::string_view kSuperseded = "superseded";

/// The answer to a write that is durable and in View.
struct Written {
  Receipt receipt;
  /// The last record that it caused. A sink that has this one has the whole write.
  Sequence through = 0;
};
struct Write {
  std::shared_ptr<const Slice> slice;
  Reply<Written> reply = {};
};
/// The sync's id is in the receipt's `batch.sync`.
struct BeginSync {
  ItemType type = ItemType::Product;
  bool live = false;
  Reply<Written> reply = {};
};
/// The receipt counts the items deleted as `changed`, and the sync's records as `received`.
struct FinishSync {
  SyncEnd end;
  Reply<Written> reply = {};
};
/// These two prepare an activation, so a snapshot takes them even while it is held or archived.
struct Carry {
  std::shared_ptr<const Carriage> carriage;
  BatchInfo batch;
  Reply<Written> reply = {};
};
struct RefreshSales {
  Reply<Written> reply = {};
};
/// Answers with all of the snapshot, once the writes that are under way are in it.
struct TakeImage {
  Reply<Image> reply = {};
};
/// Answers once the writes that are under way have been applied. See LiveSnapshot::held.
struct Drain {
  Reply<Done> reply = {};
};
using SnapshotActor =
    Interface<Write, BeginSync, FinishSync, Carry, RefreshSales, TakeImage, Drain, Reconsider>;

}  // namespace skua::protocol

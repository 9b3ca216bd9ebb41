#pragma once

#include <functional>
#include <set>

#include "core/engine/store.hpp"
#include "core/ports/log.hpp"
#include "core/ports/notebook.hpp"
#include "core/site/documents.hpp"
#include "core/site/receipt.hpp"

// What a site keeps beside its log. All of it is thread-safe, and fails as a Log does.

namespace skua {

class Failures;
class Replica;

/// Follows the log, and keeps what must outlast it or be found by key. Each answer covers the whole log.
class Ledger {
 public:
  struct Recovered {
    /// For Names::restore.
    std::string names;
    Documents documents;
    Tick next_tick = 1;
    /// The last record that it has.
    Sequence through = 0;
  };

  virtual ~Ledger() = default;

  virtual Recovered recover() = 0;
  /// The snapshot's last record, or 0.
  virtual Sequence last_write(SnapshotNo snapshot) = 0;
  /// The record that holds the delta with this tick, if the log still has it.
  virtual std::optional<Sequence> record_of(Tick tick) = 0;

  /// A receipt lasts as long as its records. One with an idempotency key lasts at least a day, and one with
  /// rejected records until a month after the last of those was replayed or discarded.
  virtual std::optional<Receipt> receipt(Tick batch) = 0;
  virtual std::optional<Receipt> receipt(std::string_view client, std::string_view idempotency_key) = 0;
  /// The batches that had rejected records, oldest first.
  virtual std::vector<Receipt> failed(Tick after, size_t count) = 0;
  virtual Failures& failures() = 0;
  /// BatchInfo::source_position of the source's last batch. Empty if it has had none.
  virtual std::string position_of(std::string_view source) = 0;

  /// Catches up, and returns the last record that it has read.
  virtual Sequence follow() = 0;
  /// Makes all that it has read durable, and forgets what goes with the records up to `through`.
  /// Call it before trimming the log.
  virtual void release(Sequence through, Micros now) = 0;
};

/// Each snapshot's state at some position in the log, from which recovery replays.
class Checkpoints {
 public:
  virtual ~Checkpoints() = default;

  /// Starts a snapshot's checkpoint from a whole image, in place of any that was there.
  virtual void create(SnapshotNo snapshot, const Image& image) = 0;
  /// Adds the blocks that changed, all or none. An image older than the checkpoint is ignored.
  virtual void save(SnapshotNo snapshot, const Image& image) = 0;
  /// Gives the checkpoint in parts: first one with no blocks, then the blocks in any order, from any thread
  /// but one at a time. If it throws, what it has given must not be used.
  virtual void load(SnapshotNo snapshot, const std::function<void(Image)>& restore) = 0;
  virtual Sequence sequence(SnapshotNo snapshot) = 0;
  /// Removes the checkpoints of all other snapshots whose numbers are below `below`.
  virtual void keep_only(const std::set<SnapshotNo>& snapshots, SnapshotNo below) = 0;
};

struct SiteStorage {
  std::shared_ptr<Log> log;
  std::shared_ptr<Ledger> ledger;
  std::shared_ptr<Checkpoints> checkpoints;
  std::shared_ptr<Notebook> notebook;
  /// Holds signals until they are in object storage.
  std::shared_ptr<Log> signal_log = {};
  /// Only in a cluster.
  std::shared_ptr<Replica> replica = {};
};

/// Opens a site's storage, and creates it if it is new.
using OpenStorage = std::function<SiteStorage(const std::string& site)>;

}  // namespace skua

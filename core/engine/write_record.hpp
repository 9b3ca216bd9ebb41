#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "core/base/archive.hpp"
#include "core/engine/edit.hpp"

// The log record of a write: a WriteHead, and a body of entries, one for each item that it touched.

namespace skua {

/// Gives out a site's ticks. Thread-safe.
class Ticks {
 public:
  explicit Ticks(Tick next = 1) : next_(next) {}
  /// The first of `count` consecutive ticks.
  Tick take(uint64_t count = 1) { return next_.fetch_add(count); }
  /// Only before any is taken.
  void skip_past(Tick used) { next_ = std::max<Tick>(next_, used + 1); }

 private:
  std::atomic<Tick> next_;
};

struct Counts {
  uint64_t received = 0;
  uint64_t changed = 0;
  uint64_t unchanged = 0;
  uint64_t stale = 0;
  uint64_t rejected = 0;

  Counts& operator+=(const Counts& other) {
    received += other.received;
    changed += other.changed;
    unchanged += other.unchanged;
    stale += other.stale;
    rejected += other.rejected;
    return *this;
  }
  static void fields(auto& self, auto& archive) {
    archive(self.received, self.changed, self.unchanged, self.stale, self.rejected);
  }
};

struct Rejection {
  uint64_t line = 0;
  uint64_t position = 0;
  std::string id;
  std::string property;
  std::string code;
  std::string message;
  /// The record as it came.
  std::string text;
  /// See RawRecord::key.
  std::string key = {};
  /// The tick that it would have been written at. A replay yields to all that was written later.
  Tick received = 0;

  static void fields(auto& self, auto& archive) {
    archive(self.line, self.position, self.id, self.property, self.code, self.message);
  }
};

/// Whole rejections, compressed. Empty for none. core/batches/part.hpp reads them.
std::string pack(const std::vector<Rejection>& rejections);

/// Says that a log record settles some of its batch's failed records: those that it does not reject again.
struct ReplayStep {
  /// 0 if it is no replay.
  uint32_t replay = 0;
  /// The log record that first rejected them.
  Sequence part = 0;
  /// Rising.
  std::vector<uint64_t> positions;
  /// It only counts what would come of them.
  bool is_dry_run = false;

  static void fields(auto& self, auto& archive) {
    archive(self.replay, self.part, self.positions, self.is_dry_run);
  }
};

/// What a batch's sender asked for, kept so that its rejected records can be sent again in the same way.
struct BatchInfo {
  /// The tracking id. 0 for what the engine does by itself.
  Tick id = 0;
  Method method = Method::Put;
  /// Sent with no `snapshotId`.
  bool live = false;
  /// One more than the FieldSetNo of `fields=`, or 0.
  uint32_t field_set = 0;
  /// The full sync that it belongs to, or 0.
  Tick sync = 0;
  Micros arrived = 0;
  std::string client;
  std::string idempotency_key;
  /// Of the request, if it has an idempotency key.
  Digest request;
  /// `NAME@VERSION` of the mapping that its records go through, or empty.
  std::string mapping = {};
  /// It holds signals, and no items.
  bool is_signals = false;
  /// For a batch from a stream, which is one log record: the stream, and where to go on reading it.
  std::string source = {};
  std::string source_position = {};

  static void fields(auto& self, auto& archive) {
    archive(self.id, self.method, self.live, self.field_set, self.sync, self.arrived, self.client,
            self.idempotency_key, self.request, self.mapping, self.is_signals, self.source,
            self.source_position);
  }
};

enum class SyncStep : uint8_t { None, Begin, Finish };

struct WriteHead {
  /// Counts a snapshot's records from 1, so that recovery notices a gap.
  uint64_t serial = 0;
  ItemType type = ItemType::Product;
  /// Entry `i` has the tick `first_tick + i`.
  Tick first_tick = 0;
  uint32_t entries = 0;
  /// How many entries are deltas.
  uint32_t deltas = 0;
  /// The snapshot was complete or active; it was active.
  bool reaches_find = false;
  bool on_site_stream = false;

  BatchInfo batch;
  /// A large batch is several records, and this is its last.
  bool ends_batch = true;
  Counts counts;
  /// Since the batch arrived.
  Micros parsed_after = 0;
  Micros decided_after = 0;

  SyncStep sync_step = SyncStep::None;
  /// A full sync that has finished: here, or in a snapshot that this one replaces. Otherwise 0.
  Tick synced = 0;
  /// Categories whose path changed here. Their products' deltas follow, until a record says `paths_settled`.
  std::vector<std::string> moved_categories;
  bool paths_settled = false;
  ReplayStep replay;
  /// How many of the rejected records have no readable id.
  uint64_t unreadable = 0;
  /// Few readers want them, so a head that was decoded has them only in `packed_rejections`.
  std::vector<Rejection> rejections;
  std::string packed_rejections;

  static void fields(auto& self, auto& archive) {
    archive(self.serial, self.type, self.first_tick, self.entries, self.deltas, self.reaches_find,
            self.on_site_stream, self.batch, self.ends_batch, self.counts, self.parsed_after,
            self.decided_after, self.sync_step, self.moved_categories, self.paths_settled, self.replay,
            self.unreadable, self.synced);
    if constexpr (std::is_same_v<decltype(archive), Encoder&>) {
      archive(pack(self.rejections));
    } else {
      archive(self.packed_rejections);
    }
  }
};

/// What a write did to one item. It holds absolute values, so redoing it decides nothing.
/// One with no flags names no item, and only holds a rejected record's tick.
struct Entry {
  enum Flag : uint16_t {
    /// The item's last PUT came again, byte for byte.
    kRepeat = 1 << 0,
    /// A full sync that is under way must keep the item.
    kNamed = 1 << 1,
    /// There are steps to apply.
    kSteps = 1 << 2,
    /// The steps start from nothing: the number is new, or its tombstone has expired.
    kFresh = 1 << 3,
    /// Something public changed.
    kDelta = 1 << 4,
    /// The delta creates the item; it deletes the item.
    kCreates = 1 << 5,
    kDeletes = 1 << 6,
    /// The item's clock moves up to the record's time.
    kClock = 1 << 7,
    /// The tombstone is dropped, and the number is free.
    kPurge = 1 << 8,
    kDigest = 1 << 9,
    kVersion = 1 << 10,
    /// It does again, or at last, a write from before: `written` and `carried` are set.
    kBackdated = 1 << 11,
    /// The delta deletes a product or may change where it is in the tree, and `former_categories` is set.
    kRefiles = 1 << 15,
  };

  uint16_t flags = 0;
  ItemNo number = 0;
  std::string_view id = {};
  int64_t version = kUnversioned;
  /// Of the record's bytes, if it was a PUT.
  Digest digest = {};
  std::string_view steps = {};
  /// See Edit.
  Tick written = 0;
  Tick carried = 0;
  /// The tick of the item's delta before this one, or 0.
  Tick previous = 0;
  /// An encoded Shown.
  std::string_view shown = {};
  /// For subscribers to a category: an encoded list of those that the product was in, and all above them.
  std::string_view former_categories = {};

  bool has(uint16_t any) const { return (flags & any) != 0; }

  static void fields(auto& self, auto& archive) {
    archive(self.flags, self.number);
    if (self.has(kFresh | kDelta)) archive(self.id);
    if (self.has(kVersion)) archive(self.version);
    if (self.has(kBackdated)) archive(self.written, self.carried);
    if (self.has(kDigest)) archive(self.digest);
    if (self.has(kSteps)) archive(self.steps);
    if (self.has(kDelta)) archive(self.previous, self.shown);
    if (self.has(kRefiles)) archive(self.former_categories);
  }
};

/// Calls `visit(index, const Entry&)` for the entries of a record's body, while it returns true.
void for_each_entry(std::string_view body, auto&& visit) {
  ByteReader in(body);
  for (uint32_t index = 0; !in.done(); ++index) {
    Entry entry;
    Decoder{in}(entry);
    if (!visit(index, entry)) return;
  }
}

}  // namespace skua

#pragma once

#include <optional>

#include "core/batches/part.hpp"
#include "core/batches/replay.hpp"

namespace skua {

class ObjectStore;

/// Takes the place of the message of a rejected signal that no longer fails.
inline constexpr std::string_view kForgottenSignal = "this signal has been replayed, discarded or erased";

/// What has become of a batch's rejected records.
struct Fate {
  /// How many still fail, and how many of those are in object storage.
  uint64_t failed = 0;
  uint64_t in_objects = 0;
  uint64_t discarded = 0;
  /// Of those that replays have settled, so none is `rejected`.
  Counts replayed;
  /// The last replay that took any, or 0.
  uint32_t replay = 0;
};

struct Cause {
  std::string property;
  std::string code;
  uint64_t records = 0;
  uint64_t batches = 0;
  /// When the first and the last of those batches arrived.
  Micros first = 0;
  Micros last = 0;
};

struct StoredPart {
  Tick batch = 0;
  /// Rises whenever its standing changes.
  uint64_t revision = 0;
  std::string standing;
  /// Empty if it is in `object`.
  std::string packed;
  std::string object;
  uint64_t offset = 0;
  uint64_t size = 0;
};

/// The ledger's failed records, and what replays have done with them. A part's number is the sequence of the
/// log record that brought it. Thread-safe, and each answer covers the whole log.
class Failures {
 public:
  enum class Status : uint8_t { Failed, Settled, Any };
  struct Totals {
    uint64_t batches = 0;
    uint64_t records = 0;
  };
  struct Place {
    Sequence part = 0;
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  virtual ~Failures() = default;

  /// Oldest first. A batch that is settled has no cause left to match.
  virtual std::vector<Tick> batches(const FailureFilter& filter, Status status, Tick after, size_t count) = 0;
  /// Nothing for a batch that had no rejected record.
  virtual std::optional<Fate> fate(Tick batch) = 0;
  /// The commonest first.
  virtual std::vector<Cause> causes(const FailureFilter& filter, size_t skip, size_t count) = 0;
  virtual Totals totals(const FailureFilter& filter) = 0;
  /// Those with a record that matches, from `first` on, in the order in which they came.
  virtual std::vector<Sequence> parts(const FailureFilter& filter, Sequence first, size_t count) = 0;
  /// Nothing once none of its records fails.
  virtual std::optional<StoredPart> part(Sequence number) = 0;
  /// As in StoredPart, or 0 if the part has gone.
  virtual uint64_t revision(Sequence part) = 0;
  /// No failed item was received before this tick.
  virtual Tick oldest() = 0;
  virtual ReplayProgress progress(uint32_t replay) = 0;

  // Where parts are kept is not in the log. A power cut may undo these calls, the last first.

  /// The oldest batch with a part on disk, if it came before that time or the disk holds more than that; or
  /// 0.
  virtual Tick next_to_move(Micros before, uint64_t max_bytes) = 0;
  /// Call it before making an object, which is litter until `moved` names it.
  virtual void expect(const std::string& object) = 0;
  /// Drops the parts' bytes. It does nothing if one was changed meanwhile, since the object may hold what was
  /// erased.
  virtual void moved(const std::string& object, std::span<const Place> places) = 0;
  /// Gives a part these bytes, on disk. Durable once it returns.
  virtual void rewrite(Sequence part, std::string_view packed) = 0;
  /// The objects that no part is in.
  virtual std::vector<std::string> litter() = 0;
  virtual void forget(const std::string& object) = 0;
  /// Gives some free space back to the disk, and says whether there is more.
  virtual bool shrink() = 0;
};

/// A part's packed records, from wherever they are.
std::string packed_records(const StoredPart& part, ObjectStore& objects);

/// Goes through the records that match, a part at a time.
class FailureReader {
 public:
  FailureReader(Failures& failures, ObjectStore& objects, FailureFilter filter)
      : failures_(failures), objects_(objects), filter_(std::move(filter)) {}

  /// No records at the end.
  FailedRecords next();
  /// Of the records last given.
  Tick batch() const { return batch_; }

 private:
  Failures& failures_;
  ObjectStore& objects_;
  FailureFilter filter_;
  Sequence next_part_ = 0;
  Tick batch_ = 0;
};

/// The first records that match, as they were received.
std::vector<Rejection> sample_failures(Failures& failures, ObjectStore& objects, const FailureFilter& filter,
                                       size_t count);

}  // namespace skua

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/time.hpp"
#include "core/catalog/ids.hpp"

namespace skua {

/// These numbers are stored.
enum class RecordKind : uint8_t {
  Names = 1,
  Documents = 2,
  Write = 3,
  Difference = 4,
  Switch = 5,
  /// A WriteHead that no snapshot wrote, for the ledger: rejected signals, or a step of a replay.
  Outcome = 6,
  Discard = 7,
  ReplayEnd = 8,
  /// Only in a cluster, for what a single node keeps beside its log. See adapters/cluster.
  Note = 9,
  FirstImage = 10,
  Redaction = 11
};

struct LogRecord {
  /// Set on records that are read.
  Sequence sequence = 0;
  RecordKind kind = RecordKind::Write;
  /// 0 unless it is a Write.
  SnapshotNo snapshot = 0;
  Micros time = 0;
  /// What the ledger needs, apart from the bulk in `body`, so that it can be read alone.
  std::string head;
  std::string body;
};

using LogRecordPtr = std::shared_ptr<const LogRecord>;

struct LogQuery {
  Sequence after = 0;
  std::optional<SnapshotNo> snapshot = {};
  bool with_body = true;
  /// Reading stops at either, but gives at least one record if there is one.
  size_t max_records = 1024;
  size_t max_bytes = size_t{8} << 20;
};

/// A site's one ordered, durable log: the commit point of everything that the site stores.
/// Thread-safe. Failures are Problems: DiskFull, Damaged or Unavailable.
class Log {
 public:
  virtual ~Log() = default;

  /// Tells this log from any other, so that a cursor is never taken for a position in the wrong one.
  virtual const std::string& id() const = 0;

  /// Makes the caller the only writer: once this returns, appends with an earlier epoch fail.
  virtual uint64_t fence() = 0;

  /// Stores all of the records or none, durably, under consecutive sequences. Returns the first.
  virtual Sequence append(uint64_t epoch, std::span<const LogRecordPtr> records) = 0;

  /// Records in order, from the first kept one past `query.after`.
  virtual std::vector<LogRecord> read(const LogQuery& query) = 0;

  /// The last sequence appended, and the last one trimmed. 0 if there is none.
  virtual Sequence last() const = 0;
  virtual Sequence trimmed() const = 0;

  /// The last record that is from before `before`, or that has more than `max_bytes` of records after it.
  virtual Sequence last_expired(Micros before, size_t max_bytes) = 0;

  /// Drops the records up to and including `through`.
  virtual void trim(Sequence through) = 0;

  /// Gives `edit` the head of each record of that kind, and stores those for which it returns true, so that a
  /// user can be erased. Once this returns, no read gives the old bytes, and this disk no longer holds them.
  virtual void redact(RecordKind kind, const std::function<bool(std::string& head)>& edit) = 0;
};

}  // namespace skua

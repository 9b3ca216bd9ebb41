#pragma once

#include <map>
#include <set>

#include "core/ports/log.hpp"

// What the nodes of a cluster share. All of it is thread-safe. A call that needs the service gives up after
// a few seconds, with a Problem (Unavailable).

namespace skua {

/// The order of a log's records, which many processes share. Each reads them into a copy of its own.
class SharedLog {
 public:
  virtual ~SharedLog() = default;

  /// Shuts out the writers of every process, and settles what they had under way.
  virtual uint64_t fence() = 0;

  /// As Log::append, but it may have no record. One that throws may still have been stored: its epoch is
  /// spent, and the next `fence` tells. The Problem has the code `fenced` if the epoch was spent before, or
  /// another writer has fenced.
  virtual Sequence append(uint64_t epoch, std::span<const LogRecordPtr> records) = 0;

  /// Exact from a `fence` until the next by any process. Otherwise the last that `follow` has seen.
  virtual Sequence last() const = 0;

  /// Records in order, from the first kept one past `after`. It waits up to `patience` for the first, and
  /// returns as soon as there is one. It is cheap when each call goes on from the last. It gives nothing only
  /// if it knows that there is nothing: it throws while the service cannot be reached. If `last` is then past
  /// `after`, the records in between were trimmed.
  virtual std::vector<LogRecord> follow(Sequence after, Micros patience) = 0;

  /// Drops the records up to and including `through`, but for those that were appended with a later one,
  /// and for the last append, which tells where the log ends.
  virtual void trim(Sequence through) = 0;

  /// For the writer of a log that has never had a record: the first will be `trimmed + 1`.
  virtual void start_after(uint64_t epoch, Sequence trimmed) = 0;
};

/// This node's place among those that may write. Destroying it hands its logs to the others at once.
class Membership {
 public:
  virtual ~Membership() = default;

  /// The logs to share out. Every member soon names the same ones.
  virtual void offer(const std::set<std::string>& logs) = 0;
  /// Those that are this node's now. It does no I/O.
  virtual std::set<std::string> owned() = 0;
  /// Why the others have never let this node in. Empty if they have, or may yet. It does no I/O.
  virtual std::string trouble() = 0;
};

class ClusterService {
 public:
  virtual ~ClusterService() = default;

  /// Facts are set once, for good. Returns the value of the first node that proposed one.
  virtual std::string agree(const std::string& key, const std::string& proposal) = 0;
  /// All that had been agreed when it was called. It is asked about once a second.
  virtual std::map<std::string, std::string> facts() = 0;

  /// A name is a site's, with or without ".signals". It does no I/O; the log is created by its first use.
  virtual std::shared_ptr<SharedLog> open_log(const std::string& name) = 0;
  /// It does no I/O.
  virtual std::unique_ptr<Membership> join() = 0;
};

}  // namespace skua

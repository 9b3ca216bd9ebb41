#pragma once

#include <array>
#include <chrono>
#include <mutex>
#include <optional>

#include "core/base/problem.hpp"
#include "core/catalog/ids.hpp"
#include "core/signals/table.hpp"

namespace skua::signals {

/// Asked during long work, which fails once it says true.
using Stop = std::function<bool()>;

inline void throw_if(const Stop& stop) {
  if (stop()) throw Problem(Fault::Unavailable, "stopped", "the work was stopped");
}

/// Waits for a mutex that may be held for long.
inline std::unique_lock<std::timed_mutex> lock_unless(std::timed_mutex& mutex, const Stop& stop) {
  std::unique_lock lock(mutex, std::defer_lock);
  while (!lock.try_lock_for(std::chrono::milliseconds(50))) throw_if(stop);
  return lock;
}

/// A hash of a signal's id. It is stored.
using IdHash = uint64_t;

/// The last record of a log that a table holds.
struct Position {
  std::string log;
  Sequence sequence = 0;
  /// The record's time, which tells it from one that took its place after a backup was restored.
  Micros time = 0;
};

/// The rows of one raw file.
struct Addition {
  explicit Addition(parquet::Writer& writer) : spool(writer.spool()) {}

  void add(Day day, std::string_view row) {
    spool->add(row);
    first_day = rows == 0 ? day : std::min(first_day, day);
    last_day = rows == 0 ? day : std::max(last_day, day);
    ++rows;
  }

  std::unique_ptr<parquet::Spool> spool;
  uint64_t rows = 0;
  Day first_day = 0;
  Day last_day = 0;
  /// For Lake::known. Sorted.
  std::vector<IdHash> ids;
};

/// What a compaction did.
struct Compacted {
  uint64_t rows = 0;
  uint64_t files_read = 0;
  uint64_t files_written = 0;
};

/// A file that something else has deleted or changed.
struct LostFile {
  std::string key;
  bool is_there = false;
};

/// What the catalog's history says of an item at its end.
struct LastState {
  ItemType type = ItemType::Product;
  std::string_view id;
  /// Of its last row, or 0 if that is from another log.
  Sequence sequence = 0;
  bool exists = false;
  /// Its price, sale price and stock: nothing if no row gives one, and NaN if the last took it away.
  std::array<std::optional<double>, 3> values = {};
};

/// One table in object storage. Each change appears whole or not at all, together with its position in the
/// log. Thread-safe, but see `take_turn`. Calls block, and fail with a Problem.
class Lake {
 public:
  virtual ~Lake() = default;

  /// To be held from reading a position until adding or erasing after it.
  std::unique_lock<std::timed_mutex> take_turn(const Stop& stop) { return lock_unless(turn_, stop); }

  /// Its sequence is 0 if the table has nothing of that log.
  virtual Position position(const std::string& log) = 0;
  virtual Table table(parquet::Columns columns) = 0;
  /// Those of the sorted hashes that were added before, sorted.
  virtual std::vector<IdHash> known(std::span<const IdHash> ids) = 0;

  /// With no rows, only the position moves.
  virtual void add(Addition& rows, const parquet::Columns& columns, const Position& position,
                   const Stop& stop) = 0;
  /// Rewrites the files that have this text in a column, without those rows. Returns how many there were.
  virtual uint64_t erase(std::string_view column, std::string_view text, const Position& position,
                         const Stop& stop) = 0;
  /// Merges the files that are raw now into one folder a day.
  virtual Compacted compact(const Stop& stop) = 0;
  /// Deletes the files whose rows are all from before a day. Returns how many rows they had.
  virtual uint64_t expire(Day before, const Stop& stop) = 0;
  /// It reads each file once in a run of the server, and again if the store says that it was replaced.
  virtual std::vector<LostFile> find_lost(const Stop& stop) = 0;
  /// Goes on without these files.
  virtual void forget(const std::vector<std::string>& keys) = 0;
  /// Only for the catalog's table. `log` is the id of the site's log.
  virtual void last_states(const std::string& log, const std::function<void(const LastState&)>& visit,
                           const Stop& stop) = 0;

 private:
  std::timed_mutex turn_;
};

struct Lakes {
  std::shared_ptr<Lake> signals;
  std::shared_ptr<Lake> catalog;
};

}  // namespace skua::signals

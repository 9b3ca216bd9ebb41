#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "core/signals/record.hpp"

namespace skua::signals {

/// The last record of a log that a table holds, by its stored position. If the log was put back to an
/// earlier state, the records that have come since then count as new.
Sequence resume_after(Log& log, const Position& position);

/// Moves signals from their log to raw files, each id once, and carries out erasures in their turn.
/// Thread-safe.
class Consumer {
 public:
  /// `columns` gives those of the schema now, which has all that any logged row has.
  Consumer(Log& log, Lake& lake, parquet::Writer& writer, std::function<parquet::Columns()> columns)
      : log_(log), lake_(lake), writer_(writer), columns_(std::move(columns)) {}

  /// Returns once the table has the log's records up to this one. Throws a Problem.
  void catch_up(Sequence through, const Stop& stop);
  /// How many rows a recent erasure removed, by its record.
  uint64_t erased_by(Sequence erasure);

 private:
  /// Each returns the last record that it dealt with.
  Sequence step(Sequence after, Sequence through, const Stop& stop);
  Sequence write_file(Sequence after, const Position& last, std::vector<IdHash> ids, const Stop& stop);

  Log& log_;
  Lake& lake_;
  parquet::Writer& writer_;
  std::function<parquet::Columns()> columns_;
  std::mutex counting_;
  std::map<Sequence, uint64_t> erased_;
};

}  // namespace skua::signals

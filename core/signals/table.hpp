#pragma once

#include "core/ports/object_store.hpp"
#include "core/ports/parquet.hpp"

namespace skua::signals {

/// A site's two tables in object storage.
enum class Which : uint8_t { Signals, Catalog };

/// Days since 1970 in UTC.
using Day = int32_t;

/// A Parquet file of a table. It never changes, and its key is never used for other rows.
struct TableFile {
  std::string key;
  uint64_t rows = 0;
  uint64_t bytes = 0;
  /// Its rows lie within these days. They are the same day unless it is raw.
  Day first_day = 0;
  Day last_day = 0;
  /// As the consumer wrote it. The compactor will replace it.
  bool is_raw = false;
  /// Of its bytes.
  uint64_t checksum = 0;

  bool operator==(const TableFile&) const = default;
};

/// A table at one moment. Each row is in exactly one of its files, and no two signals have the same id.
struct Table {
  Which which = Which::Signals;
  /// A file lacks those that were defined after it was written, and `year`, `month` and `day` unless it is
  /// raw. duckdb::select_sql reads the files as one table.
  parquet::Columns columns;
  std::vector<TableFile> files;
  /// Gives one of the files on this machine, for as long as the result is held. Local copies are cached, so
  /// ask only for what is needed. It works for as long as a copy of this function lasts, and the compactor
  /// waits for that before it deletes the file: so fetch, drop the Table, and only then run the query.
  std::function<LocalFile(const TableFile&)> fetch;
};

/// These three follow from a row's time, and name the folders of compacted files.
inline bool is_partition_column(std::string_view name) {
  return name == "year" || name == "month" || name == "day";
}

/// The column that says when a row happened.
inline std::string_view time_column(Which which) {
  return which == Which::Signals ? "timestamp_tdt" : "time";
}

}  // namespace skua::signals

#pragma once

#include "core/catalog/names.hpp"
#include "core/ports/lake.hpp"
#include "core/ports/log.hpp"

// The rows of the catalog's table: one for each delta of the site's stream.

namespace skua::signals {

parquet::Columns history_columns();

struct HistoryRow {
  Micros time = 0;
  Sequence sequence = 0;
  uint64_t entry = 0;
  ItemType type = ItemType::Product;
  std::string_view id = {};
  /// `upsert`, `delete`, or `state` for a whole item.
  std::string_view op = {};
  /// A JSON object, or empty.
  std::string_view changes = {};
  std::string_view tracking_id = {};
};

void add_history(Addition& addition, const HistoryRow& change);

/// Adds the deltas of the records after one, and stops at the end of a record once that makes a large file.
/// Returns the last record that it read. Throws a Problem (Expired) if the log does not reach back so far.
Sequence add_deltas(Addition& addition, Log& log, const Names& names, Sequence after, const Stop& stop);

}  // namespace skua::signals

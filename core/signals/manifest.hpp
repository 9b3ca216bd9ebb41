#pragma once

#include <map>

#include "core/ports/lake.hpp"

namespace skua::signals {

/// An object of sorted IdHashes, 8 little-endian bytes each.
struct IdRun {
  std::string key;
  uint64_t ids = 0;
  /// None of its signals is from a later day.
  Day last_day = 0;
};

/// Says which objects make up a table. Replacing it is the table's one commit point. It is JSON, for other
/// readers too.
struct Manifest {
  /// Starts the name of each object of this table, so that no other is ever taken for a leftover.
  std::string tag;
  /// By log. A new data folder brings a new one.
  std::map<std::string, Position> positions = {};
  std::vector<TableFile> files = {};
  /// Oldest first.
  std::vector<IdRun> id_runs = {};

  /// Keys are stored without `folder`. Throws a Problem (Damaged).
  static Manifest parse(std::string_view text, const std::string& folder);
  std::string text(const std::string& folder) const;

  std::vector<std::string> keys() const;
  void remove(const std::vector<std::string>& gone);
};

/// `year=2027/month=1/day=4`, as Spark names such a folder.
std::string partition_of(Day day);

/// Which of a day's compacted files to rewrite together with that many new rows. Small files are always
/// taken and a large one only by rows of its own order, so a day has few files and a row is rewritten few
/// times.
std::vector<TableFile> files_to_absorb(std::vector<TableFile> of_day, uint64_t new_rows);
/// Likewise, how many of the last runs to merge with that many new ids.
size_t runs_to_absorb(const std::vector<IdRun>& runs, uint64_t new_ids);

}  // namespace skua::signals

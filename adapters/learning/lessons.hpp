#pragma once

#include "core/ports/parquet.hpp"

namespace skua::duckdb {
class Database;
}

namespace skua::learning {

/// One run of the built-in aggregations. It takes the signals that are new into a DuckDB file, and writes a
/// Layer with the lists that they changed.
struct Lesson {
  enum class Result : uint8_t {
    Done,
    /// Done, but some signals are dated in the future, so a later lesson has work even if none is new.
    AwaitsTime,
    /// The file has signals that the table has lost, or is not as the last lesson left it.
    Refused
  };

  /// From 1. The first needs `memory` not to exist, and the others need the same settings and epoch.
  uint32_t number = 1;
  std::string memory;
  std::string target;
  /// Settings::json.
  std::string settings;
  Micros epoch = 0;
  Micros now = 0;

  /// The signals of the files that no lesson has read. Those of them that came in other files before are not
  /// older than `since`.
  std::string select;
  parquet::Columns columns;
  Micros since = 0;
  /// How many signals the table had at the last lesson, and has now.
  uint64_t known = 0;
  uint64_t total = 0;

  static void fields(auto& self, auto& archive) {
    archive(self.number, self.memory, self.target, self.settings, self.epoch, self.now, self.select,
            self.columns, self.since, self.known, self.total);
  }
};

/// The errand for an encoded Lesson. Gives its encoded Result.
std::string run_lesson(duckdb::Database& database, std::string_view input);

}  // namespace skua::learning

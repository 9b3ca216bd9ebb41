#pragma once

#include "core/base/archive.hpp"
#include "core/ports/lake.hpp"
#include "core/ports/log.hpp"

// The records of the signals' log.

namespace skua::signals {

struct Head {
  static constexpr uint8_t kVersion = 1;
  /// These numbers are stored.
  enum class Kind : uint8_t { Posted, Searches, Erasure };

  uint8_t version = kVersion;
  Kind kind = Kind::Posted;
  uint64_t rows = 0;
  uint64_t body_bytes = 0;
  /// Of the rows whose id was given, in order. An id that Skua made cannot repeat.
  std::vector<IdHash> ids = {};
  /// An erasure removes the rows before it that have `text` in `column`.
  std::string column = {};
  std::string text = {};

  /// Throws a Problem (Damaged) for one that a newer Skua wrote.
  static Head of(const LogRecord& record);
  static void fields(auto& self, auto& archive) {
    archive(self.version, self.kind, self.rows, self.body_bytes, self.ids, self.column, self.text);
  }
};

/// A body is a run of these.
struct StoredRow {
  Day day = 0;
  bool has_id = false;
  /// parquet::Row::bytes, for the columns that the schema had then.
  std::string_view cells;

  static void fields(auto& self, auto& archive) { archive(self.day, self.has_id, self.cells); }
};

/// Gathers the rows of one record.
class Block {
 public:
  explicit Block(Head::Kind kind) { head_.kind = kind; }

  /// `id` is 0 if Skua made it.
  void add(Day day, IdHash id, std::string_view cells);
  bool empty() const { return body_.empty(); }
  size_t bytes() const { return body_.size(); }
  const std::vector<IdHash>& ids() const { return head_.ids; }
  /// The block starts afresh.
  LogRecordPtr take(Micros now);

 private:
  Head head_;
  std::string body_;
};

LogRecordPtr erasure_record(std::string column, std::string text, Micros now);

}  // namespace skua::signals

#pragma once

#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "core/base/problem.hpp"
#include "core/engine/record_parser.hpp"
#include "core/engine/store.hpp"

namespace skua {

/// A part of a batch, small enough to decide and log at once. Prepared on the sender's thread, so that
/// parsing runs in parallel.
struct Slice {
  static constexpr size_t kMaxRecords = 4096;
  static constexpr size_t kMaxBytes = size_t{1} << 20;

  struct Record {
    RawRecord raw;
    /// Of a PUT's bytes and all else that decides its meaning.
    Digest digest = {};
    /// The item that seemed to have had this very PUT last. If there is one, the record was not parsed.
    ItemNo hint = kNoItem;
    /// Where its encoded Edit starts in `edits`, or its Rejection's place in `rejections`.
    size_t offset = 0;
    bool rejected = false;
  };

  BatchInfo batch;
  ParseRules rules;
  /// Owns the text of the records.
  std::shared_ptr<const std::string> body;
  bool ends_batch = true;
  Micros parsed_after = 0;
  std::vector<Record> records;
  std::string edits;
  std::vector<Rejection> rejections;
  /// In a replay, set before `prepare`: which failed records these are, and each one's Rejection::received.
  ReplayStep replay;
  std::vector<Tick> received;
  /// Those that were received outside these ticks get Edit::is_passed_by.
  Tick spared_from = 0;
  Tick spared_until = std::numeric_limits<Tick>::max();
};

/// Cuts a body into the records of one slice after another. An empty body gives one empty slice.
class Slicer {
 public:
  /// `mapping` is the one that the records will go through, if any.
  explicit Slicer(std::string_view body, const mapping::Mapping* mapping = nullptr, bool may_be_keyed = true);

  std::vector<RawRecord> next();
  bool done() const { return !ahead_; }

 private:
  Splitter splitter_;
  std::optional<RawRecord> ahead_;
  /// In a body of one line, a record's position says more than its line.
  bool one_line_;
};

/// Fills a slice's records: recognised in the store, parsed, or rejected.
void prepare(Slice& slice, std::span<const RawRecord> records, const Store& store);

Rejection make_rejection(const RawRecord& raw, std::string_view id, const Problem& problem);

}  // namespace skua

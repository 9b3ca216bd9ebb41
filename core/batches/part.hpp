#pragma once

#include <memory>
#include <span>

#include "core/engine/write_record.hpp"

// A part is the records that one log record rejected, packed. It is never changed by a replay, so it can move
// to object storage. Its standing, packed in the same way, says which of them still fail, and why.

namespace skua {

/// A Rejection, as views.
struct FailedRecord {
  uint64_t line = 0;
  uint64_t position = 0;
  Tick received = 0;
  std::string_view id = {};
  std::string_view property = {};
  std::string_view code = {};
  std::string_view message = {};
  std::string_view key = {};
  std::string_view text = {};

  /// Without the record's key and text.
  Rejection error() const;
  Rejection whole() const;
};

struct FailedRecords {
  /// Owns all that the records show.
  std::shared_ptr<const std::string> bytes;
  /// By rising position.
  std::vector<FailedRecord> records;
};

std::string pack(std::span<const FailedRecord> records);
/// Throws a Problem (Damaged) if the bytes are not what `pack` gave.
FailedRecords unpack(std::string_view packed);

/// The standing of a new part.
std::vector<FailedRecord> standing_of(std::span<const FailedRecord> part);

/// A standing after a replay took the records at `positions`, and rejected those in `again`.
std::vector<FailedRecord> standing_after(std::span<const FailedRecord> standing,
                                         std::span<const uint64_t> positions,
                                         std::span<const FailedRecord> again);

/// The records of a part that still fail, each with its present reason.
FailedRecords still_failing(const FailedRecords& part, const FailedRecords& standing);

}  // namespace skua

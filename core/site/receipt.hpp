#pragma once

#include "core/engine/write_record.hpp"

namespace skua {

/// What came of a batch, summed over its log records.
struct Receipt {
  struct Reason {
    std::string property;
    std::string code;
    uint64_t count = 0;

    static void fields(auto& self, auto& archive) { archive(self.property, self.code, self.count); }
  };

  BatchInfo batch;
  ItemType type = ItemType::Product;
  /// Of its last record.
  SnapshotNo snapshot = 0;
  Sequence sequence = 0;
  bool reaches_find = false;
  Micros parsed_after = 0;
  Micros decided_after = 0;
  /// False while more of the batch is to come, and for good if its sender or the server was cut off.
  bool whole = false;

  Counts counts;
  /// The first rejections, without their records' text, and the first kinds of them.
  std::vector<Rejection> errors;
  std::vector<Reason> reasons;

  /// The receipt for one record.
  static Receipt of(const WriteHead& head, SnapshotNo snapshot, Sequence sequence);
  /// Adds the receipt for the batch's next record.
  void add(Receipt next);

  static void fields(auto& self, auto& archive) {
    archive(self.batch, self.type, self.snapshot, self.sequence, self.reaches_find, self.parsed_after,
            self.decided_after, self.whole, self.counts, self.errors, self.reasons);
  }
};

}  // namespace skua

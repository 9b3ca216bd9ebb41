#pragma once

#include <mutex>
#include <string>
#include <utility>

#include "core/engine/write_record.hpp"

namespace skua {

/// Counts the records that a site takes in, for the watch on rejections and for metrics. Thread-safe.
class Intake {
 public:
  struct Tally {
    uint64_t received = 0;
    uint64_t rejected = 0;
    /// Why one of the latest was rejected.
    std::string property = {};
    std::string code = {};
  };

  enum class Of : uint8_t { Catalog, Signals };

  void add(const WriteHead& head, Of of = Of::Catalog) {
    if (head.replay.replay != 0) return;
    const std::lock_guard lock(mutex_);
    (of == Of::Catalog ? catalog_ : signals_) += head.counts;
    tally_.received += head.counts.received;
    tally_.rejected += head.counts.rejected;
    if (head.rejections.empty()) return;
    tally_.property = head.rejections.front().property;
    tally_.code = head.rejections.front().code;
  }

  /// What has come since the last call.
  Tally take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(tally_, {});
  }

  /// All that has come.
  Counts total(Of of) {
    const std::lock_guard lock(mutex_);
    return of == Of::Catalog ? catalog_ : signals_;
  }

 private:
  std::mutex mutex_;
  Counts catalog_;
  Counts signals_;
  Tally tally_;
};

}  // namespace skua

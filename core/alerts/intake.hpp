#pragma once

#include <mutex>
#include <string>
#include <utility>

#include "core/engine/write_record.hpp"

namespace skua {

/// Counts the records that a site takes in, for the watch on rejections. Thread-safe.
class Intake {
 public:
  struct Tally {
    uint64_t received = 0;
    uint64_t rejected = 0;
    /// Why one of the latest was rejected.
    std::string property = {};
    std::string code = {};
  };

  void add(const WriteHead& head) {
    if (head.replay.replay != 0) return;
    const std::lock_guard lock(mutex_);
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

 private:
  std::mutex mutex_;
  Tally tally_;
};

}  // namespace skua

#pragma once

#include <atomic>
#include <mutex>

#include "core/signals/record.hpp"

namespace skua::signals {

/// Holds Find's searches until the next append, so that no search waits for a disk. Thread-safe.
class SearchBuffer {
 public:
  /// Drops it if the disk has fallen far behind.
  void add(Day day, std::string_view cells) {
    constexpr size_t kMostBytes = size_t{16} << 20;
    const std::lock_guard lock(mutex_);
    if (block_.bytes() < kMostBytes) block_.add(day, 0, cells);
  }

  /// nullptr if there are none.
  LogRecordPtr take(Micros now) {
    const std::lock_guard lock(mutex_);
    return block_.empty() ? nullptr : block_.take(now);
  }

 private:
  std::mutex mutex_;
  Block block_{Head::Kind::Searches};
};

/// Most of the last ids that became durable, so that a reply can say that a retry changed nothing. The
/// consumer drops the repeats that this misses. Thread-safe.
class RecentIds {
 public:
  bool has(IdHash id) { return slot(id).load(std::memory_order_relaxed) == id; }
  void add(IdHash id) { slot(id).store(id, std::memory_order_relaxed); }

 private:
  static constexpr size_t kSlots = size_t{1} << 17;

  std::atomic<IdHash>& slot(IdHash id) {
    std::call_once(made_, [this] { slots_ = std::vector<std::atomic<IdHash>>(kSlots); });
    return slots_[id % kSlots];
  }

  std::once_flag made_;
  std::vector<std::atomic<IdHash>> slots_;
};

}  // namespace skua::signals

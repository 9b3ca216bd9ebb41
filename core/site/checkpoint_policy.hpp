#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

namespace skua {

/// Decides when a snapshot is saved: when replaying its records would take long, or when it has come to rest.
/// A save may rewrite every item, so a large snapshot that is written without pause is saved seldom.
class CheckpointPolicy {
 public:
  explicit CheckpointPolicy(size_t after_bytes) : after_bytes_(after_bytes) {}

  /// Counts a record, by its `replay_cost`.
  void wrote(size_t cost) {
    unsaved_ += cost;
    at_rest_ = false;
  }

  /// Whether replaying would cost more than the setting allows, and more than loading this many items.
  bool is_due(size_t items) const { return unsaved_ >= std::max(after_bytes_, items * kItemBytes); }

  /// Call at regular times. Says whether to save now.
  bool tick(size_t items) {
    const bool rested = std::exchange(at_rest_, true);
    if (unsaved_ == 0) return false;
    ++ticks_;
    return ticks_ >= kMaxTicks || (rested && unsaved_ * ticks_ >= items * kItemBytes / kMaxTicks);
  }

  void saving() { unsaved_ = ticks_ = 0; }
  /// Has the next ticks try again.
  void save_failed() { wrote(1); }

 private:
  static constexpr size_t kItemBytes = 512;
  static constexpr size_t kMaxTicks = 60;

  size_t after_bytes_;
  size_t unsaved_ = 0;
  size_t ticks_ = 0;
  bool at_rest_ = true;
};

}  // namespace skua

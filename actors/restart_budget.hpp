#pragma once

#include <deque>
#include <optional>

#include "core/base/time.hpp"

namespace skua::actors {

/// Allows a child five restarts in 30 seconds: the first at once, and each further one after a longer pause.
class RestartBudget {
 public:
  static constexpr size_t kRestarts = 5;
  static constexpr Micros kPeriod = 30 * kSecond;

  /// Counts a crash. Gives the pause before the restart, or nothing if the budget is spent.
  std::optional<Micros> spend(Micros now) {
    while (!restarts_.empty() && restarts_.front() <= now - kPeriod) restarts_.pop_front();
    const size_t earlier = restarts_.size();
    if (earlier == kRestarts) return std::nullopt;
    restarts_.push_back(now);
    return earlier == 0 ? 0 : 25 * kMillisecond << earlier;
  }

 private:
  std::deque<Micros> restarts_;
};

}  // namespace skua::actors

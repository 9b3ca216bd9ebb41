#include "core/site/progress.hpp"

#include <algorithm>

namespace skua {

void Progress::reach(Sequence sequence, Micros now) {
  {
    const std::lock_guard lock(mutex_);
    if (!steps_.empty() && steps_.back().first >= sequence) return;
    steps_.emplace_back(sequence, now);
    if (steps_.size() > kStepsKept) steps_.pop_front();
  }
  advanced_.notify_all();
}

bool Progress::has(Sequence sequence, Micros patience) const {
  const auto reached = [&] { return !steps_.empty() && steps_.back().first >= sequence; };
  std::unique_lock lock(mutex_);
  return reached() ||
         (patience > 0 && advanced_.wait_for(lock, std::chrono::microseconds(patience), reached));
}

std::optional<Micros> Progress::time_of(Sequence sequence, bool is_new) const {
  const std::lock_guard lock(mutex_);
  const auto step = std::ranges::lower_bound(steps_, sequence, {}, &std::pair<Sequence, Micros>::first);
  const bool knows_first = is_new && steps_.size() < kStepsKept;
  if (step == steps_.end() || (step == steps_.begin() && !knows_first)) return std::nullopt;
  return step->second;
}

}  // namespace skua

#pragma once

#include <algorithm>
#include <future>
#include <thread>
#include <vector>

namespace skua {

/// How many cores one piece of work spreads over.
inline size_t usable_cores() {
  static const size_t kCores = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  return kCores;
}

/// Calls `work(share)` for each share at once, the first on this thread, and waits for all of them.
/// Throws what any of them throws.
void in_parallel(size_t shares, auto&& work) {
  std::vector<std::future<void>> others;
  for (size_t share = 1; share < shares; ++share) {
    others.push_back(std::async(std::launch::async, [&, share] { work(share); }));
  }
  work(size_t{0});
  for (std::future<void>& other : others) other.get();
}

}  // namespace skua

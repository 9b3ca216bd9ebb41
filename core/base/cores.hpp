#pragma once

#include <algorithm>
#include <future>
#include <thread>
#include <vector>

namespace skua {

/// Calls `work(share, shares)` for each share at once, one share a core, and waits for all of them.
/// Throws what any of them throws.
void on_every_core(auto&& work) {
  const size_t shares = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  std::vector<std::future<void>> others;
  for (size_t share = 1; share < shares; ++share) {
    others.push_back(std::async(std::launch::async, [&, share] { work(share, shares); }));
  }
  work(size_t{0}, shares);
  for (std::future<void>& other : others) other.get();
}

}  // namespace skua

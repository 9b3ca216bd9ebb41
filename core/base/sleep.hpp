#pragma once

#include <chrono>
#include <thread>

#include "core/base/time.hpp"

namespace skua {

/// Sleeps for about that long, unless `should_stop` comes to hold. Returns whether it slept it all.
bool sleep_unless(const auto& should_stop, Micros length) {
  constexpr Micros kStep = 10 * kMillisecond;
  for (; length > 0 && !should_stop(); length -= kStep)
    std::this_thread::sleep_for(std::chrono::microseconds(kStep));
  return !should_stop();
}

}  // namespace skua

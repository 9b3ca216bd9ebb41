#pragma once

#include <utility>

#include "core/base/time.hpp"

namespace skua {

/// For a watch that looks about every second. After the clock has jumped, or the machine has slept, it counts
/// from then, as it does from a start: nothing is late for time in which it could not have run.
class Vigil {
 public:
  explicit Vigil(Micros now) : since_(now), last_look_(now) {}

  /// Notes a look, and returns when the unbroken run of looks began.
  Micros since(Micros now) {
    constexpr Micros kLongestGap = 30 * kSecond;
    const Micros gap = now - std::exchange(last_look_, now);
    if (gap > kLongestGap || gap < -kLongestGap) since_ = now;
    return since_;
  }

 private:
  Micros since_;
  Micros last_look_;
};

}  // namespace skua

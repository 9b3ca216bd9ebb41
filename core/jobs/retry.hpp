#pragma once

#include <algorithm>

#include "core/base/time.hpp"

namespace skua {

/// The pause after that many failures in a row, of a job or a delivery: 1 s, doubling up to five minutes.
constexpr Micros retry_pause(uint32_t failures) {
  return std::min(kSecond << (std::clamp(failures, 1U, 20U) - 1), 5 * kMinute);
}

}  // namespace skua

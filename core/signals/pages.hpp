#pragma once

#include <mutex>
#include <string_view>
#include <vector>

#include "core/base/time.hpp"

// Anyone can copy the key from a web page, so what comes with it is bounded by the address that sends it.

namespace skua::signals {

inline constexpr size_t kMaxPageRequestBytes = size_t{256} << 10;
inline constexpr size_t kMaxPageSignals = 1000;
inline constexpr int64_t kMaxPageCount = 100;
/// How far back a page may date a signal.
inline constexpr Micros kMaxPageAge = 7 * kDay;

/// So much a day for each address, and for all together. What is used comes back evenly over the day.
/// Thread-safe, and of a fixed size: a few addresses may share an allowance.
class DailyAllowance {
 public:
  struct Limits {
    size_t each = 0;
    size_t all = 0;
  };

  /// Takes nothing, and says false, unless both have that much left.
  bool take(std::string_view address, size_t amount, const Limits& limits, Micros now);

 private:
  std::mutex mutex_;
  /// When an allowance is whole again.
  std::vector<Micros> rested_;
  Micros all_rested_ = 0;
};

/// What a signal could teach. Any part may be empty.
struct Interest {
  std::string_view shopper;
  std::string_view item;
  std::string_view query;
};

/// Counts the shoppers at each address who show interest in the same item or query, for 30 days.
/// Thread-safe, and of a fixed size: it remembers about the last million.
class Crowds {
 public:
  /// False if `most` others came first. A signal with no shopper is a new one's. 0 is no limit.
  bool admits(std::string_view address, const Interest& interest, int64_t most, Micros now);

 private:
  struct Crowd {
    uint32_t tag = 0;
    uint16_t size = 0;
    /// The day on which its last member came.
    uint16_t day = 0;
  };

  bool joins(uint64_t crowd, std::string_view shopper, int64_t most, Micros now);

  std::mutex mutex_;
  std::vector<Crowd> crowds_;
  /// Tags of a crowd with a shopper.
  std::vector<uint32_t> members_;
};

}  // namespace skua::signals

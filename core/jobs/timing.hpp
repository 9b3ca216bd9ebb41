#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "core/base/time.hpp"

namespace skua {

struct JobTiming {
  /// 0 if it runs only on request.
  Micros every = 0;
  /// 0 leaves it to `patience`.
  Micros late_after = 0;

  /// How long a run may take, or wait past its time, before the job is late.
  Micros patience() const {
    if (late_after != 0) return late_after;
    return every == 0 ? kHour : std::clamp(every, 5 * kSecond, kHour);
  }

  bool operator==(const JobTiming&) const = default;
};

using JobTimings = std::map<std::string, JobTiming, std::less<>>;

inline constexpr const char* kBatchesArchive = "batches.archive";
inline constexpr const char* kFeedsSnapshot = "feeds.snapshot";
inline constexpr const char* kFeedsDelta = "feeds.delta";
inline constexpr const char* kFeedsExpire = "feeds.expire";
inline constexpr const char* kQualityCheck = "quality.check";
inline constexpr const char* kQualityReconcile = "quality.reconcile";
inline constexpr const char* kSignalsCompact = "signals.compact";
inline constexpr const char* kSignalsAggregate = "signals.aggregate";

/// Every job that a site has. The config takes no other name.
inline JobTimings default_job_timings() {
  return {{kBatchesArchive, {15 * kMinute}}, {kFeedsSnapshot, {kDay}},
          {kFeedsDelta, {15 * kMinute}},     {kFeedsExpire, {15 * kMinute}},
          {kQualityCheck, {15 * kMinute}},   {kQualityReconcile, {kDay}},
          {kSignalsCompact, {15 * kMinute}}, {kSignalsAggregate, {15 * kMinute}}};
}

}  // namespace skua

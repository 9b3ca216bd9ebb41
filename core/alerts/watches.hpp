#pragma once

#include <deque>
#include <set>

#include "core/alerts/alert_book.hpp"
#include "core/alerts/intake.hpp"
#include "core/jobs/job_record.hpp"
#include "core/site/sink_board.hpp"

// Each watch looks at one part of a site about once a second, and raises or clears its alerts. It is given
// the time at which it began, since it cannot speak for what was before.

namespace skua {

class SinkWatch {
 public:
  /// A sink that has just started may not have met its trouble yet. So its alerts stand until it is among
  /// those that are `working`, or for this long.
  static constexpr Micros kWarmUp = 30 * kSecond;

  explicit SinkWatch(Micros start) : start_(start) {}
  void look(const std::vector<SinkStatus>& sinks, const std::set<std::string>& working,
            const AlertSettings& settings, AlertBook& book, Micros now);

 private:
  Micros start_;
  /// When each sink was last seen down. It then has the usual time to catch up.
  std::map<std::string, Micros> last_down_;
};

/// Fires while the rejections within a recent stretch of time pass both a count and a share.
class RejectionWatch {
 public:
  explicit RejectionWatch(Micros start) : start_(start) {}
  void look(const Intake::Tally& latest, const AlertSettings& settings, AlertBook& book, Micros now);

 private:
  struct Sample {
    Micros time;
    uint64_t received;
    uint64_t rejected;
  };

  Micros start_;
  std::deque<Sample> samples_;
  /// Of the samples.
  uint64_t received_ = 0;
  uint64_t rejected_ = 0;
  std::string cause_;
  /// Until then, or until it has seen a whole stretch, an alert from before its start stands.
  bool has_fired_ = false;
};

/// The topic of a RejectionWatch.
inline Topic rejection_burst() { return {alert_kind::kRejectedRecords, "ingest"}; }

/// "'price': wrong_type".
std::string rejection_cause(std::string_view property, std::string_view code);

/// A job has failed once its first retry has too.
void watch_jobs(const JobStatuses& jobs, Micros start, AlertBook& book, Micros now);

void watch_disk(uint64_t free_bytes, const AlertSettings& settings, AlertBook& book, Micros now);

}  // namespace skua

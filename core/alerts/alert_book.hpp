#pragma once

#include <map>

#include "core/alerts/notice.hpp"

namespace skua {

/// The kinds of alert. Programs rely on these names.
namespace alert_kind {
inline constexpr const char* kSinkDown = "sink_down";
inline constexpr const char* kSinkBehind = "sink_behind";
inline constexpr const char* kSinkOvertaken = "sink_overtaken";
inline constexpr const char* kSinkSetAside = "sink_set_aside";
inline constexpr const char* kSinkDiffers = "sink_differs";
inline constexpr const char* kRestartBudget = "restart_budget";
inline constexpr const char* kJobFailed = "job_failed";
inline constexpr const char* kJobLate = "job_late";
inline constexpr const char* kDataflowFailed = "dataflow_failed";
inline constexpr const char* kDataflowRejected = "dataflow_rejected";
inline constexpr const char* kDiskFull = "disk_full";
inline constexpr const char* kDiskLow = "disk_low";
inline constexpr const char* kRejectedRecords = "rejected_records";
}  // namespace alert_kind

/// What an alert is about. A site has at most one firing alert for each.
struct Topic {
  std::string kind;
  /// A sink, job or actor, for instance.
  std::string subject;

  bool operator==(const Topic&) const = default;
  static void fields(auto& self, auto& archive) { archive(self.kind, self.subject); }
};

/// Something that is wrong now.
struct Trouble {
  Topic topic;
  /// A few words that make a heading: "the sink postgres is down".
  std::string summary;
  /// The cause or the figures, and what to do.
  std::string message;

  static void fields(auto& self, auto& archive) { archive(self.topic, self.summary, self.message); }
};

struct Alert {
  uint64_t id = 0;
  Trouble trouble;
  Micros started = 0;
  /// 0 while it fires.
  Micros resolved = 0;
  /// When the trouble went, if it has. The alert is resolved once it has stayed away.
  Micros clear_since = 0;
  /// How many alerts on its topic came just before it, each soon after the last was resolved.
  uint32_t relapses = 0;
  /// Counts what there was to tell: its start, each reminder, and its end.
  uint32_t news = 1;
  Micros news_time = 0;
  /// The last news that each channel has had.
  std::map<Channel, uint32_t> told;

  bool is_firing() const { return resolved == 0; }
  bool is_owed(Channel channel) const;
  /// Its latest news. A channel that missed the start learns of it from the end.
  Notice notice(std::string_view site) const;

  static void fields(auto& self, auto& archive) {
    archive(self.id, self.trouble, self.started, self.resolved, self.clear_since, self.relapses, self.news,
            self.news_time, self.told);
  }
};

/// A site's alerts, and who has been told of them. A topic that is neither raised nor cleared stays as it is,
/// so an alert outlasts a restart without being sent again.
class AlertBook {
 public:
  static constexpr size_t kResolvedKept = 200;
  /// How long a trouble must stay away. Each relapse triples it, up to kRelapseWindow.
  static constexpr Micros kSettling = 2 * kSecond;
  static constexpr Micros kRelapseWindow = 15 * kMinute;

  /// Newest first.
  using Alerts = std::map<uint64_t, Alert, std::greater<>>;

  const Alerts& alerts() const { return alerts_; }
  /// Rises with each change that is worth storing. New wording for a firing alert is not.
  uint64_t version() const { return version_; }

  /// Starts an alert, unless one fires on that topic. That one only takes the new wording.
  void raise(Trouble trouble, Micros now);
  void clear(const Topic& topic, Micros now);
  /// The subjects of the firing alerts of a kind.
  std::vector<std::string> firing(std::string_view kind) const;

  /// Resolves the alerts whose trouble has stayed away, and renews those that are due a reminder.
  void settle(const AlertSettings& settings, Micros now);

  /// The oldest alert whose latest news the channel lacks, or nullptr.
  const Alert* owed(Channel channel) const;
  void delivered(Channel channel, uint64_t id, uint32_t news);

  static void fields(auto& self, auto& archive) { archive(self.alerts_); }

 private:
  Alert* latest(const Topic& topic);

  Alerts alerts_;
  uint64_t version_ = 0;
};

}  // namespace skua

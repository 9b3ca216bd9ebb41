#include "core/alerts/watches.hpp"

#include <fmt/format.h>

namespace skua {
namespace {

using namespace alert_kind;

/// Clears each alert of the kind that is not among these, such as one about a sink that has been removed.
void clear_others(const char* kind, const std::vector<Trouble>& troubles, AlertBook& book, Micros now) {
  for (const std::string& subject : book.firing(kind)) {
    const Topic topic{kind, subject};
    if (std::ranges::find(troubles, topic, &Trouble::topic) == troubles.end()) book.clear(topic, now);
  }
}

Trouble sink_trouble(const char* kind, const SinkStatus& sink, std::string_view what, std::string message) {
  return {{kind, sink.name}, fmt::format("the sink {} {}", sink.name, what), std::move(message)};
}

std::optional<std::string> lateness(const JobStatus& job, Micros start, Micros now) {
  const Micros overdue = now - job.timing.patience();
  if (job.record.is_running()) {
    const Micros started = job.record.history.front().started;
    if (started >= overdue) return std::nullopt;
    return fmt::format("The run that began at {} has not ended.", whole_time(started));
  }
  const std::optional<Micros> due = job.record.due(job.timing);
  if (!due || std::max(*due, start) >= overdue) return std::nullopt;
  return fmt::format("It was due at {}, and has not begun.", whole_time(*due));
}

}  // namespace

void SinkWatch::look(const std::vector<SinkStatus>& sinks, const std::set<std::string>& working,
                     const AlertSettings& settings, AlertBook& book, Micros now) {
  std::vector<Trouble> troubles;
  const auto fires = [&](const char* kind, const SinkStatus& sink) {
    return std::ranges::count(book.firing(kind), sink.name) > 0;
  };
  for (const SinkStatus& sink : sinks) {
    const bool is_down = !sink.error.empty();
    if (is_down) last_down_[sink.name] = now;
    if (is_down && (now - sink.down_since >= settings.down_after || fires(kSinkDown, sink)))
      troubles.push_back(sink_trouble(kSinkDown, sink, "is down", sink.error));

    // An outage does not make a second alert for the lag that comes with it.
    const Micros waited = now - std::max({sink.lag.since, start_, last_down_[sink.name]});
    const bool stands_still = now - sink.moved >= settings.behind_after;
    const bool is_behind =
        waited >= settings.behind_after && (stands_still || waited >= settings.catch_up_within);
    // After a restart, the backlog that is found then seems new.
    const bool is_old =
        sink.lag.since <= start_ + settings.behind_after || now - sink.lag.since >= settings.behind_after;
    if (sink.lag.since != 0 && (is_behind || (is_old && fires(kSinkBehind, sink)))) {
      troubles.push_back(sink_trouble(
          kSinkBehind, sink, "is behind",
          fmt::format("It lacks {} changed items, the oldest from {}.{}", sink.lag.items,
                      whole_time(sink.lag.since), sink.state == SinkState::Paused ? " It is paused." : "")));
    }
    if (sink.overtaken) {
      troubles.push_back(sink_trouble(kSinkOvertaken, sink, "was overtaken",
                                      "The log was trimmed past its cursor, so it needs a full resync, which "
                                      "it runs by itself."));
    }
    if (sink.set_aside > 0) {
      troubles.push_back(sink_trouble(kSinkSetAside, sink, "has set rows aside",
                                      fmt::format("Rows that its service refuses: {}.", sink.set_aside)));
    }
  }
  for (const Trouble& trouble : troubles) book.raise(trouble, now);
  for (const char* kind : {kSinkDown, kSinkBehind, kSinkOvertaken, kSinkSetAside}) {
    for (const SinkStatus& sink : sinks) {
      if (now < start_ + kWarmUp && !working.contains(sink.name))
        troubles.push_back({{kind, sink.name}, {}, {}});
    }
    clear_others(kind, troubles, book, now);
  }
}

std::string rejection_cause(std::string_view property, std::string_view code) {
  return property.empty() ? std::string(code) : fmt::format("{}: {}", quoted(property), code);
}

void RejectionWatch::look(const Intake::Tally& latest, const AlertSettings& settings, AlertBook& book,
                          Micros now) {
  if (latest.rejected > 0) cause_ = rejection_cause(latest.property, latest.code);
  if (latest.received > 0) {
    samples_.push_back({now, latest.received, latest.rejected});
    received_ += latest.received;
    rejected_ += latest.rejected;
  }
  const Micros from = now - settings.rejected_within;
  for (; !samples_.empty() && samples_.front().time <= from; samples_.pop_front()) {
    received_ -= samples_.front().received;
    rejected_ -= samples_.front().rejected;
  }
  if (rejected_ >= settings.rejected_records && rejected_ * 100 >= received_ * settings.rejected_percent) {
    has_fired_ = true;
    book.raise({rejection_burst(), "records are being rejected",
                fmt::format("{} of {} records within {} s were rejected. The latest cause: {}.", rejected_,
                            received_, settings.rejected_within / kSecond, cause_)},
               now);
  } else if (from >= start_ || has_fired_) {
    book.clear(rejection_burst(), now);
  }
}

void watch_jobs(const JobStatuses& jobs, Micros start, AlertBook& book, Micros now) {
  constexpr uint32_t kFailuresTolerated = 1;
  std::vector<Trouble> troubles;
  for (const auto& [name, job] : jobs) {
    const JobRecord& record = job.record;
    if (record.failures > kFailuresTolerated) {
      const JobRun& last = record.history.at(record.is_running() ? 1 : 0);
      troubles.push_back({{kJobFailed, name},
                          fmt::format("the job {} has failed", name),
                          fmt::format("{} runs in a row. The last: {}", record.failures, last.message)});
    }
    if (const std::optional<std::string> how = lateness(job, start, now))
      troubles.push_back({{kJobLate, name}, fmt::format("the job {} is late", name), *how});
  }
  for (const Trouble& trouble : troubles) book.raise(trouble, now);
  for (const char* kind : {kJobFailed, kJobLate}) clear_others(kind, troubles, book, now);
}

void watch_disk(uint64_t free_bytes, const AlertSettings& settings, AlertBook& book, Micros now) {
  const Topic topic{kDiskLow, "data"};
  if (free_bytes >= settings.min_free_bytes) return book.clear(topic, now);
  book.raise({topic, "the disk is nearly full",
              fmt::format("The disk that holds the data folder has {} MiB free.", free_bytes >> 20)},
             now);
}

}  // namespace skua

#pragma once

#include <deque>
#include <optional>
#include <string>

#include "core/base/reply.hpp"
#include "core/jobs/timing.hpp"

namespace skua {

// These numbers are stored.
/// CatchUp: it fell due while the site was not running. Remainder: the last run left work.
enum class Trigger : uint8_t { Schedule, CatchUp, Retry, Request, Remainder };
/// Interrupted: the server or the scheduler stopped during the run.
enum class RunState : uint8_t { Running, Succeeded, Failed, Interrupted };

std::string_view name_of(Trigger trigger);
std::string_view name_of(RunState state);

struct JobRun {
  /// Counts the job's runs from 1.
  uint64_t number = 0;
  Trigger trigger = Trigger::Schedule;
  RunState state = RunState::Running;
  Micros started = 0;
  /// 0 while it runs.
  Micros finished = 0;
  /// What it found or did, or why it failed.
  std::string message;

  static void fields(auto& self, auto& archive) {
    archive(self.number, self.trigger, self.state, self.started, self.finished, self.message);
  }
};

/// What a run that succeeds leaves behind.
struct JobResult {
  std::string message;
  /// For the job's next run, such as a cursor. It is stored with the run's end.
  std::string memo = {};
  /// Whether it left work, so that the next run starts at once. Only for a SiteJob with a revision.
  bool has_more = false;
};

/// All that is stored about one job, and what follows from it.
struct JobRecord {
  static constexpr size_t kRunsKept = 50;

  /// When the current period began: at the last run that was due, or when the job was first seen.
  Micros period_start = 0;
  /// Runs since the last success.
  uint32_t failures = 0;
  Micros last_success = 0;
  std::string memo;
  /// Newest first.
  std::deque<JobRun> history;

  bool is_running() const { return !history.empty() && history.front().state == RunState::Running; }

  /// When it should run next, by its schedule or as a retry. However many periods were missed, one run
  /// settles them.
  std::optional<Micros> due(const JobTiming& timing) const;
  /// Why a run should start now, if one should. The scheduler has been running since `up_since`.
  std::optional<Trigger> trigger(const JobTiming& timing, Micros up_since, Micros now) const;

  /// Starts a run. Any run that starts once the period is over also starts the next period.
  void begin(Trigger why, const JobTiming& timing, Micros now);
  void end(Result<JobResult> result, Micros now);
  /// For a record that was read back. A run that never ended counts as a failure, so it is retried.
  void recover(Micros now);
  /// Keeps a clock that was set back from putting off the next run.
  void follow_clock(Micros now);

  static void fields(auto& self, auto& archive) {
    archive(self.period_start, self.failures, self.last_success, self.memo, self.history);
  }
};

/// A job as operators see it.
struct JobStatus {
  JobTiming timing;
  JobRecord record;
};

using JobStatuses = std::map<std::string, JobStatus, std::less<>>;

/// The Problem (NotFound) for a name that is no job's. It lists those that are.
Problem unknown_job(std::string_view name, const JobStatuses& known);

}  // namespace skua

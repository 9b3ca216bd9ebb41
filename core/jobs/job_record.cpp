#include "core/jobs/job_record.hpp"

#include <fmt/format.h>

#include <array>
#include <vector>

#include "core/alerts/notice.hpp"
#include "core/jobs/retry.hpp"

namespace skua {
namespace {

bool is_period_over(const JobRecord& record, const JobTiming& timing, Micros time) {
  return timing.every != 0 && record.period_start + timing.every <= time;
}

void close_run(JobRecord& record, RunState state, std::string_view message, Micros now) {
  JobRun& run = record.history.front();
  run.state = state;
  run.finished = now;
  run.message = plain_line(message);
  record.failures = state == RunState::Succeeded ? 0 : record.failures + 1;
}

}  // namespace

std::string_view name_of(Trigger trigger) {
  constexpr std::array<std::string_view, 5> kNames{"schedule", "catch_up", "retry", "request", "remainder"};
  return kNames.at(static_cast<size_t>(trigger));
}

std::string_view name_of(RunState state) {
  constexpr std::array<std::string_view, 4> kNames{"running", "succeeded", "failed", "interrupted"};
  return kNames.at(static_cast<size_t>(state));
}

std::optional<Micros> JobRecord::due(const JobTiming& timing) const {
  std::optional<Micros> next;
  if (timing.every != 0) next = period_start + timing.every;
  if (failures == 0 || is_running()) return next;
  const Micros retry = history.front().finished + retry_pause(failures);
  return std::min(retry, next.value_or(retry));
}

std::optional<Trigger> JobRecord::trigger(const JobTiming& timing, Micros up_since, Micros now) const {
  const std::optional<Micros> next = due(timing);
  if (is_running() || !next || *next > now) return std::nullopt;
  if (!is_period_over(*this, timing, now)) return Trigger::Retry;
  return is_period_over(*this, timing, up_since) ? Trigger::CatchUp : Trigger::Schedule;
}

void JobRecord::begin(Trigger why, const JobTiming& timing, Micros now) {
  if (is_period_over(*this, timing, now)) period_start = now;
  history.push_front({history.empty() ? 1 : history.front().number + 1, why, RunState::Running, now, 0, {}});
  if (history.size() > kRunsKept) history.pop_back();
}

void JobRecord::end(Result<JobResult> result, Micros now) {
  if (const Problem* problem = result.problem())
    return close_run(*this, RunState::Failed, problem->what(), now);
  JobResult done = result.take();
  close_run(*this, RunState::Succeeded, done.message, now);
  memo = std::move(done.memo);
  last_success = now;
}

void JobRecord::recover(Micros now) {
  if (is_running())
    close_run(*this, RunState::Interrupted, "the server or the site stopped during the run", now);
}

void JobRecord::follow_clock(Micros now) {
  period_start = std::min(period_start, now);
  if (failures > 0) history.front().finished = std::min(history.front().finished, now);
}

Problem unknown_job(std::string_view name, const JobStatuses& known) {
  std::vector<std::string> names;
  for (const auto& [other, status] : known) names.push_back(other);
  return {Fault::NotFound, "unknown_job",
          fmt::format("there is no job {}; the jobs are {}", quoted(name), fmt::join(names, ", ")), "job"};
}

}  // namespace skua

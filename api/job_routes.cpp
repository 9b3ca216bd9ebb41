#include <fmt/format.h>

#include "api/routes.hpp"

namespace skua::api {
namespace {

void write_run(JsonWriter& out, std::string_view job, const JobRun& run) {
  out.begin_object().member("job", job).member("run", run.number).member("trigger", name_of(run.trigger));
  out.member("state", name_of(run.state)).member("started", format_time(run.started));
  if (run.state == RunState::Succeeded || run.state == RunState::Failed) {
    out.member("finished", format_time(run.finished));
    out.member("millis", (run.finished - run.started) / kMillisecond);
  }
  out.member("message", run.message).end_object();
}

void write_job(JsonWriter& out, const std::string& name, const JobStatus& job) {
  const JobRecord& record = job.record;
  out.begin_object().member("name", name);
  out.member("state", record.is_running() ? "running" : record.failures > 0 ? "retrying" : "idle");
  out.key("everySeconds");
  job.timing.every == 0 ? out.null() : out.raw(to_seconds(job.timing.every).to_string());
  write_time(out, "nextRun", record.due(job.timing).value_or(0));
  write_time(out, "lastSuccess", record.last_success);
  out.member("failures", record.failures).key("history").begin_array();
  for (const JobRun& run : record.history) write_run(out, name, run);
  out.end_array().end_object();
}

std::shared_ptr<const JobStatuses> jobs_of(const Call& call) {
  // The scheduler has published them by the time that it takes a message.
  if (!call.site->jobs.get()) call.site->scheduler.ask(AwaitScheduler());
  return call.site->jobs.get();
}

Response list_jobs(Call& call) { return page_of(call, "jobs", *jobs_of(call), write_job); }

Response show_job(Call& call) {
  const auto jobs = jobs_of(call);
  const auto found = jobs->find(call.path("job"));
  if (found == jobs->end()) throw unknown_job(call.path("job"), *jobs);
  JsonWriter out;
  write_job(out, found->first, found->second);
  return {out.take()};
}

Response run_job(Call& call) {
  const std::string& job = call.path("job");
  const JobRun run = call.site->scheduler.ask(RunJob{job});
  // So that the caller finds the alerts that the run has raised.
  call.service.registry.alerts.ask(Inspect{call.site->name});
  if (run.state != RunState::Succeeded) {
    throw Problem(Fault::Conflict, "job_failed",
                  fmt::format("the job {} failed, and will be retried: {}", job, run.message));
  }
  JsonWriter out;
  write_run(out, job, run);
  return {out.take()};
}

}  // namespace

Routes job_routes() {
  return {{"GET", "/control/v1/{site}/jobs", scope::kAdmin, list_jobs, Accepts{"limit", "cursor"}},
          {"GET", "/control/v1/{site}/jobs/{job}", scope::kAdmin, show_job},
          {"POST", "/control/v1/{site}/jobs/{job}/run", scope::kAdmin, run_job}};
}

}  // namespace skua::api

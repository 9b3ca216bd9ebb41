#include "api/learning.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <mutex>

#include "core/jobs/schedule.hpp"
#include "core/jobs/site_job.hpp"
#include "protocol/learning.hpp"

namespace skua::api {
namespace {

using learning::SqlJob;

constexpr size_t kMaxSqlBytes = 256 << 10;
constexpr size_t kMaxJobs = 100;
constexpr size_t kMaxJobNameBytes = 63;

/// Held from reading the documents of learning to changing them.
std::mutex edits;

Analyst& analyst(const Call& call) { return *call.service.registry.analyst; }
Analyst::Sources sources(const Call& call) { return sources_of(call.service.registry, call.site); }

std::string sql_in(const Json& body) {
  const std::string_view sql = body.at("sql").as_string();
  if (sql.size() > kMaxSqlBytes)
    throw Problem(Fault::TooLarge, "too_large", fmt::format("'sql' has more than {} bytes", kMaxSqlBytes),
                  "sql");
  if (sql.find('\0') != std::string_view::npos)
    throw invalid("sql", "'sql' cannot hold the character U+0000");
  return std::string(sql);
}

Response query(Call& call) {
  const Json& body = call.json();
  body.allow_only({"sql"});
  return {analyst(call).query(sources(call), sql_in(body))};
}

Response report(Call& call) {
  const auto request = learning::ReportRequest::parse(call.path("report"), call.parameters, call.arrived);
  return {write_report(request, analyst(call).report(sources(call), request))};
}

Response show_settings(Call& call) { return {learning::Settings::of(*call.view->settings()).json()}; }

Response put_settings(Call& call) {
  const Json& body = call.json();
  const std::lock_guard lock(edits);
  call.refresh_view();
  auto settings = learning::Settings::of(*call.view->settings());
  settings.update(body);
  call.amend({{learning::Settings::kKey, settings.json()}});
  return show_settings(call);
}

Response reset_settings(Call& call) {
  call.amend({{learning::Settings::kKey, ""}});
  return show_settings(call);
}

learning::SqlJobs sql_jobs_of(const Call& call) { return learning::sql_jobs_in(*call.view->settings()); }

SqlJob job_named(const Call& call) {
  const learning::SqlJobs jobs = sql_jobs_of(call);
  if (const auto found = jobs.find(call.path("name")); found != jobs.end()) return found->second;
  throw Problem(Fault::NotFound, "not_found",
                fmt::format("there is no SQL job {}", quoted(call.path("name"))));
}

void write_sql_job(JsonWriter& out, std::string_view name, const SqlJob& job) {
  out.begin_object().member("name", name).member("sql", job.sql);
  out.member("schedule", job.every == 0 ? "never" : format_length(job.every));
  out.member("job", job.scheduled_name()).end_object();
}

Response described(const SqlJob& job) {
  JsonWriter out;
  write_sql_job(out, job.name, job);
  return {out.take()};
}

Documents documents_of(const SqlJob& job) {
  return {{std::string(SqlJob::kKey) + job.name, encode(job)},
          {SiteJob::key_of(job.scheduled_name()), encode(SiteJob{SqlJob::kKind, {job.every}, job.revision})}};
}

/// Returns once the scheduler has told runs of the old definitions to stop.
void change_jobs(Call& call, Documents change) {
  call.amend(std::move(change));
  call.site->scheduler.ask(AwaitScheduler());
}

void check_job_name(const std::string& name) {
  const auto fits = [](char c) { return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '_'; };
  if (name.size() > kMaxJobNameBytes || !absl::ascii_islower(name.front()) ||
      !std::ranges::all_of(name, fits))
    throw invalid("name", "a job's name is its table's, and must match [a-z][a-z0-9_]{0,62}");
  if (name == "signals" || name == "catalog" || name == "prices")
    throw invalid("name", fmt::format("{} is a built-in table", quoted(name)));
}

Response put_sql_job(Call& call) {
  const std::string& name = call.path("name");
  check_job_name(name);
  const Json& body = call.json();
  body.allow_only({"sql", "schedule", "name", "job"});
  SqlJob job{name, sql_in(body), parse_schedule(body.optional("schedule")), call.arrived};
  Analyst::Sources others = sources(call);
  others.jobs.erase(name);
  analyst(call).check(others, job.sql);

  const std::lock_guard lock(edits);
  call.refresh_view();
  const learning::SqlJobs jobs = sql_jobs_of(call);
  if (const auto old = jobs.find(name); old != jobs.end()) {
    job.revision = old->second.revision + (old->second.sql == job.sql ? 0 : 1);
  } else if (jobs.size() >= kMaxJobs) {
    throw invalid("name", fmt::format("a site has at most {} SQL jobs", kMaxJobs));
  }
  change_jobs(call, documents_of(job));
  return described(job);
}

Response list_sql_jobs(Call& call) { return page_of(call, "jobs", sql_jobs_of(call), write_sql_job); }

Response show_sql_job(Call& call) { return described(job_named(call)); }

Response delete_sql_job(Call& call) {
  const std::lock_guard lock(edits);
  call.refresh_view();
  const SqlJob job = job_named(call);
  Documents change = documents_of(job);
  for (auto& [key, document] : change) document.clear();
  change_jobs(call, std::move(change));
  analyst(call).drop_tables(call.site->name, job.name, 0);
  return described(job);
}

}  // namespace

void forget_learned(Call& call) {
  {
    const std::lock_guard lock(edits);
    call.refresh_view();
    Documents change;
    learning::SqlJobs jobs = sql_jobs_of(call);
    for (auto& [name, job] : jobs) {
      ++job.revision;
      change.merge(documents_of(job));
    }
    if (!change.empty()) change_jobs(call, std::move(change));
    for (const auto& [name, job] : jobs) analyst(call).drop_tables(call.site->name, name, job.revision);
  }
  const JobRun run = call.site->scheduler.ask(RunJob{kSignalsAggregate});
  if (run.state == RunState::Succeeded) return;
  throw Problem(Fault::Unavailable, "job_failed",
                "the signals are erased, but not yet what was learned from them; try again: " + run.message);
}

Routes learning_routes() {
  return {{"POST", "/signals/v1/{site}/sql", scope::kRead, query},
          {"GET", "/signals/v1/{site}/jobs", scope::kRead, list_sql_jobs, Accepts{"limit", "cursor"}},
          {"GET", "/signals/v1/{site}/jobs/{name}", scope::kRead, show_sql_job},
          {"PUT", "/signals/v1/{site}/jobs/{name}", scope::kAdmin, put_sql_job},
          {"DELETE", "/signals/v1/{site}/jobs/{name}", scope::kAdmin, delete_sql_job},
          {"GET", "/signals/v1/{site}/learning", scope::kRead, show_settings},
          {"PUT", "/signals/v1/{site}/learning", scope::kAdmin, put_settings},
          {"DELETE", "/signals/v1/{site}/learning", scope::kAdmin, reset_settings},
          {"GET", "/signals/v1/{site}/reports/{report}", scope::kRead, report, std::nullopt}};
}

}  // namespace skua::api

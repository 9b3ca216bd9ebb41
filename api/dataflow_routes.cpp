#include <fmt/format.h>

#include "api/routes.hpp"
#include "config/places.hpp"
#include "core/base/secrets.hpp"
#include "core/base/text.hpp"
#include "core/dataflows/memory.hpp"

namespace skua::api {
namespace {

using namespace dataflows;

Dataflow named_dataflow(const Call& call) {
  if (std::optional<Dataflow> flow = find_dataflow(*call.view->settings(), call.path("name"))) return *flow;
  throw Problem(Fault::NotFound, "unknown_dataflow",
                fmt::format("there is no dataflow {}", quoted(call.path("name"))), "name");
}

Memory memory_of(const Call& call, const Dataflow& flow) { return {*call.site->storage.notebook, flow}; }

/// `waiting` is before the first run, and between the runs that a backlog takes.
std::string_view state_of(const Dataflow& flow, const JobRecord& job, const std::vector<RunRecord>& last) {
  if (job.is_running()) return "running";
  if (job.failures > 0) return "retrying";
  if (last.empty()) return "waiting";
  if (flow.every != 0) return "idle";
  if (last[0].remaining > 0 || !last[0].has_ended()) return "waiting";
  return last[0].state == RunState::Succeeded ? "done" : "failed";
}

void write_dataflow(JsonWriter& out, const Call& call, const Dataflow& flow) {
  const auto jobs = call.site->jobs.get();
  const JobStatus job = jobs && jobs->contains(flow.job()) ? jobs->at(flow.job()) : JobStatus();
  const std::vector<RunRecord> last = memory_of(call, flow).runs(0, 1);
  flow.write_members(out.begin_object().member("name", flow.name));
  out.member("state", state_of(flow, job.record, last)).member("job", flow.job());
  if (const std::optional<Micros> due = job.record.due(job.timing)) out.member("nextRun", format_time(*due));
  if (job.record.failures > 0)
    out.member("error", job.record.history.at(job.record.is_running() ? 1 : 0).message);
  if (!last.empty()) last[0].write(out.key("lastRun"), false);
  out.end_object();
}

Response describe(const Call& call, const Dataflow& flow) {
  JsonWriter out;
  write_dataflow(out, call, flow);
  return {out.take()};
}

Response list_dataflows(Call& call) {
  return page_of(
      call, "dataflows", all_dataflows(*call.view->settings()),
      [&](JsonWriter& out, const std::string&, const Dataflow& flow) { write_dataflow(out, call, flow); });
}

Response show_dataflow(Call& call) { return describe(call, named_dataflow(call)); }

void forget(const Call& call, const Dataflow& flow) {
  memory_of(call, flow).forget();
  for (const char* kind : {alert_kind::kDataflowFailed, alert_kind::kDataflowRejected})
    call.service.registry.alerts.send(Clear{call.site->name, {kind, flow.name}});
}

Response put_dataflow(Call& call) {
  Dataflow flow = parse_dataflow(call.path("name"), call.json());
  flow.is_operators = !call.caller.client;
  const Service& service = call.service;
  service.registry.open_objects(config::allowed_source(service.settings, service.live, call.site->name,
                                                       flow.source, flow.is_operators));
  if (!flow.mapping.empty()) call.view->mapping(flow.mapping);

  const std::optional<Dataflow> before = find_dataflow(*call.view->settings(), flow.name);
  if (!before && all_dataflows(*call.view->settings()).size() >= kMostPerSite)
    throw Problem(Fault::Invalid, "too_many_dataflows",
                  fmt::format("a site has at most {} dataflows", kMostPerSite));
  flow.follow(before, random_hex(8), call.arrived);
  call.amend(flow.documents());
  if (before && before->era != flow.era) forget(call, *before);
  call.site->scheduler.ask(AwaitScheduler());
  return describe(call, flow);
}

Response delete_dataflow(Call& call) {
  const Dataflow flow = named_dataflow(call);
  call.amend(flow.removal());
  call.site->scheduler.ask(AwaitScheduler());
  forget(call, flow);
  return object_with("name", flow.name);
}

Response list_runs(Call& call) {
  const size_t limit = call.page_size();
  const std::vector<RunRecord> runs =
      memory_of(call, named_dataflow(call)).runs(call.page_start(), limit + 1);
  JsonWriter out;
  out.begin_object().key("runs").begin_array();
  for (size_t i = 0; i < std::min(limit, runs.size()); ++i) runs[i].write(out, true);
  write_cursor(out.end_array(), runs.size() > limit ? std::to_string(runs.back().number) : "");
  return {out.end_object().take()};
}

Response run_now(Call& call) {
  const Dataflow flow = named_dataflow(call);
  const JobRun run = call.site->scheduler.ask(RunJob{flow.job()});
  call.service.registry.alerts.ask(Inspect{call.site->name});
  if (run.state != RunState::Succeeded) {
    throw Problem(Fault::Conflict, "run_failed",
                  fmt::format("the run failed, and will be tried again: {}", run.message));
  }
  // A run that found nothing to do is not kept.
  RunRecord found;
  found.state = run.state;
  found.started = run.started;
  found.finished = run.finished;
  for (const RunRecord& kept : memory_of(call, flow).runs(0, Memory::kRunsKept)) {
    if (kept.started >= run.started && kept.started <= run.finished) found = kept;
  }
  JsonWriter out;
  found.write(out, true);
  return {out.take()};
}

Response list_files(Call& call) {
  const size_t limit = call.page_size();
  const bool only_failed = call.parameters.choice("state", {"all", "failed"}) == "failed";
  const Memory memory = memory_of(call, named_dataflow(call));
  JsonWriter out;
  out.begin_object().key("files").begin_array();
  std::string from(call.parameters.one("cursor").value_or(""));
  size_t listed = 0;
  do {
    auto files = memory.files(std::exchange(from, {}), limit + 1);
    for (size_t i = 0; i < files.size() && from.empty(); ++i) {
      const auto& [key, record] = files[i];
      if (i == limit || listed == limit) {
        from = key;
      } else if (!only_failed || record.state == FileState::Failed) {
        record.write(out, key);
        ++listed;
      }
    }
  } while (!from.empty() && listed < limit);
  write_cursor(out.end_array(), repair_utf8(from));
  return {out.end_object().take()};
}

}  // namespace

Routes dataflow_routes() {
  return {{"GET", "/dataflows/v1/{site}", scope::kAdmin, list_dataflows, Accepts{"limit", "cursor"}},
          {"GET", "/dataflows/v1/{site}/{name}", scope::kAdmin, show_dataflow},
          {"PUT", "/dataflows/v1/{site}/{name}", scope::kAdmin, put_dataflow},
          {"DELETE", "/dataflows/v1/{site}/{name}", scope::kAdmin, delete_dataflow},
          {"GET", "/dataflows/v1/{site}/{name}/runs", scope::kAdmin, list_runs, Accepts{"limit", "cursor"}},
          {"POST", "/dataflows/v1/{site}/{name}/runs", scope::kAdmin, run_now},
          {"GET", "/dataflows/v1/{site}/{name}/files", scope::kAdmin, list_files,
           Accepts{"limit", "cursor", "state"}}};
}

}  // namespace skua::api

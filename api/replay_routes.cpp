#include <fmt/format.h>

#include <thread>

#include "api/failures.hpp"
#include "api/routes.hpp"
#include "core/jobs/site_job.hpp"

namespace skua::api {
namespace {

constexpr size_t kEndedKept = 100;
constexpr size_t kMostOpen = 100;
constexpr size_t kMostNamed = 10'000;

bool has_ended(ReplayState state) { return state != ReplayState::Running && state != ReplayState::Paused; }

ReplayState state_now(const Call& call, const Replay& replay) {
  return state_of(replay, failures_of(call).progress(replay.number));
}

Replay named_replay(const Call& call) {
  const Documents& documents = *call.view->settings();
  const auto found = documents.find(std::string(Replay::kKey) + call.path("id"));
  if (found != documents.end()) return decode<Replay>(found->second);
  throw Problem(Fault::NotFound, "unknown_replay",
                fmt::format("there is no replay {}", quoted(call.path("id"))), "id");
}

/// Why the job that runs replays is waiting to try again, if it is.
std::string hindrance(const Call& call) {
  const auto jobs = call.site->jobs.get();
  if (!jobs || !jobs->contains(kReplayJob)) return {};
  const JobRecord& record = jobs->at(kReplayJob).record;
  return record.failures > 0 && record.history.front().state == RunState::Failed
             ? record.history.front().message
             : "";
}

void write_replay(JsonWriter& out, const Call& call, const Replay& replay) {
  const ReplayProgress progress = failures_of(call).progress(replay.number);
  const ReplayState state = state_of(replay, progress);
  out.begin_object().member("id", std::to_string(replay.number)).member("state", name_of(state));
  out.member("dryRun", replay.is_dry_run).member("created", format_time(replay.created));
  if (progress.ended != 0) out.member("ended", format_time(progress.ended));
  if (replay.has_mapping) out.member("mapping", replay.mapping);
  if (!replay.snapshot.empty()) out.member("snapshotId", replay.snapshot);
  if (replay.rate != 0) out.member("rate", replay.rate);
  const std::string error = state == ReplayState::Running ? hindrance(call) : progress.error;
  if (!error.empty()) out.member("error", error);
  write_counts(out.member("total", replay.total), progress.sum.counts);
  write_reasons(out, progress.sum.reasons);
  out.key("errors").begin_array();
  for (const Rejection& rejection : progress.sum.errors) write_error(out, rejection);
  out.end_array().end_object();
}

Response answer(const Call& call, const Replay& replay) {
  JsonWriter out;
  write_replay(out, call, replay);
  return {out.take()};
}

/// Stores a replay with a change that has the site's job run, so that no crash can come between the two.
void store(Call& call, const Replay& replay, Documents change = {}) {
  change[Replay::key_of(replay.number)] = encode(replay);
  if (replay.wanted == ReplayState::Running) {
    const uint32_t revision = call.view->take_number(kReplayJob, change);
    change[SiteJob::key_of(kReplayJob)] = encode(SiteJob{kReplayJob, {}, revision});
  }
  call.amend(std::move(change));
  call.site->scheduler.send(AwaitScheduler());
}

uint64_t rate_in(const Json& rate) {
  if (rate.as_integer() < 0) throw invalid("rate", "'rate' is records a second, or 0 for no limit");
  return rate.as_integer();
}

std::vector<Tick> batches_in(const Call& call, const Json& list_replays) {
  const std::vector<std::string> ids = list_replays.as_strings();
  if (ids.empty() || ids.size() > kMostNamed)
    throw invalid("batches",
                  fmt::format("'batches' must name 1 to {} batches; leave it out for all", kMostNamed));
  std::vector<Tick> batches;
  batches.reserve(ids.size());
  for (const std::string& id : ids) batches.push_back(batch_named(call, id, "batches").batch.id);
  return batches;
}

Replay read_replay(Call& call) {
  const Json& body = options_of(call);
  body.allow_only({"batches", "filter", "mapping", "snapshotId", "dryRun", "rate"});
  Replay replay;
  replay.created = call.arrived;
  if (const Json* filter = body.optional("filter")) replay.filter = read_filter(*filter);
  if (const Json* batches = body.optional("batches")) replay.filter.batches = batches_in(call, *batches);
  if (const Json* mapping = body.optional("mapping")) {
    replay.has_mapping = true;
    if (!mapping->as_string().empty()) replay.mapping = call.view->mapping(mapping->as_string())->reference();
  }
  if (const Json* snapshot = body.optional("snapshotId"))
    replay.snapshot = snapshot_id(call.view->snapshot(snapshot->as_string()).number);
  if (const Json* rate = body.optional("rate")) replay.rate = rate_in(*rate);
  replay.is_dry_run = body.boolean_or("dryRun", false);
  replay.filter.through = call.site->storage.log->last();
  replay.total = failures_of(call).totals(replay.filter).records;
  return replay;
}

/// Drops the oldest of the replays that have ended.
Documents make_room(const Call& call) {
  const std::map<uint32_t, Replay> replays = replays_in(*call.view->settings());
  std::vector<uint32_t> ended;
  for (const auto& [number, replay] : replays) {
    if (has_ended(state_now(call, replay))) ended.push_back(number);
  }
  if (replays.size() - ended.size() >= kMostOpen) {
    throw Problem(Fault::Conflict, "too_many_replays",
                  fmt::format("{} replays are running or paused; cancel one, or wait", kMostOpen));
  }
  Documents change;
  for (size_t i = 0; i + kEndedKept < ended.size(); ++i) change[Replay::key_of(ended[i])] = "";
  return change;
}

Response create_replay(Call& call) {
  Replay replay = read_replay(call);
  const Claims::Claim claim(call.service.replay_edits, call.site->name);
  call.refresh_view();
  Documents change = make_room(call);
  replay.number = call.view->take_number(Replay::kKey, change);
  store(call, replay, std::move(change));
  return answer(call, replay);
}

Response edit(Call& call, const std::function<void(Replay&)>& change) {
  const Claims::Claim claim(call.service.replay_edits, call.site->name);
  call.refresh_view();
  Replay replay = named_replay(call);
  const ReplayState before = state_now(call, replay);
  change(replay);
  if (has_ended(before) && (before != ReplayState::Cancelled || replay.wanted != before)) {
    throw Problem(
        Fault::Conflict, "replay_ended",
        fmt::format("the replay has ended: it is {}; start another for what is left", name_of(before)));
  }
  store(call, replay);
  // So that nothing more is written once a pause has been answered.
  while (replay.wanted != ReplayState::Running && call.site->replaying == replay.number &&
         call.service.clock() < call.arrived + kPatience) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return answer(call, replay);
}

template <ReplayState kState>
Response move_to(Call& call) {
  return edit(call, [](Replay& replay) { replay.wanted = kState; });
}

Response set_rate(Call& call) {
  const Json& body = call.json();
  body.allow_only({"rate"});
  return edit(call, [rate = rate_in(body.at("rate"))](Replay& replay) { replay.rate = rate; });
}

Response show_replay(Call& call) { return answer(call, named_replay(call)); }

Response list_replays(Call& call) {
  return page_of(
      call, "replays", replays_in(*call.view->settings()),
      [&](JsonWriter& out, uint32_t /*number*/, const Replay& replay) { write_replay(out, call, replay); });
}

}  // namespace

Routes replay_routes() {
  constexpr std::string_view kOne = "/batches/v1/{site}/replays/{id}";
  return {{"POST", "/batches/v1/{site}/replays", scope::kAdmin, create_replay},
          {"GET", "/batches/v1/{site}/replays", scope::kRead, list_replays, Accepts{"limit", "cursor"}},
          {"GET", kOne, scope::kRead, show_replay},
          {"PATCH", kOne, scope::kAdmin, set_rate},
          {"POST", "/batches/v1/{site}/replays/{id}/pause", scope::kAdmin, move_to<ReplayState::Paused>},
          {"POST", "/batches/v1/{site}/replays/{id}/resume", scope::kAdmin, move_to<ReplayState::Running>},
          {"POST", "/batches/v1/{site}/replays/{id}/cancel", scope::kAdmin, move_to<ReplayState::Cancelled>}};
}

}  // namespace skua::api

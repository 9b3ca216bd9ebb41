#include <thread>

#include "api/routes.hpp"
#include "protocol/signals.hpp"
#include "protocol/sources.hpp"

namespace skua::api {
namespace {

void write_sink(JsonWriter& out, const SinkStatus& sink) {
  out.begin_object().member("name", sink.name).member("state", name_of(sink.state));
  if (!sink.error.empty()) write_time(out.member("error", sink.error), "downSince", sink.down_since);
  write_time(out.key("lag").begin_object().member("items", sink.lag.items), "since", sink.lag.since);
  out.end_object().member("overtaken", sink.overtaken).member("setAside", sink.set_aside).end_object();
}

Response list_sinks(Call& call) {
  JsonWriter out;
  out.begin_object().key("sinks").begin_array();
  for (const SinkStatus& sink : call.site->sinks.all()) write_sink(out, sink);
  return {out.end_array().end_object().take()};
}

Response list_sources(Call& call) {
  JsonWriter out;
  out.begin_object().key("sources").begin_array();
  for (const auto& [name, source] : call.site->sources.all()) {
    out.begin_object().member("name", name).member("topic", source->topic);
    out.member("state", source->error.empty() ? "running" : "waiting");
    if (!source->error.empty())
      write_time(out.member("error", source->error), "waitingSince", source->waiting_since);
    out.member("behind", source->behind).key("offsets").begin_object();
    for (const auto& [partition, offset] : source->offsets) out.member(std::to_string(partition), offset);
    write_counts(out.end_object(), source->counts);
    out.end_object();
  }
  return {out.end_array().end_object().take()};
}

/// Sends it again if the sink's actor was restarting.
auto ask_patiently(const Call& call, const auto& message) {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    try {
      return call.site->sink_control.ask(message);
    } catch (const Problem& problem) {
      const bool is_ending = !call.site->running || call.service.registry.stopping;
      if (!was_dropped(problem) || is_ending || call.service.clock() > call.arrived + kPatience) throw;
    }
  }
}

template <class Message>
Response command(Call& call) {
  call.site->sink_control.ask(Message{call.path("name")});
  JsonWriter out;
  write_sink(out, *call.site->sinks.find(call.path("name")));
  return {out.take()};
}

template <class Message>
Response check(Call& call) {
  const Findings findings = ask_patiently(call, Message{call.path("name")});
  if constexpr (std::is_same_v<Message, ResyncSink>)
    call.service.registry.alerts.send(Clear{call.site->name, {alert_kind::kSinkDiffers, call.path("name")}});
  JsonWriter out;
  out.begin_object().member("name", call.path("name")).member("compared", findings.compared);
  out.member("differing", findings.differing).key("differences").begin_array();
  for (const Difference& difference : findings.differences) {
    out.begin_object().member("snapshotId", snapshot_id(difference.snapshot));
    out.member("itemType", name_of(difference.type)).member("id", difference.id);
    out.member("kind", name_of(difference.mismatch)).end_object();
  }
  return {out.end_array().end_object().take()};
}

Response list_set_aside(Call& call) {
  const uint64_t first = call.page_start();
  const size_t limit = call.page_size();
  std::vector<SetAside> rows = ask_patiently(call, ListSetAside{call.path("name"), first, limit + 1});
  const bool has_more = rows.size() > limit;
  if (has_more) rows.pop_back();
  JsonWriter out;
  out.begin_object().key("rows").begin_array();
  for (const SetAside& row : rows) {
    out.begin_object().member("snapshotId", snapshot_id(row.snapshot)).member("table", row.table);
    for (const auto& [name, value] : row.key) out.member(name, value);
    out.member("reason", row.reason).member("time", format_time(row.time)).end_object();
  }
  write_cursor(out.end_array(), has_more ? std::to_string(first + limit) : "");
  return {out.end_object().take()};
}

}  // namespace

std::vector<std::string> await_sinks(const Call& call, LiveSnapshot& live, Sequence through, bool only_find) {
  // Short, so that a sink which is paused or goes down meanwhile, or a shutdown, ends the wait.
  constexpr Micros kLook = 50 * kMillisecond;
  const Micros deadline = call.service.clock() + kPatience;
  std::vector<std::string> behind;
  if (!only_find) hurry_storage(*call.site);
  for (const SinkStatus& sink : call.site->sinks.all()) {
    if (only_find && sink.name != kFindSink) continue;
    const Progress& progress = live.progress_of(sink.name);
    const auto is_worth_waiting = [&] {
      return call.site->sinks.find(sink.name)->state == SinkState::Running && call.site->running &&
             !call.service.registry.stopping && call.service.clock() < deadline;
    };
    bool has = progress.has(through);
    while (!has && is_worth_waiting()) has = progress.has(through, kLook);
    if (!has) behind.push_back(sink.name);
  }
  return behind;
}

Routes sink_routes() {
  return {{"GET", "/control/v1/{site}/sinks", scope::kAdmin, list_sinks},
          {"GET", "/control/v1/{site}/sources", scope::kAdmin, list_sources},
          {"GET", "/control/v1/{site}/sinks/{name}/set-aside", scope::kAdmin, list_set_aside,
           Accepts{"limit", "cursor"}},
          {"POST", "/control/v1/{site}/sinks/{name}/pause", scope::kAdmin, command<PauseSink>},
          {"POST", "/control/v1/{site}/sinks/{name}/resume", scope::kAdmin, command<ResumeSink>},
          {"POST", "/control/v1/{site}/sinks/{name}/restart", scope::kAdmin, command<RestartSink>},
          {"POST", "/control/v1/{site}/sinks/{name}/verify", scope::kAdmin, check<VerifySink>},
          {"POST", "/control/v1/{site}/sinks/{name}/resync", scope::kAdmin, check<ResyncSink>}};
}

}  // namespace skua::api

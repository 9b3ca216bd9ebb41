#include <spdlog/spdlog.h>

#include <thread>

#include "api/routes.hpp"
#include "api/session.hpp"
#include "api/target.hpp"
#include "core/base/text.hpp"
#include "protocol/control.hpp"
#include "protocol/signals.hpp"

namespace skua::api {
namespace {

constexpr size_t kMaxMessageBytes = size_t{1} << 20;
constexpr int64_t kDrainSeconds = 60;
constexpr int64_t kMaxDrainSeconds = 600;
constexpr std::array<std::string_view, 4> kLevels{"debug", "info", "warn", "error"};

/// A sink's actors bear its name.
std::optional<SinkStatus> sink_of(const Call& call, std::string_view actor) {
  const SitePtr site = call.service.registry.sites.find(actor.substr(0, actor.find('/'))).value_or(nullptr);
  const size_t slash = actor.rfind('/');
  return site && slash != std::string_view::npos ? site->sinks.find(actor.substr(slash + 1)) : std::nullopt;
}

void write_actor(JsonWriter& out, const Call& call, const Roster::Entry& actor) {
  constexpr std::array<std::string_view, 4> kStates{"running", "restarting", "failed", "stopped"};
  std::string_view state = kStates.at(static_cast<size_t>(actor.state));
  const Vitals& vitals = *actor.run.vitals;
  const bool is_running = actor.state == Roster::State::Running;
  const size_t queue = is_running ? vitals.queue.load() : 0;
  Micros lag = queue == 0 ? 0 : vitals.waited();
  const std::optional<SinkStatus> sink = sink_of(call, actor.name);
  if (sink && sink->lag.since != 0) lag = std::max(lag, call.arrived - sink->lag.since);
  if (is_running && sink) state = name_of(sink->state);
  if (is_running && vitals.is_paused) state = "paused";

  out.begin_object().member("name", actor.name == kSupervisorName ? "supervisor" : actor.name);
  out.member("state", state).member("restarts", actor.restarts).member("queue", queue);
  out.member("lag", sink ? sink->lag.items : 0).member("lagMillis", lag / kMillisecond);
  if (!actor.cause.empty()) out.member("lastCrash", repair_utf8(actor.cause));
  out.key("children").begin_array();
  for (const Roster::Entry& child : call.service.registry.roster.children_of(actor.name))
    write_actor(out, call, child);
  out.end_array().end_object();
}

Response list_actors(Call& call) {
  Roster::Entry root;
  root.name = kSupervisorName;
  if (call.site) root = call.service.registry.roster.find(call.site->name).value();
  JsonWriter out;
  write_actor(out, call, root);
  return {out.take()};
}

template <control::Action kAction>
Response act_on_actor(Call& call) {
  const Json& body = call.json();
  body.allow_only({"name"});
  const std::string name = name_in(body);
  Roster& roster = call.service.registry.roster;
  const bool is_done =
      name.substr(0, name.find('/')) == call.site->name &&
      (kAction == control::Action::Restart ? roster.crash(name)
                                           : roster.pause(name, kAction == control::Action::Pause));
  if (is_done) return object_with("name", name);
  throw Problem(Fault::NotFound, "unknown_actor", fmt::format("the site runs no actor {}", quoted(name)),
                "name");
}

Response get_log_level(Call& /*call*/) {
  return object_with("level", kLevels.at(spdlog::get_level() - spdlog::level::debug));
}

Response set_log_level(Call& call) {
  const Json& body = call.json();
  body.allow_only({"level"});
  const std::string level(body.at("level").as_string());
  if (std::ranges::find(kLevels, level) == kLevels.end()) {
    throw invalid("level",
                  fmt::format("'level' must be one of {}, not {}", fmt::join(kLevels, ", "), quoted(level)));
  }
  spdlog::set_level(spdlog::level::from_str(level));
  return get_log_level(call);
}

Response reload(Call& call) {
  config::Reloaded keys;
  try {
    keys = call.service.reload();
  } catch (const Problem& problem) {
    spdlog::error("the config was not reloaded, and nothing has changed: {}", problem.what());
    throw;
  }
  spdlog::info("reloaded the config; applied: [{}]; needs a restart: [{}]", fmt::join(keys.applied, ", "),
               fmt::join(keys.needs_restart, ", "));
  if (std::ranges::find(keys.applied, "log_level") != keys.applied.end())
    spdlog::set_level(spdlog::level::from_str(call.service.live.get().log_level));
  JsonWriter out;
  out.begin_object().key("applied").array(keys.applied).key("needsRestart").array(keys.needs_restart);
  return {out.end_object().take()};
}

/// The sites that are not running, and as SITE/SINK the sinks that lack something.
std::set<std::string> those_behind(const Registry& registry, bool is_draining) {
  std::set<std::string> behind;
  for (const auto& [name, site] : registry.sites.all()) {
    if (!site || !site->running) {
      behind.insert(name);
      continue;
    }
    if (is_draining) hurry_storage(*site);
    const SiteViewPtr view = site->view.get();
    for (const auto& [number, snapshot] : view->snapshots()) {
      if (!snapshot.reaches_find()) continue;
      const LiveSnapshotPtr live = site->snapshots.find(number).value_or(nullptr);
      if (!live || !live->stored.has(0)) {
        behind.insert(name);
        continue;
      }
      for (const SinkStatus& sink : site->sinks.all()) {
        if (!live->progress_of(sink.name).has(live->store.get()->sequence()))
          behind.insert(name + "/" + sink.name);
      }
    }
  }
  return behind;
}

Response drain_state(const Call& call, Micros patience) {
  const Service& service = call.service;
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    // In this order: once no write is under way, the stores hold all that the sinks must get.
    const bool is_shut = service.gate.is_shut();
    const size_t writes = service.gate.writes();
    const std::set<std::string> behind = those_behind(service.registry, is_shut);
    const bool is_drained = writes == 0 && behind.empty();
    if (is_shut && !is_drained && !service.registry.stopping && service.clock() < call.arrived + patience)
      continue;
    JsonWriter out;
    out.begin_object().member("state", !is_shut ? "open" : is_drained ? "drained" : "draining");
    return {out.member("writes", writes).key("behind").array(behind).end_object().take()};
  }
}

Response get_drain(Call& call) { return drain_state(call, 0); }

Response begin_drain(Call& call) {
  const Micros patience = call.parameters.integer("wait", kDrainSeconds, 0, kMaxDrainSeconds) * kSecond;
  call.service.gate.shut(true);
  spdlog::info("draining: writes are refused");
  return drain_state(call, patience);
}

Response end_drain(Call& call) {
  call.service.gate.shut(false);
  spdlog::info("writes are taken again");
  return drain_state(call, 0);
}

/// `{id, status, body}`, where the last two are what HTTP would answer.
std::string answer_message(const Session& session) {
  JsonWriter out;
  out.begin_object();
  Response response;
  try {
    const JsonDocument document(session.socket().read([](size_t bytes) {
      if (bytes <= kMaxMessageBytes) return;
      throw Problem(Fault::TooLarge, "body_too_large",
                    fmt::format("a message has at most {} bytes", kMaxMessageBytes));
    }));
    if (const Json* id = document.root().as_object().find("id")) out.member("id", *id);
    control::Request request = control::request_for(control::parse_message(document.root()));
    response = session.ask({.method = std::move(request.method),
                            .target = target_of(request.path, request.query),
                            .body = std::move(request.body)});
  } catch (const Problem& problem) {
    response = problem_response(problem);
  }
  out.member("status", response.status).key("body").raw(response.body.empty() ? "null" : response.body);
  return out.end_object().take();
}

Response open_socket(Call& call) {
  return Session(call, scope::kAdmin).accept([](Session& session) {
    while (session.await_message()) session.send(answer_message(session));
  });
}

}  // namespace

Routes control_routes() {
  using control::Action;
  return {{kSocket, control::kAddress, scope::kAdmin, open_socket},
          {"GET", "/control/v1/actors", kServerAdmin, list_actors},
          {"GET", "/control/v1/{site}/actors", scope::kAdmin, list_actors},
          {"POST", "/control/v1/{site}/actors/pause", scope::kAdmin, act_on_actor<Action::Pause>},
          {"POST", "/control/v1/{site}/actors/resume", scope::kAdmin, act_on_actor<Action::Resume>},
          {"POST", "/control/v1/{site}/actors/restart", scope::kAdmin, act_on_actor<Action::Restart>},
          {"GET", "/control/v1/log-level", kServerAdmin, get_log_level},
          {"PUT", "/control/v1/log-level", kServerAdmin, set_log_level},
          {"POST", "/control/v1/reload", kServerAdmin, reload},
          {"GET", "/control/v1/drain", kServerAdmin, get_drain},
          {"POST", "/control/v1/drain", kServerAdmin, begin_drain, Accepts{"wait"}},
          {"DELETE", "/control/v1/drain", kServerAdmin, end_drain}};
}

}  // namespace skua::api

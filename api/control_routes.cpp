#include <fmt/format.h>

#include <thread>

#include "api/routes.hpp"

namespace skua::api {
namespace {

Response health(Call& call) {
  for (const auto& [name, site] : call.service.registry.sites.all()) {
    // Anyone may ask, so it names no site.
    if (!site || !site->running || !site->has_recovered()) {
      throw Problem(Fault::Unavailable, "starting", "the server is recovering");
    }
  }
  return object_with("status", "ok");
}

Response list_sites(Call& call) {
  return page_of(call, "sites", call.service.registry.sites.all(),
                 [](JsonWriter& out, const std::string& name, const SitePtr& /*site*/) {
                   out.begin_object().member("name", name).end_object();
                 });
}

Response add_site(Call& call) {
  const std::string& name = call.path("name");
  if (!is_site_name(name)) {
    throw invalid("site",
                  fmt::format("{} cannot name a site: a name matches [a-z][a-z0-9]{{0,23}}", quoted(name)));
  }
  Registry& registry = call.service.registry;
  registry.supervisor.ask(AddSite{name});
  while (!registry.sites.find(name).value_or(nullptr) && call.service.clock() < call.arrived + kPatience) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return object_with("name", call.service.find_site(name)->name);
}

void write_actor(JsonWriter& out, const Roster& roster, const Roster::Entry& actor) {
  constexpr std::array kStates{"running", "restarting", "failed", "stopped"};
  out.begin_object().member("name", actor.name == kSupervisorName ? "supervisor" : actor.name);
  out.member("state", kStates.at(static_cast<size_t>(actor.state))).member("restarts", actor.restarts);
  if (!actor.cause.empty()) out.member("lastCrash", actor.cause);
  out.key("children").begin_array();
  for (const Roster::Entry& child : roster.children_of(actor.name)) write_actor(out, roster, child);
  out.end_array().end_object();
}

Response list_actors(Call& call) {
  Roster::Entry root;
  root.name = kSupervisorName;
  JsonWriter out;
  write_actor(out, call.service.registry.roster, root);
  return {out.take()};
}

Response restart_actor(Call& call) {
  const Json& body = call.json();
  body.allow_only({"name"});
  const std::string name = name_in(body);
  if (name.substr(0, name.find('/')) != call.site->name || !call.service.registry.roster.crash(name)) {
    throw Problem(Fault::NotFound, "unknown_actor", fmt::format("the site runs no actor {}", quoted(name)),
                  "name");
  }
  return object_with("name", name);
}

}  // namespace

Routes control_routes() {
  return {{"GET", "/health", kAnyone, health, std::nullopt},
          {"GET", "/sites/v1", kServerAdmin, list_sites, Accepts{"limit", "cursor"}},
          {"PUT", "/sites/v1/{name}", kServerAdmin, add_site},
          {"GET", "/control/v1/actors", kServerAdmin, list_actors},
          {"POST", "/control/v1/{site}/actors/restart", scope::kAdmin, restart_actor}};
}

}  // namespace skua::api

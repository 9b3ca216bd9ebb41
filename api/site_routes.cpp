#include <fmt/format.h>

#include <thread>

#include "api/cluster.hpp"
#include "api/embedded.hpp"
#include "core/ports/node.hpp"

namespace skua::api {
namespace {

/// A node that may write is of no use until some node has become the writer.
bool is_ready_in_cluster(const Call& call, const SitePtr& site) {
  return site && site->has_recovered() &&
         (call.service.settings.cluster.role == "frontend" ||
          !site->storage.replica->standing().writer.empty());
}

/// A node that is cut off or behind still serves reads. Nor does a site that another node adds take every
/// node out of service.
Response health_of_node(Call& call) {
  static std::atomic<bool> was_healthy = false;
  Micros lag = 0;
  for (const auto& [name, site] : call.service.registry.sites.all()) {
    if (is_ready_in_cluster(call, site)) {
      lag = std::max(lag, staleness_of(*site).time);
    } else if (!was_healthy || name == kDefaultSite) {
      throw Problem(Fault::Unavailable, "starting", "the server is recovering");
    }
  }
  was_healthy = true;
  JsonWriter out;
  return {
      out.begin_object().member("status", "ok").member("lagMillis", lag / kMillisecond).end_object().take()};
}

Response health(Call& call) {
  if (call.service.registry.node != nullptr) return health_of_node(call);
  for (const auto& [name, site] : call.service.registry.sites.all()) {
    // Anyone may ask, so it names no site.
    if (!site || !site->running || !site->has_recovered()) {
      throw Problem(Fault::Unavailable, "starting", "the server is recovering");
    }
  }
  return object_with("status", "ok");
}

Response describe_api(Call& /*call*/) { return {std::string(embedded_file("openapi.json"))}; }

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
  registry.node != nullptr ? registry.node->add_site(name) : void(registry.supervisor.ask(AddSite{name}));
  const auto is_ready = [&](const SitePtr& site) {
    return registry.node != nullptr ? is_ready_in_cluster(call, site) : site != nullptr;
  };
  while (!is_ready(registry.sites.find(name).value_or(nullptr)) && !registry.stopping &&
         call.service.clock() < call.arrived + kPatience) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return object_with("name", call.service.find_site(name)->name);
}

}  // namespace

Routes site_routes() {
  constexpr Scopes kAnyToken = scope::kIngest | scope::kRead | scope::kFind | scope::kSignals | scope::kFeeds;
  return {{"GET", "/health", kAnyone, health, std::nullopt},
          {"GET", "/openapi.json", kAnyToken, describe_api},
          {"GET", "/sites/v1", kServerAdmin, list_sites, Accepts{"limit", "cursor"}},
          {"PUT", "/sites/v1/{name}", kServerAdmin, add_site}};
}

}  // namespace skua::api

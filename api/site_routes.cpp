#include <fmt/format.h>

#include <thread>

#include "api/embedded.hpp"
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
  registry.supervisor.ask(AddSite{name});
  while (!registry.sites.find(name).value_or(nullptr) && call.service.clock() < call.arrived + kPatience) {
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

#include "api/router.hpp"

#include <absl/strings/match.h>
#include <spdlog/spdlog.h>

#include "api/target.hpp"
#include "core/base/secrets.hpp"
#include "core/base/text.hpp"

namespace skua::api {
namespace {

constexpr Scopes kPageScopes = scope::kFind | scope::kSignals;

bool is_placeholder(std::string_view part) { return part.starts_with('{'); }

bool matches(const std::vector<std::string>& pattern, const std::vector<std::string>& path) {
  return std::ranges::equal(pattern, path, [](const std::string& wanted, const std::string& part) {
    return is_placeholder(wanted) ? !part.empty() : wanted == part;
  });
}

bool is_page_key(const Caller& caller) {
  return caller.client && caller.client->long_lived && (caller.scopes & ~kPageScopes) == 0;
}

Problem unauthenticated(const std::string& message) {
  return {Fault::Unauthenticated, "unauthenticated", message};
}

Caller client_with(const Call& call, std::string_view bearer) {
  if (const SitePtr site = call.service.find_site(site_in(bearer))) {
    const SiteViewPtr view = site->view.get();
    if (const auto found = view->clients().find(client_in(bearer)); found != view->clients().end()) {
      const Scopes scopes = scopes_of(bearer, found->second, call.arrived, call.service.signing_key);
      if (scopes != 0) return {{view, &found->second}, scopes};
    }
  }
  throw unauthenticated("the token is wrong, has expired or was revoked");
}

Caller authenticate(const Call& call, const std::optional<std::string>& key) {
  constexpr std::string_view kScheme = "Bearer ";
  std::string_view bearer = call.request.header("Authorization");
  if (absl::StartsWithIgnoreCase(as_absl(bearer), as_absl(kScheme))) {
    bearer.remove_prefix(std::min(bearer.find_first_not_of(' ', kScheme.size()), bearer.size()));
    return same_secret(bearer, call.service.admin_token) ? Caller{nullptr, scope::kAdmin}
                                                         : client_with(call, bearer);
  }
  if (!key) throw unauthenticated("this address needs the header 'Authorization: Bearer TOKEN'");
  Caller caller = client_with(call, *key);
  if (!is_page_key(caller)) {
    throw unauthenticated("'key' takes only a long-lived key with no scope but find and signals");
  }
  return caller;
}

void authorise(const Caller& caller, Scopes needed) {
  if (needed == kServerAdmin && caller.client) {
    throw Problem(Fault::Forbidden, "forbidden", "this address needs the server's admin token");
  }
  if (caller.may(needed)) return;
  throw Problem(Fault::Forbidden, "forbidden",
                fmt::format("this address needs the scope {}", fmt::join(scope_names(needed), " or ")));
}

void enter_site(Call& call, const std::string& name) {
  call.check_site(name);
  call.site = call.service.find_site(name);
  call.refresh_view();
}

/// Fills in the call's parameters, and returns `key`, which is not one of them.
std::optional<std::string> read_query(Call& call, std::string_view query) {
  const Parameters all = parse_query(query);
  for (const auto& [name, value] : all.pairs()) {
    if (name != "key") call.parameters.add(name, value);
  }
  return std::optional<std::string>(all.one("key"));
}

}  // namespace

Router::Router(Service& service) : service_(service) {
  for (const Routes& routes : {find_routes(), merchandising_routes(), ingest_routes(), view_routes(),
                               batch_routes(), collection_routes(), snapshot_routes(), auth_routes(),
                               control_routes(), job_routes(), alert_routes()}) {
    for (const Route& route : routes) entries_.push_back({route, parse_path(route.pattern)});
  }
}

Response Router::handle(Request& request) const {
  Call call(service_, request);
  Response response = answer(call);
  if (call.is_for_pages) allow_origin(service_.live.get().browsers, request, response);
  return response;
}

Response Router::answer(Call& call) const {
  try {
    return dispatch(call);
  } catch (const Problem& problem) {
    if (problem.fault() >= Fault::Damaged) spdlog::error("a request failed: {}", problem.what());
    return problem_response(problem);
  } catch (const std::exception& error) {
    spdlog::error("a request failed: {}", error.what());
    return problem_response(
        {Fault::Internal, "internal", "the request failed; the server's log has the cause"});
  }
}

Response Router::dispatch(Call& call) const {
  const std::string_view target = call.request.target();
  const size_t mark = std::min(target.find('?'), target.size());
  const std::vector<std::string> path = parse_path(target.substr(0, mark));
  std::string page_methods;
  for (const Entry& other : entries_) {
    if ((other.route.scopes & kPageScopes) == 0 || !matches(other.parts, path)) continue;
    page_methods.append(page_methods.empty() ? "" : ", ").append(other.route.method);
  }
  call.is_for_pages = !page_methods.empty();
  if (call.is_for_pages && call.request.method() == "OPTIONS") return preflight(std::move(page_methods));
  const std::optional<std::string> key = read_query(call, target.substr(std::min(mark + 1, target.size())));
  const std::string_view method = call.request.method() == "HEAD" ? "GET" : call.request.method();

  const auto entry = std::ranges::find_if(entries_, [&](const Entry& other) {
    return other.route.method == method && matches(other.parts, path);
  });
  if (entry == entries_.end() || entry->route.scopes != kAnyone) call.caller = authenticate(call, key);
  if (is_page_key(call.caller))
    service_.rate_limit.admit(service_.live.get().browsers, call.caller.client->id, call.request,
                              call.arrived);
  if (entry == entries_.end()) {
    std::set<std::string_view> allowed;
    for (const Entry& other : entries_) {
      if (matches(other.parts, path)) allowed.insert(other.route.method);
    }
    if (allowed.empty())
      throw Problem(Fault::NotFound, "unknown_address",
                    "there is nothing at " + quoted(target.substr(0, mark)));
    const std::string list = fmt::format("{}", fmt::join(allowed, ", "));
    Response response = problem_response({Fault::Invalid, "wrong_method", "this address takes " + list}, 405);
    response.headers.emplace_back("Allow", list);
    return response;
  }

  const Route& route = entry->route;
  if (route.scopes != kAnyone) authorise(call.caller, route.scopes);
  for (size_t i = 0; i < path.size(); ++i) {
    const std::string_view part = entry->parts[i];
    if (is_placeholder(part)) call.placeholders.emplace_back(part.substr(1, part.size() - 2), path[i]);
    if (part == "{site}") enter_site(call, path[i]);
  }
  if (route.parameters) call.parameters.allow_only(*route.parameters);
  return route.handle(call);
}

}  // namespace skua::api

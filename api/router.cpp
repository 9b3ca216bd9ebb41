#include "api/router.hpp"

#include <absl/strings/match.h>
#include <spdlog/spdlog.h>

#include "api/audit.hpp"
#include "api/cluster.hpp"
#include "api/console.hpp"
#include "api/downloads.hpp"
#include "api/forwarding.hpp"
#include "api/learning.hpp"
#include "api/logs.hpp"
#include "api/operations.hpp"
#include "api/session.hpp"
#include "api/target.hpp"
#include "core/base/text.hpp"

namespace skua::api {
namespace {

bool is_placeholder(std::string_view part) { return part.starts_with('{'); }

/// A last placeholder such as `{key...}` takes the rest of the path.
bool is_rest(std::string_view part) { return part.ends_with("...}"); }

bool matches(const std::vector<std::string>& pattern, std::span<const std::string> path) {
  if (path.size() > pattern.size() && is_rest(pattern.back())) path = path.first(pattern.size());
  return std::ranges::equal(pattern, path, [](const std::string& wanted, const std::string& part) {
    return is_placeholder(wanted) ? !part.empty() : wanted == part;
  });
}

Problem unauthenticated(const std::string& message) {
  return {Fault::Unauthenticated, "unauthenticated", message};
}

Caller authenticate(const Call& call, const std::optional<std::string>& key) {
  const std::optional<std::string_view> bearer = bearer_in(call.request.header("Authorization"));
  if (bearer || key) await_client(call.service, client_in(bearer ? *bearer : *key));
  if (bearer) return call.service.caller_with(*bearer);
  if (!key) throw unauthenticated("this address needs the header 'Authorization: Bearer TOKEN'");
  Caller caller = call.service.caller_with(*key);
  if (!is_page_key(caller)) {
    throw unauthenticated("'key' takes only a long-lived key with no scope but find and signals");
  }
  return caller;
}

bool is_operator(const Caller& caller) { return !caller.client && caller.may(scope::kAdmin); }

void authorise(const Caller& caller, Scopes needed) {
  if (needed == kServerAdmin && !is_operator(caller)) {
    throw Problem(Fault::Forbidden, "forbidden", "this address needs the server's admin token");
  }
  if (caller.may(needed)) return;
  throw Problem(Fault::Forbidden, "forbidden",
                fmt::format("this address needs the scope {}", fmt::join(scope_names(needed), " or ")));
}

void enter_site(Call& call, const std::string& name) {
  if (is_operator(call.caller)) await_site(call.service, name);
  // A caller with no token must not learn which sites there are.
  if (call.route->scopes == kAnyone && !call.service.registry.sites.find(name)) throw bad_signature();
  call.check_site(name);
  call.site = call.service.find_site(name);
  call.refresh_view();
}

/// The parameters that every address takes.
struct CommonParameters {
  std::optional<std::string> key;
  std::optional<std::string> min_cursor;
};

/// Fills in the call's parameters with the others.
CommonParameters read_query(Call& call, std::string_view query) {
  const Parameters all = parse_query(query);
  for (const auto& [name, value] : all.pairs()) {
    if (name != "key" && name != "minCursor") call.parameters.add(name, value);
  }
  return {std::optional<std::string>(all.one("key")), std::optional<std::string>(all.one("minCursor"))};
}

bool is_handshake(const Request& request) {
  return request.method() == kSocket ||
         (request.method() == "GET" &&
          absl::EqualsIgnoreCase(as_absl(request.header("Upgrade")), "websocket"));
}

/// Runs the handler. A change that needs an administrator is audited. A drain refuses every change, except
/// those that an operator needs meanwhile.
Response run(Call& call, const Route& route) {
  if (route.method == "GET" || route.method == kSocket) return route.handle(call);
  const bool is_administrative = route.scopes == scope::kAdmin || route.scopes == kServerAdmin;
  const bool is_write = is_administrative
                            ? !route.pattern.starts_with("/control/") && !route.pattern.starts_with("/auth/")
                            : (route.scopes & (scope::kIngest | scope::kSignals)) != 0;
  std::optional<WriteGate::Pass> pass;
  if (is_write) pass.emplace(call.service.gate);
  if (!is_administrative) return route.handle(call);
  return audited(call, [&] {
    try {
      return route.handle(call);
    } catch (const std::exception& error) {
      return failure_response(error);
    }
  });
}

}  // namespace

Response failure_response(const std::exception& error) {
  const auto* problem = dynamic_cast<const Problem*>(&error);
  if (problem == nullptr || problem->fault() >= Fault::Damaged)
    spdlog::error("a request failed: {}", error.what());
  if (problem != nullptr) return problem_response(*problem);
  return problem_response(
      {Fault::Internal, "internal", "the request failed; the server's log has the cause"});
}

Routes all_routes() {
  Routes all;
  for (const Routes& routes :
       {find_routes(),     merchandising_routes(), mapping_routes(),       mapping_preview_routes(),
        ingest_routes(),   rehearsal_routes(),     view_routes(),          batch_routes(),
        replay_routes(),   failure_routes(),       collection_routes(),    snapshot_routes(),
        auth_routes(),     control_routes(),       sink_routes(),          signal_routes(),
        site_routes(),     delta_routes(),         ingest_socket_routes(), audit_routes(),
        dataflow_routes(), job_routes(),           alert_routes(),         feed_routes(),
        partner_routes(),  download_routes(),      learning_routes(),      console_routes(),
        backup_routes(),   clock_routes(),         metrics_routes(),       cluster_routes()}) {
    all.insert(all.end(), routes.begin(), routes.end());
  }
  return all;
}

Router::Router(Service& service) : service_(service) {
  for (const Route& route : all_routes()) entries_.push_back({route, parse_path(route.pattern)});
}

Response Router::handle(Request& received) const {
  std::optional<Forwarded> forwarded = Forwarded::of(service_, received);
  Request& request = forwarded ? *forwarded : received;
  Call call(*this, service_, request);
  Trace trace(call);
  Response response = answer(call);
  const unsigned status = response.conversation ? 101 : response.status;
  service_.operations->requests.count(call, status, trace.end(status));
  if (call.is_for_pages) allow_origin(service_.live.get().browsers, request, response);
  return response;
}

Response Router::answer(Call& call) const {
  try {
    Response response = dispatch(call);
    // Any other request may have changed something, which its sender must hear.
    if (call.request.method() == "GET") service_.replies.hold(response);
    return response;
  } catch (const std::exception& error) {
    return failure_response(error);
  }
}

const Router::Entry* Router::find(std::string_view method, const std::vector<std::string>& path) const {
  const auto entry = std::ranges::find_if(entries_, [&](const Entry& other) {
    return other.route.method == method && matches(other.parts, path);
  });
  return entry == entries_.end() ? nullptr : &*entry;
}

Response Router::refuse_unrouted(const Request& request, const std::vector<std::string>& path) const {
  std::set<std::string_view> allowed;
  for (const Entry& other : entries_) {
    if (matches(other.parts, path)) allowed.insert(other.route.method);
  }
  if (allowed.empty())
    throw Problem(Fault::NotFound, "unknown_address",
                  "there is nothing at " + quoted(path_in(request.target())));
  const Problem problem(Fault::Invalid, "wrong_method",
                        fmt::format("this address takes {}", fmt::join(allowed, ", ")));
  // A handshake is a GET.
  if (allowed.erase(kSocket) != 0) allowed.insert("GET");
  const bool lacks_upgrade = allowed.contains(request.method());
  Response response = problem_response(problem, lacks_upgrade ? 426 : 405);
  if (lacks_upgrade) {
    response.headers.emplace_back("Upgrade", "websocket");
  } else {
    response.headers.emplace_back("Allow", fmt::format("{}", fmt::join(allowed, ", ")));
  }
  return response;
}

Response Router::await_credentials(const Call& call, const Entry& entry,
                                   const std::vector<std::string>& path) const {
  call.parameters.allow_only(*entry.route.parameters);
  std::optional<Sequence> log_end;
  if (const auto part = std::ranges::find(entry.parts, "{site}"); part != entry.parts.end()) {
    const SitePtr site = service_.registry.sites.find(path[part - entry.parts.begin()]).value_or(nullptr);
    if (site) log_end = site->storage.log->last();
  }
  return {.body = {}, .conversation = [this, &handshake = call.request, log_end](Socket& socket) {
            Response response;
            try {
              const auto token = await_token(socket, service_.live.get().sockets.token_within);
              if (!token) return;
              InnerRequest request({.via = kViaSocket,
                                    .peer = handshake.peer(),
                                    .token = *token,
                                    .method = std::string(kSocket),
                                    .target = std::string(handshake.target())});
              Call again(*this, service_, request);
              again.log_end_at_handshake = log_end;
              response = dispatch(again);
            } catch (const std::exception& error) {
              response = failure_response(error);
            }
            response.conversation ? response.conversation(socket) : end_with(socket, std::move(response));
          }};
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
  const auto [key, min_cursor] = read_query(call, target.substr(std::min(mark + 1, target.size())));
  const std::string_view method = call.request.method() == "HEAD" ? "GET" : call.request.method();

  const Entry* entry = is_handshake(call.request) ? find(kSocket, path) : nullptr;
  const bool awaits_token = entry != nullptr && !key && call.request.header("Authorization").empty();
  if (entry == nullptr) entry = find(method, path);
  if (entry != nullptr) call.route = &entry->route;
  if (awaits_token) return await_credentials(call, *entry, path);
  if (entry == nullptr || entry->route.scopes != kAnyone) call.caller = authenticate(call, key);
  if (is_page_key(call.caller))
    service_.rate_limit.admit(service_.live.get().browsers, call.caller.client->id, call.request,
                              call.arrived);
  if (entry == nullptr) return refuse_unrouted(call.request, path);

  const Route& route = entry->route;
  if (route.scopes != kAnyone) authorise(call.caller, route.scopes);
  if (route.parameters) call.parameters.allow_only(*route.parameters);
  for (size_t i = 0; i < entry->parts.size(); ++i) {
    const std::string_view part = entry->parts[i];
    if (is_placeholder(part)) call.placeholders.emplace_back(part.substr(1, part.size() - 2), path[i]);
    for (size_t more = i + 1; is_rest(part) && more < path.size(); ++more)
      call.placeholders.back().second.append("/").append(path[more]);
    if (part == "{site}") enter_site(call, path[i]);
  }
  if (min_cursor && call.site && route.scopes != kAnyone) await_cursor(call, *min_cursor);
  if (service_.registry.node == nullptr) return run(call, route);
  return on_the_right_node(call, [&] { return run(call, route); });
}

}  // namespace skua::api

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "api/console.hpp"
#include "api/forwarding.hpp"
#include "api/target.hpp"
#include "core/base/archive.hpp"
#include "core/base/text.hpp"

namespace skua::api {
namespace {

constexpr size_t kMaxFormBytes = size_t{16} << 10;

void write_client_members(JsonWriter& out, const Client& client) {
  out.member("clientId", client.id).member("name", client.name).member("longLived", client.long_lived);
  out.key("scopes").array(scope_names(client.scopes)).key("properties").array(client.properties);
  out.member("createdAt", format_time(client.created));
}

Response create_client(Call& call) {
  const Json& body = call.json();
  body.allow_only({"name", "scopes", "properties", "longLived"});
  Client client;
  client.name = name_in(body);
  client.scopes = parse_scopes(body.at("scopes").as_strings());
  if (client.scopes == 0) throw invalid("scopes", "a client needs at least one scope");
  if ((client.scopes & scope::kFeeds) != 0)
    throw invalid("scopes",
                  "only a partner has the scope feeds: add one with PUT /partners/v1/{site}/{name}");
  if (const Json* properties = body.optional("properties")) client.properties = properties->as_strings();
  client.long_lived = body.boolean_or("longLived", false);
  client.created = call.arrived;
  const std::string secret = issue_credentials(client, call.site->name);
  call.amend({{client.key(), encode(client)}});

  JsonWriter out;
  write_client_members(out.begin_object(), client);
  out.member(client.long_lived ? "key" : "clientSecret", secret).end_object();
  return {.body = out.take(), .headers = {{"Cache-Control", "no-store"}}};
}

Response list_clients(Call& call) {
  return page_of(call, "clients", call.view->clients(),
                 [](JsonWriter& out, const auto& /*id*/, const Client& client) {
                   write_client_members(out.begin_object(), client);
                   out.end_object();
                 });
}

Response revoke_client(Call& call) {
  const std::string& id = call.path("id");
  const auto found = call.view->clients().find(id);
  if (found == call.view->clients().end()) {
    // It may be a key or a secret, so it is not repeated.
    throw Problem(
        Fault::NotFound, "unknown_client",
        "there is no client with that id; a key or a token has its client's id before the first dot");
  }
  call.amend({{found->second.key(), ""}});
  return object_with("clientId", id);
}

/// The parameters of a token request: a form, or a JSON object of strings.
Parameters read_token_request(Call& call) {
  const auto body = call.service.bodies.read(call.request, kMaxFormBytes);
  if (!body->starts_with('{')) return parse_query(*body);
  Parameters form;
  const JsonDocument document = parse_confidential(*body);
  for (const Json& member : document.root())
    form.add(std::string(member.key), std::string(member.as_string()));
  return form;
}

/// The client's id and secret, from HTTP Basic or from the form. Neither has a character that needs escaping.
std::pair<std::string, std::string> read_credentials(const Request& request, const Parameters& form) {
  constexpr absl::string_view kScheme = "Basic ";
  const absl::string_view header = as_absl(request.header("Authorization"));
  std::string pair;
  if (absl::StartsWithIgnoreCase(header, kScheme) &&
      absl::Base64Unescape(header.substr(kScheme.size()), &pair)) {
    return absl::StrSplit(pair, absl::MaxSplits(':', 1));
  }
  return {std::string(form.one("client_id").value_or("")),
          std::string(form.one("client_secret").value_or(""))};
}

std::string grant_token(Call& call) {
  const Parameters form = read_token_request(call);
  const std::optional<std::string_view> grant = form.one("grant_type");
  if (grant != "client_credentials") {
    throw Problem(Fault::Invalid, grant ? "unsupported_grant_type" : "invalid_request",
                  "'grant_type' must be client_credentials", "grant_type");
  }
  const auto [id, secret] = read_credentials(call.request, form);
  await_client(call.service, id);
  const SitePtr site = call.service.find_site(site_in(id));
  const SiteViewPtr view = site ? site->view.get() : std::make_shared<SiteView>();
  const auto found = view->clients().find(id);
  if (found == view->clients().end() || found->second.long_lived || !found->second.has_secret(secret)) {
    throw Problem(Fault::Unauthenticated, "invalid_client",
                  "the client id or secret is wrong, or was revoked");
  }
  const Client& client = found->second;
  Scopes scopes = client.scopes;
  const std::vector<std::string> wanted =
      absl::StrSplit(as_absl(form.one("scope").value_or("")), ' ', absl::SkipEmpty());
  if (!wanted.empty()) {
    const std::vector<std::string_view> held = scope_names(scopes);
    for (const std::string& name : wanted) {
      if (std::ranges::find(held, name) != held.end()) continue;
      throw Problem(Fault::Invalid, "invalid_scope", fmt::format("the client has no scope {}", quoted(name)),
                    "scope");
    }
    scopes = parse_scopes(wanted);
  }
  const Micros age = call.service.live.get().token_age;
  JsonWriter out;
  out.begin_object().member("access_token",
                            make_token(client, scopes, call.arrived + age, call.service.signing_key));
  out.member("token_type", "Bearer").member("expires_in", age / kSecond);
  return out.member("scope", fmt::format("{}", fmt::join(scope_names(scopes), " "))).end_object().take();
}

Response token(Call& call) {
  try {
    return {.body = grant_token(call), .headers = {{"Cache-Control", "no-store"}}};
  } catch (const Problem& problem) {
    if (problem.fault() > Fault::Unauthenticated) throw;
    // OAuth clients read `error` (RFC 6749, section 5.2), which a problem document may have as well.
    Response response = problem_response(problem);
    const std::string& code = problem.code();
    const bool is_oauth =
        code == "invalid_client" || code == "invalid_scope" || code == "unsupported_grant_type";
    response.body.insert(1, fmt::format(R"("error":"{}",)", is_oauth ? code : "invalid_request"));
    if (code == "invalid_client") response.headers = {{"WWW-Authenticate", R"(Basic realm="skua")"}};
    return response;
  }
}

}  // namespace

Routes auth_routes() {
  return {{"POST", "/auth/v1/oauth2/token", kAnyone, token},
          {"POST", "/auth/v1/{site}/clients", scope::kAdmin, create_client},
          {"GET", "/auth/v1/{site}/clients", scope::kAdmin, list_clients, Accepts{"limit", "cursor"}},
          {"DELETE", "/auth/v1/{site}/clients/{id}", scope::kAdmin, revoke_client}};
}

}  // namespace skua::api

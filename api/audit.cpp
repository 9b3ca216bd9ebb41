#include "api/audit.hpp"

#include <spdlog/spdlog.h>

#include "api/routes.hpp"
#include "api/target.hpp"
#include "core/base/text.hpp"

namespace skua::api {
namespace {

constexpr size_t kMaxTargetBytes = 2048;
constexpr size_t kMaxValueBytes = 1024;

/// The members of a reply that say what was done. Any other might be a secret.
constexpr auto kOutcomeMembers = std::to_array<std::string_view>(
    {"id", "clientId", "name", "scopes", "state", "level", "applied", "needsRestart", "code"});

std::string outcome_of(const Response& response) {
  if (!response.body.starts_with('{')) return {};
  const JsonDocument reply(response.body);
  JsonWriter out;
  out.begin_object();
  for (const std::string_view name : kOutcomeMembers) {
    const Json* member = reply.root().find(name);
    const std::string value = member != nullptr ? JsonWriter().value(*member).take() : "";
    if (!value.empty() && value.size() <= kMaxValueBytes) out.key(name).raw(value);
  }
  return out.end_object().take();
}

/// Someone who revokes a client may give a key or a secret in place of its id.
std::string path_for_audit(const Call& call) {
  if (call.route->pattern.ends_with("/clients/{id}") && !call.view->clients().contains(call.path("id")))
    return fmt::format("/auth/v1/{}/clients/...", call.site->name);
  return std::string(path_in(call.request.target()));
}

AuditEntry entry_for(const Call& call) {
  const Request& request = call.request;
  const std::string_view role = request.via() == kViaSignal ? "system" : "admin";
  // The call's parameters do not include `key`.
  const std::string target = target_of(path_for_audit(call), call.parameters);
  return {.time = call.arrived,
          .site = call.site ? call.site->name : "",
          .who = call.caller.client ? call.caller.client->name : std::string(role),
          .client_id = std::string(call.caller.id()),
          .peer = request.peer(),
          .via = std::string(request.via()),
          .method = std::string(request.method()),
          .target = repair_utf8(target.substr(0, kMaxTargetBytes))};
}

void write_entry(JsonWriter& out, const AuditEntry& entry) {
  const auto optional = [&](std::string_view name, const std::string& text) {
    text.empty() ? out.key(name).null() : out.member(name, text);
  };
  out.begin_object().member("time", format_time(entry.time));
  optional("site", entry.site);
  out.member("who", entry.who);
  optional("clientId", entry.client_id);
  optional("address", entry.peer);
  out.member("via", entry.via).member("method", entry.method).member("path", entry.target);
  entry.status == 0 ? out.key("status").null() : out.member("status", entry.status);
  out.key("outcome").raw(entry.outcome.empty() ? "{}" : entry.outcome).end_object();
}

Response list_entries(Call& call) {
  const auto start = static_cast<int64_t>(call.page_start());
  const size_t limit = call.page_size();
  std::vector<AuditEntry> entries =
      call.service.audit.read(call.site ? std::optional(call.site->name) : std::nullopt,
                              start != 0 ? start : std::numeric_limits<int64_t>::max(), limit + 1);
  const bool has_more = entries.size() > limit;
  if (has_more) entries.pop_back();
  JsonWriter out;
  out.begin_object().key("entries").begin_array();
  for (const AuditEntry& entry : entries) write_entry(out, entry);
  write_cursor(out.end_array(), has_more ? std::to_string(entries.back().number) : "");
  return {out.end_object().take()};
}

}  // namespace

Response audited(const Call& call, const std::function<Response()>& answer) {
  AuditLog& log = call.service.audit;
  const AuditEntry entry = entry_for(call);
  const auto attempt = [&](auto&& write) {
    try {
      write();
    } catch (const Problem& problem) {
      spdlog::error("the audit log cannot record {} {} by {}: {}", entry.method, quoted(entry.target),
                    entry.client_id.empty() ? entry.who : entry.client_id, problem.what());
    }
  };
  std::optional<int64_t> number;
  attempt([&] { number = log.begin(entry, call.service.live.get().audit_entries); });
  Response response = answer();
  if (number) attempt([&] { log.finish(*number, response.status, outcome_of(response)); });
  return response;
}

Routes audit_routes() {
  return {{"GET", "/control/v1/audit", kServerAdmin, list_entries, Accepts{"limit", "cursor"}},
          {"GET", "/control/v1/{site}/audit", scope::kAdmin, list_entries, Accepts{"limit", "cursor"}}};
}

}  // namespace skua::api

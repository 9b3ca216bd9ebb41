#include <fmt/format.h>

#include "api/downloads.hpp"
#include "core/base/archive.hpp"
#include "core/base/secrets.hpp"
#include "protocol/feeds.hpp"

// The operator's side of partners.

namespace skua::api {
namespace {

using feeds::Partner;

/// Changes to one partner take turns, so that none is lost.
Claims::Claim claim(Call& call) {
  static Claims claims;
  return {claims, call.site->name + "/" + call.path("name")};
}

feeds::PartnerPtr named_partner(const Call& call) {
  if (feeds::PartnerPtr partner = find_partner(call, call.path("name"))) return partner;
  throw Problem(Fault::NotFound, "unknown_partner",
                fmt::format("there is no partner {}", quoted(call.path("name"))));
}

void write_members(JsonWriter& out, const Call& call, const Partner& partner) {
  feeds::write_partner(out, partner);
  const feeds::DeskPtr desk = call.site->feeds->desk(partner);
  const feeds::PublicationPtr publication = desk->publication();
  const feeds::Records records = desk->records();
  write_time(out, "snapshotDate", publication->edition ? publication->edition->taken : 0);
  write_time(out, "lastDelta", publication->updated);
  Micros last_fetch = 0;
  for (const auto& [kind, total] : records.totals) last_fetch = std::max(last_fetch, total.last);
  write_time(out, "lastFetch", last_fetch);
  out.key("failing").begin_array();
  for (const auto& [check, verdicts] : records.verdicts) {
    if (!verdicts.front().passed) out.value(name_of(check));
  }
  out.end_array();
}

Response shown(const Call& call, const Partner& partner, const std::string& secret = {}) {
  JsonWriter out;
  write_members(out.begin_object(), call, partner);
  if (!secret.empty()) out.member("clientSecret", secret).member("serverUrl", origin_of(call));
  return {.body = out.end_object().take(), .headers = {{"Cache-Control", "no-store"}}};
}

/// Gives the partner a new secret, and returns it. Its client keeps its id.
std::string issue_secret(const Call& call, Partner& partner, Documents& change) {
  Client client;
  client.name = partner.name;
  client.scopes = scope::kFeeds;
  client.created = call.arrived;
  std::string secret = issue_credentials(client, call.site->name);
  if (partner.client_id.empty()) partner.client_id = client.id;
  client.id = partner.client_id;
  change[client.key()] = encode(client);
  return secret;
}

/// Logs the change, and waits until the actors match it.
void commit(Call& call, Documents change) {
  call.amend(std::move(change));
  try {
    call.site->feeds->actor.ask(RunFeeds());
  } catch (const Problem& problem) {
    // The actor follows the documents when it is back.
    if (!was_dropped(problem)) throw;
  }
}

/// People know categories by their paths. An id is kept instead, so that a new name changes nothing.
void resolve_paths(const Call& call, feeds::Ids& categories) {
  const CategoryTreePtr tree = call.site->feeds->cutter.source().frame.tree;
  feeds::Ids ids;
  for (const std::string& given : categories) {
    const auto nodes = given == feeds::kAll || tree->find(given) != nullptr ? decltype(tree->at_path(given))()
                                                                            : tree->at_path(given);
    // A name with no separator may be the id of a category that is yet to come, and must not grant another.
    if (nodes.empty() || given.find(kPathSeparator) == std::string::npos) {
      ids.insert(given);
    } else if (nodes.size() == 1) {
      ids.insert(nodes.front()->item->id);
    } else {
      throw invalid("categories",
                    fmt::format("{} categories have the path {}; give an id", nodes.size(), quoted(given)));
    }
  }
  categories = std::move(ids);
}

Response put_partner(Call& call) {
  const Json& body = call.json();
  const Claims::Claim turn = claim(call);
  const feeds::PartnerPtr before = find_partner(call, call.path("name"));
  Partner partner = before ? *before : Partner();
  feeds::amend(partner, body);
  if (body.optional("categories") != nullptr) resolve_paths(call, partner.entitlement.categories);
  Documents change;
  std::string secret;
  if (!before) {
    feeds::check_partner_name(partner.name = call.path("name"));
    partner.id = random_hex(8);
    partner.created = call.arrived;
    secret = issue_secret(call, partner, change);
  }
  change[partner.key()] = feeds::document_of(partner);
  commit(call, std::move(change));
  return shown(call, partner, secret);
}

Response rotate(Call& call) {
  const Claims::Claim turn = claim(call);
  Partner partner = *named_partner(call);
  Documents change;
  const std::string secret = issue_secret(call, partner, change);
  call.amend(std::move(change));
  return shown(call, partner, secret);
}

template <bool Suspended>
Response set_suspended(Call& call) {
  const Claims::Claim turn = claim(call);
  Partner partner = *named_partner(call);
  partner.suspended = Suspended;
  call.amend({{partner.key(), feeds::document_of(partner)}});
  return shown(call, partner);
}

Response remove_partner(Call& call) {
  const Claims::Claim turn = claim(call);
  const feeds::PartnerPtr partner = named_partner(call);
  commit(call, {{partner->key(), ""}, {std::string(Client::kKey) + partner->client_id, ""}});
  return object_with("name", partner->name);
}

Response show_partner(Call& call) { return shown(call, *named_partner(call)); }

Response list_partners(Call& call) {
  return page_of(call, "partners", *call.site->feeds->partners(),
                 [&](JsonWriter& out, const auto& /*name*/, const feeds::PartnerPtr& partner) {
                   write_members(out.begin_object(), call, *partner);
                   out.end_object();
                 });
}

Response list_fetches(Call& call) {
  const feeds::Records records = call.site->feeds->desk(*named_partner(call))->records();
  JsonWriter out;
  out.begin_object().key("totals").begin_array();
  for (const auto& [kind, total] : records.totals) {
    out.begin_object().member("kind", kind).member("count", total.count).member("bytes", total.bytes);
    out.member("last", format_time(total.last)).end_object();
  }
  out.end_array().key("fetches").begin_array();
  for (const feeds::Fetch& fetch : records.fetches) {
    out.begin_object()
        .member("time", format_time(fetch.time))
        .member("kind", fetch.kind)
        .member("what", fetch.what);
    out.member("bytes", fetch.bytes).member("address", fetch.address).end_object();
  }
  return {out.end_array().end_object().take()};
}

Response list_checks(Call& call) {
  const feeds::Records records = call.site->feeds->desk(*named_partner(call))->records();
  JsonWriter out;
  const auto write = [&](const feeds::Verdict& verdict) -> JsonWriter& {
    return out.member("passed", verdict.passed)
        .member("time", format_time(verdict.time))
        .member("message", verdict.message);
  };
  out.begin_object().key("checks").begin_array();
  for (const auto& [check, verdicts] : records.verdicts) {
    out.begin_object().member("check", name_of(check));
    write(verdicts.front()).key("history").begin_array();
    for (const feeds::Verdict& verdict : verdicts) {
      out.begin_object();
      write(verdict).end_object();
    }
    out.end_array().end_object();
  }
  return {out.end_array().end_object().take()};
}

}  // namespace

feeds::PartnerPtr find_partner(const Call& call, std::string_view name) {
  return call.site->feeds->find(name);
}

void count_download(const Call& call, const Partner& partner, std::string_view key, uint64_t bytes) {
  call.site->feeds->desk(partner)->note(
      {call.arrived, "download", std::string(key), bytes, call.request.peer()});
}

Routes partner_routes() {
  return {{"GET", "/partners/v1/{site}", scope::kAdmin, list_partners, Accepts{"limit", "cursor"}},
          {"PUT", "/partners/v1/{site}/{name}", scope::kAdmin, put_partner},
          {"GET", "/partners/v1/{site}/{name}", scope::kAdmin, show_partner},
          {"DELETE", "/partners/v1/{site}/{name}", scope::kAdmin, remove_partner},
          {"POST", "/partners/v1/{site}/{name}/rotate", scope::kAdmin, rotate},
          {"POST", "/partners/v1/{site}/{name}/suspend", scope::kAdmin, set_suspended<true>},
          {"POST", "/partners/v1/{site}/{name}/resume", scope::kAdmin, set_suspended<false>},
          {"GET", "/partners/v1/{site}/{name}/fetches", scope::kAdmin, list_fetches},
          {"GET", "/partners/v1/{site}/{name}/checks", scope::kAdmin, list_checks}};
}

}  // namespace skua::api

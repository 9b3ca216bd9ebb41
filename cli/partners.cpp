#include "cli/partners.hpp"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>

#include "cli/terminal.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/url.hpp"
#include "core/feeds/partner.hpp"

namespace skua::cli {
namespace {

std::string path_of(Client& client, const CommonOptions& common, const std::string& name) {
  feeds::check_partner_name(name);
  return Site(client, common.target.site).path("partners", {name});
}

bool exists(Client& client, const std::string& path) {
  try {
    client.get(path);
    return true;
  } catch (const Problem& problem) {
    if (problem.fault() != Fault::NotFound || problem.code() == "unknown_site") throw;
    return false;
  }
}

/// What the values of one of an entitlement's lists name.
std::string_view kind_in(std::string_view list) {
  return list == "categories"   ? "category"
         : list == "regions"    ? "region"
         : list == "properties" ? "property"
                                : "product";
}

bool is_in_catalog(Client& client, const CommonOptions& common, std::string_view kind,
                   const std::string& id) {
  if (id.empty() || id == feeds::kAll) return !id.empty();
  Site site(client, common.target.site);
  if (kind != "property") return exists(client, site.path("streaming-view", {kind, id}));
  const std::optional<SnapshotFacts> active = site.snapshot("product");
  return active && site.schema(active->collection(ItemType::Product), ItemType::Product).find(id) != nullptr;
}

std::string body_of(Client& client, const CommonOptions& common, const PartnerOptions& options) {
  JsonWriter out;
  out.begin_object();
  for (const auto& list : options.lists) {
    const auto is_known = [&](const std::string& id) {
      return is_in_catalog(client, common, kind_in(list.first), id);
    };
    out.key(list.first).begin_array();
    for (const std::string& value : list.second) {
      // An id may hold a comma, so only the catalog can tell one from a list.
      std::vector<std::string> ids = absl::StrSplit(value, ',');
      if (ids.size() > 1 && (is_known(value) || !std::ranges::all_of(ids, is_known))) ids = {value};
      std::erase(ids, "");
      for (const std::string& id : ids) out.value(id);
    }
    out.end_array();
  }
  if (options.format) out.member("format", *options.format);
  if (options.requests_per_second) out.member("requestsPerSecond", *options.requests_per_second);
  return out.end_object().take();
}

/// The server takes them, as they may be yet to come. More often they are misspelt.
void remark_on_unknown(Client& client, const CommonOptions& common, const PartnerOptions& options,
                       const Json& partner) {
  for (const auto& [list, given] : options.lists) {
    for (const std::string& id : partner.at(list).as_strings()) {
      if (!is_in_catalog(client, common, kind_in(list), id))
        print_remark(fmt::format("skua: the catalog has no {} {}, so that has no effect now", kind_in(list),
                                 quoted(id)));
    }
  }
}

void print_partner(const CommonOptions& common, const Json& partner) {
  common.json ? print_json(partner) : print_members(partner);
  if (partner.at("categories").empty() && partner.at("items").empty())
    print_remark("It sees nothing until it is given a --category ('*' is all) or an --item");
}

std::string for_shell(std::string_view text) {
  return "'" + absl::StrReplaceAll(std::string(text), {{"'", R"('\'')"}}) + "'";
}

/// The id of an item that the partner sees, if one is easily found.
std::string example_item(Client& client, const CommonOptions& common, const Json& partner) {
  const Site site(client, common.target.site);
  std::vector<std::string> candidates = partner.at("items").as_strings();
  candidates.resize(std::min<size_t>(candidates.size(), 20));
  try {
    if (const Json& categories = partner.at("categories"); !categories.empty()) {
      Parameters search{{"fl", "id"}, {"rows", "20"}, {"record", "false"}};
      if (const std::string_view first = (*categories.begin()).text; first != feeds::kAll)
        search.add("filter", "categories:" + JsonWriter().value(first).take());
      const JsonDocument found = client.get(site.path("find"), search);
      for (const Json& doc : found.root().at("docs")) candidates.emplace_back(doc.at("id").text);
    }
    Parameters lookup{{"partner", std::string(partner.at("name").text)}};
    for (const std::string& id : candidates) lookup.add("id", id);
    const JsonDocument lines = client.get(site.path("feeds", {"realtime"}), lookup);
    const Json& items = lines.root().at("items");
    return items.empty() ? "" : std::string((*items.begin()).at("id").text);
  } catch (const Problem&) {
    // The secret is shown only once, so an example must not stand in its way.
    return "";
  }
}

/// Lines for a shell, to run in order.
std::vector<std::string> examples(Client& client, const CommonOptions& common, const Json& partner) {
  const std::string item = example_item(client, common, partner);
  const auto call = [&](const std::string& address) {
    return fmt::format(R"sh(curl -sS -w '\n' -H "Authorization: Bearer $TOKEN" "$SKUA_URL/feeds/v1/{}/{}")sh",
                       common.target.site, address);
  };
  const std::string get_token =
      R"sh(TOKEN=$(curl -sS -u "$SKUA_CLIENT_ID:$SKUA_CLIENT_SECRET" -d grant_type=client_credentials )sh"
      R"sh("$SKUA_URL/auth/v1/oauth2/token" | sed 's/.*"access_token":"\([^"]*\)".*/\1/'))sh";
  return {"export SKUA_URL=" + for_shell(partner.string_or("serverUrl", client.endpoint().url)),
          "export SKUA_CLIENT_ID=" + for_shell(partner.at("clientId").text),
          "export SKUA_CLIENT_SECRET=" + for_shell(partner.at("clientSecret").text),
          get_token,
          call("taxonomy"),
          call("products"),
          call("price-availability"),
          call("deltas?from=$(date -u +%Y-%m-%dT%H)"),
          call("realtime?id=" + (item.empty() ? "ITEM_ID" : percent_encode(item))),
          fmt::format("skua feed pull {}-feed", partner.at("name").text)};
}

void print_credentials(Client& client, const CommonOptions& common, const Json& partner) {
  const std::vector<std::string> lines = examples(client, common, partner);
  if (common.json) {
    JsonWriter out;
    out.begin_object();
    for (const Json& member : partner) out.member(member.key, member);
    return print_line(out.key("examples").array(lines).end_object().take());
  }
  print_partner(common, partner);
  print_line("");
  print_line("The secret is shown only now. With it, the partner can run:");
  print_line("");
  for (const std::string& line : lines) print_line("  " + line);
}

void print_fetches(const Json& reply) {
  if (reply.at("totals").empty()) return print_line("It has fetched nothing yet");
  print_rows(reply.at("totals"), {"kind", "count", "bytes", "last"});
  print_line("");
  print_rows(reply.at("fetches"), {"time", "kind", "bytes", "address", "what"});
}

}  // namespace

void list_partners(const CommonOptions& common) {
  Client client;
  JsonWriter out;
  out.begin_object().key("partners").begin_array();
  client.for_each(Site(client, common.target.site).path("partners"), {}, "partners",
                  [&](const Json& partner) { out.value(partner); });
  const JsonDocument all(out.end_array().end_object().take());
  const Json& partners = all.root().at("partners");
  if (common.json) return print_json(all.root());
  if (partners.empty()) return print_line("No partners. Add one with `skua partner add NAME --category ID`");
  print_rows(partners, {"name", "categories", "regions", "format", "suspended", "snapshotDate", "lastFetch",
                        "failing"});
}

void add_partner(const CommonOptions& common, const PartnerOptions& options) {
  Client client;
  const std::string path = path_of(client, common, options.name);
  if (exists(client, path)) {
    throw Problem(
        Fault::Conflict, "partner_exists",
        fmt::format("there is a partner {} already. `skua partner set` changes it, and `skua partner "
                    "rotate` gives it a new secret",
                    quoted(options.name)));
  }
  const JsonDocument partner = client.send({"PUT", path, {}, body_of(client, common, options)});
  print_credentials(client, common, partner.root());
  remark_on_unknown(client, common, options, partner.root());
}

void set_partner(const CommonOptions& common, const PartnerOptions& options) {
  Client client;
  const std::string path = path_of(client, common, options.name);
  // A PUT would make a partner of a misspelt name.
  client.get(path);
  const JsonDocument partner = client.send({"PUT", path, {}, body_of(client, common, options)});
  print_partner(common, partner.root());
  remark_on_unknown(client, common, options, partner.root());
}

void act_on_partner(const CommonOptions& common, const std::string& name, std::string_view action) {
  Client client;
  const std::string path = path_of(client, common, name);
  const std::string below = fmt::format("{}/{}", path, action);
  if (action == "show") return print_partner(common, client.get(path).root());
  if (action == "rotate") return print_credentials(client, common, client.post(below).root());
  if (action == "suspend" || action == "resume") return print_partner(common, client.post(below).root());
  const JsonDocument reply = action == "remove" ? client.send({"DELETE", path}) : client.get(below);
  if (common.json) return print_json(reply.root());
  if (action == "remove") return print_line("Removed " + name);
  if (action == "fetches") return print_fetches(reply.root());
  const Json& checks = reply.root().at("checks");
  checks.empty() ? print_line("No check has run yet")
                 : print_rows(checks, {"check", "passed", "time", "message"});
}

}  // namespace skua::cli

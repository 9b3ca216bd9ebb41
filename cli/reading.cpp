// The commands that read items: find, view and status.

#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/url.hpp"

namespace skua::cli {
namespace {

std::vector<std::string> usual_columns(ItemType type) {
  switch (type) {
    case ItemType::Product: return {"id", "name", "brand", "price", "sale_price", "stock"};
    case ItemType::Category: return {"id", "name", "path"};
    case ItemType::Content: return {"id", "name", "tags"};
    case ItemType::Region: return {"id", "name", "currency_code", "language", "location"};
  }
  return {};
}

/// The names of the objects' members, in order of first appearance.
std::vector<std::string> member_names(const Json& objects) {
  std::vector<std::string> names;
  absl::flat_hash_set<std::string_view> seen;
  for (const Json& object : objects) {
    for (const Json& member : object) {
      if (seen.insert(member.key).second) names.emplace_back(member.key);
    }
  }
  return names;
}

/// `{a: 1, b: 2}` gives "1 a, 2 b".
std::string counted(const Json& counts) {
  std::vector<std::string> parts;
  for (const Json& count : counts)
    parts.push_back(fmt::format("{} {}", grouped(count.as_integer()), count.key));
  return fmt::format("{}", fmt::join(parts, ", "));
}

void print_facets(const Json& facets) {
  for (const Json& facet : facets) {
    print_line("");
    Table table({std::string(facet.key), "count"});
    for (const Json& entry : facet) table.add(entry, {"value", "count"});
    table.print();
  }
}

void print_page(const Json& page, const CommonOptions& common, const ViewOptions& options) {
  if (options.history) {
    print_rows(page.at("history"), {"time", "op", "trackingId", "changes"});
  } else if (options.ids) {
    for (const Json& item : page.at("items")) print_line(item.is_object() ? item.at("id").text : item.text);
  } else {
    print_rows(page.at("items"), usual_columns(parse_item_type(common.target.type)));
  }
  if (const Json* cursor = page.optional("cursor"))
    print_remark(fmt::format("There are more: --cursor {}", cursor->text));
}

void print_site(Client& client, const CommonOptions& common) {
  const Site site(client, common.target.site);
  JsonWriter out;
  out.begin_object().member("url", client.endpoint().url).member("site", common.target.site);
  Table table;
  table.add({"server", client.endpoint().url});
  table.add({"site", common.target.site});

  out.key("active").begin_array();
  bool is_live = false;
  client.for_each(site.path("streaming-snapshot", {"snapshots"}), {}, "snapshots", [&](const Json& snapshot) {
    if (snapshot.at("state").text != "active") return;
    is_live = true;
    out.value(snapshot);
    table.add({fmt::format("{} snapshot", snapshot.at("type").text),
               fmt::format("{}: {}", snapshot.at("id").text, counted(snapshot.at("counts")))});
  });
  if (!is_live) table.add({"snapshots", "none is active; `skua import FILE` makes one"});

  int64_t failed = 0;
  client.for_each(site.path("batches"), {{"status", "failed"}}, "batches", [&](const Json&) { ++failed; });
  table.add({"failed batches", grouped(failed)});
  if (common.json) return print_line(out.end_array().member("failedBatches", failed).end_object().take());
  table.print();
}

}  // namespace

void find(const CommonOptions& common, const FindOptions& options) {
  const ItemType type = parse_item_type(common.target.type);
  Parameters query = common.target.query();
  if (!options.words.empty()) query.add("query", fmt::format("{}", fmt::join(options.words, " ")));
  query.add("itemType", common.target.type);
  for (const auto& [name, value] : options.parameters.pairs()) query.add(name, value);

  Client client;
  const JsonDocument document = client.get(Site(client, common.target.site).path("find"), query);
  const Json& reply = document.root();
  if (common.json) return print_json(reply);

  const Json& docs = reply.at("docs");
  std::vector<std::string> columns = member_names(docs);
  if (query.all("fl").empty()) {
    const bool names_variants = std::ranges::count(columns, "_sku") > 0;
    columns = usual_columns(type);
    if (names_variants) columns.insert(columns.begin() + 1, "_sku");
  }
  print_rows(docs, columns);
  print_line(fmt::format("{} of {} found", grouped(docs.size()), grouped(reply.at("numFound").as_integer())));
  if (const Json* dropped = reply.optional("droppedWords"))
    print_line("Some results lack: " + plain_text(dropped));
  if (const Json* related = reply.optional("relatedWords"))
    print_line("Also searched for: " + plain_text(related));
  if (const Json* spelt = reply.optional("didYouMean")) print_line("Did you mean: " + plain_text(spelt));
  if (const Json* facets = reply.optional("facets")) print_facets(*facets);
}

void view(CommonOptions common, const ViewOptions& options) {
  if (options.item.size() == 2) common.target.type = options.item.front();
  const std::string_view type = name_of(parse_item_type(common.target.type));
  const bool is_one = !options.item.empty();
  if (is_one && options.item.back().empty()) throw invalid("id", "the id is empty");
  Client client;
  const Site site(client, common.target.site);
  std::string path = site.path("streaming-view", {type});
  if (is_one)
    path.append("/").append(percent_encode(options.item.back())).append(options.history ? "/history" : "");

  Parameters query = common.target.query();
  if (options.count || options.ids) query.add("responseStyle", options.count ? "count" : "id");
  if (options.all) {
    return client.for_each(path, query, "items", [&](const Json& item) {
      item.is_string() && !common.json ? print_line(item.text) : print_json(item);
    });
  }
  const bool is_paged = is_one ? options.history : !options.count;
  if (is_paged) query.add("limit", std::to_string(options.limit));
  if (is_paged && !options.cursor.empty()) query.add("cursor", options.cursor);

  const JsonDocument reply = client.get(path, query);
  if (common.json) return print_json(reply.root());
  if (is_paged) return print_page(reply.root(), common, options);
  is_one ? print_members(reply.root()) : print_line(reply.root().at("count").text);
}

void status(const CommonOptions& common, const std::string& tracking_id) {
  Client client;
  if (tracking_id.empty()) return print_site(client, common);
  const JsonDocument document =
      client.get(Site(client, common.target.site).path("streaming-status", {tracking_id}));
  const Json& reply = document.root();
  if (common.json) return print_json(reply);
  print_line(fmt::format("{}: {}", reply.at("state").text, counted(reply.at("counts"))));
  print_rows(reply.at("services"), {"service", "state", "items", "millis"});
}

}  // namespace skua::cli

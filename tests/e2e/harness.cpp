#include "e2e/harness.hpp"

#include <fmt/format.h>

#include <csignal>
#include <iostream>
#include "support/paths.hpp"

namespace skua::e2e {
namespace {

constexpr std::string_view kCustomProperties = R"({
  "colour": {"type": "string", "public": true,
             "findAttributeSettings": {"searchable": true, "filterable": true, "facetable": true}},
  "size": {"type": "string", "public": true, "findAttributeSettings": {"filterable": true, "facetable": true}},
  "cost": {"type": "decimal", "findAttributeSettings": {"filterable": true, "sortable": true}},
  "serial": {"type": "integer", "findAttributeSettings": {"filterable": true, "sortable": true}},
  "labels": {"type": "string", "list": true},
  "extra": {"type": "json"}})";

std::string join_query(std::string_view first, std::string_view second) {
  return fmt::format("{}{}{}", first, first.empty() || second.empty() ? "" : "&", second);
}

bool healthy(const std::string& url) {
  try {
    return Client(url, "").get("/health").status == 200;
  } catch (const NoReply&) {
    return false;
  }
}

}  // namespace

std::string await_server(Process& process, const std::filesystem::path& data) {
  std::string url;
  const bool settled = eventually([&] {
    url = read_file(data / "address");
    url.erase(url.find_last_not_of("\n/") + 1);
    return !process.running() || (!url.empty() && healthy(url));
  });
  if (!settled || !process.running())
    throw std::runtime_error("the server did not start:\n" + process.output());
  return url;
}

Server::Server(std::string config) : Client("", kAdminToken), config_(std::move(config)) { start(); }

Server::~Server() {
  if (!process_) return;
  const bool failed = testing::Test::HasFailure() || std::uncaught_exceptions() > 0;
  if (failed) std::cerr << "The server's log:\n" << process_->output();
  EXPECT_NO_THROW(stop());
}

void Server::start() {
  std::filesystem::remove(data() / "address");
  std::vector<std::string> arguments{"serve", "--data", data(), "--listen", "127.0.0.1:0"};
  if (!config_.empty()) arguments.insert(arguments.end(), {"--config", folder_.write("skua.yaml", config_)});
  auto process = std::make_unique<Process>(arguments, Environment{{"SKUA_ADMIN_TOKEN", kAdminToken}});
  set_url(await_server(*process, data()));
  process_ = std::move(process);
}

void Server::stop() {
  const std::unique_ptr<Process> process = std::move(process_);
  process->signal(SIGTERM);
  const Outcome outcome = process->wait();
  EXPECT_EQ(outcome.status, 0) << "the server did not stop cleanly: " << outcome;
}

void Server::kill() {
  const std::unique_ptr<Process> process = std::move(process_);
  process->signal(SIGKILL);
  const Outcome outcome = process->wait();
  EXPECT_EQ(outcome.status, 128 + SIGKILL) << "the server had already ended: " << outcome;
}

void Server::restart() {
  stop();
  start();
}

void Server::crash_and_restart() {
  kill();
  start();
}

Outcome Server::cli(const std::vector<std::string>& arguments, Environment environment) const {
  environment.emplace("SKUA_URL", url());
  environment.emplace("SKUA_TOKEN", kAdminToken);
  return Process(arguments, std::move(environment)).wait();
}

std::string Site::path(std::string_view service, std::string_view rest, std::string_view query) const {
  return fmt::format("/{}/v1/{}{}{}{}{}", service, name_, rest.empty() ? "" : "/", rest,
                     query.empty() ? "" : "?", query);
}

std::string Site::collections(std::string_view rest) const {
  return path("streaming-property", "collections").append(rest.empty() ? "" : "/").append(rest);
}

std::string Site::snapshots(std::string_view rest) const {
  return path("streaming-snapshot", "snapshots").append(rest.empty() ? "" : "/").append(rest);
}

std::string Site::make_collection(std::string_view item_type, std::string_view definitions) const {
  const std::string request = fmt::format(R"({{"name": "{0}", "itemType": "{0}"}})", item_type);
  std::string id = client_.post(collections(), request)["id"].str();
  if (definitions != "{}") client_.put(collections(id + "/properties"), definitions).ok();
  client_.post(collections(id + "/publish")).ok();
  return id;
}

std::string Site::make_snapshot(const Catalog& catalog, std::string_view from) const {
  const std::string request = fmt::format(
      R"({{"name": "products", "type": "product",
           "collections": {{"product": "{}", "category": "{}", "content": "{}"}}{}}})",
      catalog.product_collection, catalog.category_collection, catalog.content_collection,
      from.empty() ? "" : R"(, "from": )" + json_string(from));
  return client_.post(snapshots(), request)["id"].str();
}

void Site::go_live(const std::string& snapshot, std::string_view query) const {
  act(snapshot, "complete").ok();
  act(snapshot, "activate", query).ok();
}

Reply Site::act(const std::string& snapshot, std::string_view action, std::string_view query) const {
  return client_.post(path("streaming-snapshot", fmt::format("snapshots/{}/{}", snapshot, action), query));
}

Catalog Site::make_catalog(std::string_view product_definitions,
                           const std::vector<std::string>& regions) const {
  Catalog catalog;
  catalog.product_collection = make_collection("product", product_definitions);
  catalog.category_collection = make_collection("category");
  catalog.content_collection = make_collection("content");
  catalog.region_collection = make_collection("region");

  const std::string request =
      fmt::format(R"({{"name": "places", "type": "place", "collections": {{"region": "{}"}}}})",
                  catalog.region_collection);
  catalog.places = client_.post(snapshots(), request)["id"].str();
  go_live(catalog.places);
  std::string lines;
  for (const std::string& region : regions) lines += fmt::format("{{\"id\": {}}}\n", json_string(region));
  if (!lines.empty()) put("region", lines).ok();

  catalog.products = make_snapshot(catalog);
  go_live(catalog.products);
  return catalog;
}

std::string Site::make_key(std::string_view scopes, std::string_view properties) const {
  const std::string request = fmt::format(R"({{"name": "key", "longLived": true, "scopes": {}{}{}}})", scopes,
                                          properties.empty() ? "" : R"(, "properties": )", properties);
  return client_.post(path("auth", "clients"), request)["key"].str();
}

Reply Site::put(std::string_view item_type, std::string_view body, std::string_view query) const {
  return client_.put(path("streaming-ingest", item_type, query), body);
}

Reply Site::patch(std::string_view item_type, std::string_view body, std::string_view query) const {
  return client_.send("PATCH", path("streaming-ingest", item_type, query), body);
}

Reply Site::remove(std::string_view item_type, std::string_view id, std::string_view query) const {
  return client_.remove(path("streaming-ingest", fmt::format("{}/{}", item_type, escape(id)), query));
}

Reply Site::view(std::string_view item_type, std::string_view id, std::string_view query) const {
  return client_.get(path("streaming-view", fmt::format("{}/{}", item_type, escape(id)), query));
}

std::vector<Doc> Site::items(std::string_view item_type, std::string_view query) const {
  std::vector<Doc> items;
  for (std::string paging = "limit=1000";;) {
    const Doc page = client_.get(path("streaming-view", item_type, join_query(paging, query))).ok();
    for (const Doc& item : page["items"].children()) items.push_back(item);
    if (page["cursor"].is_null()) return items;
    paging = "limit=1000&cursor=" + escape(page["cursor"].str());
  }
}

int64_t Site::count(std::string_view item_type, std::string_view query) const {
  return client_.get(path("streaming-view", item_type, join_query("responseStyle=count", query)))["count"]
      .integer();
}

Reply Site::find(std::string_view query) const { return client_.get(path("find", {}, query)); }
Doc Site::find_ids(std::string_view query) const { return find(query)["docs"].pluck("id"); }

std::string Site::delta_cursor(std::string_view query) const {
  return client_.get(path("streaming-delta", {}, join_query("after=now", query)))["cursor"].str();
}

std::vector<Doc> Site::deltas(std::string& cursor, std::string_view query) const {
  std::vector<Doc> deltas;
  for (;;) {
    const std::string after = cursor.empty() ? "" : "after=" + escape(cursor);
    const Doc page = client_.get(path("streaming-delta", {}, join_query(after, query))).ok();
    const std::string before = std::exchange(cursor, page["cursor"].str());
    for (const Doc& delta : page["deltas"].children()) deltas.push_back(delta);
    if (cursor == before) return deltas;
  }
}

std::string products(int first, int end, std::string_view members) {
  std::string lines;
  for (int i = first; i < end; ++i) lines += fmt::format("{{\"id\": \"p{}\", {}}}\n", i, members);
  return lines;
}

std::string tracking_id(const Reply& reply) { return reply["statusTracker"]["trackingId"].str(); }

Site make_site(const Client& admin, const std::string& name) {
  admin.put("/sites/v1/" + name).ok();
  return Site(admin, name);
}

CatalogTest::CatalogTest(std::string config)
    : ServerTest(std::move(config)), catalog(site.make_catalog(kCustomProperties)) {}

std::filesystem::path shared_data(std::string_view name) {
  const std::filesystem::path path = test::source_path("../shared/data") / name;
  return std::filesystem::exists(path) ? path : std::filesystem::path();
}

}  // namespace skua::e2e

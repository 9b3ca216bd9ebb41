// Metrics and the log.

#include <fmt/format.h>
#include <sys/stat.h>

#include <sstream>

#include "core/base/time.hpp"
#include "e2e/signals.hpp"
#include "e2e/websocket.hpp"
#include "support/feed_copy.hpp"
#include "support/paths.hpp"

namespace skua::e2e {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::HasSubstr;
using testing::Key;
using testing::Not;

/// By name and labels, as they are written.
std::map<std::string, double> scraped(const Client& client) {
  const Reply reply = client.get("/metrics");
  EXPECT_EQ(reply, 200);
  std::map<std::string, double> values;
  std::istringstream in(reply.body);
  for (std::string line; std::getline(in, line);) {
    if (!line.starts_with('#'))
      values[line.substr(0, line.rfind(' '))] = std::stod(line.substr(line.rfind(' ')));
  }
  return values;
}

class Metrics : public CatalogTest {
 protected:
  Metrics() : CatalogTest("metrics: {token: only-for-prometheus}") {}
  double value(const std::string& series) const { return scraped(server).at(series); }
};

TEST_F(Metrics, CountRecordsSignalsAndRequests) {
  const std::string changed = R"(skua_records_total{site="default",outcome="changed"})";
  const double before = value(changed);
  site.put("product", products(0, 30) + R"({"id": "bad", "price": "free"})").ok();
  site.put("product", products(0, 7), "wait=find").ok();
  post_signals(server, click_line("a", "ann") + click_line("b", "bob") + "{}\n").ok();
  for (int i = 0; i < 3; ++i) site.find().ok();
  EXPECT_EQ(site.find("rows=many"), 400);

  const auto now = scraped(server);
  EXPECT_EQ(now.at(changed) - before, 30);
  EXPECT_EQ(now.at(R"(skua_records_total{site="default",outcome="unchanged"})"), 7);
  EXPECT_EQ(now.at(R"(skua_records_total{site="default",outcome="rejected"})"), 1);
  EXPECT_EQ(now.at(R"(skua_signals_total{site="default",outcome="accepted"})"), 2);
  EXPECT_EQ(now.at(R"(skua_signals_total{site="default",outcome="rejected"})"), 1);
  EXPECT_EQ(now.at(R"(skua_items{site="default",item_type="product"})"), 30);
  const std::string search = R"(method="GET",route="/find/v1/{site}")";
  EXPECT_EQ(now.at(R"(skua_http_requests_total{code="200",)" + search + R"(,site="default"})"), 3);
  EXPECT_EQ(now.at(R"(skua_http_requests_total{code="400",)" + search + R"(,site="default"})"), 1);
  EXPECT_EQ(now.at("skua_http_request_duration_seconds_bucket{" + search + R"(,le="+Inf"})"), 4);
  EXPECT_GT(now.at("skua_http_request_duration_seconds_sum{" + search + "}"), 0);
  EXPECT_EQ(now.at("skua_disk_size_bytes"), std::filesystem::space(server.data()).capacity);
  EXPECT_GE(now.at(R"(skua_site_disk_bytes{site="default"})"),
            file_size(server.data() / "sites/default/log.db"));
}

TEST_F(Metrics, ShowLagAndRestarts) {
  const std::string find = R"({site="default",sink="find"})";
  ASSERT_TRUE(eventually([&] { return value("skua_sink_lag_items" + find) == 0; }));
  const double delivered = value("skua_sink_items_total" + find);
  server.post("/control/v1/default/sinks/find/pause").ok();
  site.put("product", products(0, 25)).ok();
  ASSERT_TRUE(eventually([&] { return value("skua_sink_lag_items" + find) == 25; }));
  EXPECT_GT(value("skua_sink_lag_seconds" + find), 0);
  EXPECT_EQ(value("skua_sink_paused" + find), 1);
  server.post("/control/v1/default/sinks/find/resume").ok();
  ASSERT_TRUE(eventually([&] { return value("skua_sink_lag_items" + find) == 0; }));
  EXPECT_EQ(value("skua_sink_items_total" + find) - delivered, 25);
  EXPECT_EQ(value("skua_sink_lag_seconds" + find), 0);

  const std::string restarts = R"(skua_actor_restarts_total{site="default"})";
  EXPECT_EQ(value(restarts), 0);
  server.post("/control/v1/default/actors/restart", R"({"name": "default/scheduler"})").ok();
  EXPECT_TRUE(eventually([&] { return value(restarts) == 1; }));
}

TEST_F(Metrics, NoCallerCanAddSeries) {
  const auto ask = [&](int i) {
    server.get(fmt::format("/nowhere/{}", i));
    server.get(fmt::format("/find/v1/site{}", i));
    server.as("").send(fmt::format("VERB{}", i), "/health");
    site.view("product", std::to_string(i));
    return scraped(server).size();
  };
  ask(0);
  const size_t series = ask(1);
  for (int i = 2; i < 10; ++i) EXPECT_EQ(ask(i), series);
}

TEST_F(Metrics, ASiteSeesOnlyItsOwn) {
  const Site other = make_site(server, "other");
  other.find();
  const auto own = scraped(server.as(other.make_key(R"(["admin"])")));
  EXPECT_THAT(own, Each(Key(HasSubstr(R"(site="other")"))));
  EXPECT_EQ(own.at(R"(skua_site_up{site="other"})"), 1);

  const Client monitor = server.as("only-for-prometheus");
  EXPECT_THAT(scraped(monitor),
              AllOf(Contains(Key(R"(skua_site_up{site="other"})")), Contains(Key("skua_disk_free_bytes"))));
}

std::vector<Doc> log_lines_with(Server& server, const std::string& text) {
  std::vector<Doc> lines = test::json_lines(server.process().output());
  std::erase_if(lines, [&](const Doc& line) { return line.json().find(text) == std::string::npos; });
  return lines;
}

using Logs = CatalogTest;

TEST_F(Logs, ABatchHasALineWithItsTrackingId) {
  const std::string id = json_string(tracking_id(site.put("product", products(0, 3) + "{\n")));
  const std::vector<Doc> lines = log_lines_with(server, id);
  ASSERT_EQ(lines.size(), 1);
  EXPECT_EQ(lines[0].without({"time", "millis"}),
            R"({"level": "info", "message": "stored a batch", "trackingId": )" + id + R"(, "site": "default",
                "method": "PUT", "route": "/streaming-ingest/v1/{site}/{itemType}", "via": "http", "status": 200,
                "received": 4, "changed": 3, "rejected": 1})");
  EXPECT_TRUE(parse_datetime(lines[0]["time"].str()));

  WebSocket socket(server, site.path("streaming-ingest", "product"));
  const Doc by_socket = socket.ask(products(5, 6))["statusTracker"]["trackingId"];
  EXPECT_EQ(log_lines_with(server, by_socket.json()).at(0)["via"], R"("websocket")");
  const std::string signals = tracking_id(post_signals(server, click_line("a", "ann")));
  EXPECT_EQ(log_lines_with(server, signals).at(0)["received"], "1");
}

TEST(Logging, TextIsForPeople) {
  Server server("log_format: text");
  const Site site(server);
  site.make_catalog();
  const std::string id = tracking_id(site.put("product", products(0, 1)));
  EXPECT_THAT(server.process().output(),
              HasSubstr("Z info stored a batch trackingId=" + id + " site=default"));
}

TEST(Logging, AReaderWhoStallsDoesNotStallTheServer) {
  const TempDir folder;
  const std::filesystem::path pipe = folder.path() / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), S_IRWXU), 0);
  const std::fstream never_read(pipe);
  Process process({"-c", R"(exec "$0" serve --data "$1/data" --listen 127.0.0.1:0 --config "$2" 2>"$1/pipe")",
                   test::program_path(), folder.path(), folder.write("skua.yaml", "log_level: debug")},
                  {{"SKUA_ADMIN_TOKEN", kAdminToken}}, {}, "/bin/sh");
  const Client client(await_server(process, folder.path() / "data"), kAdminToken);
  for (int i = 0; i < 1000; ++i) client.get("/health").ok();
  EXPECT_GT(scraped(client).at("skua_dropped_log_lines_total"), 0);
}

}  // namespace
}  // namespace skua::e2e

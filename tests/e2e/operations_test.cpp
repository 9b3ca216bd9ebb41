#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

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
  EXPECT_EQ(server.as("").get("/metrics"), 401);
  EXPECT_EQ(server.as(site.make_key(R"(["read", "ingest", "find"])")).get("/metrics"), 403);
  const auto own = scraped(server.as(other.make_key(R"(["admin"])")));
  EXPECT_THAT(own, Each(Key(HasSubstr(R"(site="other")"))));
  EXPECT_EQ(own.at(R"(skua_site_up{site="other"})"), 1);

  const Client monitor = server.as("only-for-prometheus");
  EXPECT_THAT(scraped(monitor),
              AllOf(Contains(Key(R"(skua_site_up{site="other"})")), Contains(Key("skua_disk_free_bytes"))));
  EXPECT_EQ(monitor.get("/control/v1/actors"), 401);
  EXPECT_EQ(monitor.post("/metrics"), 401);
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

TEST(Logging, EvenDebugLinesAreJsonAndHoldNoSecret) {
  const ReservedPort closed;
  const std::string config = fmt::format(
      "log_level: debug\nmetrics: {{token: hush-1}}\npostgres: {{url: "
      "'postgresql://u:hush-2@127.0.0.1:{0}/d'}}\n"
      "alerts: {{slack_webhook: 'http://127.0.0.1:{0}/hush-3'}}\n",
      closed.number());
  Server server(config);
  const Site site(server);
  site.make_catalog();
  const std::string key = site.make_key(R"(["find"])");
  const Doc partner = server.put(site.path("partners", "acme"), R"({"categories": ["*"]})").ok();
  const std::string secret = partner["clientSecret"].str();
  const std::string token =
      server.as("")
          .post("/auth/v1/oauth2/token",
                fmt::format("grant_type=client_credentials&client_id={}&client_secret={}",
                            partner["clientId"].str(), secret))["access_token"]
          .str();
  server.as(token).get(site.path("feeds", "taxonomy")).ok();
  server.as("").get(site.path("find", {}, "key=" + key)).ok();
  server.as("hush-1").get("/metrics");
  EXPECT_EQ(server.as("hush-4").get("/hush-5?key=hush-6"), 401);
  server.cli({"alerts", "test"});
  server.folder().write("skua.yaml", config + "\"odd\\n\\\"key\": 1\n");
  EXPECT_EQ(server.post("/control/v1/reload"), 400);

  ASSERT_TRUE(eventually([&] { return server.process().output().find("is down") != std::string::npos; }));
  EXPECT_EQ(log_lines_with(server, "was not reloaded").size(), 1);
  EXPECT_EQ(log_lines_with(server, "/find/v1/").at(0)["clientId"].str(), key.substr(0, key.find('.')));
  for (const std::string& hidden : {std::string("hush"), std::string(kAdminToken), key, secret, token})
    EXPECT_THAT(server.process().output(), Not(HasSubstr(hidden)));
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

/// An authority, and certificates for localhost that it has signed.
class Authority {
 public:
  Authority() { make("ca", {}); }

  std::string path(const std::string& name) const { return folder_.path() / name; }

  /// Replaces server.crt and server.key, and returns the config that names them.
  std::string issue() const {
    make("server",
         {"-CA", path("ca.crt"), "-CAkey", path("ca.key"), "-addext", "subjectAltName=DNS:localhost"});
    return config("server.crt", "server.key");
  }

  std::string config(const std::string& cert, const std::string& key) const {
    return fmt::format("tls: {{cert: {}, key: {}}}\n", path(cert), path(key));
  }

 private:
  void make(const std::string& name, std::vector<std::string> words) const {
    words.insert(words.begin(),
                 {"req", "-x509", "-noenc", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj",
                  "/CN=" + name, "-out", path(name + ".crt"), "-keyout", path(name + ".key")});
    const Outcome made = Process(words, {}, {}, "/usr/bin/openssl").wait();
    if (made.status != 0) throw std::runtime_error(made.err);
  }

  TempDir folder_;
};

class Tls : public testing::Test {
 protected:
  Outcome status_trusting(const std::string& authorities) const {
    const std::string url = "https://localhost" + server.url().substr(server.url().rfind(':'));
    return server.cli({"status"}, {{"SKUA_URL", url}, {"SKUA_CA_FILE", authorities}});
  }

  Authority authority;
  Server server{authority.issue()};
  Site site{server};
  Catalog catalog = site.make_catalog();
};

TEST_F(Tls, CarriesLargeBodiesAndWebSockets) {
  ASSERT_THAT(server.url(), testing::StartsWith("https://"));
  WebSocket subscriber(server, site.path("streaming-delta", {}, "after=now"));
  const std::string text = json_string(std::string(100'000, 'x'));
  site.put("product", products(0, 40, "\"description\": " + text)).ok();
  WebSocket writer(server, site.path("streaming-ingest", "product"));
  EXPECT_EQ(writer.ask(products(40, 80, "\"description\": " + text))["counts"]["changed"], "40");
  // By now the server has had to wait for the subscriber.
  const Doc deltas = subscriber.deltas(80);
  for (const Doc& delta : deltas.children()) ASSERT_TRUE(delta["changes"]["description"] == text);
  EXPECT_EQ(site.items("product").size(), 80);
  writer.send("\x03\xe8", WebSocket::Close);
  EXPECT_EQ(writer.close_code(), 1000);
  server.process().signal(SIGTERM);
  EXPECT_EQ(subscriber.close_code(), 1001);
}

TEST_F(Tls, PlainHttpIsToldWhatToUse) {
  const Reply reply = Client("http" + server.url().substr(5), kAdminToken).get("/sites/v1");
  EXPECT_EQ(reply, 400);
  EXPECT_EQ(reply.json()["code"], R"("needs_tls")");
}

TEST_F(Tls, TheCommandsTrustOnlyWhomTheyAreToldTo) {
  EXPECT_EQ(status_trusting(authority.path("ca.crt")).status, 0);
  EXPECT_THAT(status_trusting("").err, AllOf(HasSubstr("not trusted"), HasSubstr("SKUA_CA_FILE")));
  EXPECT_THAT(status_trusting(Authority().path("ca.crt")).err, HasSubstr("not trusted"));
  EXPECT_THAT(status_trusting("absent.crt").err, HasSubstr("cannot read absent.crt"));
  // The certificate does not name 127.0.0.1.
  EXPECT_THAT(server.cli({"status"}, {{"SKUA_CA_FILE", authority.path("ca.crt")}}).err,
              HasSubstr("not trusted"));
}

TEST_F(Tls, LocalCommandsKnowTheServerByItsKey) {
  const Environment local{{"SKUA_DATA", server.data()}, {"SKUA_ADMIN_TOKEN", kAdminToken}};
  EXPECT_EQ(Process({"status"}, local).wait().status, 0);
  const std::string old_key = read_file(server.data() / "tls.pub");
  authority.issue();
  server.post("/control/v1/reload").ok();
  EXPECT_EQ(Process({"status"}, local).wait().status, 0);
  std::ofstream(server.data() / "tls.pub") << old_key;
  EXPECT_THAT(Process({"status"}, local).wait().err, HasSubstr("not trusted"));
}

TEST_F(Tls, APartnerPullsItsFeeds) {
  site.put("product", products(0, 3)).ok();
  const Doc partner = server.put(site.path("partners", "acme"), R"({"categories": ["*"]})").ok();
  server.post(site.path("control", "jobs/feeds.snapshot/run")).ok();
  const Outcome pulled =
      Process({"feed", "pull", server.folder().path() / "copy"},
              {{"SKUA_URL", "https://localhost" + server.url().substr(server.url().rfind(':'))},
               {"SKUA_CA_FILE", authority.path("ca.crt")},
               {"SKUA_CLIENT_ID", partner["clientId"].str()},
               {"SKUA_CLIENT_SECRET", partner["clientSecret"].str()}})
          .wait();
  EXPECT_EQ(pulled.status, 0) << pulled;
}

TEST_F(Tls, ABadCertificateIsNamedAndTheOldOneStays) {
  for (const auto& [config, words] : std::map<std::string, std::string>{
           {authority.config("absent.crt", "server.key"),
            "absent.crt cannot be read as a certificate in PEM: No such file"},
           {authority.config("server.key", "server.key"), "server.key cannot be read as a certificate"},
           {authority.config("server.crt", "server.crt"), "server.crt cannot be read as a private key"},
           {authority.config("server.crt", "ca.key"), "ca.key is not the key of the first certificate"},
           {"tls: {cert: a.crt}", "'tls.cert' needs 'tls.key'"}}) {
    const std::filesystem::path file = server.folder().write("skua.yaml", config);
    EXPECT_THAT(server.post("/control/v1/reload").body, HasSubstr(words));
    EXPECT_THAT(Process({"serve", "--ephemeral", "--config", file}).wait().err, HasSubstr(words));
  }
  server.folder().write("skua.yaml", "");
  EXPECT_THAT(server.post("/control/v1/reload").body, HasSubstr("needs a restart"));
  EXPECT_EQ(status_trusting(authority.path("ca.crt")).status, 0);
}

/// A server as a harness starts it, with a temporary folder of the test's own.
class Ephemeral : public testing::Test {
 protected:
  Doc announcement() {
    if (!eventually(
            [&] { return !process.running() || read_file(scratch.path() / "out").ends_with('\n'); }) ||
        !process.running())
      throw std::runtime_error(process.output());
    return Doc(read_file(scratch.path() / "out"));
  }

  Reply set_clock(std::string_view member, std::string_view value) const {
    return server.put("/control/v1/clock", fmt::format(R"({{"{}": "{}"}})", member, value));
  }

  TempDir scratch;
  TempDir temporary;
  Process process{{"-c", R"(cd "$TMPDIR" && exec "$0" serve --ephemeral --listen 127.0.0.1:0 >"$1/out")",
                   test::program_path(), scratch.path()},
                  {{"TMPDIR", temporary.path()}, {"HOME", temporary.path()}},
                  {},
                  "/bin/sh"};
  Doc announced = announcement();
  Client server{announced["url"].str(), announced["token"].str()};
  Site site{server};
};

TEST_F(Ephemeral, IsHealthyOnceAnnouncedAndLeavesNothing) {
  EXPECT_EQ(server.get("/health"), 200);
  EXPECT_EQ(server.as("").get("/sites/v1"), 401);
  site.make_catalog();
  post_signals(server, click_line("a", "ann")).ok();
  EXPECT_EQ(count_signals(server), 1);
  EXPECT_FALSE(is_empty(temporary.path()));
  kill(static_cast<pid_t>(announced["pid"].integer()), SIGTERM);
  const Outcome outcome = process.wait();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, Not(HasSubstr(announced["token"].str())));
  EXPECT_TRUE(is_empty(temporary.path()));
}

TEST_F(Ephemeral, LeavesNothingWhenKilled) {
  site.make_catalog();
  process.signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return is_empty(temporary.path()); }));
}

TEST_F(Ephemeral, ASaleStartsAndEndsWhenTheClockIsSet) {
  set_clock("now", "2020-11-26T12:00:00Z").ok();
  site.make_catalog();
  site.put("product", R"({"id": "tv", "price": 500, "sale_price": 400,
                          "sale_start": "2020-11-27T00:00:00Z", "sale_end": "2020-11-28T00:00:00Z"})",
           "wait=find")
      .ok();
  std::string cursor = site.delta_cursor();
  const std::string cheap = "filter=" + escape("effective_price:[* TO 450]");
  EXPECT_EQ(site.find_ids(cheap), "[]");

  EXPECT_THAT(set_clock("now", "2020-11-27")["now"].str(), testing::StartsWith("2020-11-27T00:0"));
  EXPECT_EQ(site.view("product", "tv")["effective_price"], "400");
  EXPECT_EQ(site.find_ids(cheap), R"(["tv"])");
  EXPECT_EQ(site.deltas(cursor).at(0)["changes"]["on_sale"], "true");

  WebSocket control(server, "/control/v1", announced["token"].str());
  EXPECT_EQ(control.ask(R"({"type": "clock", "advance": "1d"})")["body"]["behind"], "[]");
  EXPECT_EQ(site.view("product", "tv")["effective_price"], "500");
  EXPECT_EQ(site.find_ids(cheap), "[]");
}

TEST_F(Ephemeral, ADailyFeedIsMadeAndTokensAndLinksExpire) {
  set_clock("now", "2031-03-01T09:00:00Z").ok();
  site.make_catalog();
  const Doc partner = server.put(site.path("partners", "acme"), R"({"categories": ["*"]})").ok();
  const auto sign_in = [&] {
    return server.as(
        server.as("")
            .post("/auth/v1/oauth2/token",
                  fmt::format("grant_type=client_credentials&client_id={}&client_secret={}",
                              partner["clientId"].str(), partner["clientSecret"].str()))["access_token"]
            .str());
  };
  server.post(site.path("control", "jobs/feeds.snapshot/run")).ok();
  site.put("product", products(0, 5)).ok();

  EXPECT_THAT(set_clock("advance", "20m")["jobs"].json(),
              AllOf(HasSubstr("default/feeds.delta"), Not(HasSubstr("feeds.snapshot"))));
  const Outcome advanced = Process({"control", "clock", "--advance", "1d"},
                                   {{"SKUA_URL", server.url()}, {"SKUA_TOKEN", announced["token"].str()}})
                               .wait();
  EXPECT_THAT(advanced.out, HasSubstr("default/feeds.snapshot")) << advanced;
  const Client outsider = sign_in();
  const Doc feed = outsider.get(site.path("feeds", "products")).ok();
  EXPECT_THAT(feed["snapshotDate"].str(), testing::StartsWith("2031-03-02"));
  EXPECT_EQ(feed["files"][0]["records"], "5");
  const Client link(feed["files"][0]["url"].str(), "");
  EXPECT_EQ(link.get(""), 200);

  set_clock("advance", "61m").ok();
  EXPECT_EQ(outsider.get(site.path("feeds", "products")), 401);
  EXPECT_EQ(link.get("").json()["code"], R"("url_expired")");
  EXPECT_EQ(server.get(site.path("alerts"))["alerts"], "[]");
}

TEST_F(Ephemeral, ADeletesVersionExpires) {
  site.make_catalog();
  site.put("product", R"({"id": "a", "_version": 5})").ok();
  site.remove("product", "a", "_version=9").ok();
  set_clock("advance", "29d").ok();
  EXPECT_EQ(site.put("product", R"({"id": "a", "_version": 6})")["counts"]["stale"], "1");
  set_clock("advance", "2d").ok();
  EXPECT_EQ(site.put("product", R"({"id": "a", "_version": 6})")["counts"]["changed"], "1");
}

TEST_F(Ephemeral, RefusesWhatTheClockCannotDo) {
  for (const char* body : {"{}", R"({"now": "soon"})", R"({"now": "1969-01-01"})", R"({"advance": "-1h"})",
                           R"({"advance": 5})", R"({"now": "2040-01-01", "advance": "1h"})"})
    EXPECT_EQ(server.put("/control/v1/clock", body), 400) << body;
  site.make_catalog();
  EXPECT_EQ(set_clock("now", "2001-01-01").json()["code"], R"("clock_backwards")");
  EXPECT_EQ(server.as(site.make_key(R"(["admin"])")).put("/control/v1/clock", R"({"advance": "1h"})"), 403);

  const Server lasting;
  EXPECT_EQ(lasting.put("/control/v1/clock", R"({"advance": "1h"})").json()["code"], R"("not_ephemeral")");
  EXPECT_EQ(lasting.get("/control/v1/clock")["settable"], "false");
  EXPECT_EQ(Process({"serve", "--ephemeral", "--data", "kept"}).wait().status, 2);
  EXPECT_THAT(
      Process({"serve", "--ephemeral", "--config", scratch.write("real.yaml", "data: kept")}).wait().err,
      HasSubstr("keeps no data"));
}

}  // namespace
}  // namespace skua::e2e

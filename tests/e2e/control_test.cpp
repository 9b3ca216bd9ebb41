#include <fmt/format.h>

#include <csignal>
#include <future>

#include "e2e/websocket.hpp"

namespace skua::e2e {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Control : public CatalogTest {
 protected:
  Control() : CatalogTest("log_level: info") {}

  Doc actor(const std::string& name) const {
    std::vector<Doc> actors{server.get("/control/v1/actors").ok()};
    for (size_t i = 0; actors.at(i)["name"].str() != name; ++i)
      std::ranges::copy(actors[i]["children"].children(), std::back_inserter(actors));
    return *std::ranges::find_if(actors, [&](const Doc& other) { return other["name"].str() == name; });
  }

  Reply act(std::string_view action, const std::string& name) const {
    return server.post(site.path("control", fmt::format("actors/{}", action)),
                       fmt::format(R"({{"name": "{}"}})", name));
  }

  std::future<Reply> put_later() const {
    return std::async(std::launch::async, [this] { return site.put("product", products(0, 1)); });
  }

  Doc last_entry() const { return server.get("/control/v1/audit?limit=1")["entries"][0]; }
  void write_config(const std::string& yaml) const { server.folder().write("skua.yaml", yaml); }

  const std::string writer = "default/snapshot/" + catalog.products;
};

TEST_F(Control, APausedActorQueuesItsMessagesUntilItIsResumed) {
  act("pause", writer).ok();
  std::future<Reply> write = put_later();
  ASSERT_TRUE(eventually([&] { return actor(writer)["lagMillis"].integer() > 0; }));
  EXPECT_EQ(actor(writer).only({"state", "queue", "restarts"}),
            R"({"state": "paused", "queue": 1, "restarts": 0})");
  EXPECT_EQ(site.count("product"), 0);
  act("resume", writer).ok();
  EXPECT_EQ(write.get(), 200);
  EXPECT_TRUE(eventually(
      [&] { return actor(writer).only({"state", "queue"}) == R"({"state": "running", "queue": 0})"; }));
  EXPECT_EQ(act("pause", "default/nobody"), 404);
}

TEST_F(Control, ARestartEndsAPauseAndSoDoesStoppingTheServer) {
  for (const bool stops : {false, true}) {
    act("pause", writer).ok();
    std::future<Reply> write = put_later();
    ASSERT_TRUE(eventually([&] { return actor(writer)["queue"] == "1"; }));
    if (stops) {
      server.stop();
    } else {
      act("restart", writer).ok();
      ASSERT_TRUE(eventually([&] {
        return actor(writer).only({"state", "restarts"}) == R"({"state": "running", "restarts": 1})";
      }));
    }
    EXPECT_EQ(write.get(), stops ? 200 : 503);
  }
}

TEST_F(Control, ASitesAdminReachesOnlyThatSite) {
  const Site other = make_site(server, "other");
  const std::string key = other.make_key(R"(["admin"])");
  const Client admin = server.as(key);
  EXPECT_EQ(admin.get(other.path("control", "actors"))["name"], R"("other")");
  EXPECT_EQ(admin.post(other.path("control", "actors/pause"), R"({"name": "default/log"})"), 404);
  EXPECT_EQ(admin.get(other.path("control", "audit"))["entries"].pluck("site"), R"(["other", "other"])");
}

TEST_F(Control, TheSocketTakesTypedMessagesAndAnyControlRoute) {
  WebSocket socket(server, "/control/v1", "");
  socket.send(fmt::format(R"({{"token": "{}"}})", kAdminToken));
  EXPECT_EQ(socket.ask(R"({"id": 7, "type": "log-level", "level": "warn"})"),
            R"({"id": 7, "status": 200, "body": {"level": "warn"}})");
  EXPECT_EQ(last_entry()["via"], R"("websocket")");
  EXPECT_EQ(socket.ask(R"({"path": "/control/v1/log-level"})")["body"], R"({"level": "warn"})");
  EXPECT_EQ(socket.ask(R"({"type": "actors"})")["body"]["name"], R"("supervisor")");
  EXPECT_EQ(socket.ask(R"({"type": "run", "job": "quality.reconcile"})")["status"], "200");
  EXPECT_EQ(socket.ask(R"({"method": "POST", "path": "/control/v1/default/actors/pause",
                           "body": {"name": "default/checkpointer"}})")["status"],
            "200");
  EXPECT_EQ(actor("default/checkpointer")["state"], R"("paused")");
  EXPECT_EQ(socket.ask(R"({"type": "verify", "sink": "find"})")["body"]["differing"], "0");
  EXPECT_EQ(socket.ask(R"({"type": "pause", "sink": "find"})")["status"], "200");
  site.put("product", products(0, 5)).ok();
  EXPECT_TRUE(eventually([&] {
    return actor(writer + "/delta/find").only({"state", "lag"}) == R"({"state": "paused", "lag": 5})";
  }));

  for (const char* bad : {"nonsense", "[]", "{}", R"({"type": "dance"})", R"({"type": "pause"})",
                          R"({"type": "drain", "wiat": 1})", R"({"type": "verify", "actor": "default"})",
                          R"({"type": "run", "job": "a/../b"})", R"({"path": "/sites/v1"})"}) {
    EXPECT_EQ(socket.ask(bad)["status"], "400") << bad;
  }
  EXPECT_EQ(server.get("/control/v1"), 426);
  EXPECT_EQ(server.get("/streaming-ingest/v1/default/product"), 426);
  EXPECT_EQ(server.post("/control/v1").headers.at("allow"), "GET");
}

TEST_F(Control, TheLogLevelChangesWhatIsLogged) {
  server.put("/control/v1/log-level", R"({"level": "error"})").ok();
  make_site(server, "quiet");
  server.put("/control/v1/log-level", R"({"level": "info"})").ok();
  make_site(server, "loud");
  EXPECT_THAT(server.process().output(),
              testing::AllOf(HasSubstr("site loud"), Not(HasSubstr("site quiet"))));
  EXPECT_EQ(server.put("/control/v1/log-level", R"({"level": "loud"})"), 400);
}

TEST_F(Control, ReloadSaysWhatTookEffectAndWhatNeedsARestart) {
  write_config("log_level: warn\nlimits: {body_bytes: 1KiB, connections: 50}");
  EXPECT_EQ(server.post("/control/v1/reload").ok(),
            R"({"applied": ["limits.body_bytes", "log_level"], "needsRestart": ["limits.connections"]})");
  EXPECT_EQ(site.put("product", products(0, 100)), 413);
  EXPECT_EQ(server.get("/control/v1/log-level")["level"], R"("warn")");
  EXPECT_EQ(server.post("/control/v1/reload").ok(),
            R"({"applied": [], "needsRestart": ["limits.connections"]})");

  write_config("limits: {body_bytes: 1MiB}\nlog_levle: info");
  const Reply refused = server.post("/control/v1/reload");
  EXPECT_EQ(refused, 400);
  EXPECT_THAT(refused.body, HasSubstr("line 2"));
  EXPECT_EQ(site.put("product", products(0, 100)), 413);

  write_config("");
  server.process().signal(SIGHUP);
  ASSERT_TRUE(eventually([&] {
    return last_entry().only({"who", "via", "status"}) ==
           R"({"who": "system", "via": "signal", "status": 200})";
  }));
  EXPECT_EQ(site.put("product", products(0, 100)), 200);
}

TEST_F(Control, WithNoConfigFileAReloadSaysSoAndTheServerGoesOn) {
  server.set_config("");
  server.restart();
  server.process().signal(SIGHUP);
  EXPECT_TRUE(eventually([&] { return last_entry()["outcome"] == R"({"code": "no_config"})"; }));
}

TEST_F(Control, ADrainRefusesWritesAndWaitsForThoseUnderWayAndForTheSinks) {
  const std::string delta = writer + "/delta";
  act("pause", writer).ok();
  act("pause", delta).ok();
  std::future<Reply> write = put_later();
  ASSERT_TRUE(eventually([&] { return actor(writer)["queue"] == "1"; }));
  EXPECT_EQ(server.post("/control/v1/drain?wait=0").ok().only({"state", "writes"}),
            R"({"state": "draining", "writes": 1})");
  const Reply refused = site.put("product", products(1, 2));
  EXPECT_EQ(refused, 503);
  EXPECT_TRUE(refused.headers.contains("retry-after"));
  EXPECT_EQ(site.act(catalog.products, "archive"), 503);
  EXPECT_EQ(site.find(), 200);

  act("resume", writer).ok();
  EXPECT_EQ(write.get(), 200);
  EXPECT_TRUE(eventually([&] {
    return server.get("/control/v1/drain").ok() ==
           R"({"state": "draining", "writes": 0, "behind": ["default/find"]})";
  }));
  EXPECT_EQ(server.cli({"control", "drain", "--wait", "0"}).status, 1);
  auto drain = std::async(std::launch::async, [&] { return server.post("/control/v1/drain"); });
  act("resume", delta).ok();
  EXPECT_EQ(drain.get()["state"], R"("drained")");
  EXPECT_EQ(site.find_ids(), R"(["p0"])");

  EXPECT_EQ(server.remove("/control/v1/drain")["state"], R"("open")");
  EXPECT_EQ(site.put("product", products(1, 2)), 200);
}

TEST_F(Control, TheAuditLogSaysWhoDidWhatHoldsNoSecretAndOutlivesACrash) {
  const Doc client =
      server
          .post(site.path("auth", "clients"), R"({"name": "Deploy", "scopes": ["admin"], "longLived": true})")
          .ok();
  EXPECT_EQ(last_entry().only({"who", "outcome"}),
            fmt::format(
                R"({{"who": "admin", "outcome": {{"clientId": {}, "name": "Deploy", "scopes": ["admin"]}}}})",
                client["clientId"].json()));
  const std::string key = client["key"].str();
  const std::string snapshot = site.make_snapshot(catalog);
  site.as(key).go_live(snapshot, "force=true&key=" + key);
  site.put("product", products(0, 1)).ok();
  server.crash_and_restart();

  EXPECT_EQ(
      last_entry().without({"time", "outcome"}),
      fmt::format(
          R"({{"site": "default", "who": "Deploy", "clientId": {}, "address": "127.0.0.1", "via": "http",
                             "method": "POST", "path": "{}/activate?force=true", "status": 200}})",
          client["clientId"].json(), site.snapshots(snapshot)));
  for (const char* file : {"audit.db", "audit.db-wal"})
    EXPECT_EQ(read_file(server.data() / file).find(key.substr(key.find('.'))), std::string::npos);
}

TEST_F(Control, TheAuditLogIsBoundedForEachSiteAndPaged) {
  write_config("audit: {entries: 3}");
  server.post("/control/v1/reload").ok();
  for (int n = 0; n < 5; ++n) EXPECT_EQ(site.act(fmt::format("s9{}", n), "complete"), 404);
  const Doc page = server.get(site.path("control", "audit", "limit=2")).ok();
  EXPECT_THAT(page["entries"][0]["path"].str(), HasSubstr("s94"));
  const Doc rest = server.get(site.path("control", "audit", "cursor=" + page["cursor"].str())).ok();
  ASSERT_EQ(rest["entries"].size(), 1);
  EXPECT_THAT(rest["entries"][0]["path"].str(), HasSubstr("s92"));
  EXPECT_TRUE(rest["cursor"].is_null());
  EXPECT_EQ(server.get("/control/v1/audit")["entries"].pluck("status"), "[404, 404, 404, 200]");
}

TEST_F(Control, TheCommandLineSendsEachMessage) {
  const auto out = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), "control");
    const Outcome outcome = server.cli(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome.out;
  };
  out({"pause", "default/checkpointer"});
  EXPECT_THAT(out({}), ContainsRegex("\n    default/checkpointer +paused"));
  out({"resume", "default/checkpointer"});
  EXPECT_EQ(Doc(out({"actors", "--site", "default", "--json"}))["name"], R"("default")");
  EXPECT_THAT(out({"log-level", "debug"}), HasSubstr("debug"));
  EXPECT_THAT(out({"log-level"}), HasSubstr("debug"));
  EXPECT_THAT(out({"jobs"}), HasSubstr("quality.reconcile"));
  out({"run", "quality.reconcile"});
  EXPECT_THAT(out({"pause", "find"}), HasSubstr("paused"));
  EXPECT_THAT(out({"sinks"}), ContainsRegex("find +paused"));
  out({"resume", "find"});
  EXPECT_THAT(out({"verify", "find"}), ContainsRegex("differing +0"));
  out({"reload"});
  EXPECT_THAT(out({"drain"}), HasSubstr("drained"));
  EXPECT_THAT(out({"undrain"}), HasSubstr("open"));
  EXPECT_THAT(out({"audit", "--limit", "1"}), ContainsRegex("admin .*DELETE +/control/v1/drain +200"));
  EXPECT_THAT(server.cli({"control", "restart", "default/nobody"}).err, HasSubstr("runs no actor"));
}

}  // namespace
}  // namespace skua::e2e

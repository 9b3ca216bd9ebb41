#include <fmt/format.h>

#include "e2e/listeners.hpp"
#include "e2e/postgres_server.hpp"

namespace skua::e2e {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kReconcile = "/control/v1/default/jobs/quality.reconcile/run";

struct Outside {
  PostgresServer db;
  Webhook slack;
};

class SinkAlerts : protected Outside, public CatalogTest {
 protected:
  SinkAlerts()
      : CatalogTest(db.config() +
                    fmt::format("alerts: {{slack_webhook: '{}', down_after: 500ms}}", slack.url())) {
    site.put("product", products(0, 3), "wait=all").ok();
  }

  /// Waits for the next message.
  std::string next() {
    ++seen_;
    return Doc(slack.bodies.await(seen_).at(seen_ - 1))["text"].str();
  }

 private:
  size_t seen_ = 0;
};

TEST_F(SinkAlerts, AWrongPasswordIsToldOnceOverARestartAndSoIsTheRecovery) {
  db.sql("ALTER ROLE skua PASSWORD 'another'");
  server.restart();
  EXPECT_THAT(next(), AllOf(HasSubstr("Alert: the sink postgres is down"),
                            HasSubstr("password authentication"), Not(HasSubstr(PostgresServer::kPassword))));
  ASSERT_TRUE(
      eventually([&] { return server.get("/alerts/v1/default")["alerts"][0]["undelivered"] == "[]"; }));
  server.crash_and_restart();
  site.put("product", products(3, 6), "wait=find").ok();
  db.sql(fmt::format("ALTER ROLE skua PASSWORD '{}'", PostgresServer::kPassword));
  EXPECT_THAT(next(), HasSubstr("Resolved: the sink postgres is down"));
  EXPECT_TRUE(db.comes_to("SELECT count(*) FROM skua_default.products", "6"));
}

TEST_F(SinkAlerts, APausedSinkFallsBehindAndIsLeftOutOfAReconciliation) {
  server.set_config(db.config() +
                    fmt::format("alerts: {{slack_webhook: '{}', behind_after: 2s}}", slack.url()));
  server.restart();
  command_sink(server, "postgres", "pause").ok();
  site.put("product", products(3, 6)).ok();
  EXPECT_THAT(next(), AllOf(HasSubstr("Alert: the sink postgres is behind"), HasSubstr("paused")));
  EXPECT_THAT(server.post(kReconcile)["message"].str(), HasSubstr("postgres is paused"));
  command_sink(server, "postgres", "resume").ok();
  EXPECT_THAT(next(), HasSubstr("Resolved: the sink postgres is behind"));
}

TEST_F(SinkAlerts, ARowThatIsSetAsideIsOneAlertUntilItLands) {
  db.sql(fmt::format("ALTER TABLE skua_default_{}.products ADD CHECK (price < 100)", catalog.products));
  site.put("product", R"({"id": "dear", "price": 100})").ok();
  EXPECT_THAT(next(), HasSubstr("Alert: the sink postgres has set rows aside"));
  server.post(kReconcile).ok();
  site.put("product", R"({"id": "dear", "price": 99})").ok();
  EXPECT_THAT(next(), HasSubstr("Resolved: the sink postgres has set rows aside"));
}

TEST_F(SinkAlerts, AReconciliationFindsAPlantedDifference) {
  server.restart();
  EXPECT_THAT(server.post(kReconcile)["message"].str(), HasSubstr("The sink postgres: 5 compared, 0 differ"));
  db.sql(fmt::format("UPDATE skua_default_{}.products SET price = 7 WHERE id = 'p1'", catalog.products));
  server.post(kReconcile).ok();
  EXPECT_EQ(server.get("/alerts/v1/default")["alerts"].pluck("kind"), R"(["sink_differs"])");
  EXPECT_THAT(next(), HasSubstr("the product 'p1'"));
  command_sink(server, "postgres", "resync").ok();
  EXPECT_THAT(next(), HasSubstr("Resolved: the sink postgres differs"));
}

}  // namespace
}  // namespace skua::e2e

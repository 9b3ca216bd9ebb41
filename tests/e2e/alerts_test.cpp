#include <fmt/format.h>

#include "core/jobs/timing.hpp"
#include "e2e/harness.hpp"
#include "e2e/listeners.hpp"

namespace skua::e2e {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kAlerts = "/alerts/v1/default";
constexpr const char* kCheck = "/control/v1/default/jobs/quality.check";

std::string run_path(std::string_view job) { return fmt::format("/control/v1/default/jobs/{}/run", job); }

std::string bad_products(int count) { return products(0, count, R"("price": "cheap")"); }

struct Channels {
  Webhook slack;
  MailServer mail;

  /// `more` are further keys of `alerts`, and `login` of `alerts.smtp`, each after a comma.
  std::string config(const std::string& more = {}, const std::string& login = {}) const {
    return fmt::format(
        "alerts: {{slack_webhook: '{}', smtp: {{url: '{}', from: Skua <skua@shop.example>, "
        "to: [ops@shop.example, gone@shop.example, night@shop.example]{}}}{}}}\n",
        slack.url(), mail.url(), login, more);
  }
};

class Alerts : protected Channels, public CatalogTest {
 protected:
  Alerts() : CatalogTest(config()) {}

  void use(std::string yaml) {
    server.set_config(std::move(yaml));
    server.restart();
  }

  Doc newest() const { return server.get(kAlerts)["alerts"][0]; }
  bool all_told() const { return newest()["undelivered"] == "[]"; }
  /// Sends the test message, and gives the mail channel's error.
  std::string mail_error() const {
    const Doc channels = server.post(std::string(kAlerts) + "/test")["channels"];
    const Doc smtp = channels[channels.size() - 1];
    return smtp.has("error") ? smtp["error"].str() : "";
  }
};

TEST_F(Alerts, AHealthySiteHasNone) {
  site.put("product", products(0, 100) + bad_products(1), "wait=all").ok();
  server.post(run_path("quality.check")).ok();
  server.post(run_path("quality.reconcile")).ok();
  EXPECT_EQ(server.get(kAlerts).ok(),
            R"({"alerts": [], "cursor": null, "channels": [{"name": "slack"}, {"name": "smtp"}]})");
}

TEST_F(Alerts, ARiseInRejectionsReachesBothChannelsAsTextAndThenItsEndDoes) {
  use(config(", rejected: {within: 3s}"));
  site.put("product", products(0, 20, R"("<!channel>\r\n.\r\nQUIT é": 1)")).ok();
  const std::vector<std::string> posts = slack.bodies.await(2);
  EXPECT_THAT(Doc(posts[0])["text"].str(), AllOf(HasSubstr("Alert: records are being rejected"),
                                                 HasSubstr("20 of "), HasSubstr("&lt;!channel&gt;")));
  EXPECT_THAT(posts[1], HasSubstr("Resolved: records are being rejected"));
  const std::vector<std::string> mails = mail.mails.await(2);
  EXPECT_THAT(mails[0],
              AllOf(HasSubstr("MAIL FROM:<skua@shop.example>"), HasSubstr("RCPT TO:<ops@shop.example>"),
                    HasSubstr("RCPT TO:<night@shop.example>"),
                    HasSubstr("Subject: [Skua default] Alert: records"), HasSubstr("QUIT =C3=A9")));
  EXPECT_THAT(mails[1], HasSubstr("Subject: [Skua default] Resolved: records"));
  EXPECT_EQ(newest().only({"id", "state", "kind"}),
            R"({"id": 1, "state": "resolved", "kind": "rejected_records"})");
  EXPECT_EQ(server.get(std::string(kAlerts) + "?state=firing")["alerts"], "[]");
}

TEST_F(Alerts, AnAlertIsNotSentAgainAfterAKill) {
  site.put("product", bad_products(20)).ok();
  slack.bodies.await(1);
  ASSERT_TRUE(eventually([&] { return all_told(); }));
  server.crash_and_restart();
  site.put("product", bad_products(20)).ok();
  server.post(run_path("quality.check")).ok();
  EXPECT_EQ(mail_error(), "");
  EXPECT_THAT(slack.bodies.entries(), testing::ElementsAre(HasSubstr("Alert"), HasSubstr("Test")));
  EXPECT_EQ(server.get(kAlerts)["alerts"].pluck("state"), R"(["firing"])");
}

TEST_F(Alerts, AFailedDeliveryIsShownAndRetriedAndRevealsNoSecret) {
  slack.status = 500;
  use("log_level: debug\n" + config("", ", username: skua, password: wrong-secret"));
  site.put("product", bad_products(20)).ok();
  ASSERT_TRUE(eventually([&] { return slack.requests >= 2 && mail.logins_in_clear >= 2; }));
  const Reply listed = server.get(kAlerts);
  EXPECT_EQ(newest()["undelivered"], R"(["slack", "smtp"])");
  EXPECT_EQ(listed["channels"].pluck("error"),
            R"(["the webhook answered 500", "Login denied: the server answered 535"])");
  const Outcome tested = server.cli({"alerts", "test"});
  EXPECT_EQ(tested.status, 1);
  EXPECT_THAT(tested.err, HasSubstr("cannot send by slack: the webhook answered 500"));
  EXPECT_THAT(server.process().output() + listed.body + tested.err, Not(HasSubstr("-secret")));

  slack.status = 200;
  EXPECT_THAT(slack.bodies.await(1)[0], HasSubstr("Alert"));
  use(config("", fmt::format(", username: skua, password: {}", MailServer::kPassword)));
  EXPECT_THAT(mail.mails.await(1)[0], HasSubstr("Alert"));
}

TEST_F(Alerts, ChannelsThatHangHoldUpNeitherWritesNorJobsNorAStop) {
  slack.status = 0;
  mail.hangs = true;
  use(config(", timeout: 1d"));
  site.put("product", bad_products(20)).ok();
  mail.mails.await(1);
  ASSERT_TRUE(eventually([&] { return slack.requests == 1; }));
  site.put("product", products(0, 5), "wait=all").ok();
  server.post(run_path("quality.check")).ok();
  EXPECT_EQ(newest()["undelivered"], R"(["slack", "smtp"])");
  server.stop();
  server.start();
}

TEST_F(Alerts, AnAttemptEndsAtItsTimeout) {
  slack.status = 0;
  mail.hangs = true;
  use(config(", timeout: 500ms"));
  EXPECT_EQ(server.post(std::string(kAlerts) + "/test")["channels"].pluck("error"),
            R"(["Timeout was reached", "Timeout was reached"])");
}

TEST_F(Alerts, WhereTlsIsRequiredTheLoginGoesOnlyToAVerifiedServer) {
  const std::string login =
      fmt::format(", tls: required, username: skua, password: {}", MailServer::kPassword);
  use(config("", login));
  EXPECT_THAT(mail_error(), HasSubstr("does not offer TLS"));
  mail.offers_tls = true;
  EXPECT_THAT(mail_error(), HasSubstr("certificate"));
  use(config("", login + ", ca_file: " + mail.certificate().string()));
  EXPECT_EQ(mail_error(), "");
  EXPECT_EQ(mail.logins_under_tls, 1);
  EXPECT_EQ(mail.logins_in_clear, 0);
}

TEST_F(Alerts, AChannelThatAReloadAddsHearsOfWhatFires) {
  use("alerts: {min_free_bytes: 8000000GiB}");
  ASSERT_TRUE(eventually([&] { return server.get(kAlerts)["alerts"].size() == 1; }));
  server.folder().write("skua.yaml", config(", min_free_bytes: 8000000GiB"));
  EXPECT_THAT(server.post("/control/v1/reload").ok().json(),
              AllOf(HasSubstr("alerts.slack_webhook"), Not(HasSubstr("-secret"))));
  EXPECT_THAT(slack.bodies.await(1)[0], HasSubstr("nearly full"));
}

TEST_F(Alerts, TheLoginMayBeInTheUrl) {
  use(fmt::format("alerts: {{smtp: {{url: '{}', from: a@shop.example, to: b@shop.example}}}}",
                  mail.url(fmt::format("skua:{}@", MailServer::kPassword))));
  EXPECT_EQ(server.cli({"alerts", "test"}).out, "Sent by smtp\n");
  EXPECT_EQ(mail.logins_in_clear, 1);
}

TEST_F(Alerts, AFullDiskIsToldThoughNothingCanBeStored) {
  server.process().limit_file_size(4096);
  ASSERT_EQ(site.put("product", products(0, 100)), 507);
  EXPECT_THAT(slack.bodies.await(1)[0], HasSubstr("Alert: the disk is full"));
  server.process().limit_file_size(std::nullopt);
  site.put("product", products(0, 100)).ok();
  EXPECT_THAT(slack.bodies.await(2)[1], HasSubstr("Resolved: the disk is full"));
}

TEST_F(Alerts, AJobThatFailsSaysWhyAndIsRetriedUntilItWorks) {
  use("checkpoint: {every: 1h}\n" + config());
  site.put("product", products(0, 100)).ok();
  // The storage sink, which the job verifies, now cannot write them.
  server.process().limit_file_size(4096);
  const Reply failed = server.post(run_path("quality.reconcile"));
  EXPECT_EQ(failed, 409);
  EXPECT_THAT(failed.body, AllOf(HasSubstr("job_failed"), HasSubstr("File too large")));
  EXPECT_THAT(slack.bodies.await(1)[0], HasSubstr("Alert: the job quality.reconcile has failed"));
  server.process().limit_file_size(std::nullopt);
  EXPECT_THAT(slack.bodies.await(2)[1], HasSubstr("Resolved: the job quality.reconcile"));
}

TEST_F(Alerts, LittleFreeSpaceIsToldBeforeAnyWriteFails) {
  use(config(", min_free_bytes: 8000000GiB"));
  EXPECT_THAT(slack.bodies.await(1)[0], HasSubstr("nearly full"));
  EXPECT_THAT(server.cli({"alerts"}).out, AllOf(HasSubstr("1 firing since"), HasSubstr("MiB free")));
}

TEST_F(Alerts, ASiteThatHasFailedStillListsItsAlerts) {
  ASSERT_TRUE(eventually([&] {
    server.post("/control/v1/default/actors/restart", R"({"name": "default"})");
    return !slack.bodies.entries().empty();
  }));
  EXPECT_THAT(slack.bodies.entries()[0], HasSubstr("Alert: the site default has failed"));
  EXPECT_EQ(newest().only({"kind", "subject"}), R"({"kind": "restart_budget", "subject": "default"})");
}

TEST_F(Alerts, TheListIsPagedAndOnlyForTheSitesAdmins) {
  use(config(", min_free_bytes: 8000000GiB"));
  site.put("product", bad_products(20)).ok();
  slack.bodies.await(2);
  const Doc first = server.get(std::string(kAlerts) + "?limit=1").ok();
  EXPECT_EQ(first["alerts"].pluck("id"), "[2]");
  EXPECT_EQ(server.get(std::string(kAlerts) + "?cursor=" + first["cursor"].str())["alerts"].pluck("id"),
            "[1]");

  const Client other = server.as(make_site(server, "other").make_key(R"(["admin"])"));
  EXPECT_EQ(other.get("/alerts/v1/other")["alerts"], "[]");
  EXPECT_EQ(server.get("/alerts/v1/nowhere"), 404);
}

class Jobs : public CatalogTest {};

TEST_F(Jobs, ARunCoversWhatWasAcknowledgedAndItsRecordOutlastsAKill) {
  site.put("product", products(100, 5000) + bad_products(12)).ok();
  const Doc run = server.post(run_path("quality.check")).ok();
  EXPECT_EQ(run.only({"run", "trigger", "state"}),
            R"({"run": 1, "trigger": "request", "state": "succeeded"})");
  EXPECT_THAT(run["message"].str(), HasSubstr("'price': wrong_type (12)"));
  EXPECT_EQ(server.get(kAlerts)["alerts"].pluck("subject"), R"(["trend"])");

  server.crash_and_restart();
  EXPECT_EQ(server.get(kCheck)["history"][0], run);
  EXPECT_THAT(server.cli({"jobs", "run", "quality.check"}).out,
              HasSubstr("since the last check: 0; in the period before: 12"));
  EXPECT_TRUE(eventually([&] { return server.get(kAlerts)["alerts"][0]["state"].str() == "resolved"; }));
}

TEST_F(Jobs, TheyRunByThemselvesAndCatchUpOnce) {
  server.set_config("jobs: {quality.check: {every: 100ms}}");
  server.restart();
  ASSERT_TRUE(eventually([&] { return server.get(kCheck)["history"].size() >= 3; }));
  server.set_config("jobs: {quality.check: {every: never}}");
  server.restart();
  const int64_t last = server.get(kCheck)["history"][0]["run"].integer();
  server.stop();
  std::this_thread::sleep_for(std::chrono::seconds(1));
  server.set_config("jobs: {quality.check: {every: 300ms}}");
  server.start();
  ASSERT_TRUE(eventually([&] { return server.get(kCheck)["history"][0]["run"].integer() >= last + 3; }));
  int caught_up = 0;
  for (const Doc& run : server.get(kCheck)["history"].children())
    caught_up += run["run"].integer() > last && run["trigger"].str() == "catch_up" ? 1 : 0;
  EXPECT_EQ(caught_up, 1);
}

TEST_F(Jobs, EveryNameInTheConfigHasOne) {
  EXPECT_EQ(server.get("/control/v1/default/jobs")["jobs"].size(), default_job_timings().size());
  for (const auto& [name, timing] : default_job_timings()) EXPECT_EQ(server.post(run_path(name)), 200);
}

TEST_F(Jobs, TheyAreListedAndAnUnknownOneIsRefused) {
  EXPECT_THAT(
      server.get("/control/v1/default/jobs")["jobs"].only({"name", "everySeconds", "state"}).children(),
      testing::IsSupersetOf(
          {Doc(R"({"name": "feeds.delta", "everySeconds": 900, "state": "idle"})"),
           Doc(R"({"name": "feeds.snapshot", "everySeconds": 86400, "state": "idle"})"),
           Doc(R"({"name": "quality.check", "everySeconds": 900, "state": "idle"})"),
           Doc(R"({"name": "quality.reconcile", "everySeconds": 86400, "state": "idle"})")}));
  EXPECT_THAT(server.cli({"jobs"}).out, HasSubstr("quality.reconcile"));
  const Reply refused = server.post(run_path("nothing"));
  EXPECT_EQ(refused, 404);
  EXPECT_THAT(refused.body, HasSubstr("quality.check, quality.reconcile"));
  EXPECT_EQ(server.post(std::string(kAlerts) + "/test"), 409);
}

}  // namespace
}  // namespace skua::e2e

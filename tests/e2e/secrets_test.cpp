// No secret shows in the log, an error, an alert, a status, the audit log or a metric.

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "e2e/listeners.hpp"
#include "e2e/partners.hpp"
#include "e2e/postgres_server.hpp"
#include "e2e/sign_in.hpp"
#include "e2e/websocket.hpp"

namespace skua::e2e {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Every secret that a test chooses has it.
constexpr const char* kHush = "hush";

/// All that has been shown, and what it must not hold.
class Shown {
 public:
  Reply operator()(Reply reply) {
    texts_.push_back(reply.body);
    for (const auto& [name, value] : reply.headers) texts_.push_back(value);
    return reply;
  }
  void operator()(const Outcome& outcome) { texts_.push_back(outcome.out + outcome.err); }
  void operator()(std::string text) { texts_.push_back(std::move(text)); }

  /// A key or a token starts with an id, which is no secret. Messages cut what they quote.
  std::string hide(std::string secret) {
    secrets_.push_back(secret.substr(secret.rfind('.') + 1, 16));
    return secret;
  }

  void expect_no_secret() const {
    for (const std::string& text : texts_) {
      for (const std::string& secret : secrets_) {
        const size_t at = text.find(secret);
        EXPECT_EQ(at, std::string::npos) << text.substr(at - std::min<size_t>(at, 200), 300);
      }
    }
  }

 private:
  std::vector<std::string> texts_;
  std::vector<std::string> secrets_{kHush, kAdminToken};
};

/// What an operator can look at.
void look_everywhere(Server& server, Shown& shown) {
  for (const char* path : {"/metrics", "/health", "/control/v1/actors", "/control/v1/audit?limit=1000",
                           "/control/v1/default/sinks", "/control/v1/default/sources",
                           "/control/v1/default/jobs", "/alerts/v1/default", "/auth/v1/default/clients",
                           "/partners/v1/default", "/dataflows/v1/default", "/batches/v1/default/failed"})
    EXPECT_EQ(shown(server.get(path)), 200);
  shown(server.cli({"status"}));
  const std::string log = server.process().output();
  shown(log);
  for (const auto line : absl::StrSplit(log, '\n', absl::SkipEmpty()))
    EXPECT_TRUE(Doc(std::string(line)).has("message")) << "even a debug line is JSON";
}

/// Refuses as Amazon's services do, with the request in its answer.
std::string refusal_with(const Gateway::Request& request) {
  if (request.head.find("x-amz-") == std::string::npos)
    return http_reply(403, fmt::format(R"({{"message": {}}})", json_string(request.head)));
  return http_reply(403, fmt::format("<Error><Code>SignatureDoesNotMatch</Code><Message>{0}</Message>"
                                     "<CanonicalRequest>{0}</CanonicalRequest></Error>",
                                     request.head.substr(request.head.find("x-amz-security-token"))));
}

TEST(Secrets, OfTheConfigDoNotShowWhenEveryServiceRefusesThem) {
  const PostgresServer db;
  const Gateway service(refusal_with, {});
  const std::string host = service.url().substr(service.url().find("//") + 2);
  Webhook slack;
  slack.status = 500;
  const MailServer mail;
  const Listener broker([](Peer& /*peer*/) {});
  Server server(fmt::format(
      "log_level: debug\nmetrics: {{token: hush-metrics}}\npostgres: {{url: '{}'}}\n"
      "storage: {{url: 's3://bucket', endpoint: '{}', access_key_id: id, secret_access_key: hush-key, "
      "session_token: hush-session, retries: 0}}\n"
      "opensearch: {{url: 'http://user:hush-url@{}', username: user, password: hush-search, api_key: "
      "hush-api}}\n"
      "kafka: {{brokers: '{}', sources: [{{topic: t, target: signals}}], properties: {{debug: "
      "'conf,security', "
      "security.protocol: sasl_plaintext, sasl.mechanism: PLAIN, sasl.username: user, sasl.password: "
      "hush-kafka}}}}\n"
      "alerts: {{down_after: 1ms, slack_webhook: '{}?hush', smtp: {{url: '{}', from: a@shop.example, to: "
      "b@shop.example}}}}\n",
      absl::StrReplaceAll(db.url(), {{PostgresServer::kPassword, "hush-postgres"}}), service.url(), host,
      broker.address(), slack.url(), mail.url("user:hush-mail@")));
  Shown shown;
  shown.hide(Webhook::kSecretPath);
  for (const char* login : {"user:hush-url", "user:hush-search"}) shown.hide(absl::Base64Escape(login));
  const Site site(server);
  site.make_catalog();
  const std::string batch = tracking_id(site.put("product", products(0, 1)));
  shown(server.put(site.path("dataflows", "in"), R"({"source": "s3://bucket/in", "target": "signals"})"))
      .ok();
  EXPECT_THAT(shown(server.post(site.path("dataflows", "in/runs"))).body, HasSubstr("SignatureDoesNotMatch"));
  EXPECT_EQ(shown(server.post(site.path("alerts", "test")))["channels"].pluck("error").size(), 2);
  shown(server.as("hush-metrics").get("/metrics"));

  for (const char* cause : {"password authentication failed", "status 403"}) {
    EXPECT_TRUE(eventually([&] {
      return server.get(site.path("alerts")).body.find(cause) != std::string::npos;
    })) << cause;
  }
  EXPECT_THAT(server.process().output(), HasSubstr("sasl.password"));
  shown(server.get(site.path("streaming-status", batch))).ok();
  look_everywhere(server, shown);
  shown.expect_no_secret();
}

TEST(Secrets, ThatTheServerIssuesDoNotShowWhenTheyAreUsedOrMisused) {
  Server server("log_level: debug");
  const Site site(server);
  site.make_catalog();
  site.put("product", products(0, 1)).ok();
  Shown shown;
  shown.hide(read_file(server.data() / "token.key"));
  const Client anyone = server.as("");
  const Doc partner = server.put(site.path("partners", "acme"), R"({"categories": ["*"]})").ok();
  const std::string id = partner["clientId"].str();
  const std::string token = Outsider::token(server, partner)["access_token"].str();
  const std::string url = server.as(token).get(site.path("feeds", "products"))["files"][0]["url"].str();
  shown.hide(url.substr(url.rfind('=') + 1));
  EXPECT_EQ(download(url), 200);
  EXPECT_EQ(shown(download(url + "0")), 403);
  const std::string link = server.post("/auth/v1/console/links")["path"].str();

  for (const std::string& secret :
       {partner["clientSecret"].str(), token, site.make_key(R"(["find"])"), site.make_key(R"(["admin"])"),
        sign_in(server), link.substr(link.find('=') + 1), std::string(kAdminToken)}) {
    shown.hide(secret);
    for (const std::string& given : {secret, secret + "x"}) {
      shown(server.as(given).get(site.path("find")));
      shown(server.as(given).put(site.path("mappings", "m"), "{}"));
      shown(anyone.send("GET", site.path("find"), {}, {"Authorization: " + given}));
      shown(WebSocket(server, site.path("streaming-delta"), "")
                .ask(fmt::format(R"({{"token": "{}", "x": 1}})", given))
                .json());
    }
    for (const char* query : {"key={0}", "key={0}%ff", "key={0}&key={0}", "token={0}", "access_token={0}"}) {
      for (const std::string& path : {site.path("find"), site.path("nowhere")})
        shown(anyone.get(path + "?" + fmt::format(fmt::runtime(query), secret)));
      shown(server.put(site.path("mappings", "m", fmt::format(fmt::runtime(query), secret)), "{}"));
    }
    for (const char* form :
         {"grant_type=client_credentials&client_id={0}&client_secret={1}x",
          "grant_type=client_credentials&client_id={1}&client_secret={0}", "client_secret={1}%ff",
          R"({{"client_secret": {1}}})", R"({{"client_secret": "{1})", R"({{"code": ["{1}"]}})"}) {
      for (const char* path : {"/auth/v1/oauth2/token", "/auth/v1/console/sessions"})
        EXPECT_GE(shown(anyone.post(path, fmt::format(fmt::runtime(form), id, secret))).status, 400);
    }
    EXPECT_EQ(shown(server.remove(site.path("auth", "clients/" + secret))), 404);
    shown(server.cli({"status"}, {{"SKUA_TOKEN", secret + "x"}}));
  }
  const Client admin = server.as(site.make_key(R"(["admin"])"));
  const ReservedPort closed;
  for (const std::string& source : {std::string("s3://id:hush@bucket/in"),
                                    fmt::format("sftp://user:hush@127.0.0.1:{}/in", closed.number())}) {
    for (const Client* client : std::array<const Client*, 2>{&admin, &server}) {
      const std::string flow = fmt::format(R"({{"source": "{}", "target": "signals"}})", source);
      EXPECT_GE(shown(client->put(site.path("dataflows", "in"), flow)).status, 400);
    }
  }
  shown(server.get(site.path("partners", "acme/fetches"))).ok();
  look_everywhere(server, shown);
  shown.expect_no_secret();
}

TEST(Secrets, DoNotShowWhenTheConfigIsMistyped) {
  // Read wrongly, each address still leads nowhere but to this port.
  const ReservedPort closed;
  for (const char* mistake :
       {"opensearch: {password:hush}",
        "opensearch: {password hush}",
        "opensearch: {password=hush}",
        "opensearch: {username: u, password: a,hush}",
        "opensearch: {username: u, password: a,hush:hush}",
        "opensearch: {password: *hush}",
        "opensearch: {password: @hush}",
        "opensearch: {password: [hush]}",
        "opensearch: {password: {hush}}",
        "opensearch: {password: 'a${hush}'}",
        "opensearch: {password: 'hush}",
        "opensearch: {url: 'u:hush@HOST'}",
        "opensearch: {url: 'http://127.0.0.1:hush#a@HOST'}",
        "opensearch: {url: 'http://127.0.0.1:hush/a@HOST'}",
        "opensearch: {url: 'http://HOST', api_key: 'hush hush'}",
        "postgres: postgresql://u:hush@HOST/d",
        "postgres: {url: 'u:hush@HOST/d'}",
        "postgres: {url: 'postgresql://u:hush%@HOST/d'}",
        "postgres: {url: 'postgresql://u:a@hush@HOST/d?hostaddr=127.0.0.1'}",
        "postgres: {url: 'postgresql://127.0.0.1:hush/d'}",
        "postgres: {url: 'host=127.0.0.1 port=PORT user= password=hush'}",
        "storage: {url: 's3://id:hush@bucket'}",
        "storage: {url: s3://bkt, endpoint: 'http://i:hush@HOST', access_key_id: i, secret_access_key: hush}",
        "dataflows: {sources: 's3://id:hush@bucket'}",
        "kafka: {brokers: 'HOST-hush@127.0.0.1'}",
        "kafka: {brokers: HOST, properties: {sasl.password:hush}}",
        "kafka: {brokers: HOST, properties: {sasl.jaas.config: 'Plain required password=hush;'}}",
        "cluster: {advertise: 'http://u:hush@HOST'}",
        "alerts: {slack_webhook: HOST/hush}",
        "alerts: {smtp: {url: 'u:hush@HOST'}}",
        "metrics: hush",
        "tls: {cert: &both '-----BEGIN PRIVATE KEY----- hush', key: *both}"}) {
    const TempDir folder;
    const std::string port = std::to_string(closed.number());
    const std::string yaml = absl::StrReplaceAll(mistake, {{"HOST", "127.0.0.1:" + port}, {"PORT", port}});
    Process server({"serve", "--data", folder.path() / "data", "--listen", "127.0.0.1:0", "--config",
                    folder.write("skua.yaml", yaml)});
    ASSERT_TRUE(eventually(
        [&] { return !server.running() || std::filesystem::exists(folder.path() / "data/address"); }));
    EXPECT_FALSE(server.running()) << mistake;
    EXPECT_THAT(server.output(), testing::AllOf(Not(testing::IsEmpty()), Not(HasSubstr(kHush)))) << mistake;
  }
}

}  // namespace
}  // namespace skua::e2e

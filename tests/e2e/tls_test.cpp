#include <fmt/format.h>

#include <csignal>
#include <fstream>

#include "e2e/harness.hpp"
#include "e2e/raw_client.hpp"
#include "e2e/websocket.hpp"

namespace skua::e2e {
namespace {

using testing::AllOf;
using testing::HasSubstr;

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

TEST_F(Tls, AHandshakeThatNeverEndsIsCutOff) {
  server.set_config(authority.issue() + "limits: {idle_time: 1s}");
  server.restart();
  const RawClient silent(server);
  // The head of a handshake record of 16,000 bytes.
  const RawClient begun(server, "\x16\x03\x01\x3e\x80");
  EXPECT_TRUE(eventually([&] { return silent.is_cut_off() && begun.is_cut_off(); }));
  EXPECT_EQ(server.get("/health"), 200);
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

}  // namespace
}  // namespace skua::e2e

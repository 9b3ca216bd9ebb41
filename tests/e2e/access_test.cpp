// Sites, clients and their tokens. access_table_test.cpp has what each may call.

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include "e2e/harness.hpp"

namespace skua::e2e {
namespace {

using testing::HasSubstr;
using testing::Not;

class Access : public CatalogTest {
 protected:
  using CatalogTest::CatalogTest;

  Doc make_client(std::string_view scopes) {
    return server.post(site.path("auth", "clients"), fmt::format(R"({{"name": "c", "scopes": {}}})", scopes))
        .ok();
  }

  Reply ask_token(const std::string& id, const std::string& secret,
                  std::string_view grant = "client_credentials") {
    return anonymous.post(kTokenPath, fmt::format("grant_type={}&client_id={}&client_secret={}", grant,
                                                  escape(id), escape(secret)));
  }

  std::string token_of(const Doc& client) {
    return ask_token(client["clientId"].str(), client["clientSecret"].str())["access_token"].str();
  }

  Reply list_with(const std::string& token) {
    return server.as(token).get(site.path("streaming-view", "product"));
  }

  static constexpr const char* kTokenPath = "/auth/v1/oauth2/token";
  Client anonymous = server.as("");
};

TEST_F(Access, ClientCredentialsComeInTheFormOrAsBasic) {
  const Doc client = make_client(R"(["read"])");
  const std::string id = client["clientId"].str();
  const std::string secret = client["clientSecret"].str();
  const Reply granted = ask_token(id, secret);
  EXPECT_EQ(granted.ok().without({"access_token"}),
            R"({"token_type": "Bearer", "expires_in": 3600, "scope": "read"})");
  EXPECT_EQ(granted.headers.at("cache-control"), "no-store");

  const Reply basic = anonymous.send("POST", kTokenPath, "grant_type=client_credentials",
                                     {"Authorization: Basic " + absl::Base64Escape(id + ":" + secret)});
  EXPECT_EQ(list_with(basic["access_token"].str()), 200);

  const Reply wrong = ask_token(id, secret + "x");
  EXPECT_EQ(wrong, 401);
  EXPECT_EQ(wrong.json()["error"], R"("invalid_client")");
  EXPECT_EQ(ask_token(id, secret, "password").json()["error"], R"("unsupported_grant_type")");
  EXPECT_EQ(list_with(secret), 401) << "a secret is not a token";
}

TEST_F(Access, ATokenWithOneCharacterChangedIsRefused) {
  for (const std::string& token : {token_of(make_client(R"(["read"])")), site.make_key(R"(["read"])")}) {
    EXPECT_EQ(list_with(token), 200);
    for (size_t i = 0; i < token.size(); ++i) {
      std::string changed = token;
      changed[i] = token[i] == '7' ? '8' : '7';
      EXPECT_EQ(list_with(changed), 401) << "character " << i;
    }
  }
}

TEST_F(Access, TokensOutliveARestartAndRevocationIsAtOnceAndForGood) {
  const Doc client = make_client(R"(["read"])");
  const std::string token = token_of(client);
  const std::string key = site.make_key(R"(["read"])");
  server.crash_and_restart();
  EXPECT_EQ(list_with(token), 200);

  server.remove(site.path("auth", "clients/" + client["clientId"].str())).ok();
  EXPECT_EQ(list_with(token), 401);
  server.crash_and_restart();
  EXPECT_EQ(list_with(token), 401);
  EXPECT_EQ(ask_token(client["clientId"].str(), client["clientSecret"].str()), 401);
  EXPECT_EQ(list_with(key), 200);
}

TEST_F(Access, AccessTokensExpireAndKeysDoNot) {
  server.set_config("token_age: 1s");
  server.restart();
  const std::string key = site.make_key(R"(["read"])");
  const std::string token = token_of(make_client(R"(["read"])"));
  EXPECT_TRUE(eventually([&] { return list_with(token) == 401; }));
  EXPECT_EQ(list_with(key), 200);
}

TEST_F(Access, SecretsAreShownOnceAndNeverStored) {
  const std::vector<std::string> secrets{make_client(R"(["read"])")["clientSecret"].str(),
                                         site.make_key(R"(["find"])"), kAdminToken};
  const Reply listing = server.get(site.path("auth", "clients"));
  EXPECT_EQ(listing["clients"].size(), 2);
  std::string everything = listing.body + server.process().output();
  for (const auto& file : std::filesystem::recursive_directory_iterator(server.data())) {
    if (file.is_regular_file()) everything += read_file(file.path());
  }
  for (const std::string& secret : secrets)
    EXPECT_EQ(everything.find(secret.substr(secret.size() - 20)), std::string::npos) << secret;
}

TEST_F(Access, APageMaySearchFromAnotherOrigin) {
  const Reply preflight =
      anonymous.send("OPTIONS", site.path("find"), "",
                     {"Origin: https://shop.example", "Access-Control-Request-Method: GET",
                      "Access-Control-Request-Headers: authorization"});
  EXPECT_THAT(preflight.status, testing::AnyOf(200, 204));
  EXPECT_THAT(preflight.headers.at("access-control-allow-headers"),
              testing::ContainsRegex("[Aa]uthorization"));
  const Reply search = server.send("GET", site.path("find"), "", {"Origin: https://shop.example"});
  EXPECT_TRUE(search.headers.contains("access-control-allow-origin"));
}

TEST_F(Access, AnOutsiderSeesAPrivatePropertyOnlyIfItIsListed) {
  site.put("product", R"({"id": "A", "colour": "red", "cost": 3})", "wait=find").ok();
  const Site outsider = site.as(site.make_key(R"(["find"])"));
  EXPECT_EQ(outsider.find()["docs"].only({"colour", "cost"}), R"([{"colour": "red"}])");
  EXPECT_THAT(outsider.find("filter=cost:3").body, Not(HasSubstr(R"("A")")));
  const Site trusted = site.as(site.make_key(R"(["find"])", R"(["cost"])"));
  EXPECT_EQ(trusted.find("filter=cost:3")["docs"].pluck("cost"), "[3]");
}

TEST_F(Access, AClientWithAnUnknownScopeIsRefused) {
  const Reply reply = server.post(site.path("auth", "clients"), R"({"name": "c", "scopes": ["write"]})");
  EXPECT_EQ(reply, 400);
  EXPECT_EQ(reply.json()["field"], R"("scopes")");
}

using Sites = CatalogTest;

TEST_F(Sites, NamesAreCheckedAndAddingOneTwiceIsHarmless) {
  for (const std::string& name :
       std::vector<std::string>{"Shop", "1shop", "a-b", "..%2Fx", std::string(25, 'a')})
    EXPECT_EQ(server.put("/sites/v1/" + name), 400);
  site.put("product", R"({"id": "A"})").ok();
  make_site(server, "default");
  make_site(server, "shop2");
  server.crash_and_restart();
  EXPECT_EQ(server.get("/sites/v1")["sites"].pluck("name"), R"(["default", "shop2"])");
  EXPECT_EQ(site.count("product"), 1);
  EXPECT_EQ(Site(server, "nosuchsite").find(), 404);
}

TEST_F(Sites, SeeNothingOfOneAnother) {
  const Site other = make_site(server, "other");
  other.make_catalog("{}", {});
  const std::string batch = tracking_id(site.put("product", R"({"id": "A", "colour": "red"})", "wait=find"));

  EXPECT_EQ(other.view("product", "A"), 404);
  EXPECT_EQ(other.find()["numFound"], "0");
  EXPECT_EQ(server.get(other.path("streaming-delta"))["deltas"], "[]");
  EXPECT_EQ(server.get(other.path("streaming-status", batch)), 404);
  EXPECT_EQ(server.get(other.path("streaming-delta", "", "after=" + site.delta_cursor())), 410);
  EXPECT_EQ(other.put("product", R"({"id": "A", "colour": "red"})").json()["errors"].pluck("code"),
            R"(["undefined_property"])");
}

}  // namespace
}  // namespace skua::e2e

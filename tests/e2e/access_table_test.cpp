// Every row of support/access_table.cpp, with every kind of credential, from the same site and from another.

#include "support/access_table.hpp"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <set>

#include "core/base/text.hpp"
#include "e2e/partners.hpp"
#include "e2e/sign_in.hpp"
#include "e2e/websocket.hpp"

namespace skua::e2e {
namespace {

namespace role = test::role;

struct Credential {
  std::string name;
  /// None for one that is no good.
  test::Roles roles = 0;
  std::string token = {};
  /// For one that goes in the address.
  std::string query = {};
  /// Empty for one of the whole server.
  std::string site = {};
};

class AccessTable : public CatalogTest {
 protected:
  /// What `status_for` gives for a request that gets to its handler.
  static constexpr int kAdmitted = 0;

  AccessTable() : CatalogTest("metrics: {token: only-for-prometheus}") {
    const Site other = make_site(server, "other");
    other.make_catalog();
    other.put("product", R"({"id": "A", "price": 1})").ok();
    add_credentials_of(other);
    placeholders["{batch}"] =
        tracking_id(site.put("product", R"([{"id": "A", "price": 1}, {"id": "B", "price": "x"}])"));
    add_credentials_of(site);

    const std::string ended = sign_in(server);
    server.as(ended).remove("/auth/v1/console/sessions").ok();
    // The operator comes last, since it ends all sessions.
    credentials.insert(credentials.end(),
                       {{"none"},
                        {"a wrong token", 0, "wrong"},
                        {"a wrong key", 0, "", "key=wrong"},
                        {"the admin token as a key", 0, "", fmt::format("key={}", kAdminToken)},
                        {"the metrics token as a key", 0, "", "key=only-for-prometheus"},
                        {"a session that has signed out", 0, ended},
                        {"the metrics token", role::kMonitor, "only-for-prometheus"},
                        {"a session", role::kSession, sign_in(server)},
                        {"the admin token", role::kOperator, kAdminToken}});
  }

  void add_credentials_of(const Site& owner) {
    const auto add = [&](std::string_view name, test::Roles roles, std::string token,
                         std::string query = {}) {
      credentials.push_back({fmt::format("{} of {}", name, owner.name()), roles, std::move(token),
                             std::move(query), owner.name()});
    };
    const auto client_with = [&](std::string_view scopes) {
      return server
          .post(owner.path("auth", "clients"), fmt::format(R"({{"name": "c", "scopes": {}}})", scopes))
          .ok();
    };
    const auto token_of = [&](const Doc& client) {
      return Outsider::token(server, client)["access_token"].str();
    };
    const auto revoked = [&](std::string token) {
      server.remove(owner.path("auth", "clients/" + token.substr(0, token.find('.')))).ok();
      return token;
    };
    for (const auto& [scope, roles] : std::map<std::string, test::Roles>{{"admin", role::kAdmin},
                                                                         {"ingest", role::kIngest},
                                                                         {"read", role::kRead},
                                                                         {"find", role::kFind},
                                                                         {"signals", role::kSignals}})
      add("a token for " + scope, roles, token_of(client_with(fmt::format(R"(["{}"])", scope))));

    const Doc broad = client_with(R"(["admin", "find"])");
    const std::string narrow_grant =
        fmt::format("grant_type=client_credentials&scope=find&client_id={}&client_secret={}",
                    broad["clientId"].str(), broad["clientSecret"].str());
    add("an admin's token that asked only for find", role::kFind,
        server.as("").post("/auth/v1/oauth2/token", narrow_grant)["access_token"].str());
    add("a client's secret", 0, broad["clientSecret"].str());
    add("a revoked token", 0, revoked(token_of(client_with(R"(["admin"])"))));

    const std::string admin_key = owner.make_key(R"(["admin"])");
    const std::string page_key = owner.make_key(R"(["find", "signals"])");
    add("an admin's key", role::kAdmin, admin_key);
    add("an admin's key in the address", 0, "", "key=" + admin_key);
    add("a page's key", role::kFind | role::kSignals, page_key);
    add("a page's key in the address", role::kFind | role::kSignals, "", "key=" + page_key);
    add("a revoked page's key in the address", 0, "", "key=" + revoked(owner.make_key(R"(["find"])")));

    const auto partner = [&](std::string_view name) {
      return token_of(server.put(owner.path("partners", name), R"({"categories": ["*"]})").ok());
    };
    add("a partner", role::kPartner, partner("acme"));
    add("another partner", role::kRival, partner("rival"));
    add("a removed partner", 0, partner("gone"));
    server.remove(owner.path("partners", "gone")).ok();

    const std::string url =
        server.get(owner.path("feeds", "products", "partner=acme"))["files"][0]["url"].str();
    const std::string folder = owner.path("downloads") + "/";
    const size_t start = url.find(folder) + folder.size();
    placeholders["{file}"] = url.substr(start, url.find('?') - start);
    add("a signed URL", role::kSignedUrl, "", url.substr(url.find('?') + 1));
  }

  /// What a request could change or remove does not exist, so those that are admitted break nothing.
  std::string filled(std::string_view pattern, const std::string& site_name = "default") const {
    auto values = placeholders;
    values["{site}"] = site_name;
    for (const char* other : {"{id}", "{name}", "{page}", "{app}"}) values[other] = "none";
    return absl::StrReplaceAll(as_absl(pattern), values);
  }

  static std::string with_query(std::string target, const Credential& credential) {
    if (credential.query.empty()) return target;
    return target.append(target.find('?') == std::string::npos ? "?" : "&").append(credential.query);
  }

  /// For a request to the site `default`.
  static int status_for(const Credential& credential, std::string_view pattern, test::Roles admitted) {
    if (admitted == role::kAnyone) return kAdmitted;
    const bool is_foreign = credential.site == "other" && pattern.find("{site}") != std::string_view::npos;
    if ((credential.roles & admitted) != 0 && !is_foreign) return kAdmitted;
    // These take no token, so none is missing.
    if (admitted == role::kSignedUrl) return 403;
    if (admitted == role::kNode) return credential.roles == role::kSignedUrl ? 400 : 403;
    return credential.roles == 0 || credential.roles == role::kSignedUrl ? 401 : 403;
  }

  /// A handler may still find fault with what it is sent. Any other status stays as it is.
  static int verdict(int status, const std::string& body) {
    const bool is_unrouted = body.find("unknown_address") != std::string::npos && status == 404;
    return !is_unrouted && std::set{200, 400, 404, 409}.contains(status) ? kAdmitted : status;
  }

  /// The status of a refusal, or kAdmitted once a ping is answered.
  static int verdict(WebSocket& socket) {
    if (socket.status() != 101) return socket.status();
    for (Doc message = socket.ask("ping");; message = socket.next().value()) {
      if (message.has("status")) return static_cast<int>(message["status"].integer());
      if (message.has("type")) return kAdmitted;
    }
  }

  void try_request(const Credential& credential, const std::string& method,
                   const test::AccessRule& rule) const {
    const Client client = server.as(credential.token);
    const int expected = status_for(credential, rule.target, rule.admitted);
    const std::string target = with_query(filled(rule.target), credential);
    const Reply reply = client.send(method, target);
    EXPECT_EQ(expected == kAdmitted ? verdict(reply.status, reply.body) : reply.status, expected) << reply;
    EXPECT_TRUE(reply.status != 401 || reply.headers.contains("www-authenticate")) << reply;
    if (method == "GET") {
      EXPECT_EQ(client.send("HEAD", target), reply.status);
    }
    const bool is_stranger =
        credential.site != "default" && (credential.roles & (role::kOperator | role::kSession)) == 0;
    if (is_stranger && rule.target.find("{site}") != std::string_view::npos) {
      EXPECT_EQ(client.send(method, with_query(filled(rule.target, "absent"), credential)).body, reply.body)
          << "it must not learn which sites there are: " << reply;
    }
  }

  void try_handshake(const Credential& credential, const test::AccessRule& rule) const {
    const int expected = status_for(credential, rule.target, rule.admitted);
    // The others wait for a first message.
    if (!credential.token.empty() || credential.query.starts_with("key=")) {
      WebSocket socket(server, with_query(filled(rule.target), credential), credential.token);
      EXPECT_EQ(verdict(socket), expected) << "the handshake at " << rule.target;
    }
    if (!credential.query.empty()) return;
    WebSocket socket(server, filled(rule.target), "");
    if (!credential.token.empty()) socket.send(token_message(credential));
    EXPECT_EQ(verdict(socket), expected) << "the first message at " << rule.target;
  }

  /// Whoever has opened a socket cannot hand it to another client.
  void try_fresh_token(const Credential& credential, const test::AccessRule& rule) const {
    const Credential& holder =
        *std::ranges::find(credentials, "an admin's key of default", &Credential::name);
    WebSocket socket(server, filled(rule.target), holder.token);
    socket.send(token_message(credential));
    const int expected = credential.token == holder.token ? kAdmitted : credential.roles == 0 ? 401 : 403;
    EXPECT_EQ(verdict(socket), expected) << "a fresh token at " << rule.target;
  }

  void try_control_messages(const Credential& credential) const {
    WebSocket socket(server, "/control/v1", credential.token);
    for (const test::MessageRule& rule : test::control_message_rules()) {
      const Doc answer = socket.ask(filled(rule.message));
      EXPECT_EQ(verdict(static_cast<int>(answer["status"].integer()), answer.json()),
                status_for(credential, rule.message, rule.admitted))
          << rule.message << " got " << answer;
    }
  }

  static std::string token_message(const Credential& credential) {
    return fmt::format(R"({{"token": "{}"}})", credential.token);
  }

  std::vector<Credential> credentials;
  std::map<std::string, std::string> placeholders{{"{itemType}", "product"},
                                                  {"{item}", "A"},
                                                  {"{partner}", "acme"},
                                                  {"{asset}", "icon.svg"},
                                                  {"{snapshot}", catalog.products},
                                                  {"{collection}", catalog.product_collection}};
};

TEST_F(AccessTable, EachRouteAdmitsOnlyWhomItShould) {
  for (const Credential& credential : credentials) {
    SCOPED_TRACE(credential.name);
    if ((credential.roles & (role::kAdmin | role::kSession | role::kOperator)) != 0)
      try_control_messages(credential);
    for (const test::AccessRule& rule : test::access_rules()) {
      for (const auto method : absl::StrSplit(as_absl(rule.methods), ' ')) {
        if (method != as_absl(test::kHandshake)) {
          try_request(credential, std::string(method), rule);
          continue;
        }
        try_handshake(credential, rule);
        if (!credential.token.empty()) try_fresh_token(credential, rule);
      }
    }
  }
}

using ControlMessages = ServerTest;

TEST_F(ControlMessages, AreAllInTheAccessTable) {
  const std::string refusal =
      WebSocket(server, "/control/v1").ask(R"({"type": "?"})")["body"]["detail"].str();
  const std::vector<std::string> types = absl::StrSplit(refusal.substr(refusal.find(": ") + 2), ", ");
  EXPECT_THAT(types, testing::Contains("undrain"));
  for (const std::string& type : types) {
    const auto is_for_it = [&](const test::MessageRule& rule) {
      return rule.message.starts_with(fmt::format(R"({{"type": "{}")", type));
    };
    EXPECT_TRUE(std::ranges::any_of(test::control_message_rules(), is_for_it)) << type;
  }
}

}  // namespace
}  // namespace skua::e2e

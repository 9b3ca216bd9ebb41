// An id or a name stays text wherever it goes: a folder, a bucket, a header, SQL, a mail or the log.

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "e2e/listeners.hpp"
#include "e2e/partners.hpp"
#include "e2e/postgres_server.hpp"

namespace skua::e2e {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Each that gets out leaves something called `escaped`, or an error.
const std::vector<std::string> kOddNames{"../escaped",
                                         "a/../../../escaped",
                                         "..",
                                         "%2e%2e%2fescaped",
                                         "a\r\nEscaped: 1\r\n\r\n.\r\n",
                                         "a'); CREATE TABLE escaped (); --",
                                         "a\" text); CREATE TABLE escaped (); --",
                                         "a\\",
                                         "a?b=c&d#e",
                                         "*[a]{0}%s$1"};

bool has_control(const std::string& name) { return std::ranges::any_of(name, absl::ascii_iscntrl); }

struct NameSetting : WithStorage {
  std::string config() const {
    return storage.config() + db.config() +
           fmt::format(
               "log_format: text\nlog_level: debug\n"
               "alerts: {{smtp: {{url: '{}', from: a@shop.example, to: b@shop.example}}}}\n",
               mail.url());
  }

  PostgresServer db;
  MailServer mail;
};

class OddNames : public NameSetting, public CatalogTest {
 protected:
  OddNames() : CatalogTest(config()) {}

  Reply send(std::string_view method, const std::string& path, std::string_view body = {}) const {
    Reply reply = server.send(method, path, body);
    EXPECT_FALSE(reply.headers.contains("escaped")) << reply;
    return reply;
  }
  Doc sql(const std::string& text) const {
    return server.post(site.path("signals", "sql"),
                       fmt::format(R"({{"sql": {}}})", json_string(text)))["rows"];
  }
  void run(std::string_view job) const {
    server.post(site.path("control", fmt::format("jobs/{}/run", job))).ok();
  }

  /// The names in order, as a JSON array in which each is `form`.
  static Doc each_as(std::string_view form) {
    std::vector<Doc> all;
    all.reserve(std::size(kOddNames));
    for (const std::string& name : kOddNames)
      all.emplace_back(fmt::format(fmt::runtime(form), json_string(name)));
    return Doc(all).sorted();
  }

  /// These become paths, tables and columns as they are.
  void refuses_what_must_be_plain(const std::string& name) const {
    const std::string part = escape(name);
    const std::string source = json_string(storage.address("in"));
    for (const auto& [path, body] : std::vector<std::pair<std::string, std::string>>{
             {"/sites/v1/" + part, ""},
             {site.path("partners", part), "{}"},
             {site.path("mappings", part), R"({"mappings": []})"},
             {site.path("dataflows", part), fmt::format(R"({{"source": {}, "target": "signals"}})", source)},
             {site.path("signals", "jobs/" + part), R"({"sql": "SELECT 1"})"},
             {site.path("signals", "schema"),
              fmt::format(R"({{"fields": {{{}: {{"type": "string"}}}}}})", json_string(name))}})
      EXPECT_EQ(send("PUT", path, body), 400);
  }

  /// These only look up what the server has named itself.
  void finds_nothing_by(const std::string& name) const {
    const std::string part = escape(name);
    for (const std::string& path :
         {"/assets/" + part, "/alerts/v1/" + part, "/find/v1/" + part, site.snapshots(part),
          site.collections(part), site.path("streaming-status", part), site.path("batches", part + "/failed"),
          site.path("control", "jobs/" + part), site.path("streaming-view", part),
          site.path("streaming-view", "product", "snapshotId=" + part)})
      EXPECT_THAT(send("GET", path).status, testing::AnyOf(400, 404)) << path;
    EXPECT_EQ(send("GET", site.path("downloads", name == ".." ? name : part)), 403);
  }

  /// It is the id of a product and all that the product has, and names what takes any name.
  void put_everywhere(const std::string& name) const {
    const std::string text = json_string(name);
    const std::string property = has_control(name) ? R"("colour")" : text;
    EXPECT_EQ(send("PUT", site.collections(catalog.product_collection + "/properties/" + escape(name)),
                   R"({"type": "string", "public": true})"),
              has_control(name) ? 400 : 200);
    const std::string product = fmt::format(
        R"({{"id": {0}, "name": {0}, "price": 1, "categories": [{0}], {1}: {0}, "overrides": {{
             "sku": {{{0}: {{"properties": {{"price": 2}}}}}}, "lang": {{{0}: {{"properties": {{"name": "n"}}}}}},
             "region": {{{0}: {{"properties": {{"price": 3}}}}}}}}}})",
        text, property);
    EXPECT_EQ(site.put("region", fmt::format(R"({{"id": {}}})", text))["errors"], "[]");
    EXPECT_EQ(site.put("category", fmt::format(R"({{"id": {0}, "name": {0}}})", text))["errors"], "[]");
    EXPECT_EQ(site.put("product", product)["errors"], "[]");
    EXPECT_EQ(send("GET", site.path("streaming-view", "product/" + escape(name)))["id"].str(), name);
    EXPECT_EQ(
        server.post(
            site.path("signals"),
            fmt::format(R"([{{"id": {0}, "type": {0}, "params": {{"doc_id": {0}, "user_id": {0}, {0}: 1}}}},
                                          {{"type": "response", "params": {{"query": {0}, "session": {0},
                                                                            "experiment": {0}, "variant": {0}}}}}])",
                        text))["errors"],
        "[]");
    EXPECT_EQ(server
                  .post(site.path("auth", "clients"),
                        fmt::format(R"({{"name": {}, "scopes": ["read"]}})", text))["name"]
                  .str(),
              name);
    EXPECT_EQ(
        server.post(site.collections(), fmt::format(R"({{"name": {}, "itemType": "product"}})", text))["name"]
            .str(),
        name);
  }

  void check_postgres() {
    site.put("content", R"({"id": "last"})", "wait=all").ok();
    EXPECT_EQ(Doc(db.sql("SELECT json_agg(id) FROM skua_default.products")).sorted(), each_as("{}"));
    EXPECT_EQ(command_sink(server, "postgres", "verify")["differences"], "[]");
    for (const std::string& name : kOddNames) site.remove("product", name, "wait=find").ok();
    EXPECT_TRUE(db.comes_to("SELECT count(*) FROM skua_default.products", "0"));
    EXPECT_EQ(db.sql("SELECT count(*) FROM pg_class WHERE relname = 'escaped'"), "0");
  }

  void check_feeds() const {
    for (const char* format : {"jsonl", "csv", "parquet", "merchant"}) {
      const Outsider partner(server,
                             server
                                 .put(site.path("partners", format),
                                      fmt::format(R"({{"categories": ["*"], "format": "{}"}})", format))
                                 .ok());
      const Doc files = partner.get("products")["files"];
      EXPECT_EQ(files.pluck("category").sorted(), each_as("{}")) << format;
      for (const Doc& file : files.children()) {
        EXPECT_THAT(file["name"].str(), testing::MatchesRegex("products/[-~a-zA-Z0-9]+[.a-z0-9]+"));
        Outsider::bytes_of(file);
      }
    }
  }

  void check_signals() const {
    run("signals.compact");
    run("signals.aggregate");
    EXPECT_EQ(sql("SELECT doc_id FROM signals WHERE doc_id = user_id").sorted(), each_as("[{}]"));
    EXPECT_EQ(sql("SELECT DISTINCT id FROM catalog WHERE item_type = 'product'").sorted(), each_as("[{}]"));
    for (const std::string& name : kOddNames) {
      if (name.find_first_of("'\\") == std::string::npos) continue;
      const std::string text = json_string(name);
      server
          .put(site.path("signals", "learning"),
               fmt::format(R"({{"weights": {{{0}: 1}}, "purchaseTypes": [{0}]}})", text))
          .ok();
      EXPECT_THAT(
          send("GET", site.path("signals", "reports/rates", "experiment=" + escape(name))).ok().json(),
          HasSubstr(text));
      send("DELETE", site.path("signals", "users/" + escape(name))).ok();
    }
    EXPECT_EQ(sql("SELECT count(*) FROM signals WHERE doc_id = user_id"),
              fmt::format("[[{}]]", kOddNames.size() - 2));
  }

  /// A file's name gets into an alert, and so into a mail and the log.
  void check_alerts() const {
    storage.objects("in")->put("a\r\nEscaped: 1\r\n.\r\n.csv", "no,ids\nhere,here\nhere,here\n");
    server
        .put(site.path("dataflows", "in"),
             fmt::format(R"({{"source": {}, "target": {{"itemType": "product"}}, "settle": "1ms"}})",
                         json_string(storage.address("in"))))
        .ok();
    EXPECT_THAT(mail.mails.await(1)[0], testing::AllOf(HasSubstr("Escaped"), Not(HasSubstr("\nEscaped"))));
  }

  void check_paths() const {
    const auto is_plain = testing::AllOf(testing::MatchesRegex("[-_=~./a-zA-Z0-9]+"), Not(HasSubstr("..")),
                                         Not(HasSubstr("/escaped")));
    const std::vector<ObjectInfo> objects = storage.objects("")->list_all("");
    EXPECT_GT(objects.size(), kOddNames.size());
    for (const ObjectInfo& object : objects) {
      if (object.key.starts_with("in/")) continue;
      EXPECT_THAT(object.key, testing::AllOf(testing::StartsWith("own/"), is_plain));
    }
    for (const auto& entry : std::filesystem::recursive_directory_iterator(server.folder().path()))
      EXPECT_THAT("/" + entry.path().lexically_relative(server.folder().path()).string(), is_plain);
  }
};
SKUA_ON_EACH_STORE(OddNames);

TEST_P(OddNames, AreRefusedOrStayText) {
  for (const std::string& name : kOddNames) {
    SCOPED_TRACE(json_string(name));
    refuses_what_must_be_plain(name);
    finds_nothing_by(name);
    put_everywhere(name);
  }
  check_feeds();
  check_signals();
  check_postgres();
  check_alerts();

  server.folder().write("skua.yaml", config() + R"("a\nEscaped": 1)");
  EXPECT_EQ(server.post("/control/v1/reload"), 400);
  EXPECT_THAT(server.process().output(),
              testing::AllOf(HasSubstr(R"(a\x0aEscaped)"), Not(HasSubstr("\nEscaped"))));
  server.stop();
  check_paths();
}

}  // namespace
}  // namespace skua::e2e

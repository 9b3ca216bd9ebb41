// What is particular to the OpenSearch sink. sink_suite_test.cpp has what all sinks must do.

#include <fmt/format.h>

#include "e2e/cluster.hpp"
#include "e2e/listeners.hpp"
#include "e2e/opensearch_server.hpp"
#include "e2e/postgres_server.hpp"

namespace skua::e2e {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// Passes requests on to the real server, unless its `meddle` answers them.
struct OpenSearchFront {
  using Meddle = std::function<std::optional<Reply>(const Gateway::Request&)>;

  explicit OpenSearchFront(const OpenSearchSpace& real, const std::filesystem::path& certificate = {})
      : gateway(
            [&](const Gateway::Request& request) {
              const std::lock_guard lock(mutex);
              std::optional<Reply> reply = meddle ? meddle(request) : std::nullopt;
              if (!reply) reply = real.call(request.method, request.target, request.body);
              return http_reply(reply->status, reply->body);
            },
            certificate) {}

  void set(Meddle next) {
    const std::lock_guard lock(mutex);
    meddle = std::move(next);
  }

  std::mutex mutex;
  Meddle meddle;
  Gateway gateway;
};

Reply made_up_reply(int status, std::string body) { return {{}, status, {}, std::move(body)}; }
bool is_bulk_request(const Gateway::Request& request) {
  return request.target.find("/_bulk") != std::string::npos;
}

struct WithOpenSearch {
  OpenSearchSpace os;
};

class OpenSearch : protected WithOpenSearch, public ServerTest {
 protected:
  OpenSearch() : ServerTest(os.config()) {}

  void reconfigure(const std::string& config) {
    server.set_config(config);
    server.restart();
  }
  Doc status() const { return sink_status(server, "opensearch"); }
  Reply command(std::string_view action) const { return command_sink(server, "opensearch", action); }

  void catch_up(std::string_view type = "product") const {
    const auto has_all = [&] {
      // A new value each time, so that there is something to wait for.
      static int64_t version = 0;
      site.put(type, fmt::format(R"({{"id": "~", "name": "{}"}})", ++version)).ok();
      return !site.remove(type, "~", "wait=all").ok().has("behind");
    };
    ASSERT_TRUE(eventually(has_all)) << status();
  }
  void put(std::string_view body) const {
    EXPECT_EQ(site.put("product", body)["errors"], "[]");
    catch_up();
  }
  std::string await_error() const {
    EXPECT_TRUE(eventually([&] { return status()["state"].str() == "down"; }));
    return status()["error"].str();
  }

  Doc matching(std::string_view query) const {
    return os.search(fmt::format(R"("query": {}, "sort": ["id"])", query)).pluck("id");
  }
  Doc within(std::string_view path, std::string_view filters) const {
    return matching(fmt::format(R"({{"nested": {{"path": "{}", "query": {{"bool": {{"filter": [{}]}}}}}}}})",
                                path, filters));
  }
  Doc fields() const {
    return os.get(os.path("products/_mapping")).ok().children().at(0)["mappings"]["properties"];
  }
  void expect_whole() const {
    EXPECT_EQ(command("verify")["differences"], "[]");
    EXPECT_EQ(status()["setAside"], "0");
  }
};

TEST_F(OpenSearch, MapsEachTypeAndKeepsNumbersExact) {
  site.make_catalog(R"({"serial": {"type": "integer"}, "rate": {"type": "decimal"}, "at": {"type": "geo"},
      "seen": {"type": "datetime", "list": true}, "extra": {"type": "json"}, "note": {"type": "string"}})");
  site.put("category", R"([{"id": "c", "name": "Food"}, {"id": "d", "name": "Tea", "parent_id": "c"}])").ok();
  put(fmt::format(R"(
      {{"id": "a", "name": "Green tea", "brand": "Leaf Co", "price": 1234567.89, "serial": 9007199254740993, "rate": 9007199254740993, "categories": ["d"], "at": {{"lat": 52.5, "lon": 13.4}}, "extra": {{"a.b": [1, {{"": "\u00e9\n"}}]}}}}
      {{"id": "b", "name": "N\u0000L", "price": 1234567.88, "serial": 9007199254740992, "rate": 9007199254740992, "seen": ["2027-01-02T03:04:05.123456789Z"], "extra": 5}}
      {{"id": "c", "rate": "1e300", "serial": -9223372036854775808, "seen": ["9999-12-31T23:59:59-05:00"], "note": "{0}", "gtin": "{0}"}}
      {{"id": "hidden", "hidden": true}})",
                  std::string(40'000, 'x')));

  for (const char* id : {"a", "b"})
    EXPECT_EQ(os.get(os.path("products/_doc/") + id)["_source"], site.view("product", id).ok());
  EXPECT_EQ(matching(R"({"match_all": {}})"), R"(["a", "b", "c"])");
  EXPECT_EQ(os.search({}, "s2-products").size(), 4);
  for (const char* query :
       {R"({"term": {"serial": 9007199254740993}})", R"({"range": {"serial": {"gt": 9007199254740992}}})",
        R"({"term": {"price": 1234567.89}})", R"({"range": {"price": {"gt": 1234567.88}}})",
        R"({"term": {"rate.exact": "9007199254740993"}})", R"({"match": {"name": "TEA"}})",
        R"({"term": {"brand.keyword": "Leaf Co"}})", R"({"term": {"category_paths": "Food > Tea"}})",
        R"({"geo_distance": {"distance": "5km", "at": {"lat": 52.5, "lon": 13.41}}})"})
    EXPECT_EQ(matching(query), R"(["a"])") << query;
  EXPECT_EQ(matching(R"({"range": {"seen": {"gt": "2028-01-01"}}})"), R"(["c"])");
  EXPECT_EQ(os.search(R"("sort": ["serial"])").pluck("id"), R"(["c", "b", "a"])");
  EXPECT_EQ(os.search(R"("sort": ["price"])").pluck("id"), R"(["b", "a", "c"])");
  EXPECT_EQ(os.search(R"("sort": ["rate", "rate.exact"])").pluck("id"), R"(["b", "a", "c"])");

  site.patch("category", R"({"id": "c", "name": "Drink"})", "wait=all").ok();
  catch_up();
  EXPECT_EQ(matching(R"({"term": {"category_paths": "Drink > Tea"}})"), R"(["a"])");
  EXPECT_EQ(os.search(R"("sort": ["id"])", "categories").pluck("path"), R"(["Drink", "Drink > Tea"])");
  expect_whole();
}

TEST_F(OpenSearch, VariantsAndThousandsOfRegionsAddNoFields) {
  std::vector<std::string> regions;
  std::string offers;
  for (int i = 0; i < 6000; ++i) {
    regions.push_back(fmt::format("r.{}", i));
    offers += fmt::format(
        R"({}"r.{}": {{"properties": {{"price": {}}}, "sku": {{"rs": {{"properties": {{"stock": 0}}}}}}}})",
        i == 0 ? "" : ",", i, i + 1);
  }
  site.make_catalog(R"({"colour": {"type": "string"}, "sku": {"type": "string"}})", regions);
  catch_up();
  const Doc before = fields();
  put(fmt::format(
      R"({{"id": "a", "price": 9, "overrides": {{"region": {{{}}}, "lang": {{"de": {{"properties": {{"name": "Hemd"}}}}}},
      "sku": {{"rs": {{"properties": {{"colour": "red", "sku": "S"}}}}, "bm": {{"properties": {{"colour": "blue", "sku": "M"}}}}}}}}}})",
      offers));
  EXPECT_EQ(fields(), before);
  const auto red_in = [&](std::string_view size) {
    return within(
        "overrides",
        fmt::format(R"({{"term": {{"overrides.colour": "red"}}}}, {{"term": {{"overrides.sku": "{}"}}}})",
                    size));
  };
  EXPECT_EQ(red_in("S"), R"(["a"])");
  EXPECT_EQ(red_in("M"), "[]");
  EXPECT_EQ(
      within("overrides", R"({"term": {"overrides._lang": "de"}}, {"match": {"overrides.name": "hemd"}})"),
      R"(["a"])");
  const auto sold_out_at = [&](int price) {
    return within("overrides", fmt::format(R"({{"term": {{"overrides._region": "r.5999"}}}},
        {{"term": {{"overrides._sku": "rs"}}}}, {{"term": {{"overrides.available": false}}}},
        {{"term": {{"overrides.effective_price": {}}}}})",
                                           price));
  };
  EXPECT_EQ(sold_out_at(6000), R"(["a"])");
  EXPECT_EQ(sold_out_at(9), "[]");
  expect_whole();
}

TEST_F(OpenSearch, FiftyThousandPropertiesAndOddNamesCanAllBeQueried) {
  std::string definitions = R"({"a": {"type": "string"}, "a.b": {"type": "integer"}, ".": {"type": "json"},
      " ": {"type": "boolean"}, "type": {"type": "string"}, "properties": {"type": "string"}, "Größe \"EU\"": {"type": "string"})";
  for (int i = 0; i < 49'970; ++i) definitions += fmt::format(R"(,"p{}": {{"type": "integer"}})", i);
  const Catalog catalog = site.make_catalog(definitions + "}");
  catch_up();
  reconfigure(os.config("fields: 5000"));
  server
      .put(site.collections(catalog.product_collection + "/properties/late"),
           R"({"type": "string", "findAttributeSettings": {"filterable": true}})")
      .ok();
  put(R"({"id": "a", "a": "x", "a.b": 1, ".": {"k": 1}, " ": true, "type": "t", "properties": "p", "Größe \"EU\"": "42",
          "p0": 5, "p49969": 6, "late": "l", "overrides": {
    "sku" : {
      "s" : { "properties" : {"p49968" : 7} }
    }}
}
         {"id": "/?#\"\u0000", "p49969": 7, "p49968": 6})");
  EXPECT_LT(fields().size(), 260) << "an index keeps the limit that it was made with";
  for (const char* query : {R"({"term": {"p0": 5}})", R"({"term": {"late": "l"}})", R"({"term": {"a": "x"}})",
                            R"json({"term": {"Größe \"EU\"": "42"}})json"})
    EXPECT_EQ(matching(query), R"(["a"])") << query;
  const auto having = [&](std::string_view path, std::string_view name, int value) {
    return within(
        path, fmt::format(R"({{"term": {{"{0}.name": "{1}"}}}}, {{"term": {{"{0}.integer": {2}}}}})", path,
                          name, value));
  };
  EXPECT_EQ(having("_attributes", "p49969", 6), R"(["a"])");
  EXPECT_EQ(having("_attributes", "a.b", 1), R"(["a"])");
  EXPECT_EQ(having("overrides._attributes", "p49968", 7), R"(["a"])");
  command("restart").ok();
  catch_up();
  expect_whole();
}

TEST_F(OpenSearch, AliasesSwitchAtActivationAndDeletedSnapshotsGo) {
  const Catalog catalog = site.make_catalog();
  put(products(0, 2));
  const std::string next = site.make_snapshot(catalog);
  site.put("product", products(1, 4), "snapshotId=" + next).ok();
  site.act(next, "complete").ok();
  site.put("product", products(4, 5), "wait=all&snapshotId=" + next).ok();
  EXPECT_EQ(os.search({}, "s3-products").size(), 4);
  EXPECT_EQ(matching(R"({"prefix": {"id": "p"}})"), R"(["p0", "p1"])");

  site.act(next, "activate").ok();
  ASSERT_TRUE(eventually([&] {
    const Doc found = matching(R"({"prefix": {"id": "p"}})");
    if (found == R"(["p0", "p1"])") return false;
    EXPECT_EQ(found, R"(["p1", "p2", "p3", "p4"])");
    return true;
  }));
  site.act(catalog.products, "activate", "force=true").ok();
  catch_up();
  EXPECT_EQ(matching(R"({"prefix": {"id": "p"}})"), R"(["p0", "p1"])");
  server.remove(site.snapshots(next)).ok();
  EXPECT_TRUE(eventually([&] { return os.indices().size() == 5; }));
  EXPECT_THAT(os.indices(), ElementsAre("s1-regions", "s2-categories", "s2-content", "s2-products", "state"));
}

TEST_F(OpenSearch, ARefusedItemIsSetAsideAndTheOthersLand) {
  site.make_catalog();
  catch_up();
  const auto limit_overrides = [&](int most) {
    os.call("PUT", os.path("s2-products/_settings"),
            fmt::format(R"({{"mapping.nested_objects.limit": {}}})", most))
        .ok();
  };
  limit_overrides(1);
  put(products(0, 1) + products(1, 2, R"("overrides": {"sku": {"s": {}, "m": {}}})") + products(2, 3));
  EXPECT_EQ(matching(R"({"match_all": {}})"), R"(["p0", "p2"])");
  server.crash_and_restart();
  catch_up();
  const Doc rows = server.get("/control/v1/default/sinks/opensearch/set-aside")["rows"];
  EXPECT_EQ(rows.only({"snapshotId", "table", "id"}),
            R"([{"snapshotId": "s2", "table": "products", "id": "p1"}])");
  EXPECT_THAT(rows[0]["reason"].str(), HasSubstr("nested documents"));
  EXPECT_EQ(command("verify")["differences"].pluck("kind"), R"(["set_aside"])");
  limit_overrides(2);
  command("resync").ok();
  EXPECT_EQ(matching(R"({"match_all": {}})"), R"(["p0", "p1", "p2"])");
  expect_whole();
}

TEST_F(OpenSearch, MendsWhatWasChangedFromOutside) {
  reconfigure(os.config() + "limits: {id_bytes: 1000}");
  site.make_catalog();
  put(products(0, 3) + fmt::format(R"({{"id": "{}"}})", std::string(600, 'i')));
  os.call("PUT", os.path("s2-products/_doc/p0?version=999999999999999&version_type=external"),
          R"({"id": "p0"})")
      .ok();
  os.remove(os.path("s2-products/_doc/p1")).ok();
  EXPECT_EQ(os.call("PUT", os.path("s2-products/_doc/stray"), "{}"), 201);
  EXPECT_EQ(
      command("resync")["differences"].only({"id", "kind"}),
      R"([{"id": "p0", "kind": "different"}, {"id": "p1", "kind": "missing"}, {"id": "stray", "kind": "extra"}])");
  expect_whole();

  os.remove(os.path("s2-products")).ok();
  site.remove("product", "p2").ok();
  EXPECT_TRUE(eventually([&] { return os.get(os.path("products/_count")).status == 200; }));
  EXPECT_EQ(os.search().size(), 3);
  os.remove(os.path("state")).ok();
  EXPECT_TRUE(eventually([&] { return os.indices().size() == 5 && os.indices().back() == "state"; }));
  put(products(0, 1, R"("price": 2)"));
  expect_whole();
}

TEST_F(OpenSearch, ABlockedOrClosedIndexIsAnOutageAndSetsNothingAside) {
  site.make_catalog();
  catch_up();
  os.call("PUT", os.path("s2-products/_settings"), R"({"index.blocks.read_only_allow_delete": true})").ok();
  site.put("product", products(0, 1)).ok();
  EXPECT_THAT(await_error(), HasSubstr("cluster_block_exception"));
  os.call("PUT", os.path("s2-products/_settings"), R"({"index.blocks.read_only_allow_delete": null})").ok();
  catch_up();
  os.call("POST", os.path("s2-products/_close")).ok();
  site.put("product", products(1, 2)).ok();
  await_error();
  os.call("POST", os.path("s2-products/_open")).ok();
  catch_up();
  EXPECT_EQ(os.search().size(), 2);
  expect_whole();
}

TEST_F(OpenSearch, AMissingPipelineOrWriteIndexIsAnOutageToo) {
  site.make_catalog();
  catch_up();
  const auto set_pipeline = [&](std::string_view name) {
    os.call("PUT", os.path("s2-products/_settings"), fmt::format(R"({{"default_pipeline": "{}"}})", name))
        .ok();
  };
  set_pipeline("missing");
  site.put("product", products(0, 1)).ok();
  EXPECT_THAT(await_error(), HasSubstr("pipeline with id [missing]"));
  set_pipeline("_none");
  catch_up();
  const auto set_writable = [&](bool is_writable) {
    os.call("PUT", os.path("s2-products/_alias") + os.path("s2-products-write"),
            fmt::format(R"({{"is_write_index": {}}})", is_writable))
        .ok();
  };
  set_writable(false);
  site.put("product", products(1, 2)).ok();
  EXPECT_THAT(await_error(), HasSubstr("no write index"));
  set_writable(true);
  catch_up();
  EXPECT_EQ(os.search().size(), 2);
  expect_whole();
}

TEST_F(OpenSearch, EachPostHasALengthAndAPartialAnswerIsNoAnswer) {
  OpenSearchFront front(os);
  std::atomic<int> unmeasured = 0;
  const auto answer_with = [&](const std::string& path, const std::string& body) {
    front.set([&unmeasured, path, body](const Gateway::Request& request) -> std::optional<Reply> {
      if (request.method == "POST" && request.head.find("Content-Length:") == std::string::npos) ++unmeasured;
      if (request.target.find(path) == std::string::npos) return std::nullopt;
      return made_up_reply(200, body);
    });
  };
  answer_with("/nowhere", "");
  reconfigure(os.config({}, front.gateway.url()));
  site.make_catalog();
  put(products(0, 1));
  EXPECT_EQ(unmeasured, 0);

  answer_with("products/_search", R"({"timed_out": true, "_shards": {"failed": 0}, "hits": {"hits": []}})");
  EXPECT_THAT(command("verify").body, HasSubstr("a search timed out"));
  answer_with("/_refresh", R"({"_shards": {"total": 2, "successful": 1, "failed": 1}})");
  site.put("product", products(1, 2)).ok();
  EXPECT_THAT(await_error(), HasSubstr("a shard failed during a refresh"));
  front.set({});
  catch_up();
  expect_whole();
  server.stop();
}

TEST_F(OpenSearch, BacksOffOn429AndSplitsOn413) {
  OpenSearchFront front(os);
  reconfigure(os.config({}, front.gateway.url()));
  site.make_catalog();
  catch_up();

  constexpr std::string_view kBusy =
      R"("error": {"type": "rejected_execution_exception", "reason": "queue full"})";
  std::vector<std::pair<std::chrono::steady_clock::time_point, std::string>> bulks;
  front.set([&](const Gateway::Request& request) -> std::optional<Reply> {
    if (!is_bulk_request(request)) return {};
    bulks.emplace_back(std::chrono::steady_clock::now(), request.body);
    if (bulks.size() == 1) {
      const std::string first = request.body.substr(0, request.body.find("}\n", request.body.find('\n')) + 2);
      os.call("POST", request.target, first).ok();
      return made_up_reply(
          200,
          fmt::format(R"({{"items": [{{"index": {{"status": 201}}}}, {{"index": {{"status": 429, {}}}}}]}})",
                      kBusy));
    }
    return bulks.size() <= 3 ? std::optional(made_up_reply(429, fmt::format("{{{}}}", kBusy))) : std::nullopt;
  });
  EXPECT_FALSE(site.put("product", products(0, 2), "wait=all").ok().has("behind"));
  front.set([&](const Gateway::Request& request) {
    return request.body.size() > 1500 ? std::optional(made_up_reply(413, "")) : std::nullopt;
  });
  ASSERT_EQ(bulks.size(), 4);
  EXPECT_THAT(bulks[1].second, Not(HasSubstr("p0"))) << "only the refused item goes again";
  EXPECT_GE(bulks[3].first - bulks[0].first, std::chrono::milliseconds(50 + 100 + 200));

  put(products(2, 30) + products(30, 31, fmt::format(R"("name": "{}")", std::string(2000, 'x'))));
  EXPECT_EQ(os.search().size(), 30);
  EXPECT_THAT(server.get("/control/v1/default/sinks/opensearch/set-aside").body, HasSubstr("status 413"));
  server.stop();
}

TEST_F(OpenSearch, ARequestThatArrivesLateOverwritesNothing) {
  OpenSearchFront front(os);
  reconfigure(os.config({}, front.gateway.url()));
  site.make_catalog();
  catch_up();
  std::optional<Gateway::Request> late;
  front.set([&](const Gateway::Request& request) -> std::optional<Reply> {
    if (late || !is_bulk_request(request)) return {};
    late = request;
    return made_up_reply(504, "");
  });
  put(products(0, 2));
  server.crash_and_restart();
  put(products(0, 1, R"("price": 2)") + products(1, 2, R"("_delete": true)"));
  front.set({});
  ASSERT_TRUE(late);
  EXPECT_EQ(os.call("POST", late->target, late->body)["items"][0]["index"]["status"], "409");
  expect_whole();
  server.stop();
}

TEST_F(OpenSearch, ChecksTheCertificateSendsCredentialsAndShowsNoSecret) {
  const std::filesystem::path certificate = server.folder().path() / "both.pem";
  make_certificate(certificate);
  OpenSearchFront front(os, certificate);
  front.set([](const Gateway::Request& request) {
    const auto has = [&](const char* line) { return request.head.find(line) != std::string::npos; };
    // skua:s@cret/1
    const bool is_known =
        has("Authorization: Basic c2t1YTpzQGNyZXQvMQ==\r\n") || has("Authorization: ApiKey a2V5\r\n");
    return is_known ? std::nullopt : std::optional(made_up_reply(401, "Unauthorized"));
  });
  const std::string url = front.gateway.url();
  const std::string trusting = "ca_file: " + certificate.string();
  site.make_catalog();
  reconfigure(os.config("username: skua, password: s@cret/1", url));
  EXPECT_THAT(await_error(), HasSubstr("certificate is not trusted"));
  reconfigure(os.config(trusting, std::string(url).insert(8, "skua:wrong-secret@")));
  EXPECT_THAT(await_error(), HasSubstr("credentials"));
  EXPECT_THAT(site.put("product", products(0, 1), "wait=all")["behind"], R"(["opensearch"])");
  EXPECT_THAT(server.process().output() + status().json(), Not(HasSubstr("wrong-secret")));
  for (const std::string& config :
       {os.config(trusting + ", username: skua, password: s@cret/1", url),
        os.config(trusting, std::string(url).insert(8, "skua:s%40cret%2F1@") + "/"),
        os.config(trusting + ", api_key: a2V5", url)}) {
    reconfigure(config);
    catch_up();
  }
  EXPECT_EQ(os.search().size(), 1);
  server.stop();
}

TEST_F(OpenSearch, ASecondInstallationWaitsAndThenReplacesTheIndices) {
  site.make_catalog();
  put(products(0, 2));
  const Site other = make_site(server, "default2");
  other.make_catalog();
  other.put("product", products(7, 8), "wait=all").ok();

  Server second(os.config());
  const Site its(second);
  its.make_catalog();
  its.put("product", products(5, 6)).ok();
  ASSERT_TRUE(eventually([&] { return sink_status(second, "opensearch")["state"].str() == "down"; }));
  EXPECT_THAT(sink_status(second, "opensearch")["error"].str(), HasSubstr("another Skua server"));
  EXPECT_EQ(matching(R"({"match_all": {}})"), R"(["p0", "p1"])");

  server.stop();
  os.call("POST", os.path("state/_update/claim"), R"({"doc": {"saved": 0}})").ok();
  EXPECT_TRUE(
      eventually([&] { return !its.patch("product", R"({"id": "p5"})", "wait=all").ok().has("behind"); }));
  EXPECT_EQ(matching(R"({"match_all": {}})"), R"(["p5"])");
  EXPECT_EQ(os.get(os.path("products/_count", "default2"))["count"], "1");
}

TEST_F(OpenSearch, AServerWithTheSameLogTakesOverAtOnceAndTheOldOneStandsBack) {
  site.make_catalog();
  put(products(0, 2));
  Server twin;
  twin.stop();
  server.stop();
  std::filesystem::remove_all(twin.data());
  std::filesystem::copy(server.data(), twin.data(), std::filesystem::copy_options::recursive);
  server.start();
  catch_up();
  twin.set_config(os.config());
  twin.start();
  EXPECT_FALSE(Site(twin).put("product", products(0, 1, R"("price": 7)"), "wait=all").ok().has("behind"));

  EXPECT_TRUE(eventually([&] { return status().json().find("is writing") != std::string::npos; }));
  site.put("product", products(1, 2, R"("price": 8)")).ok();
  EXPECT_EQ(os.search(R"("sort": ["id"])").pluck("price"), "[7, 1]");
  twin.stop();
  os.call("POST", os.path("state/_update/claim"), R"({"doc": {"saved": 0}})").ok();
  catch_up();
  EXPECT_EQ(os.search(R"("sort": ["id"])").pluck("price"), "[1, 8]");
}

using OpenSearchOnNodes = ClusterTest;

TEST_F(OpenSearchOnNodes, ANodeThatIsTheWriterAgainGoesOnAtOnce) {
  const OpenSearchSpace os;
  Server& node = add_node("role: auto", os.config());
  const Site site(node);
  site.make_catalog();
  EXPECT_FALSE(site.put("product", products(0, 1), "wait=all").ok().has("behind"));

  // What another node leaves behind, whose lease has not run out.
  const auto owner = [&] { return os.call("GET", os.path("state/_doc/claim"))["_source"]["owner"].str(); };
  const std::string own = owner();
  os.call("POST", os.path("state/_update/claim?retry_on_conflict=5"),
          fmt::format(R"({{"doc": {{"owner": "node-other", "displaced": "{}"}}}})", own))
      .ok();
  bool stood_back = false;
  EXPECT_TRUE(eventually([&] {
    stood_back |= sink_status(node, "opensearch").json().find("is writing") != std::string::npos;
    return owner() == own;
  }));
  EXPECT_FALSE(stood_back);
  EXPECT_FALSE(site.put("product", products(1, 2), "wait=all").ok().has("behind"));
  EXPECT_EQ(os.search().children().size(), 2);
  node.stop();
}

TEST(SearchSinkSettings, AMalformedOneStopsTheStartAndIsNotRepeated) {
  const TempDir folder;
  for (const char* keys : {"url: 'https://skua:top#secret@localhost'", "url: 'http://localhost', prefix: a-b",
                           "url: 'localhost:9200'", "url: 'http://localhost', api_key: 'a secret'"}) {
    folder.write("skua.yaml", fmt::format("opensearch: {{{}}}", keys));
    const Outcome outcome = Process({"serve", "--data", folder.path() / "data", "--listen", "127.0.0.1:0",
                                     "--config", folder.path() / "skua.yaml"})
                                .wait();
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("opensearch."));
    EXPECT_THAT(outcome.err, Not(HasSubstr("secret")));
  }
}

}  // namespace
}  // namespace skua::e2e

// The OpenSearch sink in outages, behind a proxy that meddles, and against another writer.

#include <fmt/format.h>

#include "e2e/cluster.hpp"
#include "e2e/listeners.hpp"
#include "e2e/opensearch_fixture.hpp"

namespace skua::e2e {
namespace {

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

}  // namespace
}  // namespace skua::e2e

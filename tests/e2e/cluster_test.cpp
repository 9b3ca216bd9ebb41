#include "e2e/cluster.hpp"

#include <fmt/format.h>

#include <csignal>

#include "adapters/sqlite/storage.hpp"
#include "core/base/secrets.hpp"
#include "core/batches/part.hpp"
#include "e2e/minio_server.hpp"
#include "e2e/sign_in.hpp"
#include "e2e/signals.hpp"
#include "e2e/websocket.hpp"

namespace skua::e2e {
namespace {

using testing::HasSubstr;

using KafkaNodes = ClusterTest;

/// Of a server that must refuse to start.
std::string refusal_of(const Server& stopped, const std::string& config) {
  const Outcome outcome = Process({"serve", "--data", stopped.data(), "--listen", "127.0.0.1:0", "--config",
                                   stopped.folder().write("other.yaml", config)})
                              .wait();
  EXPECT_NE(outcome.status, 0);
  return outcome.err;
}

TEST_F(KafkaNodes, AFrontendTakesAnyRequestAndFollowsEachKindOfChange) {
  Server& first = add_node();
  Server& frontend = add_node("role: frontend");
  const Site there(first);
  const Site here(frontend);
  const Catalog catalog = here.make_catalog();
  WebSocket deltas(frontend, here.path("streaming-delta", "", "after=now&itemType=product"));

  here.put("category", R"([{"id": "a", "name": "A"}, {"id": "b", "name": "B", "parent_id": "a"}])").ok();
  here.put("product", R"({"id": "P1", "name": "Brass lamp", "price": 5, "categories": ["b"],
                          "overrides": {"region": {"north": {"properties": {"price": 6}}}}})",
           "wait=find")
      .ok();
  EXPECT_EQ(here.find("query=lamp&region=north")["docs"][0]["price"], "6");
  EXPECT_EQ(deltas.deltas(1).pluck("id"), R"(["P1"])");

  const std::string moved = there.patch("category", R"({"id": "b", "name": "C"})")["cursor"].str();
  EXPECT_EQ(here.view("product", "P1", "minCursor=" + moved)["category_paths"], R"(["A > C"])");
  EXPECT_EQ(here.find("minCursor=nonsense"), 400);
  EXPECT_EQ(here.find("minCursor=000000000000-1-0"), 410);

  WebSocket ingest(frontend, here.path("streaming-ingest", "product"));
  EXPECT_EQ(ingest.ask(R"({"id": "P2", "price": 7})")["status"], "200");
  EXPECT_EQ(there.view("product", "P2")["price"], "7");
  WebSocket forged(frontend, here.path("streaming-ingest", "product", "idempotencyKey=a%0D%0AOrigin:%20b"));
  EXPECT_EQ(forged.ask(R"({"id": "P3"})")["status"], "400");

  // Only this client sends a '#' as it is.
  here.put("category", R"({"id": "c#1"})").ok();
  EXPECT_EQ(WebSocket(frontend, "/streaming-view/v1/default/category/c#1/history").status(), 200);

  // Far beyond a Kafka message, even when compressed.
  std::string large;
  for (int n = 0; n < 40; ++n)
    large += fmt::format(R"({{"id": "L{}", "description": "{}"}})"
                         "\n",
                         n, random_hex(30'000));
  EXPECT_EQ(here.put("product", large)["counts"]["changed"], "40");

  const std::string copy = here.make_snapshot(catalog, catalog.products);
  here.remove("product", "P2", "snapshotId=" + copy).ok();
  here.go_live(copy);
  EXPECT_EQ(here.find()["numFound"], "41");
  EXPECT_EQ(Doc(here.items("product")), Doc(there.items("product")));
  here.act(catalog.products, "activate").ok();
  EXPECT_EQ(here.find()["numFound"], "42");
  frontend.remove(here.snapshots(copy)).ok();
  EXPECT_TRUE(
      eventually([&] { return !std::filesystem::exists(frontend.data() / "sites/default/snapshot-3.db"); }));

  EXPECT_EQ(standing(frontend).only({"role", "writer"}),
            fmt::format(R"({{"role": "follower", "writer": "{}"}})", first.url()));
  EXPECT_EQ(frontend.post("/cluster/v1/default/searches", "x"), 403);

  const std::string session = sign_in(first);
  frontend.as(session).remove("/auth/v1/console/sessions").ok();
  for (const Server* node : {&first, &frontend}) EXPECT_EQ(node->as(session).get("/sites/v1"), 401);
}

TEST_F(KafkaNodes, AFrontendServesShoppersAndPartnersEvenWithNoWriter) {
  Server& first = add_node();
  Server& frontend = add_node("role: frontend");
  const Site there(first);
  there.make_catalog();
  there.put("product", R"([{"id": "A1", "name": "tv", "price": 5, "stock": 1}])").ok();
  const Site shop = Site(frontend).as(there.make_key(R"(["find"])"));
  EXPECT_EQ(shop.find_ids("query=tv&user_id=ann&" + up_to_date()), R"(["A1"])");
  EXPECT_TRUE(eventually([&] { return count_signals(first, "user_id = 'ann'") == 1; }));

  for (int user = 0; user < 10; ++user) post_signals(frontend, click_line("", std::to_string(user))).ok();
  frontend.post("/control/v1/default/jobs/signals.aggregate/run").ok();
  const auto is_recommended = [&] {
    return frontend.get("/recommend/v1/default/items-for-query?query=tv")["items"].pluck("id") == R"(["A1"])";
  };
  EXPECT_TRUE(eventually(is_recommended));

  const Doc partner = first.put("/partners/v1/default/acme", R"({"items": ["A1"]})").ok();
  const Reply granted = frontend.as("").post(
      "/auth/v1/oauth2/token", fmt::format("grant_type=client_credentials&client_id={}&client_secret={}",
                                           partner["clientId"].str(), partner["clientSecret"].str()));
  const std::string token = granted["access_token"].str();
  const std::string url = frontend.as(token).get("/feeds/v1/default/products")["files"][0]["url"].str();
  ASSERT_THAT(url, testing::StartsWith(frontend.url()));
  const std::string path = url.substr(frontend.url().size());
  const Reply file = frontend.as("").get(path);
  EXPECT_EQ(file, 200);
  EXPECT_EQ(file.body, first.as("").get(path).body);
  EXPECT_EQ(frontend.as("").send("GET", path, {}, {"Range: bytes=2-5"}).body, file.body.substr(2, 4));

  first.process().signal(SIGSTOP);
  EXPECT_EQ(Site(frontend).put("product", R"({"id": "A2"})").json()["code"].str(), "writer_lost");
  EXPECT_EQ(shop.find_ids("query=tv"), R"(["A1"])");

  destroy(first);
  frontend.restart();
  EXPECT_EQ(shop.find_ids("query=tv"), R"(["A1"])");
  EXPECT_TRUE(is_recommended());
  EXPECT_EQ(frontend.as(token).get("/feeds/v1/default/realtime?id=A1")["items"].pluck("id"), R"(["A1"])");
  EXPECT_EQ(Site(frontend).put("product", R"({"id": "A2"})").json()["code"].str(), "no_writer");
  EXPECT_EQ(standing(frontend)["role"].str(), "follower");
  // Or a load balancer would stop the searches too.
  EXPECT_EQ(frontend.get("/health"), 200);
}

TEST_F(KafkaNodes, SitesSpreadOverTheNodesAndAStoppedNodeHandsItsOver) {
  Server& first = add_node();
  Server& second = add_node();
  make_site(second, "other");
  ASSERT_TRUE(eventually([&] { return &writer("default") != &writer("other"); }));
  Site(first, "other").make_catalog();
  Site(first, "other").put("product", products(0, 3)).ok();
  EXPECT_EQ(Site(second, "other").count("product", up_to_date("other")), 3);
  EXPECT_EQ(Site(second).count("product"), 0);

  Server& leaving = writer("other");
  Server& staying = &leaving == &first ? second : first;
  leaving.stop();
  EXPECT_TRUE(eventually([&] { return Site(staying, "other").put("product", products(3, 4)) == 200; }));
  EXPECT_EQ(Site(staying, "other").count("product"), 4);
}

TEST_F(KafkaNodes, NodesThatKafkaHasLeftBehindStartFromTheCheckpoint) {
  common = shared_storage() + "log: {max_bytes: 1KiB}\ncheckpoint: {every: 100ms, after_bytes: 1KiB}\n";
  Server& first = add_node("checkpoint_every: 100ms");
  const Site site(first);
  site.make_catalog();
  site.put("product", R"({"id": "bad", "price": "dear"})").ok();
  Server& away = add_node("role: frontend");
  away.stop();
  for (int n = 0; n < 10; ++n) site.put("product", products(n * 100, n * 100 + 100)).ok();

  // Kafka has dropped records once a node that cannot reach the checkpoints fails for want of them.
  const TempDir folder;
  const std::string config = folder.write("skua.yaml", kafka.config() + "cluster: {role: frontend}");
  int more = 1000;
  ASSERT_TRUE(eventually([&] {
    for (const int end = more + 20; more < end; ++more) site.put("product", products(more, more + 1)).ok();
    const TempDir data;
    Process node({"serve", "--data", data.path(), "--listen", "127.0.0.1:0", "--config", config});
    const auto says = [&](std::string_view text) { return node.output().find(text) != std::string::npos; };
    eventually([&] { return says("copied from") || says("the same storage.url"); });
    return says("the same storage.url") && more > 1060;
  }));

  Server& fresh = add_node();
  EXPECT_THAT(fresh.process().output(), HasSubstr("copied from the checkpoint"));
  EXPECT_EQ(Site(fresh).count("product", up_to_date()), more);
  away.start();
  EXPECT_TRUE(eventually([&] {
    const Reply found = Site(away).find();
    return found == 200 && found["numFound"].integer() == more;
  }));
  EXPECT_THAT(away.process().output(), HasSubstr("Kafka no longer has"));

  first.stop();
  ASSERT_EQ(&writer(), &fresh);
  EXPECT_EQ(Doc(fresh.get(site.path("batches", "failed")).lines()).pluck("id"), R"(["bad"])");
  EXPECT_EQ(Site(fresh).put("product", products(0, 1))["counts"]["unchanged"], "1");
}

TEST_F(KafkaNodes, ASingleNodeMovesInWithItsCursorsKeysAndSignals) {
  Server& single = nodes.emplace_back("signals: {write_every: 1h}");
  const Site before(single);
  before.make_catalog();
  std::string cursor = before.delta_cursor();
  before.put("product", products(0, 3) + R"({"id": "bad", "price": "dear"})").ok();
  const std::string key = before.make_key(R"(["find"])");
  post_signals(single, click_line("in-a-file", "ann")).ok();
  ASSERT_EQ(count_signals(single), 1);
  post_signals(single, click_line("in-the-log", "bob")).ok();
  single.kill();

  EXPECT_THAT(refusal_of(single, config_of("role: auto")), HasSubstr("set storage.url"));
  const TestStorage bucket(StoreKind::Minio);
  common = bucket.config();
  single.set_config(config_of("role: auto"));
  single.start();
  Server& other = add_node();
  const Site after(other);
  after.put("product", products(3, 4)).ok();
  single.stop();
  EXPECT_THAT(refusal_of(single, "log_level: info"), HasSubstr("belongs to a cluster"));

  ASSERT_EQ(&writer(), &other);
  EXPECT_EQ(after.as(key).find("record=false")["numFound"], "4");
  EXPECT_EQ(Doc(after.deltas(cursor)).pluck("id"), R"(["p0", "p1", "p2", "p3"])");
  EXPECT_EQ(Doc(other.get(after.path("batches", "failed")).lines()).pluck("id"), R"(["bad"])");
  EXPECT_EQ(count_signals(other), 2);

  Server late;
  Site(late).make_catalog();
  late.stop();
  EXPECT_THAT(refusal_of(late, config_of("role: auto")), HasSubstr("the cluster has another default"));
  late.start();
  EXPECT_EQ(late.get(Site(late).snapshots())["snapshots"].size(), 2);
  other.stop();
}

TEST_F(KafkaNodes, AnErasedUserLeavesKafkaTheCheckpointsAndEveryNodesLog) {
  common = shared_storage();
  Server& first = add_node("checkpoint_every: 100ms");
  Site(first).make_catalog();
  Site(first).put("product", products(0, 3)).ok();
  Server& frontend = add_node("role: frontend");
  const std::string secret = "a-query-of-the-erased-user";
  const Reply posted = post_signals(
      first,
      fmt::format(
          R"({{"type": "click", "timestamp": "never", "params": {{"user_id": "ann", "query": "{}"}}}})",
          secret));
  ASSERT_EQ(posted["counts"]["rejected"], "1");
  post_signals(first, click_line("c1", "ann")).ok();
  const std::string topic = kafka.settings().prefix + ".log.default";
  const int64_t end = kafka.messages(topic).back().offset;
  frontend.remove("/signals/v1/default/users/ann").ok();
  EXPECT_TRUE(eventually([&] { return kafka.messages(topic).at(0).offset > end; }));
  EXPECT_TRUE(eventually([&] { return kafka.messages(topic + ".signals").at(0).value == ""; }));

  Server& fresh = add_node();
  frontend.stop();
  first.stop();
  ASSERT_EQ(&writer(), &fresh);
  std::string cursor;
  EXPECT_EQ(Site(fresh).deltas(cursor).size(), 2 + 3);
  post_signals(fresh, click_line("c2", "bob")).ok();
  EXPECT_EQ(signal_rows(fresh, "SELECT user_id FROM signals"), R"([["bob"]])");
  fresh.stop();
  for (const Server* node : {&first, &frontend, &fresh}) {
    const auto log = sqlite::open_log(node->data() / "sites/default/log.db");
    size_t outcomes = 0;
    for (const LogRecord& record : log->read({})) {
      if (record.kind != RecordKind::Outcome) continue;
      ++outcomes;
      for (const FailedRecord& failed : unpack(decode<WriteHead>(record.head).packed_rejections).records)
        EXPECT_THAT(failed.text, testing::Not(HasSubstr(secret)));
    }
    EXPECT_EQ(outcomes, 1);
  }
}

}  // namespace
}  // namespace skua::e2e

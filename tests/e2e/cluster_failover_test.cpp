#include <fmt/format.h>

#include <atomic>
#include <csignal>
#include <future>
#include <mutex>
#include <thread>

#include "e2e/cluster.hpp"
#include "e2e/postgres_server.hpp"
#include "e2e/signals.hpp"

namespace skua::e2e {
namespace {

using namespace std::chrono_literals;

/// Writes without pause, through any node, and sends each batch until it is acknowledged. Batch n sets the
/// stock of one of a few products to n, and adds a product of its own, so a lost or a late one shows.
class SteadyWrites {
 public:
  explicit SteadyWrites(std::vector<Client> nodes) : nodes_(std::move(nodes)) {}

  void go_through(std::vector<Client> nodes) {
    const std::lock_guard lock(mutex_);
    nodes_ = std::move(nodes);
  }

  /// Waits until batches are acknowledged that were not on their way yet, and says how long that took.
  std::chrono::seconds await_more() const {
    const auto began = std::chrono::steady_clock::now();
    const int before = acknowledged_;
    EXPECT_TRUE(eventually([&] { return acknowledged_ >= before + 5; }));
    return std::chrono::duration_cast<std::chrono::seconds>(std::chrono::steady_clock::now() - began);
  }

  /// Ends after a batch that is acknowledged, and gives each product's stock.
  std::map<std::string, int64_t> finish() {
    is_finishing_ = true;
    thread_.join();
    return stocks_;
  }

 private:
  void run(const std::stop_token& stop) {
    for (int batch = 1; !is_finishing_; ++batch) {
      const std::string shared = fmt::format("shared{}", batch % 7);
      const std::string own = fmt::format("own{}", batch);
      const std::string body = fmt::format(
          R"([{{"id": "{0}", "stock": {2}}}, {{"id": "{1}", "stock": {2}}}])", shared, own, batch);
      for (; !send(batch, body); std::this_thread::sleep_for(20ms)) {
        if (stop.stop_requested()) return;
      }
      stocks_[shared] = stocks_[own] = acknowledged_ = batch;
    }
  }

  bool send(int batch, const std::string& body) {
    std::unique_lock lock(mutex_);
    const Client node = nodes_[turn_++ % nodes_.size()];
    lock.unlock();
    try {
      const Reply reply = node.send("PUT", "/streaming-ingest/v1/default/product", body,
                                    {fmt::format("Idempotency-Key: batch-{}", batch)});
      EXPECT_THAT(reply.status, testing::AnyOf(200, 503)) << reply;
      return reply.status == 200;
    } catch (const NoReply&) {
      return false;
    }
  }

  std::mutex mutex_;
  std::vector<Client> nodes_;
  size_t turn_ = 0;
  std::atomic<int> acknowledged_ = 0;
  std::atomic<bool> is_finishing_ = false;
  std::map<std::string, int64_t> stocks_;
  std::jthread thread_{[this](const std::stop_token& stop) { run(stop); }};
};

class KafkaFailover : public ClusterTest {
 protected:
  std::vector<Client> all_but(const Server* one = nullptr) const {
    std::vector<Client> clients;
    for (const Server& node : nodes) {
      if (&node != one) clients.emplace_back(node.url(), kAdminToken);
    }
    return clients;
  }
};

TEST_F(KafkaFailover, EveryNodeAndPostgresEndWithExactlyTheAcknowledgedWrites) {
  PostgresServer postgres;
  common = shared_storage() + postgres.config();
  Site(add_node()).make_catalog();
  add_node();
  add_node();
  SteadyWrites writes(all_but());
  writes.await_more();

  destroy(writer());
  EXPECT_LT(writes.await_more(), 20s) << "after the writer was killed";

  add_node();
  Server& frozen = writer();
  writes.go_through(all_but(&frozen));
  writes.await_more();
  frozen.process().signal(SIGSTOP);
  auto stale =
      std::async(std::launch::async, [&] { return Site(frozen).put("product", R"({"id": "stale"})"); });
  EXPECT_LT(writes.await_more(), 20s) << "after the writer was frozen";
  const Server& successor = writer("default", &frozen);
  frozen.process().signal(SIGCONT);
  EXPECT_EQ(stale.get(), 503);
  EXPECT_TRUE(eventually([&] {
    return standing(frozen).only({"role", "writer"}) ==
           fmt::format(R"({{"role": "follower", "writer": "{}"}})", successor.url());
  }));
  writes.go_through(all_but());
  writes.await_more();

  const Server& frontend = add_node("role: frontend");
  kafka.stop();
  EXPECT_TRUE(eventually([&] { return standing(frontend).has("error"); }));
  EXPECT_TRUE(eventually([&] { return frontend.get("/health")["lagMillis"].integer() > 0; }));
  for (const Server& node : nodes) EXPECT_EQ(Site(node).view("product", "own1")["stock"], "1");
  EXPECT_EQ(Site(frontend).find_ids("filter=stock:2"), R"(["own2"])");
  kafka.start();
  writes.await_more();

  add_node("role: frontend");
  writes.go_through(all_but());
  writes.await_more();
  const std::map<std::string, int64_t> acknowledged = writes.finish();

  const std::string now = up_to_date();
  for (const Server& node : nodes) {
    std::map<std::string, int64_t> held;
    for (const Doc& item : Site(node).items("product", now)) held[item["id"].str()] = item["stock"].integer();
    EXPECT_EQ(held, acknowledged);
    EXPECT_EQ(Site(node).find(now)["numFound"].integer(), acknowledged.size());
    EXPECT_TRUE(eventually([&] { return standing(node)["lagMillis"] == "0"; }));
  }
  std::vector<std::string> rows;
  rows.reserve(acknowledged.size());
  for (const auto& [id, stock] : acknowledged) rows.push_back(fmt::format("{}|{}", id, stock));
  EXPECT_TRUE(postgres.comes_to(R"(SELECT id, stock FROM skua_default.products ORDER BY id COLLATE "C")",
                                fmt::format("{}", fmt::join(rows, ";"))));
}

TEST_F(KafkaFailover, ANewWriterGoesOnWithADataflowAndReadsNoFileTwice) {
  common = "dataflows: {settle: 1ms}\n";
  const TempDir inbox;
  Server& first = add_node();
  Server& second = add_node();
  const Site site(second);
  site.make_catalog();
  inbox.write("a.jsonl", R"({"id": "A1", "price": 1})");
  second
      .put("/dataflows/v1/default/in",
           fmt::format(R"({{"source": "{}", "target": {{"itemType": "product"}}}})", inbox.path().string()))
      .ok();
  ASSERT_TRUE(eventually([&] { return second.get("/dataflows/v1/default/in")["state"].str() == "done"; }));
  site.patch("product", R"({"id": "A1", "price": 2})").ok();

  constexpr int kProducts = 30'000;
  inbox.write("b.jsonl", products(0, kProducts));
  auto run = std::async(std::launch::async, [&] { second.post("/dataflows/v1/default/in/runs"); });
  ASSERT_TRUE(eventually([&] { return site.count("product") > 1; }));
  ASSERT_EQ(&writer(), &first);
  destroy(first);
  run.get();

  ASSERT_EQ(&writer(), &second);
  EXPECT_TRUE(eventually([&] {
    const Reply flow = second.get("/dataflows/v1/default/in");
    return flow == 200 && flow["state"].str() == "done" && site.count("product") == 1 + kProducts;
  })) << second.get("/dataflows/v1/default/in/runs");
  EXPECT_EQ(site.view("product", "A1")["price"], "2");
}

TEST_F(KafkaFailover, WhatIsKeptBesideTheCatalogOutlivesTheWritersDiskWithNoSharedStorage) {
  Server& first = add_node();
  Server& second = add_node();
  const Site site(second);
  site.make_catalog();
  const auto send = [&] {
    return second.send("PUT", site.path("streaming-ingest", "product"),
                       R"([{"id": "A1", "price": 1}, {"id": "A2", "price": "dear"}])",
                       {"Idempotency-Key: k"});
  };
  const Reply sent = send();
  post_signals(second, click_line("c1", "ann")).ok();
  ASSERT_EQ(count_signals(second), 1);
  post_signals(second, click_line("c2", "bob") + click_line("c3", "erased")).ok();
  second.remove("/signals/v1/default/users/erased").ok();
  second.post("/control/v1/default/jobs/batches.archive/run").ok();
  const Doc job = second.get("/control/v1/default/jobs/batches.archive").ok();
  second.put("/partners/v1/default/acme", R"({"items": ["A1"]})").ok();
  const auto download = [&] {
    const std::string url = second.get("/feeds/v1/default/products?partner=acme")["files"][0]["url"].str();
    return second.get(url.substr(second.url().size()));
  };
  ASSERT_EQ(download(), 200);
  const Doc audit = second.get(site.path("control", "audit"))["entries"];
  EXPECT_EQ(audit[0].only({"path", "address"}),
            R"({"path": "/partners/v1/default/acme", "address": "127.0.0.1"})");

  ASSERT_EQ(&writer(), &first);
  destroy(first);
  EXPECT_EQ(site.view("product", "A1")["price"], "1");
  ASSERT_EQ(&writer(), &second);

  EXPECT_EQ(tracking_id(send()), tracking_id(sent));
  EXPECT_EQ(Doc(second.get(site.path("batches", "failed")).lines()).pluck("id"), R"(["A2"])");
  EXPECT_EQ(count_signals(second), 2);
  EXPECT_EQ(second.get(site.path("control", "audit"))["entries"], audit);
  EXPECT_TRUE(eventually([&] { return download() == 200; }));
  EXPECT_THAT(job.json(), testing::HasSubstr("Batches moved"));
  EXPECT_TRUE(eventually([&] {
    const Reply reply = second.get("/control/v1/default/jobs/batches.archive");
    return reply == 200 && reply.json() == job;
  }));
}

}  // namespace
}  // namespace skua::e2e

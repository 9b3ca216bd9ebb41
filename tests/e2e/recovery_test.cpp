// What was acknowledged survives the end of the process, or of any actor in it.

#include <fmt/format.h>

#include <atomic>
#include <future>

#include "e2e/harness.hpp"
#include "support/model.hpp"

namespace skua::e2e {
namespace {

constexpr const char* kBusyCheckpoints = "checkpoint: {every: 20ms}";

/// Threads that each give their own products ever higher serials, a batch at a time.
class Writers {
 public:
  static constexpr int kThreads = 4;
  static constexpr int kBatch = 50;

  explicit Writers(Site site) : site_(std::move(site)) {}

  /// Calls `disturb` once all are under way, and then stops them.
  void run(const std::function<void()>& disturb) {
    stopping_ = false;
    const int enough = batches_ + 20 * kThreads;
    std::vector<std::future<void>> threads(kThreads);
    const std::shared_ptr<void> stop(nullptr, [&](void*) { stopping_ = true; });
    for (int i = 0; i < kThreads; ++i) threads[i] = std::async(std::launch::async, [this, i] { write(i); });
    EXPECT_TRUE(eventually([&] { return batches_ >= enough; }));
    disturb();
    stopping_ = true;
    for (std::future<void>& thread : threads) thread.get();
  }

  /// Each thread's products hold its last acknowledged batch, or a later one, whole. So do Find and the
  /// deltas.
  void expect_nothing_lost() {
    site_.put("product", R"({"id": "last", "serial": 0, "_delete": true})", "wait=find").ok();
    std::map<std::string, Doc> items;
    for (const Doc& item : site_.items("product")) items.emplace(item["id"].str(), item);
    for (int thread = 0; thread < kThreads; ++thread) {
      if (acknowledged_[thread] == 0) continue;
      const int64_t serial = items.at(fmt::format("p{}", thread * kBatch))["serial"].integer();
      EXPECT_GE(serial, acknowledged_[thread]);
      EXPECT_EQ(site_.find(fmt::format("filter=serial:{}", serial))["numFound"].integer(), kBatch);
    }
    for (const Doc& delta : site_.deltas(cursor_)) replica_.apply(delta);
    EXPECT_EQ(test::difference(replica_.items("product"), items), "");
  }

 private:
  void write(int thread) {
    while (!stopping_) {
      const int serial = ++serial_;
      try {
        const Reply reply = site_.put("product", products(thread * kBatch, (thread + 1) * kBatch,
                                                          fmt::format(R"("serial": {})", serial)));
        if (reply.status == 503) continue;
        reply.ok();
        acknowledged_[thread] = serial;
        ++batches_;
      } catch (const NoReply&) {
        return;
      }
    }
  }

  Site site_;
  std::atomic<bool> stopping_ = false;
  std::atomic<int> serial_ = 0;
  std::atomic<int> batches_ = 0;
  std::array<int, kThreads> acknowledged_{};
  test::Replica replica_;
  std::string cursor_;
};

class Recovery : public CatalogTest {
 protected:
  Recovery() : CatalogTest(kBusyCheckpoints) {}

  static std::optional<Doc> find_actor(const Doc& tree, const std::string& name) {
    if (tree["name"].str() == name) return tree;
    for (const Doc& child : tree["children"].children()) {
      if (std::optional<Doc> found = find_actor(child, name)) return found;
    }
    return {};
  }

  /// -1 unless it is running.
  int64_t restarts(const std::string& name) {
    const std::optional<Doc> actor = find_actor(server.get("/control/v1/actors").ok(), name);
    return actor && (*actor)["state"] == R"("running")" ? (*actor)["restarts"].integer() : -1;
  }

  void crash(const std::string& name) {
    server.post(site.path("control", "actors/restart"), fmt::format(R"({{"name": "{}"}})", name)).ok();
  }

  void await_restart(const std::string& name) {
    ASSERT_TRUE(eventually([&] { return restarts(name) > 0 && server.get("/health") == 200; })) << name;
  }

  Writers writers{site};
};

TEST_F(Recovery, NothingAcknowledgedIsLostToKillNine) {
  for (int round = 0; round < 5; ++round) {
    writers.run([&] { server.kill(); });
    server.start();
    writers.expect_nothing_lost();
  }
}

TEST_F(Recovery, SigtermUnderLoadEndsCleanly) {
  writers.run([&] { server.stop(); });
  server.start();
  writers.expect_nothing_lost();
}

TEST_F(Recovery, ARestartedSnapshotDisturbsNoOtherSnapshotOrSite) {
  const Site other = make_site(server, "other");
  other.make_catalog();
  const std::string next = site.make_snapshot(catalog);
  const std::string name = "default/snapshot/" + catalog.products;
  crash(name);
  EXPECT_TRUE(eventually([&] {
    site.put("product", products(0, 1), "snapshotId=" + next).ok();
    other.put("product", products(0, 1), "wait=find").ok();
    return restarts(name) == 1;
  }));
  for (const std::string& bystander :
       {"default/snapshot/" + next, std::string("default"), std::string("other")})
    EXPECT_EQ(restarts(bystander), 0) << bystander;
}

TEST_F(Recovery, AnUnknownActorIsNamedInTheRefusal) {
  const Reply reply = server.post(site.path("control", "actors/restart"), R"({"name": "default/nobody"})");
  EXPECT_EQ(reply, 404);
  EXPECT_THAT(reply.body, testing::HasSubstr("nobody"));
}

class ActorCrash : public Recovery, public testing::WithParamInterface<const char*> {};

TEST_P(ActorCrash, LosesNothingAndLeavesOtherSitesServing) {
  const Site other = make_site(server, "other");
  other.make_catalog();
  writers.run([&] {
    crash(GetParam());
    EXPECT_EQ(other.put("product", products(0, 1), "wait=find"), 200);
    EXPECT_EQ(other.find()["numFound"], "1");
    await_restart(GetParam());
  });
  server.put(site.collections(catalog.product_collection + "/properties/added"), R"({"type": "string"})")
      .ok();
  writers.run([] {});
  writers.expect_nothing_lost();
  server.crash_and_restart();
  writers.expect_nothing_lost();
}

INSTANTIATE_TEST_SUITE_P(Of, ActorCrash,
                         testing::Values("default", "default/log", "default/checkpointer",
                                         "default/collection/c1", "default/snapshot/s2",
                                         "default/snapshot/s2/delta", "default/snapshot/s2/delta/find"),
                         [](const auto& test) {
                           std::string name = test.param;
                           std::ranges::replace(name, '/', '_');
                           return name;
                         });

}  // namespace
}  // namespace skua::e2e

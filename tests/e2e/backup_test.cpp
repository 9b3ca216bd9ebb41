#include <fmt/format.h>

#include <atomic>
#include <fstream>
#include <thread>

#include "core/base/secrets.hpp"
#include "core/base/time.hpp"
#include "e2e/signals.hpp"
#include "support/feed_copy.hpp"

namespace skua::e2e {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::AnyOf;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;

/// The log is trimmed, and failed records move to object storage, all the time.
constexpr const char* kRestlessConfig =
    "{checkpoint: {every: 20ms, after_bytes: 1KiB}, log: {max_bytes: 16KiB}, signals: {write_every: 50ms}, "
    "batches: {local_bytes: 1}}";

class Backup : public CatalogTest {
 protected:
  Backup() : CatalogTest(kRestlessConfig) {}

  fs::path back_up(const std::string& name = "skua.tar.zst") const {
    fs::path file = server.folder().path() / name;
    const Outcome outcome = server.cli({"backup", file});
    if (outcome.status != 0) throw std::runtime_error(outcome.err);
    return file;
  }

  static void restore_into(Server& other, const fs::path& file) {
    other.stop();
    fs::remove_all(other.data());
    const Outcome outcome = Process({"restore", file, "--data", other.data()}).wait();
    if (outcome.status != 0) throw std::runtime_error(outcome.err);
    other.start();
  }

  /// Gives the refusal, once it has seen that nothing was left.
  std::string refusal_of(const std::string& bytes) const {
    const fs::path folder = server.folder().path() / "restored";
    const Outcome outcome =
        Process({"restore", server.folder().write("bad.tar.zst", bytes), "--data", folder}).wait();
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_FALSE(exists(folder));
    return outcome.err;
  }

  /// A backup that was unpacked, changed by a script and packed again.
  std::string tampered(const fs::path& file, const std::string& script) const {
    const Outcome outcome =
        Process({"-ec", "tar tf $0 >.names; tar xf $0; " + script + "; tar cP -T .names", file}, {}, {},
                "/bin/sh")
            .wait();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }

  std::string add_partner() const {
    const Doc partner = server.put(site.path("partners", "acme"), R"({"categories": ["*"]})").ok();
    return server.as("")
        .post("/auth/v1/oauth2/token",
              fmt::format("grant_type=client_credentials&client_id={}&client_secret={}",
                          partner["clientId"].str(), partner["clientSecret"].str()))["access_token"]
        .str();
  }

  static int64_t records_in_feed(const Client& partner) {
    int64_t records = 0;
    for (const Doc& file : partner.get("/feeds/v1/default/products")["files"].children()) {
      EXPECT_EQ(sha256_hex(Client(file["url"].str(), "").get("").body), file["sha256"].str());
      records += file["records"].integer();
    }
    return records;
  }
};

TEST_F(Backup, BringsBackEverything) {
  site.put("product", products(0, 40) + R"({"id": "bad", "price": "free"})").ok();
  const Site other = make_site(server, "other");
  other.make_catalog();
  other.put("product", R"({"id": "zither", "name": "Zither"})").ok();
  const std::string key = other.make_key(R"(["find"])");
  const std::string token = add_partner();
  server.post(site.path("control", "jobs/feeds.snapshot/run")).ok();
  for (const char* user : {"ann", "bob", "cy", "di", "ed"}) post_signals(server, click_line(user, user)).ok();
  site.put("product", R"({"id": "A1"})").ok();
  server.post(site.path("control", "jobs/signals.aggregate/run")).ok();
  const std::string learned = site.path("recommend", "items-for-query", "query=tv");
  ASSERT_EQ(server.get(learned)["items"].pluck("id"), R"(["A1"])");
  const fs::path file = back_up();
  const std::vector<Doc> items = site.items("product");
  site.remove("product", "p1").ok();

  Server copy;
  restore_into(copy, file);
  EXPECT_EQ(Doc(Site(copy).items("product")), Doc(items));
  EXPECT_EQ(Site(copy.as(key), "other").find_ids("query=zither"), R"(["zither"])");
  EXPECT_EQ(records_in_feed(copy.as(token)), 41);
  EXPECT_EQ(copy.get(site.path("batches", "failed")).lines().at(0)["price"], R"("free")");
  EXPECT_EQ(count_signals(copy, "type = 'click'"), 5);
  EXPECT_EQ(copy.get(learned)["items"].pluck("id"), R"(["A1"])");
  post_signals(copy, click_line("fay", "fay")).ok();
  EXPECT_THAT(copy.post(site.path("control", "jobs/signals.aggregate/run")).body, HasSubstr("afresh"));
  EXPECT_EQ(copy.get(learned)["items"].pluck("id"), R"(["A1"])");
  EXPECT_THAT(copy.get("/control/v1/audit").body, HasSubstr("/control/v1/backup"));
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(fs::status(copy.data()).permissions(), fs::perms::owner_all);
  EXPECT_TRUE(eventually([&] { return is_empty(server.data() / "storage/.drafts"); }));
}

TEST_F(Backup, NoCursorOrTrackingIdFromAfterItIsEverTakenAgain) {
  // With the whole log kept, only the restore can be why a cursor expires.
  server.set_config({});
  server.restart();
  const fs::path file = back_up();
  // The second round's are those of a server that was itself restored from this backup.
  for (int round = 0; round < 2; ++round) {
    const std::string batch = tracking_id(site.put("product", R"({"id": "lost"})"));
    const std::string clicks = tracking_id(post_signals(server, click_line("lost", "ann")));
    const std::string cursor = site.delta_cursor();
    restore_into(server, file);
    std::string fresh = site.delta_cursor();
    for (int i = 0; i < 5; ++i) {
      site.put("product", products(i, i + 1)).ok();
      post_signals(server, click_line(std::to_string(i), "ann")).ok();
    }
    server.restart();
    EXPECT_EQ(server.get(site.path("streaming-delta", {}, "after=" + cursor)), 410);
    EXPECT_EQ(server.get(site.path("streaming-view", "product/p0", "minCursor=" + cursor)), 410);
    const Outcome tail = server.cli({"tail", "--once", "--after", cursor});
    EXPECT_EQ(tail.status, 1);
    EXPECT_THAT(tail.err, HasSubstr("read View again"));
    EXPECT_EQ(server.get(site.path("streaming-status", batch)), 404);
    EXPECT_EQ(server.get(site.path("streaming-status", clicks)), 404);
    EXPECT_EQ(site.deltas(fresh).size(), 5);
  }
}

TEST_F(Backup, APartnerMustStartAgainFromASnapshot) {
  const std::string token = add_partner();
  const auto deltas_from = [&](const std::string& hour) {
    return server.as(token).get("/feeds/v1/default/deltas?from=" + hour);
  };
  const auto publish = [&](int number) {
    site.put("product", products(number, number + 1)).ok();
    server.post(site.path("control", "jobs/feeds.delta/run")).ok();
  };
  const auto start = [&] { return server.as(token).get("/feeds/v1/default/products")["deltasFrom"].str(); };
  publish(0);
  const fs::path file = back_up();
  publish(1);
  const std::string next = deltas_from(start())["next"].str();
  restore_into(server, file);
  EXPECT_EQ(deltas_from(next), 410);
  EXPECT_EQ(records_in_feed(server.as(token)), 1);
  const std::string fresh = start();
  publish(2);
  server.restart();
  EXPECT_EQ(deltas_from(next), 410);
  const Doc since = deltas_from(fresh).ok();
  EXPECT_EQ(since["files"].children().size(), 1);
  EXPECT_EQ(deltas_from(since["next"].str()), 200);

  // A second restore of the same file, most likely in the same hour, knows nothing of the first.
  std::string cursor;
  site.deltas(cursor);
  restore_into(server, file);
  EXPECT_EQ(deltas_from(fresh), 410);
  EXPECT_EQ(deltas_from(since["next"].str()), 410);
  EXPECT_EQ(deltas_from(start()), 200);
  EXPECT_EQ(server.get(site.path("streaming-delta", "", "after=" + cursor)), 410);
}

TEST_F(Backup, IsOneInstantOfAServerThatIsBusy) {
  const std::string token = add_partner();
  server.post(site.path("control", "jobs/feeds.snapshot/run")).ok();
  // Step n adds ten products and a failed record in one batch, and then a signal.
  std::atomic<int> steps = 0;
  const auto again_and_again = [](auto work) {
    return std::jthread([work](const std::stop_token& stop) {
      while (!stop.stop_requested()) EXPECT_NO_THROW(work());
    });
  };
  struct Taken {
    int before;
    fs::path file;
    int after;
  };
  std::vector<Taken> backups;
  {
    const std::jthread writer = again_and_again([&] {
      site.put("product", products(steps * 10, steps * 10 + 10) + R"({"id": "bad", "price": "free"})").ok();
      post_signals(server, click_line(std::to_string(steps), "ann")).ok();
      ++steps;
    });
    const std::jthread jobs = again_and_again([&] {
      compact(server).ok();
      server.post(site.path("control", "jobs/feeds.snapshot/run")).ok();
    });
    const std::jthread rebuilds = again_and_again(
        [&] { server.remove(site.snapshots(site.make_snapshot(catalog, catalog.products))).ok(); });
    for (int i = 0; i < 3; ++i) {
      const int earlier = steps;
      ASSERT_TRUE(eventually([&] { return steps > earlier + 20; }));
      backups.push_back({steps, back_up(std::to_string(i)), steps});
    }
  }

  Server copy;
  const Site restored(copy);
  for (const auto& [before, file, after] : backups) {
    restore_into(copy, file);
    const int64_t batches = restored.count("product") / 10;
    EXPECT_THAT(batches, AllOf(Ge(before), Le(after + 1)));
    EXPECT_EQ(restored.find()["numFound"].integer(), batches * 10);
    EXPECT_EQ(restored.view("product", fmt::format("p{}", batches * 10 - 1)), 200);
    EXPECT_EQ(std::ssize(test::json_lines(copy.cli({"batches", "download"}).out)), batches);
    EXPECT_THAT(count_signals(copy, "type = 'click'"), AnyOf(batches, batches - 1));
    EXPECT_LE(records_in_feed(copy.as(token)), batches * 10);
    for (const Doc& snapshot : copy.get(site.snapshots())["snapshots"].children()) {
      if (snapshot["type"].str() != "product") continue;
      EXPECT_LE(restored.count("product", "snapshotId=" + snapshot["id"].str()), batches * 10);
    }
  }
}

TEST_F(Backup, OneThatIsCutOffOrDamagedIsRefusedByName) {
  site.put("product", products(0, 2000, fmt::format(R"("name": "{}")", random_hex(20)))).ok();
  const fs::path file = back_up();
  const std::string bytes = read_file(file);
  EXPECT_THAT(Process({"restore", file, "--check"}).wait().out, HasSubstr("is whole: 1 site"));
  for (const size_t kept : {size_t{0}, size_t{9}, bytes.size() / 2, bytes.size() - 1})
    EXPECT_THAT(refusal_of(bytes.substr(0, kept)), AllOf(HasSubstr("bad.tar.zst"), HasSubstr("cut off")))
        << kept;
  EXPECT_THAT(refusal_of(std::string(bytes).replace(bytes.size() / 2, 64, std::string(64, 'x'))),
              AllOf(HasSubstr("bad.tar.zst"), testing::AnyOf(HasSubstr("damaged"), HasSubstr("cut off"))));
  EXPECT_THAT(refusal_of(bytes + bytes), HasSubstr("something follows its end"));
  EXPECT_THAT(refusal_of("id,name\n1,Zither\n"), HasSubstr("bad.tar.zst is not a Skua backup"));

  EXPECT_THAT(refusal_of(tampered(file, "sha256sum -c --quiet SHA256SUMS; echo >>token.key")),
              HasSubstr("the checksum of 'token.key' does not match"));
  EXPECT_THAT(refusal_of(tampered(file, "sed -i /token.key/d .names")), HasSubstr("'token.key'"));
  EXPECT_THAT(refusal_of(tampered(file, "sed -i /token.key/p .names; export TAR_OPTIONS=--hard-dereference")),
              HasSubstr("it has 'token.key' twice"));
  EXPECT_THAT(refusal_of(tampered(file, "sed -i /SHA256SUMS/d .names")), HasSubstr("cut off"));
  EXPECT_THAT(refusal_of(tampered(file, "sed -i 's/:1,/:2,/' skua-backup.json")),
              HasSubstr("from a newer Skua"));
  EXPECT_THAT(refusal_of(tampered(file, "sed -i '2i sites/../token.key' .names")),
              HasSubstr("no file of a data folder"));
}

TEST_F(Backup, OverwritesNothing) {
  const fs::path file = back_up();
  EXPECT_THAT(server.cli({"backup", file}).err, HasSubstr("--force"));
  EXPECT_EQ(server.cli({"backup", file, "--force"}).status, 0);
  EXPECT_THAT(Process({"restore", file, "--data", server.data()}).wait().err, HasSubstr("is not empty"));
  EXPECT_EQ(server.get("/health"), 200);

  const std::string whole = read_file(file);
  EXPECT_THAT(server.cli({"backup", file, "--force"}, {{"SKUA_TOKEN", site.make_key(R"(["admin"])")}}).err,
              HasSubstr("the server's admin token"));
  EXPECT_TRUE(read_file(file) == whole);
}

TEST_F(Backup, GoesThroughPipesAndAfterAnInterruptedRestore) {
  const fs::path folder = server.folder().path() / "restored";
  fs::create_directories(folder / "restoring/sites");
  EXPECT_THAT(Process({"serve", "--data", folder, "--listen", "127.0.0.1:0"}).wait().err,
              HasSubstr("has not finished"));
  const Outcome restored =
      Process({"restore", "-", "--data", folder, "--json"}, {}, server.cli({"backup", "-"}).out).wait();
  EXPECT_EQ(Doc(restored.out).only({"sites", "objects"}), R"({"sites": ["default"], "objects": "data"})");
  EXPECT_EQ(read_file(folder / "token.key"), read_file(server.data() / "token.key"));
  EXPECT_FALSE(exists(folder / "restoring"));
}

TEST_F(Backup, HoldsAStorageFolderElsewhereAndAGeneratedToken) {
  const TempDir place;
  const std::string config =
      place.write("skua.yaml", fmt::format("storage: {{url: 'file://{}/objects'}}", place.path().string()));
  const fs::path data = place.path() / "data";
  Process process({"serve", "--data", data, "--listen", "127.0.0.1:0", "--config", config});
  await_server(process, data);
  std::ofstream(place.path() / "objects/caf\u00e9 1.txt") << "kept";
  ASSERT_EQ(Process({"backup", place.path() / "b"}, {{"SKUA_DATA", data}}).wait().status, 0);
  EXPECT_THAT(Process({"restore", place.path() / "b"}, {{"SKUA_DATA", place.path() / "new"}}).wait().err,
              HasSubstr("storage.url"));
  EXPECT_EQ(read_file(place.path() / "new/storage/caf\u00e9 1.txt"), "kept");
  EXPECT_EQ(read_file(place.path() / "new/admin.token"), read_file(data / "admin.token"));
}

}  // namespace
}  // namespace skua::e2e

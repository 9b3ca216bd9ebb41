#include <fmt/format.h>

#include <fstream>
#include <thread>

#include "e2e/minio_server.hpp"
#include "support/paths.hpp"

namespace skua::e2e {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kQuick = "dataflows: {settle: 1ms}\n";
constexpr const char* kProducts = R"("target": {"itemType": "product"})";
constexpr const char* kSynced = R"("target": {"itemType": "product", "sync": true})";

/// The dataflow `in` of the default site.
class Flow {
 public:
  Flow(const Server& server, std::string source) : server_(server), source_(std::move(source)) {}

  static std::string path(std::string_view rest = {}) {
    return fmt::format("/dataflows/v1/default/in{}", rest);
  }

  Reply put(std::string_view members) const {
    return server_.put(path(), fmt::format(R"({{"source": {}, {}}})", json_string(source_), members));
  }
  /// Waits until it has nothing left to do, and gives its newest run.
  Doc rest() const {
    EXPECT_TRUE(eventually([&] { return state() == "done" || state() == "failed"; })) << server_.get(path());
    return runs()[0];
  }
  Doc start(std::string_view members) const {
    put(members).ok();
    return rest();
  }
  Doc run() const { return server_.post(path("/runs")).ok(); }
  Doc runs() const { return server_.get(path("/runs"))["runs"]; }
  std::string state() const { return server_.get(path())["state"].str(); }

  /// The message of the firing alert of that kind. Empty if there is none.
  std::string alert(std::string_view kind) const {
    for (const Doc& alert : server_.get("/alerts/v1/default")["alerts"].children()) {
      if (alert["kind"].str() == kind && alert["state"].str() == "firing") return alert["message"].str();
    }
    return {};
  }

 private:
  const Server& server_;
  std::string source_;
};

class Dataflows : public WithStorage, public ServerTest {
 protected:
  Dataflows() : ServerTest(storage.config() + kQuick) {}

  ObjectStorePtr inbox = storage.objects("in");
  Flow flow{server, storage.address("in")};
};
SKUA_ON_EACH_STORE(Dataflows);

TEST_P(Dataflows, ReadEachNewNameOrContentOnce) {
  inbox->put("a.csv", "SKU;Title;Price\nA;Tea;4,50\n");
  inbox->put("2027/b.jsonl", R"({"id": "B", "price": 2})");
  inbox->put("c.csv.part", "id,price\nC,1\n");
  EXPECT_EQ(flow.start(kProducts).only({"state", "files"}), R"({"state": "succeeded", "files": 2})");
  EXPECT_EQ(Doc(site.items("product")).only({"id", "price"}).sorted(),
            R"([{"id": "A", "price": 4.5}, {"id": "B", "price": 2}])");

  site.patch("product", R"({"id": "A", "price": 9})").ok();
  inbox->put("a.csv", "SKU;Title;Price\nA;Tea;4,50\n");
  server.restart();
  EXPECT_EQ(flow.run()["files"], "0");
  EXPECT_EQ(site.view("product", "A")["price"], "9");

  inbox->put("2027/b.jsonl", R"({"id": "B", "price": 3})");
  inbox->put("copy.csv", "SKU;Title;Price\nA;Tea;4,50\n");
  EXPECT_EQ(flow.run()["counts"].only({"received", "changed"}), R"({"received": 2, "changed": 2})");
  inbox->put("2027/b.jsonl", R"({"id": "B", "price": 2})");
  flow.run();
  EXPECT_EQ(site.view("product", "B")["price"], "2");
  EXPECT_EQ(flow.runs().pluck("files"), "[1, 2, 2]");
}

TEST_P(Dataflows, WorkThroughABacklogInLimitedRunsAndThenKeepToTheSchedule) {
  for (int i = 0; i < 7; ++i) inbox->put(fmt::format("{}.jsonl", i), products(i, i + 1));
  flow.start(fmt::format(R"({}, "maxFiles": 3)", kProducts));
  EXPECT_EQ(flow.runs().pluck("files"), "[1, 3, 3]");
  EXPECT_EQ(site.count("product"), 7);

  flow.put(fmt::format(R"({}, "schedule": {{"every": "100ms"}})", kProducts)).ok();
  for (const int next : {7, 8}) {
    inbox->put(fmt::format("{}.jsonl", next), products(next, next + 1));
    EXPECT_TRUE(eventually([&] { return site.count("product") == next + 1; }));
  }
  server.remove(Flow::path()).ok();
  EXPECT_EQ(server.get(Flow::path()), 404);
  EXPECT_EQ(server.get("/control/v1/default/jobs/dataflow.in"), 404);
}

TEST_P(Dataflows, ReadEveryFormat) {
  int64_t files = 0;
  for (const char* name : {"plain.xlsx", "plain.xls", "plain.parquet", "shopify_old.csv", "woocommerce.csv",
                           "merchant.xml", "pipes.zip"}) {
    inbox->put_file(name, test::source_path("tests/e2e/files") / name);
    ++files;
  }
  const Doc run = flow.start(kProducts);
  EXPECT_EQ(run["errors"], "[]");
  EXPECT_EQ(run["files"].integer(), files);
  for (const char* id : {"A2", "linen-shirt", "10", "S", "p1"})
    EXPECT_EQ(site.view("product", id), 200) << id;
}

class FolderDataflows : public ServerTest {
 protected:
  FolderDataflows() : ServerTest(kQuick) {}

  void put_mapping(std::string_view rules) const {
    server.put("/mappings/v1/default/fix", fmt::format(R"({{"mappings": [{}]}})", rules)).ok();
  }

  TempDir inbox;
  Flow flow{server, inbox.path()};
};

TEST_F(FolderDataflows, AMappingReadsColumnsAsTheHeaderSpellsThem) {
  put_mapping(R"json({"sourceType": "ATTRIBUTE", "source": "${Art Nr}", "destination": "id"},
                 {"sourceType": "EXPRESSION", "source": "cents / 100", "destination": "price"})json");
  inbox.write("a.csv", "Art Nr,Cents,Ship Weight\n007,450,2\n");
  EXPECT_EQ(flow.start(fmt::format(R"({}, "mapping": "fix")", kProducts))["errors"], "[]");
  EXPECT_EQ(site.view("product", "007").ok().only({"price", "ship_weight", "cents"}),
            R"({"price": 4.5, "ship_weight": 2})");
}

TEST_F(FolderDataflows, DownloadedFailuresGoStraightBackIn) {
  site.make_catalog();
  const std::string batch = tracking_id(site.put("product", R"({"id": "A", "price": {"amount": 4}})"));
  inbox.write("failed.jsonl", server.get(fmt::format("/batches/v1/default/{}/failed", batch)).body);
  inbox.write("other.json",
              R"({"id": "B", "price": {"amount": 5}, "_validationErrors": [{"keyword": "type"}]})");
  EXPECT_EQ(flow.start(kProducts)["errors"].pluck("code"), R"(["wrong_type", "wrong_type"])");
  server.remove(Flow::path()).ok();
  put_mapping(R"({"source": "price.amount", "destination": "price"})");
  EXPECT_EQ(flow.start(fmt::format(R"({}, "mapping": "fix")", kProducts))["notes"], "[]");
  EXPECT_EQ(Doc(site.items("product")).pluck("price").sorted(), "[4, 5]");
}

TEST_F(FolderDataflows, DownloadedPartialWritesClearNothingElse) {
  site.make_catalog();
  site.put("product", products(0, 3, R"("name": "Tea", "brand": "B", "price": 1, "stock": 5)")).ok();
  site.patch("product", R"({"id": "p0", "price": {"amount": 2}, "brand": null})").ok();
  site.put("product", R"({"id": "p1", "price": {"amount": 3}})", "fields=price,stock").ok();
  site.put("product", R"([{"id": "p2", "price": {"amount": 4}},
                          {"id": "p3", "name": "Jam", "price": {"amount": 5}}])")
      .ok();
  site.patch("product", R"({"id": "p3", "stock": 7})").ok();
  inbox.write("failed.jsonl", server.get("/batches/v1/default/failed").body);
  put_mapping(R"({"source": "price.amount", "destination": "price"})");
  EXPECT_EQ(flow.start(fmt::format(R"({}, "mapping": "fix")", kProducts))["errors"], "[]");
  const auto item = [&](const char* id) {
    return site.view("product", id).ok().only({"name", "brand", "price", "stock"});
  };
  EXPECT_EQ(item("p0"), R"({"name": "Tea", "price": 2, "stock": 5})");
  EXPECT_EQ(item("p1"), R"({"name": "Tea", "brand": "B", "price": 3})");
  EXPECT_EQ(item("p2"), R"({"price": 4})");
  EXPECT_EQ(item("p3"), R"({"name": "Jam", "price": 5, "stock": 7})");
}

TEST_F(FolderDataflows, ALongListOfFieldsIsDownloadedOnceAndStillHolds) {
  std::string definitions;
  std::string fields = "fields=price,stock";
  for (int i = 0; i < 600; ++i) {
    definitions += fmt::format(R"({}"f{}": {{"type": "string"}})", i == 0 ? '{' : ',', i);
    fields += fmt::format(",f{}", i);
  }
  site.make_catalog(definitions + "}");
  site.put("product", products(0, 3, R"("name": "Tea", "price": 1, "stock": 5)")).ok();
  site.put("product", products(0, 2, R"("price": {"amount": 2})"), fields).ok();
  site.put("product", R"({"id": "p2", "name": "Jam", "stock": 6, "price": {"amount": 3}})").ok();
  const Reply download = server.get("/batches/v1/default/failed");
  EXPECT_EQ(download.lines().at(0)["_errors"][0]["fields"].size(), 602);
  EXPECT_FALSE(download.lines().at(1)["_errors"][0].has("fields"));
  inbox.write("failed.jsonl", download.body);
  put_mapping(R"({"source": "price.amount", "destination": "price"})");
  EXPECT_EQ(flow.start(fmt::format(R"({}, "mapping": "fix")", kProducts))["errors"], "[]");
  for (const char* id : {"p0", "p1"})
    EXPECT_EQ(site.view("product", id).ok().only({"name", "price", "stock"}),
              R"({"name": "Tea", "price": 2})");
}

TEST_F(FolderDataflows, AnImportTakesTheSameMapping) {
  put_mapping(R"json({"sourceType": "ATTRIBUTE", "source": "${Art Nr}", "destination": "id"},
                 {"sourceType": "EXPRESSION", "source": "cents / 100", "destination": "price"})json");
  inbox.write("a.csv", "Art Nr,Cents\n007,450\n");
  const std::string file = inbox.path() / "a.csv";
  EXPECT_THAT(server.cli({"import", file, "--mapping", "none"}).err, HasSubstr("there is no mapping"));
  const Outcome outcome = server.cli({"import", file, "--mapping", "fix@1"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(site.view("product", "007")["price"], "4.5");
}

TEST_F(FolderDataflows, EveryBadRecordIsKeptAndRaisesAnAlert) {
  inbox.write("a.csv", "id,name,price\nA,Tea,1\nB,Jam,free\nC,Pot,2,3\n");
  inbox.write("b.jsonl", "{\"id\": \"D\"}\n{\"id\": \"E\",, }\n");
  const Doc run = flow.start(kProducts);
  EXPECT_EQ(
      run["errors"].only({"file", "line", "code"}),
      R"([{"file": "a.csv", "line": 3, "code": "wrong_type"}, {"file": "a.csv", "line": 4, "code": "wrong_cell_count"},
                {"file": "b.jsonl", "line": 2, "code": "invalid_json"}])");
  std::string kept;
  for (const Doc& batch : run["failedBatches"].children())
    kept += server.get(fmt::format("/batches/v1/default/{}/failed", batch.str())).body;
  EXPECT_THAT(kept, AllOf(HasSubstr("free"), HasSubstr("C,Pot,2,3"), HasSubstr("wrong_cell_count"),
                          HasSubstr(R"(\"E\",, })")));
  EXPECT_EQ(site.count("product"), 2);
  EXPECT_TRUE(eventually([&] { return !flow.alert("dataflow_rejected").empty(); }));
}

TEST_F(FolderDataflows, ABadFileFailsAloneUntilItIsMended) {
  inbox.write("a.csv", "id;price\nA;1,234\n");
  inbox.write("b.csv", "id,price\nB,2\n");
  EXPECT_EQ(flow.start(kProducts).only({"state", "files", "failedFiles"}),
            R"({"state": "failed", "files": 2, "failedFiles": 1})");
  EXPECT_EQ(flow.run()["files"], "0");
  EXPECT_THAT(flow.alert("dataflow_failed"), AllOf(HasSubstr("a.csv"), HasSubstr("--decimal-mark")));
  EXPECT_EQ(server.get(Flow::path("/files?state=failed&limit=1"))["files"].pluck("file"), R"(["a.csv"])");

  EXPECT_EQ(flow.start(fmt::format(R"({}, "options": {{"decimalMark": "point"}})", kProducts))["files"], "1");
  EXPECT_EQ(site.view("product", "A")["price"], "1234");
  EXPECT_TRUE(eventually([&] { return flow.alert("dataflow_failed").empty(); }));
}

TEST_F(FolderDataflows, AMissingFolderIsTriedUntilItIsThere) {
  const Flow later(server, inbox.path() / "later");
  later.put(kProducts).ok();
  ASSERT_TRUE(eventually([&] { return !later.alert("job_failed").empty(); }));
  EXPECT_THAT(server.get(Flow::path())["error"].str(), HasSubstr("later"));
  std::filesystem::create_directory(inbox.path() / "later");
  inbox.write("later/a.jsonl", products(0, 1));
  EXPECT_EQ(later.run()["state"].str(), "succeeded");
  EXPECT_EQ(site.count("product"), 1);
}

TEST_F(FolderDataflows, AFileIsReadOnlyOnceItHasStoppedChanging) {
  std::ofstream file(inbox.path() / "slow.csv");
  file << "id,price\nA,1" << std::flush;
  flow.put(fmt::format(R"({}, "settle": "2s")", kProducts)).ok();
  for (int i = 0; i < 25; ++i) {
    std::this_thread::sleep_for(100ms);
    file << "0" << std::flush;
  }
  flow.rest();
  EXPECT_EQ(site.view("product", "A")["price"], "1e25");
  int64_t received = 0;
  for (const Doc& run : flow.runs().children()) received += run["counts"]["received"].integer();
  EXPECT_EQ(received, 1);
}

TEST_F(FolderDataflows, ARunEndsWithTheServerOrWithItsDefinition) {
  inbox.write("a.jsonl", products(0, 1));
  flow.put(fmt::format(R"({}, "settle": "30m")", kProducts)).ok();
  server.restart();
  ASSERT_TRUE(eventually([&] { return flow.state() == "running"; }));
  EXPECT_EQ(flow.start(kProducts)["files"], "1");
  EXPECT_EQ(site.find_ids(), R"(["p0"])");
}

TEST_F(FolderDataflows, AFileThatExpandsPastTheLimitFails) {
  server.set_config("dataflows: {settle: 1ms, file_bytes: 8000}");
  server.restart();
  std::filesystem::copy(test::source_path("tests/e2e/files/plain.xlsx"), inbox.path());
  inbox.write("a.jsonl", products(0, 900));
  EXPECT_EQ(flow.start(kProducts)["errors"].pluck("code"), R"(["file_too_large", "file_too_large"])");
}

TEST_F(FolderDataflows, TheMethodSaysWhatIsReplaced) {
  site.make_catalog();
  const auto after = [&](std::string_view method) {
    site.put("product", R"({"id": "A", "name": "Tea", "price": 1})").ok();
    const TempDir folder;
    folder.write("a.csv", "id,price\nA,2\nB,3\n");
    Flow(server, folder.path())
        .start(fmt::format(R"("target": {{"itemType": "product", "method": "{}"}})", method));
    return Doc(site.items("product")).only({"name", "price"}).sorted();
  };
  EXPECT_EQ(after("PATCH"), R"([{"name": "Tea", "price": 2}])");
  EXPECT_EQ(after(""), R"([{"name": "Tea", "price": 2}, {"price": 3}])");
  EXPECT_EQ(after("PUT"), R"([{"price": 2}, {"price": 3}])");
  EXPECT_EQ(after("DELETE"), "[]");
}

TEST_F(FolderDataflows, ASyncTakesTheFilesThatCameTogetherAsOneCatalog) {
  site.make_catalog();
  site.put("product", products(0, 21)).ok();
  inbox.write("part1.jsonl", products(0, 18));
  inbox.write("part2.jsonl", products(18, 20));
  EXPECT_EQ(flow.start(fmt::format(R"({}, "maxFiles": 1)", kSynced))["counts"]["deleted"], "1");
  flow.start(kSynced);

  // The part that did not change still belongs to the catalog.
  inbox.write("part1.jsonl", products(1, 18));
  EXPECT_EQ(flow.run()["counts"]["deleted"], "1");
  EXPECT_EQ(site.count("product"), 19);
  inbox.write("tuesday.jsonl", products(2, 20));
  EXPECT_EQ(flow.run()["counts"]["deleted"], "1");
}

TEST_F(FolderDataflows, ASyncDeletesNothingForACutOffFileOrPastTheGuard) {
  site.make_catalog();
  site.put("product", products(0, 10)).ok();
  inbox.write("all.jsonl", products(0, 9) + R"({"id": "p)");
  EXPECT_THAT(flow.start(kSynced)["message"].str(), HasSubstr("deleted nothing"));
  inbox.write("all.jsonl", products(0, 2));
  EXPECT_EQ(flow.run()["state"].str(), "failed");
  EXPECT_THAT(flow.alert("dataflow_failed"), HasSubstr("deleted nothing"));
  EXPECT_EQ(site.count("product"), 10);
  flow.start(R"("target": {"itemType": "product", "sync": true, "force": true})");
  EXPECT_EQ(site.count("product"), 2);
}

TEST_F(FolderDataflows, AFileOfSignalsThatGrowsGivesOnlyItsNewRecords) {
  put_mapping(
      R"({"source": "Product", "destination": "doc_id"}, {"sourceType": "STATIC", "source": "click", "destination": "type"})");
  const std::string rows = "Query,Product\ntea,A\ntea,A\n";
  inbox.write("clicks.csv", rows);
  inbox.write("one.json", R"({"type": "click", "params": {"query": "jam", "doc_id": "B"}})");
  EXPECT_EQ(flow.start(R"("target": "signals", "mapping": "fix")")["counts"]["changed"], "3");
  inbox.write("clicks.csv", rows + "tea,A\ntea,A,B\n");
  const Doc run = flow.run();
  EXPECT_EQ(run["counts"].only({"received", "changed"}), R"({"received": 2, "changed": 1})");
  EXPECT_EQ(run["errors"].only({"line", "code"}), R"([{"line": 5, "code": "wrong_cell_count"}])");
  EXPECT_EQ(server.post(
                "/signals/v1/default/sql",
                R"({"sql": "SELECT query, doc_id, count(*) FROM signals GROUP BY ALL ORDER BY 1"})")["rows"],
            R"([["jam", "B", 1], ["tea", "A", 3]])");
}

TEST_F(FolderDataflows, AKillLosesNothingAndAppliesNothingTwice) {
  constexpr int kFiles = 4;
  constexpr int kEach = 3000;
  site.make_catalog();
  const std::string members = fmt::format(R"("price": 1, "link_url": "/{}")", std::string(800, 'x'));
  for (int i = 0; i < kFiles; ++i)
    inbox.write(fmt::format("{}.jsonl", i), fmt::format("{{\"id\": \"bad{}\", \"price\": \"free\"}}\n", i) +
                                                products(i * kEach, (i + 1) * kEach, members));
  flow.put(kProducts).ok();
  ASSERT_TRUE(eventually([&] { return site.count("product") > 0; }));
  site.patch("product", R"({"id": "p0", "price": 2})").ok();
  server.crash_and_restart();
  flow.rest();
  EXPECT_EQ(site.count("product"), kFiles * kEach);
  EXPECT_EQ(site.view("product", "p0")["price"], "2");
  EXPECT_EQ(server.get("/batches/v1/default?status=failed")["batches"].size(), kFiles);
}

TEST_F(FolderDataflows, AKilledRunCountsEachFileThatItFinished) {
  constexpr int kFiles = 60;
  site.make_catalog();
  for (int i = 0; i < kFiles; ++i) inbox.write(fmt::format("{}.jsonl", i), products(i, i + 1));
  flow.put(kProducts).ok();
  ASSERT_TRUE(eventually([&] { return site.count("product") >= 3; }));
  server.crash_and_restart();
  flow.rest();
  int64_t files = 0;
  for (const Doc& run : flow.runs().children()) {
    files += run["files"].integer();
    EXPECT_EQ(run["counts"]["received"], run["files"]);
    EXPECT_EQ(files == kFiles ? run["files"].integer() + run["remainingFiles"].integer() : kFiles, kFiles);
  }
  EXPECT_EQ(files, kFiles);
}

TEST_F(FolderDataflows, ABadDefinitionNamesItsFault) {
  for (const auto& [members, field] :
       {std::pair(R"("target": "products")", "target"),
        std::pair(R"("target": {"itemType": "product", "method": "POST"})", "method"),
        std::pair(R"("target": "signals", "schedule": "0 * * * *")", "schedule"),
        std::pair(R"("target": "signals", "maxFiles": 0)", "maxFiles"),
        std::pair(R"("target": {"itemType": "product", "method": "DELETE", "sync": true})", "sync")}) {
    const Reply reply = flow.put(members);
    EXPECT_EQ(reply, 400);
    EXPECT_EQ(reply.json()["field"].str(), field);
  }
  EXPECT_EQ(flow.put(R"("target": "signals", "mapping": "none")"), 404);
  EXPECT_EQ(Flow(server, "feeds").put(kProducts), 400);
  EXPECT_EQ(server.get("/dataflows/v1/default")["dataflows"], "[]");
}

TEST_F(FolderDataflows, TheCommandSetsRunsAndShowsOne) {
  const auto cli = [&](std::vector<std::string> arguments, int status = 0) {
    arguments.insert(arguments.begin(), "dataflow");
    const Outcome outcome = server.cli(arguments);
    EXPECT_EQ(outcome.status, status) << outcome;
    return outcome.out + outcome.err;
  };
  cli({"set", "in", inbox.path(), "--id", "ref", "--include", "*.csv"});
  flow.rest();
  inbox.write("a.csv", "ref,price\nA,1\nB,free\n");
  inbox.write("notes.txt", "Call Bob");
  EXPECT_THAT(cli({"run", "in"}, 1),
              AllOf(HasSubstr("a.csv: line 3"), HasSubstr("1 file, 2 records: 1 changed, 1 rejected")));
  EXPECT_THAT(cli({}), HasSubstr(inbox.path().string()));
  EXPECT_THAT(cli({"show", "in"}), HasSubstr("options.id"));
  EXPECT_THAT(cli({"runs", "in"}), HasSubstr("succeeded"));
  EXPECT_EQ(Doc(cli({"files", "in", "--json"}))["files"].pluck("file"), R"(["a.csv"])");
  cli({"delete", "in"});
  EXPECT_THAT(cli({"show", "in"}, 1), HasSubstr("no dataflow"));
}

}  // namespace
}  // namespace skua::e2e

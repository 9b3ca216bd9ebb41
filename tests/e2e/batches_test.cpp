// Failed records: listing, discarding, and moving to object storage.

#include "e2e/batches.hpp"
#include "e2e/minio_server.hpp"

namespace skua::e2e {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST_F(Batches, AreListedByTimeClientAndReason) {
  const std::string key = site.make_key(R"(["ingest"])");
  const std::string first = tracking_id(site.put("product", wrapped("a", 1)));
  const Reply reply = site.as(key).put("product", R"({"id": "b", "nope": 1})");
  const std::string second = tracking_id(reply);
  const std::string time = escape(reply["statusTracker"]["trackingInstant"].str());
  site.put("product", R"({"id": "c"})").ok();

  EXPECT_EQ(listed().size(), 2);
  EXPECT_EQ(ids("from=" + time), only(second));
  EXPECT_EQ(ids("to=" + time), only(first));
  EXPECT_EQ(ids("client=admin"), only(first));
  EXPECT_EQ(ids("client=" + escape(listed()[1]["client"].str())), only(second));
  EXPECT_EQ(ids("reason=wrong_type"), only(first));
  EXPECT_EQ(ids("reason=nope:undefined_property"), only(second));
  EXPECT_EQ(ids("property=price"), only(first));
  EXPECT_EQ(ids("itemType=category"), "[]");
  for (const char* bad : {"from=yesterday", "reason=", "itemType=shoe", "colour=red"})
    EXPECT_EQ(server.get(path("", bad)), 400);
}

TEST_F(Batches, AreGroupedByCauseWithSamples) {
  const Reply first = site.put("product", products(0, 5000, kWrapped) + "not json\n");
  site.put("product", wrapped("z", 1)).ok();
  const Doc reply = server.get(path("causes", "samples=2")).ok();
  EXPECT_EQ(reply.only({"records", "batches"}), R"({"records": 5002, "batches": 2})");
  EXPECT_EQ(reply["causes"].only({"property", "code", "count", "batches"}),
            R"([{"property": "price", "code": "wrong_type", "count": 5001, "batches": 2},
                {"property": "", "code": "invalid_json", "count": 1, "batches": 1}])");
  EXPECT_EQ(reply["causes"][0]["since"], first["statusTracker"]["trackingInstant"]);
  EXPECT_EQ(reply["causes"][0]["samples"].pluck("id"), R"(["p0", "p1"])");
  EXPECT_EQ(reply["causes"][1]["samples"].pluck("_raw"), R"(["not json"])");
}

TEST_F(Batches, KeepBytesThatAreNoText) {
  const std::string batch = tracking_id(site.put("product", "{\"id\": \"a\"}\n{\"id\": \"\xff\"}\n"));
  EXPECT_EQ(failed(batch).at(0)["_rawBase64"].str(), "eyJpZCI6ICL/In0=");
}

TEST_F(Batches, OfTinyBadLinesTakeLessDiskThanTheirBody) {
  const auto disk = [&] {
    server.restart();
    uintmax_t bytes = 0;
    for (const auto& file : std::filesystem::recursive_directory_iterator(server.data() / "sites"))
      bytes += file.is_regular_file() && file.path().extension() == ".db" ? file.file_size() : 0;
    return bytes;
  };
  const uintmax_t before = disk();
  std::string body = "{\"id\": \"a\"}\n";
  for (int line = 0; line < 60'000; ++line) body += "x\n";
  const std::string batch = tracking_id(site.put("product", body));
  EXPECT_LT(disk() - before, body.size());
  EXPECT_EQ(listed()[0]["failed"], "60000");
  EXPECT_EQ(failed(batch).back()["_errors"][0]["line"], "60001");
}

TEST_F(Batches, GoOnlyWhenAnAdministratorSaysWhich) {
  const std::string first = tracking_id(site.put("product", wrapped("a", 1) + R"({"id": "b", "nope": 1})"));
  const std::string second = tracking_id(site.put("product", wrapped("c", 1)));
  const Client feeder = server.as(site.make_key(R"(["ingest", "read"])"));
  EXPECT_EQ(feeder.remove(path(first)), 403);
  EXPECT_EQ(feeder.post(path("replays"), "{}"), 403);
  EXPECT_EQ(server.remove(path()), 400);
  EXPECT_EQ(server.remove(make_site(server, "other").path("batches", first)), 404);
  EXPECT_EQ(server.remove(path("", "all=true&dryRun=true"))["discarded"], "3");

  EXPECT_EQ(server.remove(path("", "reason=undefined_property"))["discarded"], "1");
  EXPECT_EQ(server.remove(path(second))["discarded"], "1");
  server.crash_and_restart();
  EXPECT_EQ(ids(""), only(first));
  EXPECT_EQ(Doc(failed(first)).pluck("id"), R"(["a"])");
  EXPECT_EQ(listed("status=settled").only({"status", "discarded"}),
            R"([{"status": "discarded", "discarded": 1}])");
  EXPECT_EQ(replay(), counts(1, 0, 0, 0));
}

TEST_F(Batches, ABodyOfJunkIsRefusedWhole) {
  for (const std::string line : {"x\n", "{}\n", "{\"a\":1}\n"}) {
    std::string body = "{\"id\": \"a\"}\n";
    for (int i = 0; i <= 1'000'000; ++i) body += line;
    const Reply reply = site.put("product", body);
    EXPECT_EQ(reply, 413);
    EXPECT_THAT(reply.body, AllOf(HasSubstr("too_much_junk"), HasSubstr("line 2")));
  }
  EXPECT_EQ(site.count("product"), 0);
  EXPECT_EQ(listed(), "[]");
}

TEST_F(Batches, ALoneEnvelopeFailsWholeAndMakesNoItem) {
  for (const char* envelope : {R"({"header": {"source": "pim"}, "body": {"id": "a", "name": "Tea"}})",
                               R"({"header": {"source": "pim"}, "body": {"entity": {"name": "Tea"}}})",
                               R"({"meta": {"v": 1}, "data": {"name": "Tea", "price": 3}})",
                               R"({"header": {"name": "changed"}, "body": {"entity": {"name": "Tea"}}})",
                               R"({"meta": {}, "Data": {"id": "a"}, "version": 2})"}) {
    const Reply reply = site.put("product", envelope);
    EXPECT_EQ(reply["errors"].pluck("code"), R"(["missing_id"])");
    EXPECT_EQ(failed(tracking_id(reply)).at(0).without({"_errors"}), envelope);
  }
  EXPECT_EQ(site.count("product"), 0);
}

TEST_F(Batches, ItemsKeyedByAnEnvelopesWordsFailAlone) {
  for (const char* bad :
       {R"({"name": "Oil", "colr": 1})", R"({"id": "data", "colr": 1})", R"({"price": "free"})"}) {
    const Reply reply =
        site.put("product", fmt::format(R"({{"body": {{"name": "Lotion"}}, "data": {}}})", bad));
    EXPECT_EQ(reply["counts"].only({"received", "rejected"}), R"({"received": 2, "rejected": 1})") << bad;
  }
  EXPECT_EQ(site.view("product", "body")["name"].str(), "Lotion");
  EXPECT_EQ(site.put("product", R"({"body": {"name": "Oil", "colr": 1}})")["errors"].only({"id", "code"}),
            R"([{"id": "body", "code": "undefined_property"}])");
  EXPECT_EQ(site.put("content", R"({"header": {"name": "Top"}, "footer": {"hidden": "?"}})")["counts"],
            counts(1, 0, 0, 1));
  EXPECT_EQ(site.put("product", R"({"data": {}, "a": {"colr": 1}, "b": {}})")["counts"], counts(2, 0, 0, 1));
}

TEST_F(Batches, AnEnvelopeThatWasTakenForItemsByIdIsMappedWhole) {
  site.put("product", R"({"kopf": {"sku": "a"}, "rumpf": {"cents": 3}})").ok();
  site.put("product", R"({"rumpf": {"sku": "b", "cents": 4}})").ok();
  server
      .put(site.path("mappings", "open"), R"json({"passThrough": false, "mappings": [
      {"sourceType": "EXPRESSION", "source": "coalesce(kopf.sku, rumpf.sku)", "destination": "id"},
      {"source": "rumpf.cents", "destination": "price"}]})json")
      .ok();
  EXPECT_EQ(server.post(site.path("mappings", "open/preview"))["records"].pluck("after").pluck("id"),
            R"(["a", "a", "b"])");
  EXPECT_EQ(replay(R"({"mapping": "open"})"), counts(2, 1, 0, 0));
  EXPECT_EQ(Doc(site.items("product")).only({"id", "price"}),
            R"([{"id": "a", "price": 3}, {"id": "b", "price": 4}])");
}

TEST_F(Batches, AreRepairedFromTheCommandLine) {
  const auto run = [&](std::vector<std::string> arguments, int status = 0) {
    arguments.insert(arguments.begin(), "batches");
    const Outcome outcome = server.cli(arguments);
    EXPECT_EQ(outcome.status, status) << outcome;
    return outcome.out + outcome.err;
  };
  const std::string batch = tracking_id(site.put("product", products(0, 1500, kWrapped) + "\x1b[2J\n"));
  EXPECT_THAT(run({}), AllOf(HasSubstr(batch), HasSubstr("price:wrong_type and 1 more")));
  EXPECT_THAT(run({"list", "--reason", "required"}), HasSubstr("No batches match"));
  EXPECT_THAT(run({"causes"}), testing::ContainsRegex("price:wrong_type +1,500 +1 "));
  EXPECT_EQ(std::ranges::count(run({"download"}), '\n'), 1501);
  EXPECT_EQ(Doc(run({"download", batch, "--reason", "invalid_json"}))["_raw"].str(), "\x1b[2J");
  EXPECT_THAT(run({"download", "x-1"}, 1), HasSubstr("there is no batch"));

  EXPECT_THAT(run({"replay", "--mapping", "fix", "--dry-run", "--property", "price"}),
              HasSubstr("Dry run 1 is done"));
  EXPECT_THAT(run({"replay", "--mapping", "fix", "--rate", "10", "--detach"}),
              HasSubstr("Replay 2 is running"));
  EXPECT_THAT(run({"pause", "2"}), HasSubstr("is paused"));
  EXPECT_THAT(run({"resume", "2", "--rate", "20"}), HasSubstr("is running"));
  EXPECT_THAT(run({"cancel", "2"}), HasSubstr("is cancelled"));
  EXPECT_THAT(run({"replay", batch, "--mapping", "fix"}, 1), HasSubstr("1 failed again"));
  EXPECT_THAT(run({"replays"}), HasSubstr("cancelled"));
  EXPECT_THAT(run({"show", batch}), HasSubstr("1,500 changed"));

  EXPECT_THAT(run({"discard"}, 1), HasSubstr("--all"));
  EXPECT_EQ(Doc(run({"discard", batch, "--json"})), R"({"discarded": 1, "batches": 1})");
  EXPECT_THAT(run({"list"}), Not(HasSubstr(batch)));
}

class OldBatches : public WithStorage, public Batches {
 protected:
  OldBatches() : Batches(storage.config() + "batches: {local_age: 1ms}\n") {}

  void archive() { server.post(site.path("control", "jobs/batches.archive/run")).ok(); }
  std::vector<ObjectInfo> objects() const { return storage.objects()->list_all("batches/default/"); }
};
SKUA_ON_EACH_STORE(OldBatches);

TEST_P(OldBatches, MoveToObjectStorageAndAreStillListedDownloadedAndReplayed) {
  const std::string large = tracking_id(site.put("product", products(0, 5000, kWrapped) + "not json\n"));
  site.put("product", wrapped("a", 3)).ok();
  const std::string before = server.get(path("failed")).body;
  archive();
  server.crash_and_restart();
  EXPECT_EQ(objects().size(), 2);
  EXPECT_EQ(listed().pluck("inObjectStorage"), "[5001, 1]");
  EXPECT_TRUE(server.get(path("failed")).body == before);

  EXPECT_EQ(replay(), counts(5001, 0, 0, 1));
  archive();
  EXPECT_EQ(objects().size(), 1);
  EXPECT_EQ(Doc(failed(large)).pluck("_raw"), R"(["not json"])");
  server.remove(path(large)).ok();
  archive();
  EXPECT_EQ(objects().size(), 0);
}

TEST_P(OldBatches, WhoseObjectIsLostFailAReplayByName) {
  const std::string batch = tracking_id(site.put("product", wrapped("a", 3)));
  archive();
  const std::string key = objects().at(0).key;
  storage.objects()->remove(key);
  const std::string id = begin("{}");
  ASSERT_TRUE(eventually([&] { return state(id)["state"].str() == "failed"; }));
  EXPECT_THAT(state(id)["error"].str(), AllOf(HasSubstr(key), HasSubstr(batch)));
  EXPECT_THAT(server.get(path(batch + "/failed")).body, HasSubstr("is missing"));
  EXPECT_EQ(server.get(path("causes"))["causes"][0]["count"], "1");
}

}  // namespace
}  // namespace skua::e2e

#include <fmt/format.h>

#include "compressors.hpp"
#include "e2e/harness.hpp"

namespace skua::e2e {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::string numbered_products(int count) {
  std::string lines;
  for (int i = 1; i <= count; ++i)
    lines += fmt::format("{{\"id\":\"P{0}\",\"name\":\"Product {0}\",\"price\":{0}}}\n", i);
  return lines;
}

class Import : public ServerTest {
 protected:
  explicit Import(std::string config = {}) : ServerTest(std::move(config)) {}

  Outcome import_file(std::string_view content, std::vector<std::string> flags = {}) {
    flags.insert(flags.begin(), {"import", server.folder().write("feed.json", content)});
    return server.cli(flags);
  }

  /// What `--json` prints. Fails the test unless the exit status is as given.
  Doc report(std::string_view content, std::vector<std::string> flags = {}, int status = 0) {
    flags.emplace_back("--json");
    const Outcome outcome = import_file(content, flags);
    EXPECT_EQ(outcome.status, status) << outcome;
    return Doc(outcome.out);
  }

  Doc stored(std::string_view id) {
    return site.view("product", id)
        .ok()
        .without({"effective_price", "min_price", "max_price", "on_sale", "available"});
  }
};

TEST_F(Import, MakesAnEmptySiteSearchableAndChangesNothingTheSecondTime) {
  const char* feed = R"({"products": [
    {"sku": "007", "title": "Green tea", "vendor": "Leaf", "price": 4.50, "origin": "Shizuoka", "category": "Drinks > Tea"},
    {"sku": "008", "title": "Plum jam", "price": "3.20", "category": "Pantry"}]})";
  const Outcome first = import_file(feed);
  ASSERT_EQ(first.status, 0) << first;
  EXPECT_THAT(first.out, AllOf(HasSubstr("title -> name"), HasSubstr("2 changed, 0 unchanged, 0 rejected")));
  EXPECT_EQ(first.err, "");
  EXPECT_EQ(site.find_ids("query=shizuoka"), R"(["007"])");
  EXPECT_EQ(stored("007"),
            R"({"id": "007", "name": "Green tea", "brand": "Leaf", "price": 4.5, "origin": "Shizuoka",
                               "categories": ["Drinks > Tea"], "category_paths": ["Drinks > Tea"]})");

  std::string cursor = site.delta_cursor();
  EXPECT_EQ(report(feed)["counts"],
            R"({"received": 2, "changed": 0, "unchanged": 2, "stale": 0, "deleted": 0, "rejected": 0})");
  EXPECT_THAT(site.deltas(cursor), testing::IsEmpty());
}

TEST_F(Import, ReplacesOnlyWhatTheFileHasColumnsFor) {
  report(R"([{"id": "A", "name": "Tea", "price": 4, "grams": 50}, {"id": "B", "name": "Jam", "price": 3}])");
  report(R"([{"id": "A", "grams": 62.5, "organic": true}, {"id": "B", "price": 5}])");
  EXPECT_EQ(stored("A"), R"({"id": "A", "name": "Tea", "grams": 62.5, "organic": true})");
  EXPECT_EQ(stored("B"), R"({"id": "B", "name": "Jam", "price": 5})");

  report(R"({"id": "A", "price": 6})", {"--replace"});
  EXPECT_EQ(stored("A"), R"({"id": "A", "price": 6})");
}

TEST_F(Import, APatchKeepsWhatARecordOmitsAndCreatesNothing) {
  report(R"({"id": "A", "name": "Tea", "price": 4})");
  const Doc result = report(R"([{"id": "A", "stock": 2}, {"id": "B", "price": 1}])", {"--patch"}, 1);
  EXPECT_EQ(result["errors"].pluck("id"), R"(["B"])");
  EXPECT_EQ(stored("A"), R"({"id": "A", "name": "Tea", "price": 4, "stock": 2})");
  EXPECT_EQ(site.count("product"), 1);
}

TEST_F(Import, OneFileDoesNotClearTheColumnsOfAnother) {
  const std::string prices = server.folder().write("prices.jsonl.zst", zstd(R"({"id": "A", "price": 4})"));
  report(gzip(R"([{"id": "A", "name": "Tea"}])"), {prices});
  EXPECT_EQ(stored("A"), R"({"id": "A", "name": "Tea", "price": 4})");
}

TEST_F(Import, ReadsStandardInputIntoANewSite) {
  const Outcome outcome =
      Process({"import", "-", "--site", "outlet"}, {{"SKUA_URL", server.url()}, {"SKUA_TOKEN", kAdminToken}},
              gzip(numbered_products(3)))
          .wait();
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(Site(server.as(kAdminToken), "outlet").count("product"), 3);
}

TEST_F(Import, ABadRecordFailsAloneWithItsFileAndLine) {
  const std::string feed =
      numbered_products(30'000) + "{\"id\":\"X\",\"price\":\"free\"}\n{\"id\":\"Y\",\n{\"id\":\"Z\"}\n";
  const Outcome outcome = import_file(feed);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("feed.json: line 30001: id 'X': 'price' must be"),
                                 HasSubstr("feed.json: line 30002: not valid JSON")));
  EXPECT_EQ(site.count("product"), 30'001);
}

TEST_F(Import, TheLastRecordOfAnIdStandsAcrossBatches) {
  report(numbered_products(50'000) + R"({"id":"P1","name":"Last"})");
  EXPECT_EQ(stored("P1"), R"({"id": "P1", "name": "Last"})");
}

TEST_F(Import, ASyncDeletesWhatIsGoneUnderTheGuard) {
  report(numbered_products(10));
  EXPECT_EQ(report(numbered_products(9), {"--sync"})["counts"].only({"unchanged", "deleted"}),
            R"({"unchanged": 9, "deleted": 1})");
  EXPECT_EQ(site.find()["numFound"], "9");
  EXPECT_THAT(report(numbered_products(2), {"--sync"}, 1)["problems"][0].str(), HasSubstr("deleted nothing"));
  EXPECT_EQ(site.count("product"), 9);
  EXPECT_EQ(report(numbered_products(2), {"--sync", "--force"})["counts"]["deleted"], "7");
}

TEST_F(Import, AnEmptyOrCutOffFileDeletesNothing) {
  report(numbered_products(10));
  const std::string nine = numbered_products(9);
  const std::vector<std::pair<std::string, std::string>> cases{{"", "is empty"},
                                                               {"[]", "is empty"},
                                                               {nine + R"({"id":"P10","na)", "line 10"},
                                                               {R"([{"id":"P1"},)", "cut off"},
                                                               {gzip(nine).substr(0, 60), "cut off"},
                                                               {nine + R"({"name":"No id"})", "line 10"}};
  for (const auto& [content, cause] : cases) {
    const Outcome outcome = import_file(content, {"--sync", "--force"});
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_EQ(site.count("product"), 10) << outcome;
  }
}

TEST_F(Import, ADryRunShowsItsChoicesAndWritesNothing) {
  const Doc result =
      report(R"([{"id": "A", "title": "Tea", "grams": 5}, {"id": "B", "stock": 1.5}])", {"--dry-run"}, 1);
  EXPECT_EQ(
      result.only({"counts", "defined", "samples"}),
      R"({"counts": {"received": 2, "added": 1, "changed": 1, "unchanged": 0, "stale": 0, "deleted": 0, "rejected": 1},
          "defined": {"grams": "decimal"}, "samples": [{"id": "A", "name": "Tea", "grams": 5}]})");
  EXPECT_EQ(server.get(site.snapshots())["snapshots"], "[]");
  EXPECT_EQ(server.get(site.collections())["collections"], "[]");
}

TEST_F(Import, TakesSkuasOwnShapeAndWhatViewGives) {
  report(R"([{"store_id": "s1", "name": "Harbour", "location": {"lat": 1, "lon": 2}}])",
         {"--type", "region"});
  report(R"([{"id": "tea", "name": "Tea"}])", {"--type", "category"});
  report(R"([{"id": "A", "name": "Tea", "price": 4, "stock": 1, "categories": ["tea"], "_version": 5,
              "overrides": {"sku": {"A-1": {"properties": {"size": "S"}}}}}, {"id": "B"}])");
  report(
      R"([{"id": "A", "overrides": {"region": {"s1": {"properties": {"price": 3}}}}}, {"id": "B", "_delete": true}])");
  EXPECT_EQ(stored("A").only({"name", "overrides"}),
            R"({"name": "Tea", "overrides": {"sku": {"A-1": {"properties": {"size": "S"}}},
                                                         "region": {"s1": {"properties": {"price": 3}}}}})");
  EXPECT_EQ(report(R"({"id": "A", "price": 9, "_version": 4})")["counts"]["stale"], "1");
  EXPECT_EQ(report(server.cli({"view", "--all"}).out)["counts"].only({"received", "unchanged"}),
            R"({"received": 1, "unchanged": 1})");
}

TEST_F(Import, AncestorsWithNoRecordAreMadeAndOutliveASync) {
  const char* feed = R"([{"id": "c", "name": "Tea", "path": [{"id": "a", "name": "Drinks"}, {"id": "c"}]}])";
  report(feed, {"--type", "category"});
  EXPECT_EQ(report(feed, {"--type", "category", "--sync", "--force"})["counts"].only(
                {"received", "changed", "deleted"}),
            R"({"received": 1, "changed": 0, "deleted": 0})");
  EXPECT_EQ(site.view("category", "c")["path"], R"("Drinks > Tea")");
}

TEST_F(Import, AnIngestTokenImportsWhatIsDefined) {
  report(R"({"id": "A", "grams": 5})");
  const Environment key{{"SKUA_TOKEN", site.make_key(R"(["ingest"])")}};
  EXPECT_EQ(
      server.cli({"import", "--sync", server.folder().write("a", R"({"id": "A", "grams": 6})")}, key).status,
      0);
  EXPECT_THAT(server.cli({"import", server.folder().write("b", R"({"id": "A", "kg": 6})")}, key).err,
              HasSubstr("admin"));
}

TEST_F(Import, LoadsASnapshotThatIsNotLive) {
  const std::string next = site.make_snapshot(site.make_catalog());
  report(R"({"id": "A", "category": "Drinks > Tea", "grams": 5})", {"--snapshot", next});
  EXPECT_EQ(site.count("product"), 0);
  EXPECT_EQ(site.view("product", "A", "snapshotId=" + next)["category_paths"], R"(["Drinks > Tea"])");
}

TEST_F(Import, FindsIcecatsProductsByTheirTitles) {
  const std::filesystem::path icecat = shared_data("icecat");
  if (icecat.empty()) GTEST_SKIP() << "the icecat data is not here";
  std::vector<std::string> command{"import", "--json"};
  for (int part = 1; part <= 4; ++part) command.push_back(icecat / fmt::format("products-{}.json.gz", part));
  EXPECT_EQ(Doc(server.cli(command).out)["counts"]["changed"], "19406");
  EXPECT_THAT(server.cli({"find", "xerox", "toner", "--rows", "1"}).out,
              testing::ContainsRegex("Xerox .*[tT]oner"));
  EXPECT_EQ(Doc(server.cli(command).out)["counts"]["unchanged"], "19406");
}

TEST_F(Import, IcecatsLaterFilesFitWhatItsFirstDefined) {
  const std::filesystem::path icecat = shared_data("icecat");
  if (icecat.empty()) GTEST_SKIP() << "the icecat data is not here";
  for (int part = 1; part <= 4; ++part) {
    const Outcome outcome = server.cli({"import", icecat / fmt::format("products-{}.json.gz", part)});
    EXPECT_EQ(outcome.status, 0) << outcome;
  }
}

class ImportUnderLimits : public Import {
 protected:
  ImportUnderLimits() : Import("limits: {body_bytes: 64KiB, record_bytes: 32KiB}") {}
};

TEST_F(ImportUnderLimits, SplitsItsBatchesAndRejectsOnlyTheRecordThatIsTooLarge) {
  const std::string large = fmt::format("{{\"id\":\"L\",\"name\":\"{}\"}}\n", std::string(100'000, 'x'));
  const Doc result = report(large + numbered_products(30'000), {}, 1);
  EXPECT_EQ(result["counts"].only({"changed", "rejected"}), R"({"changed": 30000, "rejected": 1})");
  EXPECT_EQ(result["errors"].only({"line", "id"}), R"([{"line": 1, "id": "L"}])");
}

}  // namespace
}  // namespace skua::e2e

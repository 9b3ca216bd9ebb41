// Writing items over HTTP. The finer rules of each method are tested on the engine alone.

#include <fmt/format.h>

#include <future>
#include <thread>

#include "compressors.hpp"
#include "core/base/time.hpp"
#include "e2e/harness.hpp"

namespace skua::e2e {
namespace {

using testing::HasSubstr;

class Ingest : public CatalogTest {
 protected:
  std::string address(std::string_view rest = "product", std::string_view query = {}) const {
    return site.path("streaming-ingest", rest, query);
  }

  Doc filtered(std::string_view filter) const { return site.find_ids("filter=" + escape(filter)); }
};

TEST_F(Ingest, TakesEveryShapeOfBodyPlainOrCompressed) {
  int price = 0;
  for (const char* shape :
       {"{{\"id\": \"A\", \"price\": {}}}\r\n{{\"id\": \"B\"}}\r\n", R"([{{"id": "A", "price": {}}}])",
        "{{\n \"id\": \"A\",\n \"price\": {}\n}}", R"({{"B": {{}}, "A": {{"price": {}}}}})"}) {
    const auto check = [&](auto pack, const std::string& header) {
      const std::string body = fmt::format(fmt::runtime(shape), ++price);
      EXPECT_EQ(server.send("PUT", address(), pack(body), {header})["counts"]["rejected"], "0") << header;
      EXPECT_EQ(site.view("product", "A")["price"].integer(), price) << header << ' ' << body;
    };
    check(std::identity(), "Content-Type: text/csv");
    check(gzip, "Content-Encoding: gzip");
    check(zstd, "Content-Encoding: zstd");
    check(gzip, "Content-Type: application/octet-stream");
  }
}

TEST_F(Ingest, ACompressedBodyThatIsCutOffIsRefusedWhole) {
  for (const std::string& packed : {gzip(products(0, 1000)), zstd(products(0, 1000))})
    EXPECT_EQ(site.put("product", packed.substr(0, packed.size() - 5)), 400);
  EXPECT_EQ(site.count("product"), 0);
}

TEST_F(Ingest, TheReplyCountsEachOutcomeAndExplainsEachRejection) {
  site.put("product", R"([{"id": "A2"}, {"id": "A4", "_version": 9, "price": 9}])").ok();
  const Doc reply = site.put("product", R"({"id": "A1"}
                                           {"id": "A2"}
                                           {"id": "A3", "price": "cheap"}
                                           {"id": "A4", "_version": 8, "price": 8})")
                        .ok();
  EXPECT_EQ(reply["counts"], R"({"received": 4, "changed": 1, "unchanged": 1, "stale": 1, "rejected": 1})");
  EXPECT_EQ(reply["errors"].without({"message"}),
            R"([{"line": 3, "record": 3, "id": "A3", "property": "price", "code": "wrong_type"}])");
  EXPECT_THAT(reply["errors"][0]["message"].str(), HasSubstr("cheap"));
  EXPECT_TRUE(parse_datetime(reply["statusTracker"]["trackingInstant"].str()));
}

TEST_F(Ingest, ALineThatIsCutOffFailsAlone) {
  const Reply reply =
      site.put("product", products(1, 500) + "{\"id\": \"p500\", \"na\n" + products(501, 1001));
  EXPECT_EQ(reply["errors"].only({"line", "code"}), R"([{"line": 500, "code": "invalid_json"}])");
  EXPECT_EQ(site.count("product"), 999);
}

TEST_F(Ingest, ALargeBatchAppliesInOrderAndReportsItsFirstHundredErrors) {
  const Reply reply = site.put(
      "product", products(0, 9000) + products(0, 150, R"("price": "x")") + products(0, 9000, R"("price": 2)"),
      "wait=find");
  EXPECT_EQ(reply["counts"],
            R"({"received": 18150, "changed": 18000, "unchanged": 0, "stale": 0, "rejected": 150})");
  EXPECT_EQ(reply["errors"].size(), 100);
  EXPECT_EQ(reply["errors"][0]["line"], "9001");
  EXPECT_EQ(site.find("filter=price:2")["numFound"], "9000");
}

TEST_F(Ingest, TheSameItemSpeltDifferentlyGivesNoDeltaAndNoWork) {
  site.put("product", R"({"id": "A", "name": "Shoe", "price": 12.5})").ok();
  std::string cursor = site.delta_cursor();
  const Reply again = site.put("product", R"({ "price": 12.50, "name": "Shoe", "id": "A" })", "wait=all");
  EXPECT_EQ(again["counts"]["unchanged"], "1");
  EXPECT_EQ(Doc(site.deltas(cursor)), "[]");
  EXPECT_EQ(server.get(site.path("streaming-status", tracking_id(again)))["services"].pluck("items"),
            "[1, 1, 0, 0, 0]");
}

TEST_F(Ingest, PutDeletePutInOneBatchLeavesTheLastPutEverywhere) {
  site.put("product", R"([{"id": "A", "name": "first", "price": 1}, {"id": "A", "_delete": true},
                          {"id": "A", "name": "last"}])",
           "wait=all")
      .ok();
  EXPECT_EQ(site.view("product", "A").ok().only({"name", "price"}), R"({"name": "last"})");
  EXPECT_EQ(site.find()["docs"].only({"name", "price"}), R"([{"name": "last"}])");
  EXPECT_EQ(site.find_ids("query=first"), "[]");
}

TEST_F(Ingest, VersionsAreKeptForEachPropertyAndThroughARestart) {
  site.put("product", R"([{"id": "A"}, {"id": "B"}])").ok();
  site.patch("product", R"({"id": "A", "_version": 7, "price": 7})").ok();
  EXPECT_EQ(site.remove("product", "B", "_version=9")["counts"]["changed"], "1");
  server.crash_and_restart();
  site.patch("product", R"({"id": "A", "_version": 6, "price": 6, "stock": 6})").ok();
  EXPECT_EQ(site.view("product", "A").ok().only({"price", "stock"}), R"({"price": 7, "stock": 6})");
  server.restart();
  EXPECT_EQ(site.put("product", R"({"id": "B", "_version": 8})")["counts"]["stale"], "1");
  EXPECT_EQ(site.view("product", "B"), 404);
}

TEST_F(Ingest, ADeletesVersionLastsAsLongAsConfigured) {
  server.set_config("tombstone_age: 1s");
  server.restart();
  site.remove("product", "A", "_version=9").ok();
  EXPECT_TRUE(eventually(
      [&] { return site.put("product", R"({"id": "A", "_version": 8})")["counts"]["changed"] == "1"; }));
}

TEST_F(Ingest, AnyTextIsAnId) {
  for (const std::string id : {"a/b", "50% + ?#&", "syncs", "history", "Größe 👟", "\"\\", ".."}) {
    site.put("product", fmt::format(R"({{"id": {}}})", json_string(id))).ok();
    EXPECT_EQ(site.view("product", id)["id"].str(), id);
    EXPECT_EQ(site.remove("product", id)["counts"]["changed"], "1") << id;
  }
}

TEST_F(Ingest, NumbersStayExactEverywhere) {
  std::string cursor = site.delta_cursor();
  const char* items = R"([{"id": "A", "serial": 9007199254740993, "price": 1234567.89},
                          {"id": "B", "serial": 9007199254740992, "price": 1234567.88}])";
  site.put("product", items).ok();
  server.restart();
  EXPECT_EQ(Doc(site.items("product")).only({"id", "serial", "price"}), items);
  EXPECT_EQ(Doc(site.deltas(cursor)).pluck("changes").only({"id", "serial", "price"}), items);
  for (const std::string property : {"serial", "price"}) {
    EXPECT_EQ(site.find("sort=" + escape(property + " desc"))["docs"].only({"id", "serial", "price"}), items);
    EXPECT_EQ(site.find_ids("sort=" + escape(property + " asc")), R"(["B", "A"])");
  }
  EXPECT_EQ(filtered("serial:9007199254740993"), R"(["A"])");
  EXPECT_EQ(filtered("price:[* TO 1234567.88]"), R"(["B"])");
}

TEST_F(Ingest, EveryTextThatAParserMustAcceptIsAJsonProperty) {
  const std::filesystem::path folder = shared_data("json-must-accept");
  if (folder.empty()) GTEST_SKIP() << "../shared/data/json-must-accept is absent";
  std::map<std::string, std::string> texts;
  std::vector<std::string> records;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    if (file.path().extension() != ".json") continue;
    const auto& [id, text] = *texts.emplace(file.path().stem(), read_file(file.path())).first;
    records.push_back(fmt::format(R"({{"id": {}, "extra": {}}})", json_string(id), text));
    EXPECT_EQ(site.put("product", records.back())["counts"]["changed"], "1") << id;
  }
  ASSERT_GT(texts.size(), 90);
  server.restart();
  for (const auto& [id, text] : texts) {
    const Doc item = site.view("product", id).ok();
    EXPECT_EQ(item.has("extra") ? item["extra"] : Doc("null"), text) << id;
  }
  EXPECT_EQ(
      site.put("product", fmt::format("[{}]", fmt::join(records, ",")))["counts"]["unchanged"].integer(),
      texts.size());
}

TEST_F(Ingest, ContentAndRegionsAreItemsToo) {
  site.put("content", R"({"id": "faq", "name": "Returns", "tags": "help"})", "wait=find").ok();
  EXPECT_EQ(site.find_ids("itemType=content&query=returns"), R"(["faq"])");
  EXPECT_EQ(site.find_ids("query=returns"), "[]");
  site.patch("region", R"({"id": "north", "location": "52.5,13.4"})").ok();
  EXPECT_EQ(site.view("region", "north")["location"], R"({"lat": 52.5, "lon": 13.4})");
}

TEST_F(Ingest, ARegionWorksAsSoonAsItIsAcknowledged) {
  const char* offer =
      R"({"id": "A", "price": 9, "overrides": {"region": {"west": {"properties": {"price": 1}}}}})";
  EXPECT_EQ(site.put("product", offer)["errors"].pluck("code"), R"(["unknown_region"])");
  site.put("region", R"({"id": "west"})").ok();
  site.put("product", offer, "wait=find").ok();
  EXPECT_EQ(site.find("region=west")["docs"].pluck("price"), "[1]");
  site.remove("region", "west").ok();
  EXPECT_FALSE(site.view("product", "A").ok().has("overrides"));
}

TEST_F(Ingest, AHiddenItemIsStoredButNotFound) {
  site.put("product", R"([{"id": "A", "hidden": true}, {"id": "B"}])", "wait=find").ok();
  EXPECT_EQ(site.count("product"), 2);
  EXPECT_EQ(site.find_ids(), R"(["B"])");
}

TEST_F(Ingest, FieldsComeInTheAddressOrAsAStoredSet) {
  site.put("product", R"({"id": "A", "name": "Shoe", "price": 1, "stock": 1, "colour": "red"})").ok();
  site.put("product", R"({"id": "A", "name": "ignored", "price": 2})", "fields=price,stock").ok();
  const std::string set =
      server.post(address("product/field-sets"), R"({"fields": ["colour", "size"]})")["id"].str();
  server.crash_and_restart();
  site.put("product", R"({"id": "A", "size": "42"})", "fieldSet=" + escape(set)).ok();
  EXPECT_EQ(site.view("product", "A").ok().only({"name", "price", "stock", "colour", "size"}),
            R"({"name": "Shoe", "price": 2, "size": "42"})");
}

TEST_F(Ingest, AMistakeInTheAddressIsAProblemDocumentAndWritesNothing) {
  const std::map<std::string, std::string> queries{
      {"wait", "wait=soon"}, {"fields", "fields=prize"}, {"snapshot", "snapshot=s1"}};
  for (const auto& [field, query] : queries) {
    const Reply reply = site.put("product", R"({"id": "A"})", query);
    EXPECT_EQ(reply.headers.at("content-type"), "application/problem+json");
    EXPECT_EQ(reply.json().only({"status", "field"}),
              fmt::format(R"({{"status": 400, "field": "{}"}})", field));
  }
  EXPECT_THAT(site.put("product", R"({"id": "A"})", "snapshotId=").status, testing::AnyOf(400, 404));
  EXPECT_THAT(site.put("products", R"({"id": "A"})").body, HasSubstr("not an item type"));
  EXPECT_EQ(site.patch("product", R"({"id": "A"})", "fields=price"), 400);
  EXPECT_EQ(site.count("product"), 0);
}

TEST_F(Ingest, MovingACategoryChangesThePathsAndFacetsOfItsProducts) {
  site.put("product", R"({"id": "A", "categories": ["boots"]})").ok();
  site.put("category",
           R"([{"id": "boots", "name": "Boots", "parent_id": "shoes"}, {"id": "shoes", "name": "Shoes"},
                           {"id": "outdoor", "name": "Outdoor"}])",
           "wait=find")
      .ok();
  EXPECT_EQ(filtered("categories:shoes"), R"(["A"])");

  std::string cursor = site.delta_cursor();
  site.patch("category", R"({"id": "boots", "name": "Hiking", "parent_id": "outdoor"})", "wait=find").ok();
  EXPECT_EQ(site.view("product", "A")["category_paths"], R"(["Outdoor > Hiking"])");
  EXPECT_EQ(filtered("categories:shoes"), "[]");
  EXPECT_EQ(filtered("categories:outdoor"), R"(["A"])");
  EXPECT_THAT(site.find("facet=category_paths")["facets"].json(),
              testing::AllOf(HasSubstr("Outdoor > Hiking"), testing::Not(HasSubstr("Boots"))));
  EXPECT_TRUE(eventually([&] {
    return std::ranges::any_of(site.deltas(cursor), [](const Doc& delta) {
      return delta["changes"] == R"({"category_paths": ["Outdoor > Hiking"]})";
    });
  }));
  EXPECT_EQ(site.patch("category", R"({"id": "outdoor", "parent_id": "boots"})")["errors"].pluck("code"),
            R"(["category_cycle"])");
}

class Idempotency : public Ingest {
 protected:
  Reply put_once(const std::string& body, std::string_view query = {}) {
    return server.send("PUT", address("product", query), body, {"Idempotency-Key: k1"});
  }
};

TEST_F(Idempotency, ARetryGetsTheFirstReplyAndWritesNothing) {
  const std::string body = products(0, 5000) + R"({"id": "bad", "price": "x"})";
  const Doc first = put_once(body).ok();
  site.patch("product", R"({"id": "p0", "price": 2})").ok();
  EXPECT_EQ(put_once(body).ok(), first);
  server.crash_and_restart();
  EXPECT_EQ(put_once(body).ok(), first);
  EXPECT_EQ(site.view("product", "p0")["price"], "2");
  EXPECT_EQ(put_once(products(0, 1)), 422);
  EXPECT_EQ(put_once(body, "fields=name"), 422);
}

TEST_F(Idempotency, RetriesAtTheSameTimeApplyOnce) {
  std::string cursor = site.delta_cursor();
  const std::string body = R"([{"id": "A", "price": 1}, {"id": "A", "price": 2}])";
  std::vector<std::future<Reply>> tries(8);
  for (auto& attempt : tries) attempt = std::async(std::launch::async, [&] { return put_once(body); });
  for (auto& attempt : tries) EXPECT_EQ(attempt.get()["counts"]["changed"], "2");
  EXPECT_EQ(site.deltas(cursor).size(), 2);
}

TEST_F(Idempotency, ARetryGoesOnWhereTheFirstAttemptStopped) {
  const std::string body = products(0, 600, fmt::format(R"("description": "{}")", std::string(10'000, 'd')));
  server.process().limit_file_size(size_t{3} << 20);
  EXPECT_EQ(put_once(body), 507);
  ASSERT_THAT(site.count("product"), testing::AllOf(testing::Gt(0), testing::Lt(600)));
  server.crash_and_restart();
  site.remove("product", "p0").ok();
  EXPECT_EQ(put_once(body)["counts"].only({"received", "changed"}), R"({"received": 600, "changed": 600})");
  EXPECT_EQ(site.count("product"), 599);
}

class Syncs : public Ingest {
 protected:
  Syncs() {
    site.put("product", products(0, 10)).ok();
    id = server.post(address("product/syncs"))["id"].str();
  }

  void send(const std::string& body) { site.put("product", body, "syncId=" + escape(id)).ok(); }
  Reply finish(std::string_view query = {}) {
    return server.post(address("product/syncs/" + id + "/finish", query));
  }

  std::string id;
};

TEST_F(Syncs, DeleteWhatWasNotNamedEvenAcrossARestart) {
  send(products(0, 6) + R"({"id": "p6", "price": "rejected"})");
  site.put("product", products(7, 8)).ok();
  server.crash_and_restart();
  EXPECT_EQ(finish("expect=8"), 409);
  EXPECT_EQ(finish("expect=7&wait=find").ok().only({"deleted", "received"}),
            R"({"deleted": 2, "received": 7})");
  EXPECT_EQ(site.find_ids().sorted(), R"(["p0", "p1", "p2", "p3", "p4", "p5", "p6", "p7"])");
  EXPECT_EQ(finish(), 409);
  EXPECT_EQ(site.put("product", products(0, 1), "syncId=" + escape(id)), 409);
}

TEST_F(Syncs, AnEmptyFeedDeletesNothingUnlessForced) {
  send("");
  EXPECT_EQ(finish(), 409);
  EXPECT_EQ(site.count("product"), 10);
  EXPECT_EQ(finish("force=true")["deleted"], "10");
}

TEST_F(Syncs, AFeedCutOffInsideARecordDeletesNothing) {
  send(products(0, 9) + R"({"id": "p9", "pri)");
  EXPECT_EQ(finish("force=true"), 409);
  EXPECT_EQ(site.count("product"), 10);
}

class Sales : public Ingest {
 protected:
  /// Puts a product with that bound of its sale just ahead, and moves `cursor` past it. Gives the bound.
  Micros put_with_near(std::string_view bound) {
    for (Micros ahead = 200 * kMillisecond;; ahead *= 2) {
      const Micros time = system_time() + ahead;
      site.put("product", fmt::format(R"({{"id": "A", "price": 5, "sale_price": 4, "{}": "{}"}})", bound,
                                      format_time(time)))
          .ok();
      cursor = site.delta_cursor();
      if (system_time() < time) return time;
    }
  }

  std::string cursor;
};

TEST_F(Sales, StartByThemselves) {
  put_with_near("sale_start");
  EXPECT_TRUE(eventually([&] { return filtered("effective_price:4") == R"(["A"])"; }));
  EXPECT_EQ(Doc(site.deltas(cursor)).pluck("changes"),
            R"([{"effective_price": 4, "on_sale": true, "min_price": 4, "max_price": 4}])");
}

TEST_F(Sales, OneThatEndsWhileTheServerIsDownHasEndedWhenItIsBack) {
  const Micros end = put_with_near("sale_end");
  server.kill();
  std::this_thread::sleep_for(std::chrono::microseconds(end - system_time()));
  server.start();
  EXPECT_EQ(site.find()["docs"].pluck("effective_price"), "[5]");
  EXPECT_EQ(site.view("product", "A")["on_sale"], "false");
  EXPECT_EQ(Doc(site.deltas(cursor)).pluck("changes").pluck("on_sale"), "[false]");
}

}  // namespace
}  // namespace skua::e2e

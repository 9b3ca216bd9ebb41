#include <fmt/format.h>

#include "e2e/websocket.hpp"

namespace skua::e2e {
namespace {

using testing::HasSubstr;

constexpr const char* kFixPrice =
    R"({"mappings": [{"sourceType": "ATTRIBUTE", "source": "price.amount", "destination": "price"}]})";

std::string rule(std::string_view source, std::string_view destination) {
  return fmt::format(R"({{"sourceType": "EXPRESSION", "source": {}, "destination": "{}"}})",
                     json_string(source), destination);
}

std::string definition(const std::vector<std::string>& rules) {
  return fmt::format(R"({{"mappings": [{}]}})", fmt::join(rules, ","));
}

class Mappings : public CatalogTest {
 protected:
  std::string path(std::string_view rest = {}) const { return site.path("mappings") + std::string(rest); }
  Doc define(const std::string& name, const std::string& body) const {
    return server.put(path("/" + name), body).ok();
  }
  Doc price_of(std::string_view id) const { return site.view("product", id)["price"]; }
  std::vector<Doc> failed_in(const Reply& reply) const {
    return server.get(site.path("batches") + "/" + tracking_id(reply) + "/failed").lines();
  }
};

TEST_F(Mappings, AreVersionedAndOutlastACrash) {
  EXPECT_EQ(define("m", definition({rule("cents / 100", "price")}))["version"], "1");
  EXPECT_EQ(define("m", server.get(path("/m")).body)["version"], "1");
  EXPECT_EQ(define("m", definition({rule("cents / 10", "price")}))["version"], "2");
  define("preview", kFixPrice);
  server.crash_and_restart();

  EXPECT_EQ(server.get(path())["mappings"].only({"name", "version"}),
            R"([{"name": "m", "version": 2}, {"name": "preview", "version": 1}])");
  EXPECT_EQ(server.get(path("/m/versions"))["versions"].pluck("version"), "[1, 2]");
  EXPECT_EQ(server.get(path("/m@1"))["mappings"][0]["source"], R"("cents / 100")");
  site.put("product", R"({"id": "old", "cents": 250})", "mapping=m@1").ok();
  site.put("product", R"({"id": "new", "cents": 250})", "mapping=m").ok();
  EXPECT_EQ(price_of("old"), "2.5");
  EXPECT_EQ(price_of("new"), "25");

  server.remove(path("/m")).ok();
  EXPECT_EQ(server.get(path("/m@1")), 404);
  EXPECT_EQ(site.put("product", R"({"id": "A"})", "mapping=m").json()["code"], R"("unknown_mapping")");
  EXPECT_EQ(define("m", kFixPrice)["version"], "3");
}

TEST_F(Mappings, BadOnesAreRefusedAndOnlyAnAdminOfTheSiteStoresOne) {
  const Reply bad = server.put(path("/m"), definition({rule("concat(a b)", "name")}));
  EXPECT_EQ(bad, 400);
  EXPECT_THAT(bad.body, HasSubstr("mappings[0].source, column 10"));
  EXPECT_EQ(server.put(path("/a@1"), kFixPrice), 400);
  EXPECT_EQ(server.put(path("/m"), R"({"mappings": [], "passthrough": false})"), 400);
  EXPECT_EQ(server.get(path())["mappings"], "[]");

  define("m", kFixPrice);
  EXPECT_EQ(server.put(path("/m@1"), kFixPrice), 400);
  const Client sender = server.as(site.make_key(R"(["ingest"])"));
  EXPECT_EQ(sender.get(path("/m")), 200);
  EXPECT_EQ(sender.put(path("/m"), kFixPrice), 403);
  const Site other = make_site(server, "other");
  other.make_catalog();
  EXPECT_EQ(other.put("product", R"({"id": "A"})", "mapping=m"), 404);
}

TEST_F(Mappings, TheSameBytesAreUnchangedOnlyUnderTheSameMapping) {
  const std::string record = R"({"id": "A", "price": 200})";
  const auto changed = [&](std::string_view query) {
    return site.put("product", record, query)["counts"]["changed"].integer();
  };
  define("m", definition({rule("price / 100", "price")}));
  EXPECT_EQ(changed(""), 1);
  EXPECT_EQ(changed("mapping=m"), 1);
  EXPECT_EQ(changed("mapping=m"), 0);
  define("m", definition({rule("price / 10", "price")}));
  EXPECT_EQ(changed("mapping=m"), 1);
  EXPECT_EQ(price_of("A"), "20");
  EXPECT_EQ(changed(""), 1);
  define("m", definition({rule("uuid()", "name")}));
  EXPECT_EQ(changed("mapping=m") + changed("mapping=m"), 2);

  const auto once = [&](std::string_view query) {
    return server.send("PUT", site.path("streaming-ingest") + "/product" + std::string(query), record,
                       {"Idempotency-Key: k"});
  };
  EXPECT_EQ(once("?mapping=m"), 200);
  EXPECT_EQ(once("").json()["code"], R"("idempotency_key_reused")");
}

TEST_F(Mappings, ARecordThatFailsIsKeptAsItCameAndASyncKeepsItsItem) {
  define("m", definition({rule("sku", "id"), rule("cents / 100", "price"), rule("n", "serial")}));
  site.put("product", R"([{"id": "B"}, {"id": "C"}, {"id": "D"}])").ok();
  const std::string syncs = site.path("streaming-ingest") + "/product/syncs";
  const std::string sync = server.post(syncs)["id"].str();
  const Reply reply = site.put("product", R"({"sku": "A", "cents": 1999, "n": 9007199254740993}
                                             {"sku": "B", "cents": "many"}
                                             {"sku": "C", "n": 1.5})",
                               "mapping=m&syncId=" + sync);
  EXPECT_EQ(
      reply["errors"].only({"id", "property", "code"}),
      R"([{"id": "B", "property": "price", "code": "mapping_failed"}, {"id": "C", "property": "serial", "code": "wrong_type"}])");
  EXPECT_EQ(site.view("product", "A").ok().only({"price", "serial"}),
            R"({"price": 19.99, "serial": 9007199254740993})");
  EXPECT_EQ(Doc(failed_in(reply)).without({"_errors"}),
            R"([{"sku": "B", "cents": "many"}, {"sku": "C", "n": 1.5}])");
  server.post(syncs + "/" + sync + "/finish?force=true").ok();
  EXPECT_EQ(Doc(site.items("product")).pluck("id").sorted(), R"(["A", "B", "C"])");
}

TEST_F(Mappings, ABodyIsKeyedByIdUnlessARuleReadsItsMembers) {
  define("m", definition({rule("'p-' + coalesce(body.code, id)", "id"),
                          rule("coalesce(body.amount, amount)", "price")}));
  site.put("product", R"({"body": {"code": "A", "amount": 1}})", "mapping=m").ok();
  site.put("product", R"({"B": {"amount": 2}, "C": {"amount": 3}})", "mapping=m").ok();
  site.put("product", R"({"id": "C", "_delete": true})", "mapping=m").ok();
  EXPECT_EQ(Doc(site.items("product")).only({"id", "price"}).sorted(),
            R"([{"id": "p-A", "price": 1}, {"id": "p-B", "price": 2}])");
}

TEST_F(Mappings, ASocketTakesTheLatestVersionAtEachBatch) {
  site.put("product", R"({"id": "A", "name": "Tea", "price": 1})").ok();
  const std::string target = site.path("streaming-ingest") + "/product?method=PATCH&mapping=m";
  EXPECT_EQ(WebSocket(server, target).status(), 404);
  define("m", kFixPrice);
  WebSocket socket(server, target);
  EXPECT_EQ(socket.ask(R"({"id": "A", "price": {"amount": 2, "currency": "EUR"}})")["counts"]["changed"],
            "1");
  EXPECT_EQ(price_of("A"), "2");
  define("m", definition({rule("price.amount * 2", "price")}));
  socket.ask(R"({"id": "A", "price": {"amount": 2}})");
  EXPECT_EQ(site.view("product", "A").ok().only({"name", "price"}), R"({"name": "Tea", "price": 4})");
}

TEST_F(Mappings, APreviewShowsFailedRecordsBeforeAndAfterAndStoresNothing) {
  const std::string batch = tracking_id(site.put("product", R"({"id": "A", "price": {"amount": 2}}
                                                               {"id": "B", "price": {"amount": "free"}}
                                                               {"id": "C", oops})"));
  site.put("product", R"({"K": {"price": {"amount": 3}}})").ok();
  define("m", kFixPrice);
  const Doc all = server.post(path("/m/preview"), "{}").ok();
  EXPECT_EQ(all["counts"], R"({"passed": 2, "failed": 2})");
  EXPECT_EQ(all["records"].only({"before", "after"}), R"([
      {"before": {"id": "A", "price": {"amount": 2}}, "after": {"id": "A", "price": 2}},
      {"before": {"id": "B", "price": {"amount": "free"}}, "after": {"id": "B", "price": "free"}},
      {"before": "{\"id\": \"C\", oops}", "after": null},
      {"before": {"price": {"amount": 3}}, "after": {"id": "K", "price": 3}}])");
  EXPECT_EQ(all["records"][0]["trackingId"].str(), batch);
  EXPECT_EQ(all["records"][0]["errorsBefore"].pluck("code"), R"(["wrong_type"])");
  EXPECT_EQ(all["records"][1]["errors"].pluck("property"), R"(["price"])");
  EXPECT_EQ(
      server
          .post(path("/m/preview"),
                fmt::format(R"({{"batches": ["{}"], "filter": {{"property": "price"}}}})", batch))["records"]
          .size(),
      2);
  EXPECT_EQ(server.post(path("/m/preview"), R"({"limit": 1})")["records"].size(), 1);
  EXPECT_EQ(server.post(path("/m/preview"), R"({"batches": ["nothing"]})"), 404);

  const Doc given = server.post(path("/preview"), R"({"mappings": [{"source": "t", "destination": "name"}],
                                                     "records": [{"id": 1, "t": "Tea"}, {"id": 2, "odd": 1}]})")
                        ["records"];
  EXPECT_EQ(given[0].only({"after", "errors"}), R"({"after": {"id": 1, "name": "Tea"}, "errors": []})");
  EXPECT_EQ(given[1]["errors"].pluck("code"), R"(["undefined_property"])");
  EXPECT_EQ(site.count("product"), 0);
}

TEST_F(Mappings, APreviewChecksFailedSignalsAsSignals) {
  const std::string signal = R"({"kind": "click", "params": {"query": "tea", "doc_id": "A"}})";
  EXPECT_EQ(server.post(site.path("signals"), signal)["counts"]["rejected"], "1");
  define("good", definition({rule("kind", "type")}));
  define("bad", definition({rule("kind", "sort")}));
  EXPECT_EQ(server.post(path("/good/preview"), "{}")["counts"], R"({"passed": 1, "failed": 0})");
  EXPECT_EQ(server.post(path("/bad/preview"), "{}")["counts"], R"({"passed": 0, "failed": 1})");
  EXPECT_EQ(server.post(site.path("signals") + "?mapping=good", signal)["counts"]["changed"], "1");
}

TEST_F(Mappings, OneRuleTakesASearchThatCameAsAnObjectOrAsAnArray) {
  const std::string each = "body.xdmEntity.shop.internalSearch[*].searchFilter[*].filterType";
  define(
      "m",
      definition({rule(
          fmt::format("iif({0} == null, body.xdmEntity.shop.internalSearch.searchFilter[0].filterType, {0})",
                      each),
          "labels")}));
  site.put("product", R"(
      {"id": "O", "body": {"xdmEntity": {"shop": {"internalSearch": {"searchFilter": [{"filterType": "a"}]}}}}}
      {"id": "A", "body": {"xdmEntity": {"shop": {"internalSearch": [{"searchFilter": [{"filterType": "b"}]}]}}}})",
           "mapping=m")
      .ok();
  EXPECT_EQ(site.view("product", "O")["labels"], R"(["a"])");
  EXPECT_EQ(site.view("product", "A")["labels"], R"(["b"])");
}

TEST_F(Mappings, TheCommandStoresShowsAndTriesThem) {
  const std::string file = server.folder().write("fix.json", std::string("\xef\xbb\xbf") + kFixPrice);
  site.put("product", fmt::format(R"({{"id": "A", "name": "{:x<200}", "price": {{"amount": 2}}}})", "")).ok();
  const Outcome tried = server.cli({"mapping", "preview", "--file", file});
  EXPECT_EQ(tried.status, 0) << tried;
  EXPECT_THAT(tried.out, HasSubstr("after   {\"id\":\"A\",\"price\":2} ...\n\n1 of 1 would pass\n"));
  EXPECT_EQ(server.cli({"mapping", "set", "fix", file}).out, "fix is at version 1\n");
  EXPECT_THAT(server.cli({"mapping", "show", "fix@1"}).out, HasSubstr("  price = price.amount\n"));
  EXPECT_EQ(Doc(server.cli({"mapping", "versions", "fix", "--json"}).out)["versions"].size(), 1);
  EXPECT_THAT(server.cli({"mapping"}).out, HasSubstr("fix   1"));
  const Outcome failing = server.cli({"mapping", "preview", "fix", "--records",
                                      server.folder().write("r.jsonl", R"({"id": 1, "price": []})")});
  EXPECT_EQ(failing.status, 1);
  EXPECT_THAT(failing.out, HasSubstr("0 of 1 would pass"));
  EXPECT_EQ(server.cli({"mapping", "delete", "fix"}).status, 0);
  EXPECT_EQ(server.get(path("/fix")), 404);

  EXPECT_EQ(server.cli({"mapping", "eval", "price * 2", R"({"price": 1.10})"}).out, "2.2\n");
  const std::string bad =
      server.folder().write("bad.json", definition({rule("1", "a"), rule("concat(brand name)", "b")}));
  EXPECT_EQ(server.cli({"mapping", "set", "bad", bad}).err,
            "skua: mappings[1].source, column 14: expected ',' or ')', but found 'name)'\n"
            "  concat(brand name)\n"
            "               ^\n");
}

}  // namespace
}  // namespace skua::e2e

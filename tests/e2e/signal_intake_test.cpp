#include <fstream>

#include "e2e/signals.hpp"

namespace skua::e2e {
namespace {

using testing::HasSubstr;

class Signals : public CatalogTest {
 protected:
  Doc rows(std::string_view sql) const { return signal_rows(server, sql); }
  Reply define(std::string_view schema) const { return server.put("/signals/v1/default/schema", schema); }
  std::string file(const std::string& name, std::string_view content) const {
    std::ofstream(server.folder().path() / name) << content;
    return server.folder().path() / name;
  }
};

TEST_F(Signals, ComeInFusionsShapesAndAtItsAddresses) {
  const Doc reply = server
                        .post("/api/apps/shop/signals/default?commit=true&async=false", R"([
      {"type": "click", "timestamp": "2024-02-29T23:30:00.25-02:00",
       "params": {"query": "TV  Sony", "docId": 2125233, "filterQueries": ["b:2", "a:1"], "count": 3,
                  "userId": "u1", "id": "not the signal's", "res_pos": 1.50}}])")
                        .ok();
  EXPECT_EQ(reply["counts"], R"({"received": 1, "changed": 1, "unchanged": 0, "stale": 0, "rejected": 0})");
  server
      .post("/api/signals/default",
            R"({"id": 7, "type": "wish-list", "timestamp": 1700000000123, "shelf": "top",
                                          "params": {"doc_id": "A1", "session": "s", "fusion_query_id": "q"}})")
      .ok();
  EXPECT_EQ(
      rows("SELECT * REPLACE (id = '7' AS id, epoch_ms(timestamp_tdt) AS timestamp_tdt) FROM signals ORDER "
           "BY year"),
      R"([[true, "default", "wish-list", 2023, 11, 14, null, "A1", null, 1, 1700000000123, "q", null, "s",
                 "{\"shelf\":\"top\"}"],
                [false, "default", "click", 2024, 3, 1, "TV  Sony", "2125233", "a:1 $ b:2", 3, 1709256600250, null,
                 "u1", null, "{\"id\":\"not the signal's\",\"res_pos\":1.50}"]])");
  const Doc status =
      server.get("/streaming-status/v1/default/" + reply["statusTracker"]["trackingId"].str()).ok();
  EXPECT_EQ(status["state"], R"("done")");
  EXPECT_EQ(status["services"].only({"service", "items"}),
            R"([{"service": "ingest", "items": 1}, {"service": "storage", "items": 1}])");
}

TEST_F(Signals, ComeFromABeaconWhoseKeyCanDoNothingElse) {
  const std::string key = site.make_key(R"(["signals"])");
  const Client page = server.as("");
  const Reply reply =
      page.send("POST", "/signals/v1/default?key=" + key, R"({"type": "view", "params": {"doc_id": "A1"}})",
                {"Content-Type: text/plain;charset=UTF-8", "Origin: https://shop.example"});
  EXPECT_EQ(reply, 200);
  EXPECT_EQ(reply.headers.at("access-control-allow-origin"), "*");
  EXPECT_EQ(count_signals(server, "timestamp_tdt > make_timestamp(epoch_us(now())) - INTERVAL 1 HOUR"), 1);

  const Site other = make_site(server, "other");
  EXPECT_EQ(page.post("/signals/v1/other?key=" + key, click_line("", "u")), 403);
  EXPECT_EQ(signal_rows(server, "SELECT count(*) FROM signals", "other"), "[[0]]");
  EXPECT_EQ(server.as(key).get("/signals/v1/default/schema"), 403);
  EXPECT_EQ(server.as(key).remove("/signals/v1/default/users/u"), 403);
  EXPECT_EQ(page.post("/signals/v1/default", click_line("", "u")), 401);
}

TEST_F(Signals, CountARepeatedIdOnceWhateverItsTime) {
  EXPECT_EQ(post_signals(server, click_line("a", "first") + click_line("a", "second"))["counts"]["unchanged"],
            "1");
  compact(server).ok();
  post_signals(server, click_line("b", "first")).ok();
  server.crash_and_restart();
  post_signals(server, click_line("a", "third", 30) + click_line("b", "third") + click_line("", "x") +
                           click_line("", "x"))
      .ok();
  const std::string anonymous = click_line("", "retried");
  for (int attempt = 0; attempt < 2; ++attempt) {
    server.send("POST", "/signals/v1/default", anonymous + anonymous + "{}", {"Idempotency-Key: k"}).ok();
    server.crash_and_restart();
  }
  EXPECT_EQ(server.get("/batches/v1/default?status=failed")["batches"].size(), 1);
  EXPECT_EQ(rows("SELECT user_id, count(*) FROM signals GROUP BY 1 ORDER BY 1"),
            R"([["first", 2], ["retried", 2], ["x", 2]])");
}

TEST_F(Signals, FailAloneAndCanBeReplayed) {
  const Reply reply = post_signals(server, R"({"type": "click"}
{"kind": "click", "params": {"doc_id": "A2"}}
{"type": "click", "timestamp": 1700000000}
{"type": "click", "timestamp": "3000-01-01"}
{"type": "click", "timestamp": "yesterday"}
{"type": "click", "params": {"count": 1.5}}
{"type": "click", "params": {"count": -1}}
{"type": "click", "params": {"count": 9223372036854775807}}
{"type": "click", "params": [1]}
{"type": "click", "params": {"doc_id": ["A1"]}}
{"type": "cl)");
  EXPECT_EQ(reply["counts"]["changed"], "1");
  EXPECT_EQ(reply["errors"].pluck("code"),
            R"(["required", "out_of_range", "out_of_range", "wrong_type", "wrong_type",
                                               "out_of_range", "out_of_range", "wrong_type", "wrong_type", "invalid_json"])");
  EXPECT_THAT(reply["errors"][1]["message"].str(), HasSubstr("milliseconds, not seconds"));
  server.crash_and_restart();
  EXPECT_EQ(server.get("/batches/v1/default/" + tracking_id(reply) + "/failed").lines().size(), 10);

  server
      .put("/mappings/v1/default/kind",
           R"({"mappings": [{"sourceType": "ATTRIBUTE", "source": "kind", "destination": "type"}]})")
      .ok();
  const std::string replay = server.post("/batches/v1/default/replays", R"({"mapping": "kind"})")["id"].str();
  ASSERT_TRUE(eventually(
      [&] { return server.get("/batches/v1/default/replays/" + replay)["state"] == R"("done")"; }));
  post_signals(server, R"({"kind": "cart", "doc_id": "A3", "_validationErrors": []})", "mapping=kind").ok();
  EXPECT_EQ(count_signals(server, "params IS NOT NULL"), 0);
  EXPECT_EQ(rows("SELECT type, doc_id FROM signals ORDER BY 2 NULLS FIRST"),
            R"([["click", null], ["click", "A2"], ["cart", "A3"]])");
  EXPECT_EQ(post_signals(server, "{}", "mapping=none"), 404);
}

TEST_F(Signals, IncludeFindsSearches) {
  site.put("product", R"({"id": "A1", "name": "Trail shoe", "colour": "red"})", "wait=find").ok();
  const std::string id =
      site.find("query=shoe&filter=colour:red&user_id=u1&session=s1&experiment=e&variant=b")["queryId"].str();
  for (const char* unrecorded : {"record=false", "start=20"})
    site.find(std::string("query=shoe&") + unrecorded).ok();
  site.find("query=shoe&snapshotId=" + catalog.products).ok();
  post_signals(server,
               fmt::format(R"({{"type": "click", "params": {{"queryId": "{}", "doc_id": "A1"}}}})", id))
      .ok();
  EXPECT_EQ(
      rows("SELECT s.query, s.filters_s, s.user_id, s.session, s.params, c.doc_id FROM signals s LEFT JOIN "
           "signals c "
           "ON c.fusion_query_id = s.id AND c.type = 'click' WHERE s.type = 'response'"),
      R"([["shoe", "colour:red", "u1", "s1", "{\"hits\":1,\"experiment\":\"e\",\"variant\":\"b\"}", "A1"]])");

  EXPECT_NE(site.find("query=nothing")["queryId"].str(), id);
  server.set_config("signals: {record_searches: false}");
  server.restart();
  site.find("query=shoe").ok();
  EXPECT_EQ(count_signals(server, "type = 'response'"), 2);
}

TEST_F(Signals, FollowASchemaInYaml) {
  const Outcome outcome = server.cli({"signals", "schema", file("schema.yaml", R"(
schema:
  id: {type: string, required: true}
  count_i: {type: int, default: 1}
  store: {type: string, required: true}
  device: {type: string, defaultValue: "007"}
  amount: {type: decimal}
  paid: {type: boolean, default: false}
  ratio: {type: double}
  skus: {type: array}
  due: {type: timestamp}
jsonToAvroMapping:
  params.context.shop: store
  visitor: user_id
)")});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("params.context.shop"));
  const Reply reply = post_signals(server, R"(
{"type": "buy", "params": {"context": {"shop": "s1"}, "visitor": "v", "amount": "12.50", "ratio": 0.25, "skus": ["a", 2], "due": "2030-01-01"}}
{"type": "buy"}
{"type": "buy", "store": "s1", "amount": "much"})");
  EXPECT_EQ(reply["errors"].only({"property", "code"}),
            R"([{"property": "store", "code": "required"}, {"property": "amount", "code": "wrong_type"}])");
  EXPECT_EQ(rows("SELECT store, user_id, device, amount = 12.5, paid, ratio, skus, year(due) FROM signals"),
            R"([["s1", "v", "007", true, false, 0.25, ["a", "2"], 2030]])");

  EXPECT_EQ(define(R"({"fields": {"store": {"type": "long"}}})"), 409);
  for (const char* bad :
       {R"({"fields": {"Store": {"type": "string"}}})", R"({"fields": {"a b": {"type": "string"}}})",
        R"({"fields": {"n": {"type": "number"}}})", R"({"fields": {"n": {"type": "int", "default": "x"}}})",
        R"({"mapping": {"a": "no_column"}})", "feilds: {}", "a: [", "&a [*a]", ""})
    EXPECT_EQ(define(bad), 400) << bad;
  server.crash_and_restart();
  EXPECT_EQ(server.get("/signals/v1/default/schema")["fields"].size(), 22);
}

TEST_F(Signals, AreImportedFromFilesOnce) {
  const std::vector<std::string> command{"signals", "import", "--json",
                                         file("old.csv",
                                              "\xEF\xBB\xBFType;Timestamp;Query;docId;User "
                                              "ID;Count\r\nclick;2023-05-01 10:00:00;caf\xC3\xA9;007;u1;2\r\n"
                                              "click;2023-05-01 10:00:00;caf\xC3\xA9;007;u1;2\r\n"),
                                         file("old.jsonl", click_line("", "u2", 3))};
  for (int run = 0; run < 2; ++run) {
    const Outcome outcome = server.cli(command);
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(Doc(outcome.out)["counts"]["received"], "3");
    server.restart();
  }
  EXPECT_EQ(rows("SELECT query, doc_id, user_id, sum(count_i) FROM signals GROUP BY ALL ORDER BY 1"),
            R"([["café", "007", "u1", 4], ["tv", "A1", "u2", 1]])");

  // Skua's own files are history too.
  compact(server).ok();
  make_site(server, "copy");
  std::vector<std::string> copy{"signals", "import", "--site", "copy"};
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(server.data() / "storage/signals/default")) {
    if (entry.path().extension() == ".parquet") copy.push_back(entry.path());
  }
  EXPECT_THAT(server.cli(copy).out, HasSubstr("3 signals in"));
  const char* all = "SELECT * EXCLUDE (collection) FROM signals ORDER BY id";
  EXPECT_EQ(signal_rows(server, all, "copy"), rows(all));

  const Outcome bad =
      server.cli({"signals", "import", file("bad.csv", "type,doc_id\n,A1\nmended,A2\nmended,A2\n")});
  EXPECT_EQ(bad.status, 1);
  EXPECT_THAT(bad.err, HasSubstr("bad.csv: line 2: the signal has no type"));
  server.cli({"signals", "import", file("bad.csv", "type,doc_id\nmended,A2\nmended,A1\nmended,A2\n")});
  EXPECT_EQ(
      rows("SELECT doc_id, count(*), count(params) FROM signals WHERE type = 'mended' GROUP BY 1 ORDER BY 1"),
      R"([["A1", 1, 0], ["A2", 2, 0]])");
  EXPECT_THAT(server.cli({"signals"}).out, HasSubstr("compacted"));
}

}  // namespace
}  // namespace skua::e2e

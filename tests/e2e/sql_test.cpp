// SQL over signals.

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <future>

#include "e2e/lamps.hpp"
#include "e2e/listeners.hpp"

namespace skua::e2e {
namespace {

using testing::HasSubstr;
using testing::Not;

using Sql = Lamps;

TEST_F(Sql, GivesTypedRowsInOrder) {
  EXPECT_EQ(sql("SELECT count(*) AS n FROM signals; -- none yet").ok(),
            R"({"columns": ["n"], "types": ["BIGINT"], "rows": [[0]]})");
  EXPECT_EQ(
      sql(R"(SELECT 0.50, 19.99::FLOAT, [1e999, -1/0], 'NaN "I\' || chr(0), 'nan'::DOUBLE, NULL, {'a': true},
                          TIMESTAMP '2027-01-02 03:04:05.5', 9007199254740993, query_key(' A  b'))")["rows"],
      R"([[0.5, 19.99, [null, null], "NaN \"I\\\u0000", null, null, {"a": true}, "2027-01-02T03:04:05.5Z",
                 9007199254740993, "a b"]])");
  EXPECT_EQ(sql("FROM range(300000) ORDER BY range % 7 DESC, range DESC LIMIT 2")["rows"],
            "[[299998], [299991]]");
  EXPECT_EQ(sql("SHOW TABLES")["rows"], R"([["catalog"], ["prices"], ["signals"]])");
  EXPECT_THAT(sql("DESCRIBE signals").body, HasSubstr("timestamp_tdt"));
}

TEST_F(Sql, JoinsSignalsToThePriceOfTheirTime) {
  const auto buy = [&] { send(R"({"type": "purchase", "params": {"doc_id": "a"}})"); };
  buy();
  for (const char* change :
       {R"("price": 8}, {"id": "a", "price": 7.25)", R"("stock": 9)", R"("sale_price": 5)", R"("price": 6)",
        R"("sale_price": null)", R"("_delete": true)"}) {
    site.patch("product", fmt::format(R"([{{"id": "a", {}}}])", change)).ok();
    buy();
  }
  EXPECT_EQ(sql(R"(SELECT p.price, p.effective_price FROM signals s
                   ASOF JOIN prices p ON s.doc_id = p.id AND s.timestamp_tdt >= p.time
                   ORDER BY s.timestamp_tdt)")["rows"],
            "[[10, 10], [7.25, 7.25], [7.25, 7.25], [7.25, 5], [6, 5], [6, 6], [null, null]]");
  EXPECT_EQ(sql("SELECT stock FROM catalog WHERE id = 'a' AND stock > 0 ORDER BY time")["rows"],
            "[[1], [9]]");

  site.patch("product", R"([{"id": "b", "price": 123456789012.125}, {"id": "c", "price": 0.000000001}])")
      .ok();
  EXPECT_EQ(sql("SELECT arg_max(min_price, time)::VARCHAR FROM prices WHERE id IN ('b', 'c') GROUP BY id "
                "ORDER BY id")["rows"],
            R"([["123456789012.125000000"], ["0.000000001"]])");
}

TEST_F(Sql, ChangesNothingAndReachesNoFileAddressOrOtherSite) {
  const Webhook listener;
  const std::string notes = server.folder().path() / "notes.csv";
  const std::string made = server.folder().path() / "made";
  std::ofstream(notes) << "word\nconfidential\n";
  const Site other = make_site(server, "other");
  server.post(other.path("signals"), event("click", R"("query": "confidential")")).ok();
  EXPECT_EQ(sql("SELECT query FROM signals", &other)["rows"], R"([["confidential"]])");
  send(event("click", chose("a")));
  const std::string theirs = server.data() / "storage/signals/other/**/*.parquet";

  for (const std::string& text :
       std::vector<std::string>{"FROM '" + notes + "'",
                                "FROM read_text('" + notes + "')",
                                "SELECT (FROM main.\"READ_CSV\"('" + notes + "'))",
                                "FROM signals, '" + theirs + "'",
                                "FROM read_parquet('" + theirs + "')",
                                "FROM glob('" + theirs + "')",
                                "FROM '" + listener.url() + ".csv'",
                                "FROM read_json('" + listener.url() + "')",
                                "INSTALL httpfs FROM '" + listener.url() + "'",
                                "COPY signals TO '" + made + "'",
                                "ATTACH '" + made + "'",
                                "FROM enable_logging(storage = 'file', storage_path = '" + made + "')",
                                "FROM query('SELECT 1')",
                                "SELECT current_setting('allowed_paths')",
                                "SET enable_external_access = true",
                                "DELETE FROM signals",
                                "DROP VIEW signals",
                                "SELECT 1; SELECT 2",
                                "SELECT 1) TO '" + made + "' --",
                                "",
                                std::string("SELECT 1\0", 9)}) {
    const Reply reply = sql(text);
    EXPECT_EQ(reply, 400) << text;
    EXPECT_THAT(reply.body, Not(HasSubstr("confidential")));
  }
  EXPECT_EQ(listener.requests, 0);
  EXPECT_FALSE(std::filesystem::exists(made));
  EXPECT_EQ(sql("SELECT query FROM signals")["rows"], R"([["lamp"]])");
}

TEST_F(Sql, AJobKeepsATableForItsOwnSite) {
  send(crowd(3, "u", "click", chose("a")));
  const std::string job = site.path("signals", "jobs/clicks");
  EXPECT_THAT(server.put(job, R"({"sql": "SELECT nope FROM signals"})").body, HasSubstr("nope"));
  EXPECT_EQ(server.put(job, R"({"sql": "DELETE FROM signals"})"), 400);
  for (const std::string name : {"signals", "a.b", "A"})
    EXPECT_EQ(server.put(site.path("signals", "jobs/" + name), R"({"sql": "SELECT 1"})"), 400);
  server.put(job, R"({"sql": "SELECT doc_id, sum(count_i) AS n FROM signals GROUP BY 1", "schedule": "1s"})")
      .ok();
  const auto holds = [&](std::string_view rows) {
    return eventually([&] {
      const Reply reply = sql("FROM clicks");
      return reply == 200 && reply["rows"] == rows;
    });
  };
  EXPECT_TRUE(holds(R"([["a", 3]])"));
  server.crash_and_restart();
  EXPECT_EQ(sql("FROM clicks")["rows"], R"([["a", 3]])");
  send(crowd(1, "v", "click", chose("a")));
  EXPECT_TRUE(holds(R"([["a", 4]])"));
  const Site other = make_site(server, "other");
  EXPECT_EQ(sql("FROM clicks", &other), 400);
  EXPECT_EQ(server.get(site.path("signals", "jobs"))["jobs"].pluck("schedule"), R"(["1s"])");
  server.remove(job).ok();
  EXPECT_EQ(sql("FROM clicks"), 400);
  EXPECT_EQ(server.get(site.path("control", "jobs/sql.clicks")), 404);
}

constexpr const char* kEndless = "SELECT sum(hash(range)) FROM range(1000000000000000)";

class SqlLimits : public Lamps {
 protected:
  SqlLimits() : Lamps("sql: {time: 10m, memory: 400MiB, spill: 1MiB, rows: 5, job_rows: 7}") {}
};

TEST_F(SqlLimits, EndTheQueryAndNotTheServer) {
  const auto code = [&](const std::string& text) { return sql(text).json()["code"].str(); };
  EXPECT_EQ(sql("FROM range(5)"), 200);
  EXPECT_EQ(code("FROM range(1000000000000)"), "row_limit");
  EXPECT_EQ(code("SELECT len(list(range)) FROM range(200000000)"), "memory_limit");
  EXPECT_EQ(code("SELECT len(repeat('x', 2000000000) || range) FROM range(1)"), "memory_limit");
  server.put(site.path("signals", "jobs/many"), R"j({"sql": "FROM range(8)"})j").ok();
  EXPECT_THAT(server.post(site.path("control", "jobs/sql.many/run")).body, HasSubstr("sql.job_rows"));

  auto running = std::async(std::launch::async, [&] { return sql(kEndless); });
  EXPECT_EQ(sql("SELECT 1"), 200);
  server.set_config("sql: {time: 1s}");
  server.stop();
  running.wait();
  server.start();
  EXPECT_EQ(code(kEndless), "time_limit");
  // A scheduled job has a folder there too while it runs.
  EXPECT_TRUE(eventually([&] { return std::filesystem::is_empty(server.data() / "learning/.scratch"); }));
}

}  // namespace
}  // namespace skua::e2e

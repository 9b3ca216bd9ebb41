#include <fmt/format.h>

#include <csignal>
#include <thread>

#include "core/base/time.hpp"
#include "e2e/listeners.hpp"
#include "e2e/postgres_server.hpp"

namespace skua::e2e {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kPrices = "SELECT id, price FROM skua_default.products ORDER BY id";
constexpr const char* kSchemas =
    "SELECT nspname FROM pg_namespace WHERE nspname LIKE 'skua_default%' ORDER BY nspname";

struct WithPostgres {
  PostgresServer db;
};

/// The places are the snapshot s1, and the products s2.
class Postgres : protected WithPostgres, public CatalogTest {
 protected:
  Postgres() : CatalogTest(db.config()) {}

  void put(std::string_view body, std::string_view type = "product", std::string query = {}) const {
    const Doc reply = site.put(type, body, query.append(query.empty() ? "wait=all" : "&wait=all")).ok();
    EXPECT_EQ(reply["errors"], "[]");
    EXPECT_FALSE(reply.has("behind")) << status();
  }
  void patch(std::string_view body) const {
    EXPECT_EQ(site.patch("product", body, "wait=all")["errors"], "[]");
  }
  void define(std::string_view definitions) const {
    server.put(site.collections(catalog.product_collection + "/properties"), definitions).ok();
  }
  Doc status() const { return sink_status(server, "postgres"); }
  bool comes_to_be(std::string_view state) const {
    return eventually([&] { return status()["state"].str() == state; });
  }
  Doc differences(std::string_view action = "verify") const {
    return command_sink(server, "postgres", action)["differences"].only({"id", "kind"}).sorted();
  }
  /// A snapshot whose products have these custom properties and no others.
  std::string snapshot_with(std::string_view definitions) const {
    Catalog other = catalog;
    other.product_collection = site.make_collection("product", definitions);
    return site.make_snapshot(other);
  }
};

TEST_F(Postgres, EveryTypeArrivesExactly) {
  define(
      R"({"seen": {"type": "datetime", "list": true}, "spot": {"type": "geo"}, "sizes": {"type": "decimal", "list": true}})");
  put(R"({"id": "shoes", "name": "Shoes"} {"id": "trail", "name": "Trail", "parent_id": "shoes"})",
      "category");
  put(R"({"id": "a", "price": 1234567.89, "serial": 9007199254740993, "cost": 0.1234567890123456789012345678901234,
          "categories": ["trail"], "labels": ["a,b", "q\"\\", "", "NULL"], "extra": {"n": [1.10, null]}, "stock": 0,
          "seen": ["2027-03-04T09:30:00.123456+01:00", "0000-06-01", "9999-12-31T23:59:59-05:00"],
          "spot": {"lat": 52.5, "lon": 13.4}, "sizes": [1e60, -0.5], "name": ""}
         {"id": "b", "price": 1234567.88, "serial": 9007199254740992})");
  EXPECT_EQ(db.sql("SELECT id, price, serial FROM skua_default.products ORDER BY price"),
            "b|1234567.88|9007199254740992;a|1234567.89|9007199254740993");
  EXPECT_EQ(
      db.sql(
          R"(SET timezone = 'UTC'; SELECT cost, labels = ARRAY['a,b', 'q"\', '', 'NULL'], extra, seen, spot,
                      sizes = '{1e60,-0.5}', category_paths, available, name = '', brand IS NULL, _extra IS NULL
                      FROM skua_default.products WHERE id = 'a')"),
      R"(0.1234567890123456789012345678901234|t|{"n": [1.1, null]}|)"
      R"({"2027-03-04 08:30:00.123456+00","0001-06-01 00:00:00+00 BC","10000-01-01 04:59:59+00"}|)"
      R"({"lat": 52.5, "lon": 13.4}|t|{"Shoes > Trail"}|f|t|t|t)");
  put(R"({"id": "shoes", "name": "Boots"})", "category");
  EXPECT_EQ(db.sql("SELECT path FROM skua_default.categories ORDER BY id"), "Boots;Boots > Trail");
  EXPECT_EQ(db.sql("SELECT category_paths FROM skua_default.products WHERE id = 'a'"),
            R"({"Boots > Trail"})");
  EXPECT_EQ(differences(), "[]");
}

TEST_F(Postgres, NamesAndValuesStayData) {
  const std::string long_name(64, 'n');
  define(fmt::format(
      R"({{"order": {{"type": "integer"}}, "{}": {{"type": "string"}}, "xmin": {{"type": "string"}},
                          "a\"; {{}} $1 %s --": {{"type": "string"}}, "Price": {{"type": "string"}}}})",
      long_name));
  put(fmt::format(R"({{"id": "x'\t\\.", "name": "a\u0000b\n\\.\r\\N", "order": 1, "{}": "long\u0000 \\u0000",
                       "xmin": "m", "a\"; {{}} $1 %s --": "it's", "Price": "P", "extra": {{"\u0000": 1}}}}
                     {{"id": "n\u0000"}} {{"id": "n\u2400"}})",
                  long_name));
  EXPECT_EQ(
      db.sql(fmt::format(R"(SELECT id, name, "order", _extra->>'{}', _extra->>'xmin', "a""; {{}} $1 %s --",
                                  "Price", extra FROM skua_default.products WHERE "order" = 1)",
                         long_name)),
      "x'\t\\.|a\u2400b\n\\.\r\\N|1|long\u2400 \\u0000|m|it's|P|{\"\u2400\": 1}");
  EXPECT_EQ(differences("resync"), "[]");
  EXPECT_EQ(db.sql("SELECT count(*) FROM skua_default.products"), "3");
}

TEST_F(Postgres, PropertiesPastTheLimitsOfATableGoInOneColumn) {
  for (const std::string type : {"string", "boolean", "integer"}) {
    std::vector<std::string> definitions;
    std::vector<std::string> values;
    for (int i = 0; i < 2000; ++i) {
      definitions.push_back(fmt::format(R"("w{}": {{"type": "{}"}})", i, type));
      values.push_back(fmt::format(R"("w{}": "{}")", i, type == "string" ? fmt::format("{:023}", i) : "1"));
    }
    const std::string snapshot = snapshot_with(fmt::format("{{{}}}", fmt::join(definitions, ",")));
    site.go_live(snapshot, "force=true&carry=false");
    for (const int price : {1, 2}) {
      put(fmt::format(
          R"({{"id": "wide", "price": {0}, {1}, "overrides": {{"sku": {{"s": {{"properties": {{{1}}}}}}}}}}})",
          price, fmt::join(values, ",")));
    }
    for (const char* view : {"products", "overrides"}) {
      EXPECT_EQ(
          db.sql(fmt::format("SELECT count(*), max(w1100::text) IS NOT NULL, bool_and(_extra ? 'w999') FROM "
                             "skua_default.{} t, jsonb_each(jsonb_strip_nulls(to_jsonb(t)) || _extra) "
                             "WHERE key ~ '^w[0-9]'",
                             view)),
          "2000|t|t")
          << type;
    }
    EXPECT_EQ(differences(), "[]");
  }
}

TEST_F(Postgres, OverridesHaveTheirOwnValuesAndResolvedPrices) {
  const std::string rows =
      "SELECT region, sku, lang, name, price, effective_price, available "
      "FROM skua_default.overrides ORDER BY 1, 2, 3";
  put(R"({"id": "a", "price": 10, "overrides": {"sku": {"s": {"properties": {"price": 9}}},
          "lang": {"de": {"properties": {"name": "Schuh"}}},
          "region": {"north": {"properties": {"stock": 3}, "sku": {"s": {"properties": {"stock": 0}}}},
                     "south": {"properties": {"price": 8}}}}})");
  EXPECT_EQ(db.sql(rows), "||de|Schuh||10|t;|s|||9|9|t;north|||||10|t;north|s||||9|f;south||||8|8|t");
  const std::string versions = "SELECT xmin FROM skua_default_s2.overrides WHERE region = 'south'";
  const std::string untouched = db.sql(versions);
  patch(R"({"id": "a", "price": 11, "overrides": {"lang": null, "region": {"north": {"sku": null}}}})");
  EXPECT_EQ(db.sql(rows), "|s|||9|9|t;north|||||11|t;south||||8|8|t");
  EXPECT_EQ(db.sql(versions), untouched);

  site.remove("region", "south", "wait=all").ok();
  EXPECT_EQ(db.sql(rows), "|s|||9|9|t;north|||||11|t");
  put(R"({"id": "south", "overrides": {"lang": {"de": {"properties": {"name": "Süd"}}}}})", "region");
  EXPECT_EQ(db.sql("SELECT count(*) FROM skua_default.overrides"), "3");
  EXPECT_EQ(db.sql("SELECT id, lang, name FROM skua_default.region_overrides"), "south|de|Süd");
}

TEST_F(Postgres, AnUnchangedItemCausesNoWrite) {
  put(R"({"id": "a", "price": 12.5})");
  postgres::Connection blocker = db.session();
  blocker.run("BEGIN; LOCK skua_default_s2.products IN EXCLUSIVE MODE");
  put(R"({"price": 12.50, "id": "a", "_version": 3})");
}

TEST_F(Postgres, ASaleEndsByItselfEvenWhileTheServerIsDown) {
  const std::string sale =
      "SELECT effective_price, on_sale FROM skua_default.products UNION ALL "
      "SELECT effective_price, on_sale FROM skua_default.overrides";
  const auto sale_until = [&](Micros end) {
    put(fmt::format(R"({{"id": "a", "price": 10, "sale_price": 7, "sale_end": "{}",
                         "overrides": {{"region": {{"north": {{"properties": {{"stock": 1}}}}}}}}}})",
                    format_time(end)));
  };
  sale_until(system_time() + kHour);
  EXPECT_EQ(db.sql(sale), "7|t;7|t");
  sale_until(system_time() + 300 * kMillisecond);
  EXPECT_TRUE(db.comes_to(sale, "10|f;10|f"));

  const Micros end = system_time() + 500 * kMillisecond;
  sale_until(end);
  server.kill();
  ASSERT_TRUE(eventually([&] { return system_time() > end; }));
  server.start();
  EXPECT_TRUE(db.comes_to(sale, "10|f;10|f"));
}

TEST_F(Postgres, ReadersSeeOneWholeSnapshotOrTheOther) {
  put(products(0, 3000, R"("price": 1)"));
  const std::string next = site.make_snapshot(catalog);
  put(products(0, 20'000, R"("price": 2)"), "product", "snapshotId=" + next);
  EXPECT_EQ(db.sql(kSchemas), "skua_default;skua_default_s1;skua_default_s2") << "it is not complete yet";

  const std::string totals = "SELECT count(*) || ' ' || sum(price) FROM skua_default.products";
  std::set<std::string> seen{db.sql(totals)};
  std::jthread operator_thread([&] { site.go_live(next, "carry=false"); });
  EXPECT_TRUE(eventually([&] { return *seen.insert(db.sql(totals)).first == "20000 40000"; }));
  operator_thread.join();
  EXPECT_THAT(seen, testing::ElementsAre("20000 40000", "3000 3000"));

  site.act(catalog.products, "activate", "force=true").ok();
  EXPECT_TRUE(db.comes_to(totals, "3000 3000"));
  server.remove(site.snapshots(next)).ok();
  EXPECT_TRUE(db.comes_to(kSchemas, "skua_default;skua_default_s1;skua_default_s2"));
}

TEST_F(Postgres, ACompleteSnapshotHasItsOwnSchemaAndSitesAreApart) {
  put(R"({"id": "live", "price": 1})");
  const std::string next = site.make_snapshot(catalog, catalog.products);
  site.act(next, "complete").ok();
  put(R"({"id": "draft", "price": 2})", "product", "snapshotId=" + next);
  EXPECT_EQ(db.sql("SELECT id FROM skua_default_" + next + ".products ORDER BY id"), "draft;live");

  const Site other = make_site(server, "other");
  other.make_catalog();
  other.put("product", R"({"id": "theirs"})", "wait=all").ok();
  EXPECT_EQ(db.sql("SELECT id FROM skua_other.products"), "theirs");
  EXPECT_EQ(db.sql(kPrices), "live|1");
}

TEST_F(Postgres, GrantsAndViewsOfOthersOutlastASwitch) {
  put(R"({"id": "a", "price": 1})");
  db.sql("CREATE ROLE \"a reader\"; GRANT SELECT ON skua_default.products TO \"a reader\"");
  site.go_live(snapshot_with(R"({"weight": {"type": "integer"}})"), "force=true");
  put(R"({"id": "a", "price": 2, "weight": 5})");
  EXPECT_EQ(db.sql("SELECT has_table_privilege('a reader', 'skua_default.products', 'SELECT')"), "t");
  EXPECT_THROW(db.sql("SELECT colour FROM skua_default.products"), postgres::Refusal);

  db.sql("CREATE VIEW report AS SELECT price, weight FROM skua_default.products");
  site.go_live(snapshot_with("{}"), "force=true&carry=false");
  put(R"({"id": "a", "price": 3})");
  EXPECT_EQ(db.sql("TABLE report"), "3|");

  site.go_live(snapshot_with(R"({"weight": {"type": "string"}})"), "force=true&carry=false");
  ASSERT_TRUE(comes_to_be("down"));
  EXPECT_THAT(status()["error"].str(), HasSubstr(R"("weight" of skua_default.products has a new type)"));
  EXPECT_EQ(db.sql("TABLE report"), "3|");
  db.sql("DROP VIEW report");
  EXPECT_TRUE(db.comes_to(kPrices, ""));
  EXPECT_TRUE(comes_to_be("running"));
}

TEST_F(Postgres, ARefusedRowIsSetAsideWithItsReasonAndTheOthersLand) {
  put(R"({"id": "first", "price": 1})");
  db.sql(
      "ALTER TABLE skua_default_s2.products ADD CONSTRAINT cheap CHECK (price < 100);"
      "ALTER TABLE skua_default_s2.overrides ADD CONSTRAINT stocked CHECK (stock > 0);"
      "CREATE TABLE orders (id text REFERENCES skua_default_s2.products DEFERRABLE INITIALLY DEFERRED);"
      "INSERT INTO orders VALUES ('first')");
  put(products(0, 500) + R"({"id": "dear", "price": 100}
      {"id": "first", "_delete": true}
      {"id": "mixed", "overrides": {"region": {"north": {"properties": {"stock": 0}}, )"
                         R"("south": {"properties": {"stock": 1}}}}})");
  EXPECT_EQ(db.sql("SELECT count(*) FROM skua_default.products"), "502");
  EXPECT_EQ(db.sql("SELECT region FROM skua_default.overrides"), "south");

  server.restart();
  put(R"({"id": "dear", "price": 101})");
  EXPECT_EQ(status().only({"state", "setAside"}), R"({"state": "running", "setAside": 3})");
  const std::string list = "/control/v1/default/sinks/postgres/set-aside?limit=2";
  const Doc page = server.get(list).ok();
  EXPECT_EQ(
      page["rows"].without({"reason", "time", "snapshotId"}),
      R"([{"table": "overrides", "id": "mixed", "region": "north"}, {"table": "products", "id": "dear"}])");
  EXPECT_THAT(page["rows"][1]["reason"].str(), HasSubstr(R"(violates check constraint "cheap")"));
  EXPECT_EQ(server.get(list + "&cursor=" + page["cursor"].str())["rows"].pluck("id"), R"(["first"])");
  EXPECT_EQ(differences().pluck("kind"), R"(["set_aside", "set_aside", "set_aside"])");

  put(R"({"id": "dear", "price": 99})");
  EXPECT_EQ(status()["setAside"], "2");
  db.sql("DROP TABLE orders; ALTER TABLE skua_default_s2.overrides DROP CONSTRAINT stocked");
  EXPECT_EQ(differences("resync").pluck("id"), R"(["first", "mixed"])");
  EXPECT_EQ(differences(), "[]");
  EXPECT_EQ(status()["setAside"], "0");
}

TEST_F(Postgres, VerifyListsWhatWasChangedByHandAndResyncMendsIt) {
  put(products(0, 6, R"("price": 1, "overrides": {"region": {"north": {"properties": {"price": 2}}}})"));
  db.sql(R"(SET search_path = skua_default_s2; UPDATE products SET brand = 'x' WHERE id = 'p0';
            DELETE FROM products WHERE id = 'p1'; UPDATE overrides SET price = 2.01 WHERE id = 'p2';
            DELETE FROM overrides WHERE id = 'p3'; INSERT INTO products (id) VALUES ('stray');
            INSERT INTO overrides (id, region, sku, lang) VALUES ('p4', 'south', '', '');
            INSERT INTO overrides (id, region, sku, lang) SELECT 'orphan', '', n, '' FROM generate_series(1, 10001) n;
            INSERT INTO overrides (id, region, sku, lang) VALUES ('orphan2', '', 's', ''))");
  const Doc found = differences();
  EXPECT_EQ(found, R"([{"id": "orphan", "kind": "extra"}, {"id": "orphan2", "kind": "extra"},
                       {"id": "p0", "kind": "different"}, {"id": "p1", "kind": "missing"},
                       {"id": "p2", "kind": "different"}, {"id": "p3", "kind": "different"},
                       {"id": "p4", "kind": "different"}, {"id": "stray", "kind": "extra"}])");
  EXPECT_EQ(differences("resync"), found);
  EXPECT_EQ(differences(), "[]");
  EXPECT_EQ(db.sql("SELECT count(*), count(brand), (SELECT sum(price) FROM overrides) FROM products"),
            "6|0|12");
}

TEST_F(Postgres, WhatIsDroppedOrEmptiedComesBackByItself) {
  put(R"({"id": "a", "price": 1})");
  for (const char* damage :
       {"DROP TABLE skua_default_s2.products CASCADE", "TRUNCATE skua_default_s2.products",
        "ALTER TABLE skua_default_s2.products DROP price CASCADE",
        "DROP SCHEMA skua_default, skua_default_s1, skua_default_s2 CASCADE"}) {
    db.sql(damage);
    EXPECT_TRUE(db.comes_to(kPrices, "a|1")) << damage;
  }
  db.sql("DROP TABLE skua_default_s2.products CASCADE");
  put(R"({"id": "b", "price": 2})");
  EXPECT_EQ(db.sql(kPrices), "a|1;b|2");
}

TEST_F(Postgres, ARestoredDatabaseCatchesUp) {
  put(R"({"id": "a", "price": 1} {"id": "b", "price": 2})");
  db.back_up();
  ASSERT_EQ(site.put("product", R"({"id": "a", "_delete": true} {"id": "b", "price": 3})"), 200);
  site.go_live(site.make_snapshot(catalog, catalog.products));
  ASSERT_EQ(site.put("product", R"({"id": "c", "price": 4})"), 200);
  ASSERT_TRUE(db.comes_to(kPrices, "b|3;c|4"));
  db.restore();
  EXPECT_TRUE(db.comes_to(kPrices, "b|3;c|4"));
}

TEST_F(Postgres, IngestFindAndActivationGoOnThroughAnOutageOrAWrongPassword) {
  put(R"({"id": "a", "price": 1})");
  db.stop();
  site.put("product", R"({"id": "b", "price": 2})", "wait=find").ok();
  ASSERT_TRUE(comes_to_be("down"));
  EXPECT_EQ(site.put("product", R"({"id": "a", "_delete": true})", "wait=all")["behind"], R"(["postgres"])");
  EXPECT_EQ(site.find_ids(), R"(["b"])");
  EXPECT_TRUE(eventually([&] { return status()["lag"]["items"] == "2"; }));
  EXPECT_EQ(command_sink(server, "postgres", "verify"), 503);
  site.go_live(site.make_snapshot(catalog, catalog.products));
  db.start();
  EXPECT_TRUE(db.comes_to(kPrices, "b|2"));
  EXPECT_TRUE(comes_to_be("running"));

  db.sql("ALTER ROLE skua PASSWORD 'another'");
  server.restart();
  site.put("product", R"({"id": "c", "price": 3})", "wait=find").ok();
  ASSERT_TRUE(comes_to_be("down"));
  EXPECT_THAT(status()["error"].str(), HasSubstr("password authentication failed"));
  EXPECT_TRUE(eventually([&] {
    return server.get("/alerts/v1/default").body.find("password authentication failed") != std::string::npos;
  }));
  EXPECT_THAT(status().json() + server.get("/alerts/v1/default").body + server.process().output(),
              Not(HasSubstr(PostgresServer::kPassword)));
  db.sql(fmt::format("ALTER ROLE skua PASSWORD '{}'", PostgresServer::kPassword));
  EXPECT_TRUE(db.comes_to(kPrices, "b|2;c|3"));
}

TEST_F(Postgres, ACallThatHangsHoldsUpNeitherControlNorShutdown) {
  put(R"({"id": "a", "price": 1})");
  const std::string waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
  db.sql(
      "CREATE FUNCTION hang() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(3600); END';"
      "CREATE TRIGGER hang BEFORE INSERT ON skua_default_s2.products EXECUTE FUNCTION hang()");
  site.put("product", R"({"id": "b", "price": 2})", "wait=find").ok();
  ASSERT_TRUE(db.comes_to(waiting, "1"));
  EXPECT_EQ(status()["lag"]["items"], "1");
  db.sql("CREATE OR REPLACE FUNCTION hang() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'");
  command_sink(server, "postgres", "restart").ok();
  EXPECT_TRUE(db.comes_to(kPrices, "a|1;b|2"));

  db.sql(
      "CREATE OR REPLACE FUNCTION hang() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(3600); "
      "END'");
  site.put("product", R"({"id": "c", "price": 3})").ok();
  ASSERT_TRUE(db.comes_to(waiting, "1"));
  server.process().signal(SIGTERM);
  EXPECT_TRUE(eventually([&] { return !server.process().running(); }));
  server.start();
}

TEST_F(Postgres, ASecondServerWaitsUntilTheFirstHasGoneAndThenTakesOver) {
  put(R"({"id": "first", "price": 1})");
  const Server second(db.config());
  const Site other(second);
  other.make_catalog();
  other.put("product", R"({"id": "second", "price": 2})").ok();
  ASSERT_TRUE(eventually([&] { return sink_status(second, "postgres").has("error"); }));
  EXPECT_EQ(sink_status(second, "postgres")["error"].str(), "another Skua server is writing skua_default");
  EXPECT_EQ(db.sql(kPrices), "first|1");
  server.stop();
  EXPECT_TRUE(db.comes_to(kPrices, "second|2"));
}

TEST_F(Postgres, ADatabaseThatPublishesAllItsTablesTakesTheCopy) {
  db.sql("CREATE PUBLICATION everything FOR ALL TABLES");
  put(R"({"id": "a", "price": 1})");
  db.sql("ALTER TABLE skua_default_s2.products ADD CHECK (price < 9)");
  put(R"({"id": "a", "price": 10})");
  put(R"({"id": "a", "price": 2})");
  EXPECT_EQ(db.sql(kPrices), "a|2");
  EXPECT_EQ(db.sql("SELECT count(*) FROM skua_default_s2._set_aside"), "0");
}

TEST_F(Postgres, AnSqlAsciiDatabaseTakesAnyJson) {
  db.sql("CREATE DATABASE old OWNER skua ENCODING 'SQL_ASCII' TEMPLATE template0");
  const std::string url = db.url() + "?dbname=old";
  server.set_config("postgres: {url: '" + url + "'}");
  server.restart();
  put(R"({"id": "a", "extra": ["\u0000", "\u00e9\u2028"]})");
  postgres::Connection old(url, "test", [] { return false; });
  EXPECT_EQ(old.value("SELECT concat(extra->>0, extra->>1) FROM skua_default.products"),
            "\u2400\u00e9\u2028");
}

TEST_F(Postgres, ASilentHostAndOneThatOnlyReadsArePassedOver) {
  PostgresServer standby;
  standby.sql("ALTER ROLE skua SET default_transaction_read_only = on");
  const ScriptedServer silent({});
  const auto port_in = [](const std::string& url) { return std::stoi(url.substr(url.rfind(':') + 1)); };
  server.set_config(fmt::format(
      "postgres: {{url: 'host=127.0.0.1,127.0.0.1,127.0.0.1 port={},{},{} connect_timeout=2 dbname=postgres "
      "user=skua password={}'}}",
      port_in(silent.url()), port_in(standby.url()), port_in(db.url()), PostgresServer::kPassword));
  server.restart();
  put(R"({"id": "a", "price": 1})");
  EXPECT_EQ(db.sql(kPrices), "a|1");
}

TEST_F(Postgres, NoTemporaryTableHoldsBackTheFreezingOfTransactionIds) {
  db.sql("ALTER ROLE skua SET vacuum_freeze_min_age = 100");
  server.restart();
  put(R"({"id": "a", "price": 1})");
  const std::string stages = "SELECT count(*) > 0 FROM pg_class WHERE relpersistence = 't'";
  EXPECT_EQ(db.sql(stages), "t");
  for (int i = 0; i < 101; ++i) db.sql("SELECT pg_current_xact_id()");
  EXPECT_TRUE(db.comes_to(stages, "f"));
  put(R"({"id": "a", "price": 2})");
  EXPECT_EQ(db.sql(kPrices), "a|2");
}

TEST(PostgresUrl, AMalformedOneStopsTheStartAndIsNotRepeated) {
  const TempDir folder;
  for (const char* rest : {"se%zzcret@127.0.0.1/db", "se/cret@127.0.0.1/db", "se@cret@127.0.0.1/db"}) {
    const std::string config =
        folder.write("skua.yaml", fmt::format("postgres: {{url: 'postgresql://me:{}'}}", rest));
    const Outcome outcome =
        Process({"serve", "--data", folder.path() / "data", "--listen", "127.0.0.1:0", "--config", config})
            .wait();
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("postgres.url"), Not(HasSubstr("cret"))));
  }
}

}  // namespace
}  // namespace skua::e2e

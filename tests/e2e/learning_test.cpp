// What search and recommendations make of signals.

#include <fmt/format.h>

#include <fstream>
#include <random>

#include "core/base/time.hpp"
#include "e2e/lamps.hpp"
#include "e2e/minio_server.hpp"

namespace skua::e2e {
namespace {

using testing::HasSubstr;

class StoredLearning : public WithStorage, public Lamps {
 protected:
  StoredLearning() : Lamps(storage.config()) {}
};
SKUA_ON_EACH_STORE(StoredLearning);

TEST_P(StoredLearning, OneUserWhoClicksTenThousandTimesDoesNotOutweighFifty) {
  send(repeated(crowd(1, "bot", "click", chose("e")), 10'000) + crowd(50, "u", "click", chose("f")) +
       repeated(event("click", chose("d")), 10'000));
  run("signals.compact");
  run("signals.aggregate");
  server.crash_and_restart();
  EXPECT_EQ(site.find_ids("query=LAMP&rows=4"), R"(["f", "d", "e", "a"])");
  EXPECT_EQ(site.find_ids("query=lamp&rows=2&boost=false"), R"(["a", "b"])");
  EXPECT_NEAR(score("f"), 50, 0.01);
  EXPECT_NEAR(score("e"), 2, 0.01);
  EXPECT_EQ(recommended("trending"), R"(["f", "d", "e"])");
  EXPECT_THAT(site.find("query=lamp&rows=1&explain=true")["docs"][0]["_explain"].json(),
              testing::ContainsRegex(R"("cause":"learned","factor":4\.33)"));
  EXPECT_EQ(sql("SELECT count(*) FROM signals WHERE type = 'click'")["rows"], "[[20050]]");
}

TEST_P(StoredLearning, AnErasedUserLeavesNoTrace) {
  learn(crowd(1, "secret", "purchase", chose("f")) + crowd(1, "secret", "click", item("e")) +
        crowd(2, "u", "click", chose("c")));
  server
      .put(site.path("signals", "jobs/users"),
           R"({"sql": "SELECT DISTINCT user_id FROM signals WHERE doc_id > ''"})")
      .ok();
  run("sql.users");
  EXPECT_EQ(sql("SELECT count(*) FROM users")["rows"], "[[3]]");
  EXPECT_EQ(recommended("items-for-item?id=f"), R"(["e"])");
  const std::string in_hex = "736563726574";
  EXPECT_GT(files_with("secret"), 0);
  EXPECT_EQ(files_with(in_hex), 1);

  server.remove(site.path("signals", "users/secret0")).ok();
  EXPECT_EQ(recommended("trending"), R"(["c"])");
  EXPECT_EQ(site.find_ids("query=lamp&rows=2"), R"(["c", "a"])");
  EXPECT_EQ(recommended("items-for-item?id=f&fallback=false"), "[]");
  EXPECT_TRUE(eventually([&] { return sql("FROM users") == 200; }));
  EXPECT_EQ(sql("FROM users ORDER BY 1")["rows"], R"([["u0"], ["u1"]])");
  EXPECT_EQ(files_with("secret") + files_with(in_hex), 0);
}

using Learning = Lamps;

TEST_F(Learning, WeighsByTypeAndHalvesInThirtyDays) {
  learn(crowd(4, "u", "click", chose("a")) + crowd(4, "u", "click", chose("b"), 30 * kDay) +
        crowd(1, "u", "Add_To_Cart", chose("c")) + crowd(1, "v", "click", chose("d"), kHour) +
        crowd(1, "v", "purchase", item("d")) + crowd(6, "w", "wish", chose("e")) +
        crowd(1, "x", "click", chose("f"), -kHour));
  const std::map<std::string, double> wanted{{"a", 4}, {"b", 2}, {"c", 3}, {"d", 10}, {"e", 0}, {"f", 1}};
  for (const auto& [id, value] : wanted) EXPECT_NEAR(score(id), value, 0.01) << id;

  const std::string settings = site.path("signals", "learning");
  EXPECT_EQ(server.put(settings, R"({"halfLifeDays": "long"})"), 400);
  server.put(settings, R"({"weights": {"wish": 2, "click": 1}, "halfLifeDays": 15})").ok();
  EXPECT_THAT(run("signals.aggregate"), HasSubstr("afresh"));
  EXPECT_NEAR(score("e"), 12, 0.01);
  EXPECT_NEAR(score("b"), 1, 0.01);
  server.put(settings, R"({"weights": {}, "purchaseTypes": []})").ok();
  run("signals.aggregate");
  EXPECT_EQ(recommended("trending"), "[]");
  EXPECT_EQ(server.remove(settings)["halfLifeDays"], "30");
}

TEST_F(Learning, ReadsOnlyWhatIsNewAndStillCapsAUser) {
  EXPECT_EQ(run("signals.aggregate"), "There are no signals.");
  send(crowd(7, "u", "click", chose("b"), 30 * kDay));
  run("signals.compact");
  EXPECT_EQ(run("signals.aggregate"), "Learned afresh from 7 signals.");
  EXPECT_EQ(run("signals.aggregate"), "Nothing is new among 7 signals.");
  server.restart();
  send(crowd(1, "u", "click", chose("b")));
  EXPECT_EQ(run("signals.aggregate"), "Learned from 1 more signals, of 8 in all.");
  // Six old clicks, and one user's 1.5, which count as 1.2.
  EXPECT_NEAR(score("b"), 4.2, 0.01);
  run("signals.compact");
  EXPECT_EQ(run("signals.aggregate"), "Nothing is new among 8 signals.");
  EXPECT_NEAR(score("b"), 4.2, 0.01);

  std::ofstream(server.data() / "learning/default/learned/memory.duckdb") << "damaged";
  send(crowd(1, "v", "click", chose("b")));
  EXPECT_EQ(run("signals.aggregate"), "Learned afresh from 9 signals.");
  EXPECT_NEAR(score("b"), 5.2, 0.01);
}

TEST_F(Learning, WhatOneShopperDidCountsAgainOnceFewKnowTheItem) {
  learn(crowd(10, "u", "purchase", item("a"), kHour) + crowd(1, "u", "purchase", item("b"), kHour) +
        crowd(99, "v", "click", item("c")));
  EXPECT_EQ(recommended("items-for-item?id=a&together=bought&fallback=false"), "[]");
  // They push it out of one buyer's last 20.
  std::string later;
  for (int n = 0; n < 20; ++n) later += event("purchase", R"("user_id": "u9", )" + item(std::to_string(n)));
  send(later);
  EXPECT_THAT(run("signals.aggregate"), HasSubstr("20 more"));
  EXPECT_EQ(recommended("items-for-item?id=a&together=bought&fallback=false"), R"(["b"])");
}

/// Shoppers of every kind, whose signals come late, early, and before the searches that they name.
class Increments : public Lamps {
 protected:
  static constexpr int kItems = 90;
  static constexpr int kUsers = 30;
  static constexpr int kQueries = 12;

  Increments() {
    site.put("product", products(0, kItems, R"("name": "lamp 0 1 2 3 4 5 6 7 8 9 10 11")"), "wait=find").ok();
  }

  /// Low numbers come most often.
  int pick(int count) {
    return static_cast<int>(std::pow(count + 1, std::generate_canonical<double, 32>(random_))) - 1;
  }
  bool one_in(unsigned count) { return random_() % count == 0; }

  std::string traffic(int count) {
    constexpr std::array kTypes{"response", "click", "click", "view", "cart", "purchase", "wish"};
    std::string lines;
    while (count-- > 0) {
      const std::string_view type = kTypes.at(random_() % kTypes.size());
      std::string params = fmt::format(R"("count": {}, "hits": {})", pick(3) + 1, random_() % 5);
      if (type != "response")
        params += ", " + item(fmt::format("p{}", one_in(2) ? pick(kItems) : random_() % kItems));
      if (type == "response" || one_in(2)) params += fmt::format(R"(, "query": "lamp {}")", pick(kQueries));
      if (!one_in(4))
        params += fmt::format(R"(, "{}": "u{}")", one_in(8) ? "session" : "user_id", pick(kUsers));
      if (one_in(2)) params += fmt::format(R"(, "queryId": "q{}")", random_() % 200);
      // Whole hours, so that some are at the same moment.
      const Micros age = one_in(100) ? -2 * kHour : static_cast<Micros>(random_() % 480) * kHour;
      lines += event(type, params, age + system_time() % kHour);
    }
    return lines;
  }

  /// Each score, by its list and its item.
  std::map<std::string, double> scores() {
    std::vector<std::string> lists{"trending?"};
    for (int n = 0; n < kQueries; ++n) lists.push_back(fmt::format("items-for-query?query=lamp+{}&", n));
    for (int n = 0; n < kUsers; ++n) lists.push_back(fmt::format("items-for-user?user=u{}&", n));
    for (int n = 0; n < kItems; ++n) {
      for (const char* way : {"viewed", "bought"})
        lists.push_back(fmt::format("items-for-item?id=p{}&together={}&", n, way));
    }
    std::map<std::string, double> all;
    for (const std::string& list : lists) {
      for (const Doc& found : recommend(list + "rows=100&fallback=false")["items"].children())
        all[list + found["id"].str()] = found["score"].node().as_double();
    }
    double place = 0;
    for (const Doc& found : server.get(site.path("find", "suggest", "query=lamp"))["suggestions"].children())
      all[found["text"].str()] = ++place;
    return all;
  }

  void learn_a_little() {
    for (const int count : {40, 1, 40}) {
      send(traffic(count));
      if (count == 1) run("signals.compact");
      EXPECT_THAT(run("signals.aggregate"), HasSubstr(fmt::format("from {} more", count)));
    }
  }

  void expect_the_same_afresh() {
    const auto stepwise = scores();
    server.put(site.path("signals", "learning"), fmt::format(R"({{"maxBoost": {}}})", ++max_boost_)).ok();
    ASSERT_THAT(run("signals.aggregate"), HasSubstr("afresh"));
    auto afresh = scores();
    EXPECT_GT(afresh.size(), 1000);
    ASSERT_EQ(stepwise.size(), afresh.size());
    // They fade a little between the two.
    for (const auto& [entry, value] : stepwise) ASSERT_NEAR(value, afresh[entry], value * 1e-3) << entry;
  }

 private:
  std::mt19937 random_{1};
  int max_boost_ = 5;
};

TEST_F(Increments, GiveWhatAFullRunDoesThroughCompactionErasureAndRetention) {
  learn(traffic(1000));
  learn_a_little();
  server.crash_and_restart();
  learn_a_little();
  expect_the_same_afresh();

  // As many come as go, so the size of the table does not show it.
  send(crowd(5, "gone", "click", chose("p1", "lamp 1")) + repeated(crowd(1, "gone", "cart", item("p2")), 4));
  run("signals.aggregate");
  send(traffic(5));
  EXPECT_EQ(server.remove(site.path("signals", "users/gone0"))["erased"], "5");
  learn_a_little();
  expect_the_same_afresh();

  server.set_config("signals: {retention: 17d}");
  server.restart();
  EXPECT_THAT(run("signals.compact"), HasSubstr("expired"));
  EXPECT_THAT(run("signals.aggregate"), HasSubstr("afresh"));
  server.set_config("");
  server.restart();
  learn_a_little();
  expect_the_same_afresh();
}

TEST_F(Learning, AClickNeedsOnlyTheIdOfItsSearch) {
  const Doc id = site.find("query=Brass+lamp&user_id=ann")["queryId"];
  learn(event("click", R"("doc_id": "e", "fusion_query_id": )" + id.json()));
  EXPECT_EQ(site.find_ids("query=brass+lamp&rows=1"), R"(["e"])");
  EXPECT_EQ(report("top-queries")[0].only({"query", "searches", "clicks"}),
            R"({"query": "brass lamp", "searches": 2, "clicks": 1})");
}

TEST_F(Learning, RecommendsWhatGoesTogetherAndCanBeBought) {
  learn(crowd(3, "u", "purchase", item("a")) + crowd(3, "u", "purchase", item("b")) +
        crowd(2, "u", "view", item("c")) + crowd(1, "u", "view", item("d")) +
        crowd(40, "v", "click", item("e")) + crowd(1, "new", "click", item("a")) +
        crowd(90, "w", "click", item("f"), 20 * kDay) + crowd(99, "x", "click", item("unknown")));
  EXPECT_EQ(recommended("items-for-item?id=a"), R"(["b", "c", "d"])");
  EXPECT_EQ(recommended("items-for-item?id=a&together=bought"), R"(["b"])");
  EXPECT_EQ(recommended("items-for-user?user=new0&rows=2"), R"(["b", "c"])");
  EXPECT_EQ(recommended("trending?rows=3"), R"(["e", "a", "b"])");
  EXPECT_EQ(recommend("items-for-query?query=nothing")["source"], R"("trending")");
  EXPECT_EQ(recommended("items-for-item?id=e&rows=1"), R"(["a"])");
  EXPECT_EQ(recommended("items-for-user?user=stranger&rows=1"), R"(["e"])");

  site.patch("product", R"({"id": "b", "overrides": {"region": {"north": {"properties": {"stock": 0}}}}})")
      .ok();
  EXPECT_EQ(recommended("items-for-item?id=a&region=north"), R"(["c", "d"])");
  EXPECT_EQ(recommended("items-for-item?id=a&region=south"), R"(["b", "c", "d"])");
  site.patch("product", R"([{"id": "c", "hidden": true}, {"id": "f", "price": 99}])").ok();
  site.remove("product", "d").ok();
  EXPECT_EQ(recommended("items-for-item?id=a&region=north"), R"(["e", "f"])");
  EXPECT_EQ(recommended("trending?filter=" + escape("price:[50 TO *]")), R"(["f"])");
  server.put(site.path("find", "rules/recall"), R"({"hide": [{"ids": ["e"]}]})").ok();
  EXPECT_EQ(recommended("trending"), R"(["a", "b", "f"])");

  for (const char* bad : {"items-for-item", "trending?region=moon", "trending?rows=0", "trending?id=a"})
    EXPECT_EQ(recommend(bad), 400) << bad;
  EXPECT_EQ(server.get(make_site(server, "other").path("recommend", "trending"))["items"], "[]");
}

TEST_F(Learning, APagesKeyLearnsNothingPrivate) {
  site.put("product", R"({"id": "h", "name": "Brass prototype", "hidden": true})", "wait=find").ok();
  const auto searched = [](std::string_view query) {
    return fmt::format(R"("query": "{}", "hits": 1)", query);
  };
  learn(crowd(5, "u", "response", searched("Brass Lamp")) +
        crowd(9, "u", "response", searched("brass prototype")) +
        repeated(crowd(4, "v", "response", searched("brass lamp lamp")), 20) +
        repeated(event("response", searched("brass brass lamp")), 20));
  const Client page = server.as(site.make_key(R"(["find", "signals"])"));
  EXPECT_EQ(page.get(site.path("find", "suggest", "query=bra"))["suggestions"].pluck("text"),
            R"(["brass lamp", "brass"])");
  EXPECT_EQ(page.get(site.path("recommend", "trending")), 200);
  EXPECT_EQ(page.get(site.path("recommend", "trending", "filter=cost:1")), 400);
  EXPECT_EQ(page.get(site.path("recommend", "items-for-user", "user=u0")), 403);
  EXPECT_EQ(page.get(site.path("signals", "reports/top-queries")), 403);
  EXPECT_EQ(page.post(site.path("signals", "sql"), R"({"sql": "SELECT 1"})"), 403);
}

TEST_F(Learning, KeepsNoOverlongName) {
  const std::string name(100'000, 'x');
  learn(crowd(1, "u", "click", chose(name)) + crowd(1, name, "click", chose("c")));
  EXPECT_EQ(recommended("items-for-query?query=lamp"), R"(["c"])");
  EXPECT_EQ(files_with("xxxxxxxx") + files_with("7878787878"), 0);
}

TEST_F(Learning, HasCommands) {
  learn(crowd(2, "u", "click", chose("b", "brass lamp")));
  EXPECT_THAT(server.cli({"recommend", "query", "brass", "lamp"}).out, testing::ContainsRegex("b +2"));
  EXPECT_THAT(server.cli({"recommend", "item", "a"}).err, HasSubstr("trending"));
  EXPECT_EQ(server.cli({"recommend", "user"}).status, 1);
  EXPECT_THAT(server.cli({"sql", "SELECT count(*) AS n, NULL AS nothing FROM signals"}).out,
              testing::ContainsRegex("n +nothing\n2"));
  EXPECT_THAT(server.cli({"sql", "SELECT nope FROM signals"}).err, HasSubstr("nope"));
  EXPECT_THAT(server.cli({"sql", "--job", "one", "--schedule", "1h", "SELECT 1"}).out, HasSubstr("sql.one"));
}

}  // namespace
}  // namespace skua::e2e

// SQL over signals, and what search, recommendations and reports make of them.

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <random>

#include "core/base/time.hpp"
#include "e2e/listeners.hpp"
#include "e2e/minio_server.hpp"

namespace skua::e2e {
namespace {

using testing::HasSubstr;
using testing::Not;

/// One signal. `params` are members.
std::string event(std::string_view type, std::string_view params, Micros age = 0) {
  return fmt::format(R"({{"type": "{}", "timestamp": {}, "params": {{{}}}}})"
                     "\n",
                     type, (system_time() - age) / kMillisecond, params);
}

/// The users `who`0, `who`1 and so on each send it once.
std::string crowd(int users, std::string_view who, std::string_view type, std::string_view params,
                  Micros age = 0) {
  std::string lines;
  for (int n = 0; n < users; ++n)
    lines += event(type, fmt::format(R"("user_id": "{}{}", {})", who, n, params), age);
  return lines;
}

std::string chose(std::string_view id, std::string_view query = "lamp") {
  return fmt::format(R"("query": "{}", "doc_id": "{}")", query, id);
}

std::string item(std::string_view id) { return fmt::format(R"("doc_id": "{}")", id); }

std::string repeated(const std::string& lines, int times) {
  std::string all;
  while (times-- > 0) all += lines;
  return all;
}

class Lamps : public CatalogTest {
 protected:
  explicit Lamps(std::string config = {}) : CatalogTest(std::move(config)) {
    std::string lamps;
    for (const char id : std::string_view("abcdef"))
      lamps += fmt::format(R"({{"id": "{}", "name": "Brass lamp", "price": 10, "stock": 1}})"
                           "\n",
                           id);
    site.put("product", lamps, "wait=find").ok();
  }

  void send(const std::string& signals) {
    ASSERT_EQ(server.post(site.path("signals"), signals)["counts"]["rejected"], "0");
  }
  std::string run(const std::string& job) {
    return server.post(site.path("control", "jobs/" + job + "/run"))["message"].str();
  }
  void learn(const std::string& signals) {
    send(signals);
    run("signals.aggregate");
  }

  Reply sql(const std::string& text, const Site* other = nullptr) {
    return server.post((other != nullptr ? *other : site).path("signals", "sql"),
                       R"({"sql": )" + json_string(text) + "}");
  }
  Reply recommend(std::string_view what) { return server.get("/recommend/v1/default/" + std::string(what)); }
  Doc recommended(std::string_view what) { return recommend(what)["items"].pluck("id"); }
  double score(std::string_view id) {
    for (const Doc& found : recommend("items-for-query?query=lamp&fallback=false")["items"].children()) {
      if (found["id"].str() == id) return found["score"].node().as_double();
    }
    return 0;
  }
  Doc report(const std::string& what) { return server.get("/signals/v1/default/reports/" + what)["rows"]; }

  /// The files under the data folder's learning/ that hold the text.
  int files_with(std::string_view text) {
    int files = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(server.data() / "learning"))
      files += entry.is_regular_file() && read_file(entry).find(text) != std::string::npos ? 1 : 0;
    return files;
  }
};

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

class Pages : public Lamps {
 protected:
  Pages()
      : Lamps(
            "browsers: {address_header: X-Forwarded-For, daily_bytes_per_address: 300KiB}\nsignals: "
            "{write_every: 50ms}") {}

  Reply from(const std::string& address, const std::string& signals, std::string_view query = {}) {
    return page.send("POST", site.path("signals", "", query), signals, {"X-Forwarded-For: " + address});
  }

  Client page = server.as(site.make_key(R"(["find", "signals"])"));
};

TEST_F(Pages, CannotOutvoteShoppersByInventingUsers) {
  for (int n = 0; n < 10; ++n)
    from(fmt::format("192.0.2.{}", n), crowd(1, fmt::format("real{}", n), "click", chose("b"))).ok();
  // One network.
  for (int n = 0; n < 5; ++n) {
    from(fmt::format("2001:db8::{}", n),
         crowd(100, fmt::format("fake{}", n), "click", chose("e")) + repeated(event("click", chose("e")), 20))
        .ok();
  }
  for (int n = 0; n < 20; ++n) {
    const std::string search = site.path("find", "", fmt::format("query=brass+brass&session={}", n));
    page.send("GET", search, "", {"X-Forwarded-For: 192.0.2.99"}).ok();
  }
  EXPECT_EQ(from("192.0.2.99", event("click", chose("e") + R"(, "count": 101)"))["counts"]["rejected"], "1");
  from("192.0.2.99", crowd(1, "fake", "purchase", chose("no such item"))).ok();
  run("signals.aggregate");
  EXPECT_NEAR(score("b"), 10, 0.01);
  EXPECT_NEAR(score("e"), 3, 0.01);
  EXPECT_EQ(page.get(site.path("find", "suggest", "query=bra"))["suggestions"].pluck("text"), R"(["brass"])");
  EXPECT_EQ(sql("SELECT count(*), count(params -> '_surplus') FROM signals")["rows"], "[[631, 615]]");
}

TEST_F(Pages, BehindAProxyThatNamesNoAddressAreNotOneHousehold) {
  const auto post = [&](const std::string& signals) { return page.post(site.path("signals"), signals); };
  post(crowd(20, "u", "click", chose("b")) + crowd(1, "fake", "purchase", chose("no such item"))).ok();
  run("signals.aggregate");
  EXPECT_NEAR(score("b"), 20, 0.01);
  EXPECT_EQ(sql("SELECT count(params -> '_surplus') FROM signals")["rows"], "[[1]]");

  for (int n = 0; n < 2; ++n) {
    EXPECT_EQ(post(event("click", item(std::string(200'000, 'x')))), 200);
    post(repeated("1\n", 60)).ok();
  }
  EXPECT_EQ(server.get(site.path("batches"))["batches"].size(), 2);
}

TEST_F(Pages, CannotFillTheDisk) {
  EXPECT_EQ(from("192.0.2.1", repeated("1\n", 1001)), 413);
  EXPECT_EQ(from("192.0.2.1", event("click", item(std::string(300'000, 'x')))), 413);

  const auto kept = [&] { return server.get(site.path("batches"))["batches"].size(); };
  from("192.0.2.1", repeated("1\n", 60)).ok();
  EXPECT_EQ(kept(), 1);
  const Reply unkept = from("192.0.2.1", repeated("1\n", 60) + event("click", item("a")));
  EXPECT_EQ(kept(), 1);
  EXPECT_EQ(unkept["errors"].size(), 60);
  EXPECT_EQ(server.get(site.path("streaming-status", tracking_id(unkept)))["counts"], unkept["counts"]);

  std::string history;
  for (int days = 0; days < 1000; ++days) history += event("click", item("a"), days * 9 * kDay);
  EXPECT_FALSE(from("192.0.2.2", history, "wait=all").ok().has("behind"));
  run("signals.compact");
  // Midnight may come between.
  EXPECT_LE(server.get(site.path("signals"))["signals"]["compacted"]["files"].integer(), 2);
  EXPECT_EQ(sql("SELECT count(params -> '_timestamp') FROM signals")["rows"], "[[999]]");

  const std::string large = event("click", item(std::string(200'000, 'x')));
  EXPECT_EQ(from("192.0.2.3", large), 200);
  EXPECT_THAT(from("192.0.2.3", large).body, HasSubstr("browsers.daily_bytes_per_address"));
  EXPECT_EQ(from("192.0.2.4", large), 200);
  send(large + large);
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

TEST_F(Learning, ReportsRatesByVariant) {
  const auto search = [](int users, std::string_view variant, std::string_view query, int hits) {
    return crowd(users, variant, "response",
                 fmt::format(R"("query": "{}", "hits": {}, "experiment": "rank", "variant": "{}")", query,
                             hits, variant),
                 kHour);
  };
  send(search(80, "control", "lamp", 6) + crowd(48, "control", "click", chose("a"), kMinute) +
       search(70, "bold", "Lamp", 6) + crowd(56, "bold", "click", chose("b"), kMinute) +
       crowd(7, "bold", "purchase", item("b")) + crowd(9, "bold", "purchase", item("c")) +
       crowd(3, "u", "response", R"("query": "sofa", "hits": 0)") +
       crowd(2, "u", "response", R"("query": "brass", "hits": 6)") +
       crowd(4, "u", "response", R"("query": "old", "hits": 0)", 40 * kDay));
  EXPECT_EQ(report("top-queries").pluck("query"), R"(["lamp", "sofa", "brass"])");
  EXPECT_EQ(report("top-queries?limit=1&by=variant").pluck("searches"), "[70, 80]");
  EXPECT_EQ(report("no-results").only({"query", "noResults"}), R"([{"query": "sofa", "noResults": 3}])");
  EXPECT_EQ(report("no-results?from=2000-01-01").pluck("query"), R"(["old", "sofa"])");
  EXPECT_EQ(report("no-clicks").pluck("query"), R"(["brass"])");
  EXPECT_EQ(report("rates").only({"searches", "clicks", "conversions"}),
            R"([{"searches": 155, "clicks": 104, "conversions": 7}])");
  EXPECT_EQ(report("rates?to=2001-01-01"), "[]");

  const Doc bold = report("rates?experiment=rank")[0];
  EXPECT_EQ(bold["baseline"], R"("control")");
  EXPECT_EQ(bold["conversionRate"]["value"], "0.1");
  EXPECT_EQ(bold["clickRateChange"], R"({"value": 0.2, "low": 0.052431, "high": 0.333873})");
  EXPECT_THAT(server.cli({"report", "rates", "--by", "variant"}).out, HasSubstr("+20.0% (+5.2 to +33.4)"));
  EXPECT_EQ(server.get(site.path("signals", "reports/best")), 404);
  EXPECT_EQ(server.get(site.path("signals", "reports/rates", "from=yesterday")), 400);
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

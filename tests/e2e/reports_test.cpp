// Reports on how searches went.

#include <fmt/format.h>

#include "e2e/lamps.hpp"

namespace skua::e2e {
namespace {

using testing::HasSubstr;

using Reports = Lamps;

TEST_F(Reports, GiveRatesByVariant) {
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

TEST_F(Reports, AShortListHasTheSameRowsAsTheHeadOfALongOne) {
  const auto searched = [](int users, std::string_view query, int hits) {
    return crowd(users, query, "response", fmt::format(R"("query": "{}", "hits": {})", query, hits), kHour);
  };
  send(searched(9, "lamp", 6) + searched(1, "lamp", 0) + searched(5, "brass", 6) + searched(4, "shade", 6) +
       searched(3, "sofa", 0) + searched(2, "*", 6) + crowd(2, "lamp", "click", chose("a")) +
       event("response", R"("query": "bulb", "hits": 1, "queryId": "q1", "user_id": "ann")", kHour) +
       event("click", R"("queryId": "q1", "doc_id": "a", "user_id": "ann", "count": 3)", kMinute) +
       event("purchase", R"("doc_id": "a", "user_id": "ann")") +
       event("click", R"("queryId": "lost", "query": "Brass", "doc_id": "a")"));
  EXPECT_EQ(
      report("top-queries").only({"query", "clicks", "conversions"}),
      R"([{"query": "lamp", "clicks": 2, "conversions": 0}, {"query": "brass", "clicks": 0, "conversions": 0},
                {"query": "shade", "clicks": 0, "conversions": 0}, {"query": "sofa", "clicks": 0, "conversions": 0},
                {"query": "bulb", "clicks": 3, "conversions": 1}])");
  EXPECT_EQ(report("no-results").pluck("query"), R"(["sofa", "lamp"])");
  EXPECT_EQ(report("no-clicks").pluck("query"), R"(["shade"])");
  for (const std::string name : {"top-queries", "no-results", "no-clicks"})
    EXPECT_EQ(report(name + "?limit=1"), "[" + report(name)[0].json() + "]") << name;
}

}  // namespace
}  // namespace skua::e2e

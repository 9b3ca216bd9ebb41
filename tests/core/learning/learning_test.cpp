#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "core/base/problem.hpp"
#include "core/learning/learned.hpp"
#include "core/learning/report.hpp"
#include "core/learning/settings.hpp"

namespace skua::learning {
namespace {

using testing::ElementsAre;

std::string hex(const std::string& text) { return absl::AsciiStrToUpper(absl::BytesToHexString(text)); }

std::string line(char list, const std::string& key, const std::string& id, double score) {
  return fmt::format("{}{} {} {}\n", list, hex(key), hex(id), score);
}

Learned learned_from(const std::string& lines) { return {{{lines}}, {.max_boost = 5}}; }

std::vector<std::string> ids(const Ranking& ranking) {
  std::vector<std::string> all;
  for (const Scored& item : ranking) all.push_back(item.id);
  return all;
}

TEST(QueryKey, IgnoresCaseWidthAndSpacing) {
  EXPECT_EQ(query_key("  Red\t SHOES\n"), "red shoes");
  EXPECT_EQ(query_key("ＴＶ\u3000Ständer\u00a0"), "tv ständer");
  EXPECT_EQ(query_key("Sta\u0308nder"), query_key("STÄNDER"));
  for (const std::string& none : {std::string(" "), std::string("*:*"), std::string(257, 'a')})
    EXPECT_EQ(query_key(none), "");
}

TEST(Learned, GivesEachKeyItsNewestListWhetherLayersAreMergedOrNot) {
  std::mt19937 random(1);
  const auto word = [&] {
    std::string text;
    for (size_t left = 1 + random() % 3; left > 0; --left) text += "a \n\xC3"[random() % 4];
    return text;
  };
  using Lists = std::map<std::string, std::vector<std::string>>;
  for (size_t size = 0; size < 40; ++size) {
    Lists newest;
    std::array<std::string, 2> layers;
    for (std::string& lines : layers) {
      Lists lists;
      while (lists.size() < size) lists[word()].resize(random() % 3, word());
      for (const auto& [key, items] : lists) {
        if (items.empty()) lines += fmt::format("u{} \n", hex(key));
        for (const std::string& id : items) lines += line('u', key, id, 1);
        newest[key] = items;
      }
    }
    std::string merged;
    merge_layers({layers[0]}, {layers[1]}, [&](std::string_view lines) { merged += lines; });
    for (int probe = 0; probe < 100; ++probe) newest[word()];
    for (const Learned& learned : {Learned({{layers[0]}, {layers[1]}}, {}), learned_from(merged)}) {
      for (const auto& [key, items] : newest) ASSERT_EQ(ids(learned.history(key)), items);
    }
  }
}

TEST(Learned, DoesNotLetABestSellerGoWithEverything) {
  const std::string lines = line('V', "best", "", 1000) + line('V', "bulb", "", 22) +
                            line('V', "lamp", "", 40) + line('v', "lamp", "best", 30) +
                            line('v', "lamp", "bulb", 20);
  const Ranking partners = Learned({{lines}}, {.faded = 0.5}).for_item("lamp", Together::Viewed);
  ASSERT_THAT(ids(partners), ElementsAre("bulb", "best"));
  EXPECT_DOUBLE_EQ(partners[0].score, 10.0 / 5 / 4);
}

TEST(Learned, BoostsGrowWithEvidenceAndStayBounded) {
  const std::string lines = line('q', "lamp", "a", 1e9) + line('q', "lamp", "b", 1) +
                            line('q', "sofa", "a", 10) + line('q', "sofa", "b", 5);
  const Learned learned = learned_from(lines);
  EXPECT_NEAR(learned.boosts("lamp")[0].factor, 5, 1e-6);
  EXPECT_NEAR(learned.boosts("lamp")[1].factor, 1, 1e-6);
  EXPECT_EQ(learned.boosts(" Sofa")[0].factor, 3);
  EXPECT_EQ(learned.boosts("sofa")[1].factor, 2);
  EXPECT_TRUE(learned.boosts("sof").empty());
}

TEST(Learned, CompletesPopularQueries) {
  const std::string lines = "p \n" + line('p', "", "red hat", 1) + line('p', "", "redwood", 3) +
                            line('p', "", "rug", 2) + line('q', "red", "a", 9);
  const Learned learned = learned_from(lines);
  EXPECT_THAT(learned.popular_queries(""), ElementsAre("redwood", "rug", "red hat"));
  EXPECT_THAT(learned.popular_queries("RED"), ElementsAre("redwood", "red hat"));
  EXPECT_THAT(learned.popular_queries("red "), ElementsAre("red hat"));
}

TEST(LearningSettings, NameWhatIsWrong) {
  for (const auto& [json, field] :
       std::map<std::string, std::string>{{R"({"weights": {"click": -1}})", "click"},
                                          {R"({"weights": {"_": 1}})", "weights"},
                                          {R"({"halfLifeDays": 0})", "halfLifeDays"},
                                          {R"({"minShoppers": 1})", "minShoppers"},
                                          {R"({"halflife": 3})", "halflife"}}) {
    try {
      Settings().update(JsonDocument(json).root());
      ADD_FAILURE() << json;
    } catch (const Problem& problem) {
      EXPECT_EQ(problem.field(), field);
    }
  }
}

Estimate independent(double hits, double searches) {
  Tally tally;
  tally.shoppers = tally.searches = tally.nn = searches;
  return rate(tally, {hits, hits, hits});
}

// The figures are those of statsmodels' `wilson` and `newcomb` methods.
TEST(Rates, AgreeWithAnotherImplementation) {
  EXPECT_NEAR(independent(81, 263).low, 0.2553, 1e-4);
  EXPECT_NEAR(independent(81, 263).high, 0.3662, 1e-4);
  EXPECT_NEAR(independent(0, 20).high, 0.1611, 1e-4);
  const Estimate gap = difference(independent(56, 70), independent(48, 80));
  EXPECT_NEAR(gap.low, 0.0524, 1e-4);
  EXPECT_NEAR(gap.high, 0.3339, 1e-4);
}

TEST(Rates, CoverTheTruthWhenEachShopperSearchesAlike) {
  std::mt19937 random(2);
  constexpr int kTrials = 2000;
  int covered = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    Tally tally;
    tally.shoppers = 100;
    for (int shopper = 0; shopper < 100; ++shopper) {
      const double n = 1 + random() % 20;
      const double x =
          std::binomial_distribution(static_cast<int>(n), random() % 2 == 0 ? 0.05 : 0.55)(random);
      tally.searches += n;
      tally.nn += n * n;
      tally.clicked = {tally.clicked.x + x, tally.clicked.xx + x * x, tally.clicked.xn + x * n};
    }
    const Estimate estimate = rate(tally, tally.clicked);
    covered += estimate.low <= 0.3 && estimate.high >= 0.3 ? 1 : 0;
  }
  EXPECT_NEAR(1.0 * covered / kTrials, 0.95, 0.02);
}

}  // namespace
}  // namespace skua::learning

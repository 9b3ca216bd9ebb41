#include "core/base/parameters.hpp"

#include <gmock/gmock.h>

#include <array>

#include "problems.hpp"

namespace skua {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Parameters, ARepeatedOneIsAListOrAnError) {
  const Parameters given{{"facet", "brand"}, {"query", ""}, {"facet", "size"}};
  EXPECT_THAT(given.all("facet"), ElementsAre("brand", "size"));
  EXPECT_EQ(given.one("query"), "");
  EXPECT_EQ(given.one("Query"), std::nullopt);
  EXPECT_EQ(problem_of([&] { given.one("facet"); }).field(), "facet");
}

TEST(Parameters, AFlagIsTrueOrFalse) {
  const Parameters given{{"on", "true"}, {"off", "false"}, {"odd", "ture"}, {"bare", ""}};
  EXPECT_TRUE(given.flag("on"));
  EXPECT_FALSE(given.flag("off", true));
  EXPECT_FALSE(given.flag("absent"));
  EXPECT_TRUE(given.flag("absent", true));
  EXPECT_EQ(problem_of([&] { given.flag("odd"); }).field(), "odd");
  EXPECT_EQ(problem_of([&] { given.flag("bare"); }).field(), "bare");
}

TEST(Parameters, AnIntegerIsWholeAndWithinItsBounds) {
  const auto rows = [](const char* text) { return Parameters{{"rows", text}}.integer("rows", 10, 0, 100); };
  EXPECT_EQ(rows("0"), 0);
  EXPECT_EQ(rows("100"), 100);
  EXPECT_EQ(Parameters().integer("rows", 10, 0, 100), 10);
  for (const char* text : {"", "-1", "101", "1.5", "1e1", "5x", " 5", "18446744073709551621"}) {
    EXPECT_THAT(problem_of([&] { rows(text); }).what(), AllOf(HasSubstr("rows"), HasSubstr("0 to 100")))
        << text;
  }
}

TEST(Parameters, AChoiceDefaultsToTheFirstAndListsTheRest) {
  const Parameters given{{"wait", "all"}, {"style", "ids"}};
  EXPECT_EQ(given.choice("wait", {"none", "all"}), "all");
  EXPECT_EQ(given.choice("absent", {"none", "all"}), "none");
  EXPECT_THAT(problem_of([&] { given.choice("style", {"id", "count"}); }).what(), HasSubstr("id or count"));
}

TEST(Parameters, AMisspeltOneIsRefusedByName) {
  constexpr std::array<std::string_view, 2> kKnown{"rows", "query"};
  EXPECT_NO_THROW((Parameters{{"rows", "1"}}.allow_only(kKnown)));
  const Parameters given{{"rows", "1"}, {"qeury", "a"}};
  const Problem problem = problem_of([&] { given.allow_only(kKnown); });
  EXPECT_EQ(problem.field(), "qeury");
  EXPECT_THAT(problem.what(), HasSubstr("rows, query"));
}

}  // namespace
}  // namespace skua

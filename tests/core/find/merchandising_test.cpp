// Synonyms, stop words, rules and boosts.

#include <fmt/format.h>

#include "shop.hpp"

namespace skua::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

using Kind = find::Merchandising::Kind;

class Merchandiser : public Shop {
 protected:
  void add(Kind kind, const std::string& json) { merchandising.add(kind, "mine", JsonDocument(json).root()); }
};

TEST_F(Merchandiser, SynonymsGoOneWayOrBothAndMayHaveSeveralWords) {
  put_named({"Sofa", "Couch", "Flash drive", "USB stick", "Drive belt with flash", "Pixel", "Phone"});
  add(Kind::Synonyms, R"({"words": ["sofa", "couch"]})");
  add(Kind::Synonyms, R"({"words": ["usb stick", "flash drive", "pendrive"]})");
  add(Kind::Synonyms, R"({"from": ["phone"], "to": ["pixel"]})");
  EXPECT_EQ(ranked("couches"), "b a");
  EXPECT_EQ(ranked("sofa"), "a b");
  EXPECT_EQ(found("usb sticks"), "c d");
  EXPECT_EQ(found("pendrive"), "c d");
  EXPECT_EQ(found("phone"), "f g");
  EXPECT_EQ(found("pixel"), "f");
}

TEST_F(Merchandiser, ASynonymHoldsWithOrWithoutItsHyphen) {
  put_named({"WLAN hub", "Tee"});
  add(Kind::Synonyms, R"({"words": ["wi-fi", "wlan"]})");
  add(Kind::Synonyms, R"({"words": ["tshirt", "tee"]})");
  for (const char* query : {"wi-fi", "wi fi", "wifi"}) EXPECT_EQ(found(query), "a") << query;
  EXPECT_EQ(found("t-shirt"), "b");
}

TEST_F(Merchandiser, ASynonymOfOneLanguageNeedsNoOverrides) {
  put_named({"Handy"});
  add(Kind::Synonyms, R"({"words": ["handy", "telefon"], "lang": "de"})");
  EXPECT_EQ(ids({{"query", "telefon"}, {"lang", "de"}}), "a");
  EXPECT_EQ(ranked("telefon"), "");
}

TEST_F(Merchandiser, ARuleHoldsForTheSearchWithNoWords) {
  put_named({"A", "B", "C", "D", "E"});
  add(Kind::Rules,
      R"({"pin": ["e"], "bury": [{"ids": ["a"]}], "hide": [{"ids": ["b"]}], "boost": [{"ids": ["d"], "factor": 2}]})");
  EXPECT_EQ(ranked(""), "e d c a");
  EXPECT_EQ(search({{"rows", "1"}})["numFound"], "4");
}

TEST_F(Merchandiser, AProductThatARuleHidesGivesNoCorrection) {
  std::string body;
  for (int i = 0; i < 100; ++i)
    body += fmt::format(R"({{"id": "p{}", "name": "Zephyr console", "brand": "Soon"}})", i) + "\n";
  put(body + R"({"id": "old", "name": "Console"})");
  EXPECT_EQ(search({{"query", "zephir"}})["didYouMean"].str(), "zephyr");
  add(Kind::Rules, R"({"hide": [{"filter": "brand:Soon"}]})");
  EXPECT_FALSE(search({{"query", "zephir"}}).has("didYouMean"));
  EXPECT_FALSE(suggest({{"query", "zephir"}}).has("didYouMean"));
  EXPECT_EQ(ranked("zephyr console"), "old");
  EXPECT_EQ(search({{"query", "consol"}})["numFound"], "1");
  EXPECT_EQ(search({{"query", "konsole"}})["didYouMean"].str(), "console");
}

TEST_F(Merchandiser, StopWordsAreLeftOutUnlessThatLeavesNothing) {
  put_named({"Lamp", "Cheap trick"});
  add(Kind::StopWords, R"({"words": ["Cheap"]})");
  EXPECT_EQ(found("cheap lamp"), "a");
  EXPECT_EQ(found("cheap"), "b");
}

TEST_F(Merchandiser, ARulePinsBoostsBuriesAndHidesBetweenItsDates) {
  put_named({"Lamp", "Lamp", "Lamp", "Lamp", "Bulb"});
  patch(R"({"id": "d", "cost": 9})");
  add(Kind::Rules,
      R"({"queries": ["lamps"], "from": "2027-01-02", "until": "2027-01-03", "pin": ["gone", "e"],
      "boost": [{"filter": "cost:[5 TO *]", "factor": 2}], "bury": [{"ids": ["a"]}], "hide": [{"ids": ["b"]}]})");
  EXPECT_EQ(ranked("lamp"), "a b c d");
  catalog.now += kDay;
  EXPECT_EQ(ranked("lamp"), "e d c a");
  EXPECT_EQ(ids({{"query", "lamp"}, {"filter", "cost:9"}}), "d");
  EXPECT_EQ(ids({{"query", "lamp"}, {"sort", "id"}}), "a c d");
  EXPECT_EQ(search({{"query", "lamp"}, {"explain", "true"}})["docs"][1]["_explain"]["adjustments"],
            R"([{"cause": "rule", "name": "mine", "action": "boost", "factor": 2}])");
  catalog.now += kDay;
  EXPECT_EQ(ranked("lamp"), "a b c d");
}

TEST_F(Merchandiser, ABadDocumentNamesItsFault) {
  EXPECT_THAT(problem_of([&] { add(Kind::Synonyms, R"({"words": ["one"]})"); }), StartsWith("words: "));
  EXPECT_THAT(problem_of([&] { add(Kind::StopWords, R"({"words": ["two words"]})"); }),
              HasSubstr("one word"));
  EXPECT_THAT(problem_of([&] { add(Kind::Rules, R"({"hide": [{}]})"); }), StartsWith("hide: "));
  EXPECT_THAT(problem_of([&] { add(Kind::Rules, R"({"pin": ["a"], "until": "soon"})"); }),
              StartsWith("until: "));
}

TEST_F(Merchandiser, LearnedBoostsApplyUnlessTurnedOff) {
  put_named({"Lamp", "Lamp", "Bulb"});
  learned = [](std::string_view) { return std::vector<find::LearnedBoost>{{"b", 2}, {"c", 9}}; };
  EXPECT_EQ(ranked("lamp"), "b a");
  EXPECT_EQ(ids({{"query", "lamp"}, {"boost", "false"}}), "a b");
}

}  // namespace
}  // namespace skua::test

// What a query matches, and in which order.

#include <fmt/format.h>

#include "shop.hpp"

namespace skua::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

using Text = Shop;
using Kind = find::Merchandising::Kind;

TEST_F(Text, AModelNumberIsFoundWholeAndInParts) {
  put_named({"Phone KX-4410/B", "Phone KX-4411/B", "KX 9 holder, 4410 grams"});
  EXPECT_EQ(found("kx4410b"), "a");
  EXPECT_EQ(found("KX-4410"), "a");
  EXPECT_EQ(ranked("KX 4410"), "a c");
  EXPECT_EQ(found("4410"), "a c");
  for (const char* near : {"4412", "kx4412b", "44100"}) EXPECT_EQ(ranked(near), "") << near;
}

TEST_F(Text, AnIdOrSkuFindsItsProductFirst) {
  put(R"({"id": "other", "name": "Spare for TS-1042"})");
  put(R"({"id": "TS-1042", "name": "Trail shoe", "gtin": "04012345678901", "price": 5, "overrides": {"sku": {"W77-42": {"properties": {"size": "s"}}, "W77-43": {"properties": {"size": "m"}}}}})");
  EXPECT_EQ(ranked("ts-1042"), "TS-1042 other");
  EXPECT_EQ(ranked("04012345678901"), "TS-1042");
  EXPECT_EQ(search({{"query", "w77-43"}})["docs"].pluck("_sku"), R"(["W77-43"])");
}

TEST_F(Text, CaseAccentsWidthAndEndingsDoNotMatter) {
  put_named({"Crème fraîche", "AA battery", "Straße Smørrebrød", "ＵＳＢ hub", "Men's L’Oréal"});
  EXPECT_EQ(found("creme FRAICHE"), "a");
  EXPECT_EQ(found("cre\u0300me"), "a");
  EXPECT_EQ(found("batteries"), "b");
  EXPECT_EQ(found("strasse smorrebrod"), "c");
  EXPECT_EQ(found("usb"), "d");
  EXPECT_EQ(found("mens loreal"), "e");
}

TEST_F(Text, ACommonAbbreviationHasAPlural) {
  put_named({"Smart TV", "Mount for TVs", "Windows XP"});
  EXPECT_EQ(found("tvs"), "a b");
  EXPECT_EQ(found("tv"), "a b");
  EXPECT_EQ(found("xps"), "");
}

TEST_F(Text, JoinedAndSplitWordsAgree) {
  put_named({"Wi-Fi router", "WiFi plug", "Wi Fi camera", "Fi and wi"});
  EXPECT_EQ(found("wifi"), "a b c");
  EXPECT_EQ(found("wi-fi"), "a b c");
  EXPECT_THAT(found("wi fi"), StartsWith("a b c"));
}

TEST_F(Text, AQuantityIsFoundWithOrWithoutItsSpace) {
  put_named({"Stick 16 GB", "Card 16GB", "Disk 2.5 in, 1,000 GB", "Cable 25 m, 2.0mm"});
  EXPECT_EQ(found("16gb"), "a b");
  EXPECT_EQ(found("16 GB"), "a b");
  EXPECT_EQ(found("2.5"), "c");
  EXPECT_EQ(found("25"), "d");
  EXPECT_EQ(found("1000gb"), "c");
  EXPECT_EQ(found("2 mm"), "d");
}

TEST_F(Text, ACommaMayBeADecimalPoint) {
  put_named({"Disk 2,5 in", "Disk 2.5 in", "Sizes 2,5,8", "Cup 0,125 l"});
  EXPECT_EQ(found("2,5"), "a b");
  EXPECT_EQ(found("2.5"), "a b");
  EXPECT_EQ(found("5"), "c");
  EXPECT_EQ(found("0.125"), "d");
}

TEST_F(Text, SignsThatNameAThingAreKept) {
  put_named({"Learn C++", "Learn C#", "Learn C", "Notepad++ salt+pepper item#5", "C++11"});
  EXPECT_EQ(found("c++"), "a e");
  EXPECT_EQ(found("C#"), "b");
  EXPECT_THAT(ranked("learn c"), StartsWith("c"));
  EXPECT_EQ(found("notepad pepper salt 5 item"), "d");
}

TEST_F(Text, ChineseAndJapaneseAreCutIntoWords) {
  put_named({"男士运动鞋", "ワイヤレスイヤホン 黒", "东京的手机壳"});
  EXPECT_EQ(found("运动鞋"), "a");
  EXPECT_EQ(found("鞋"), "a");
  EXPECT_EQ(found("イヤホン"), "b");
  EXPECT_EQ(found("ｲﾔﾎﾝ"), "b");
  EXPECT_EQ(found("手机"), "c");
}

TEST_F(Text, MarkupIsNotText) {
  put(R"({"id": "a", "description": "<p class='lead'>Caf&eacute;</p><p>blend &amp; <b>r</b>oast</p><script>var secret</script> 1 < 2"})");
  EXPECT_EQ(found("cafe blend roast 2"), "a");
  for (const char* markup : {"lead", "amp", "secret", "script"}) EXPECT_EQ(found(markup), "") << markup;
}

TEST_F(Text, AnAttributeMayHoldTheSignThatEndsATag) {
  put(R"({"id": "a", "description": "<a title='Home > Garden'>Rake</a> <p id='open>Spade"})");
  EXPECT_EQ(found("rake spade"), "a");
  EXPECT_EQ(found("garden"), "");
}

TEST_F(Text, ALanguageIsSearchedStemmedAndReturned) {
  put(R"({"id": "a", "name": "Running shoe", "overrides": {"lang": {"de": {"properties": {"name": "Laufschuhe", "colour": "rot"}}}}})");
  put(R"({"id": "b", "name": "Running sock", "colour": "red"})");
  EXPECT_EQ(ranked("laufschuhe"), "");
  EXPECT_EQ(search({{"query", "laufschuhen"}, {"lang", "de-CH"}})["docs"].pluck("name"), R"(["Laufschuhe"])");
  EXPECT_FALSE(search({{"query", "laufschuhen"}, {"lang", "de"}}).has("didYouMean"));
  EXPECT_EQ(search({{"query", "socks"}, {"lang", "de"}})["docs"].pluck("name"), R"(["Running sock"])");
  EXPECT_EQ(search({{"lang", "de"}, {"facet", "colour"}})["facets"]["colour"].pluck("value"),
            R"(["red", "rot"])");
}

TEST_F(Text, AnItemsOwnTextIsStemmedInTheShoppersLanguageToo) {
  put_named({"Haus", "Häuser", "Hausschuh", "Cheval"});
  EXPECT_EQ(found("häuser"), "b");
  EXPECT_EQ(ids({{"query", "häuser"}, {"lang", "de"}}), "b a");
  EXPECT_EQ(ids({{"query", "haus"}, {"lang", "de-AT"}}), "a b");
  EXPECT_EQ(ids({{"query", "chevaux"}, {"lang", "fr"}}), "d");
}

TEST_F(Text, ARegionsTextIsSearchedThereOnly) {
  put(R"([{"id": "n"}, {"id": "s"}])", ItemType::Region);
  put(R"({"id": "a", "name": "Roll", "price": 1, "overrides": {"sku": {"x": {"properties": {"size": "1"}}, "y": {"properties": {"size": "2"}}}}})");
  const auto in = [&](const char* region, const char* query) {
    return ids({{"query", query}, {"region", region}});
  };
  patch(
      R"({"id": "a", "overrides": {"region": {"n": {"properties": {"name": "Barm", "note": "secret"}, "sku": {"y": {"properties": {"colour": "brown"}}}}}}})");
  EXPECT_EQ(in("n", "barm"), "a");
  EXPECT_EQ(in("s", "barm") + in("", "barm") + in("s", "barms"), "");
  EXPECT_EQ(search({{"query", "brown"}, {"region", "n"}})["docs"].pluck("_sku"), R"(["y"])");
  const size_t docs = index.size(ItemType::Product).docs;
  patch(R"({"id": "a", "overrides": {"region": {"n": {"properties": {"price": 2}}}}})");
  EXPECT_EQ(index.size(ItemType::Product).docs, docs);
  patch(R"({"id": "a", "brand": "Acme"})");
  EXPECT_EQ(in("n", "acme barm secret"), "a");
  audience.outsider = true;
  EXPECT_EQ(in("n", "secret"), "");
  patch(R"({"id": "a", "overrides": {"region": {"n": null}}})");
  EXPECT_EQ(in("n", "barm"), "");
}

TEST_F(Text, AHiddenVariantGivesNoPriceAndNoCorrection) {
  put(R"({"id": "a", "price": 5, "overrides": {"sku": {"x": {"properties": {"colour": "purple"}}, "y": {"properties": {"colour": "crimson", "price": 1, "hidden": true}}}}})");
  EXPECT_EQ(search({{"query", "purpel"}})["didYouMean"].str(), "purple");
  EXPECT_FALSE(search({{"query", "crimsen"}}).has("didYouMean"));
  EXPECT_EQ(search({})["docs"].pluck("min_price"), "[5]");
}

TEST_F(Text, AHiddenVariantsWordIsAsIfNoItemHadIt) {
  put(R"([{"id": "a", "name": "Shirt", "overrides": {"sku": {"x": {"properties": {"colour": "purple"}}, "y": {"properties": {"colour": "crimson", "hidden": true}}}}},
          {"id": "b", "name": "Crimsen"}])");
  EXPECT_EQ(search({{"query", "crimson"}})["didYouMean"].str(), "crimsen");
  put(R"({"id": "b", "name": "Crimson hat"})");
  const Doc reply = search({{"query", "purple crimson shirt"}, {"explain", "true"}});
  EXPECT_EQ(reply["docs"][0]["_explain"]["missing"], R"(["crimson"])");
  EXPECT_EQ(found("crimson shirt"), "");
  EXPECT_EQ(search({{"query", "crimson shirt"}, {"sort", "id"}})["docs"][0]["_droppedWords"],
            R"(["crimson"])");
}

TEST_F(Text, AnItemHiddenInARegionDoesNotKeepWordsFromBeingDroppedThere) {
  put(R"([{"id": "n"}, {"id": "s"}])", ItemType::Region);
  put(R"([{"id": "a", "name": "Wool hat", "overrides": {"region": {"n": {"properties": {"hidden": true}}}}},
          {"id": "b", "name": "Straw hat"}])");
  EXPECT_EQ(ids({{"query", "wool hat"}, {"region", "s"}}), "a");
  EXPECT_EQ(ids({{"query", "wool hat"}, {"region", "n"}}), "b");
  EXPECT_EQ(search({{"query", "wool hat"}, {"region", "n"}})["droppedWords"], R"(["wool"])");
}

TEST_F(Text, ATypoIsForgivenOnlyWhereTheWordIsUnknown) {
  put_named({"Headphones", "Shirt", "Skirt"});
  EXPECT_EQ(ranked("headphnes"), "a");
  EXPECT_EQ(search({{"query", "haedphones"}})["didYouMean"].str(), "headphones");
  EXPECT_EQ(ranked("shirt"), "b");
}

TEST_F(Text, AShortWordWithAnotherFirstLetterIsAnotherWord) {
  put_named({"Ridge", "Bridge", "Monitor"});
  EXPECT_EQ(ranked("fridge"), "");
  for (const char* slip : {"onitor", "nonitor", "omnitor", "mmonitor"}) EXPECT_EQ(ranked(slip), "c") << slip;
}

TEST_F(Text, ACorrectionOrSuggestionIsSpeltAsAShownItemHasIt) {
  put(R"([{"id": "a", "name": "Gliding Crëme"}, {"id": "b", "name": "Glide crème"}])");
  const auto meant = [&](const char* query) {
    const Doc reply = search({{"query", query}});
    return reply.has("didYouMean") ? reply["didYouMean"].str() : "";
  };
  EXPECT_EQ(meant("glidng"), "gliding");
  merchandising.add(Kind::Rules, "r", JsonDocument(R"({"hide": [{"ids": ["a"]}]})").root());
  for (const char* change : {R"({"id": "a", "price": 1})", R"({"id": "a", "hidden": true})"}) {
    patch(change);
    EXPECT_EQ(meant("glidng"), "");
    EXPECT_EQ(ranked("glidng"), "");
    EXPECT_EQ(meant("cremme"), "crème");
    EXPECT_EQ(suggest({{"query", "cre"}})["suggestions"].pluck("text"), R"(["crème"])");
  }
  put(R"({"id": "c", "note": "gliding", "overrides": {"sku": {"x": {"properties": {"colour": "glides"}}, "y": {"properties": {"colour": "gliding", "hidden": true}}}}})");
  EXPECT_EQ(meant("glidng"), "gliding");
  audience.outsider = true;
  EXPECT_EQ(meant("glidng"), "");
}

TEST_F(Text, AnExactMatchComesBeforeTheCorrectionsOfARareWord) {
  for (int i = 0; i < 30; ++i) put(fmt::format(R"({{"id": "p{}", "name": "Headphones"}})", i));
  put(R"({"id": "odd", "name": "A long name", "description": "Comes with headphnes"})");
  EXPECT_THAT(ranked("headphnes"), StartsWith("odd p0"));
}

TEST_F(Text, WordsAreDroppedOnlyWhenNeededAndTheReplySaysSo) {
  put_named({"Red wool hat", "Blue wool sock"});
  EXPECT_FALSE(search({{"query", "wool hat"}}).has("droppedWords"));
  EXPECT_EQ(ranked("hat of wool"), "a");
  EXPECT_EQ(ranked("purple wool hat"), "a");
  EXPECT_EQ(search({{"query", "purple wool hat"}})["droppedWords"], R"(["purple"])");
  EXPECT_EQ(found("purple wool hat"), "");
  EXPECT_EQ(ranked("?!"), "");
  EXPECT_EQ(ranked("*"), "a b");
}

TEST_F(Text, OnlyWhatTheBestPartialMatchLacksIsDropped) {
  put_named({"Red cotton sock", "Backpack", "Blue hiking backpack", "Red wool sock"});
  const Doc first = search({{"query", "red backpack"}, {"rows", "1"}});
  EXPECT_EQ(first["droppedWords"], R"(["red"])");
  EXPECT_EQ(first["numFound"], "2");
  const Doc second = search({{"query", "red backpack"}, {"rows", "1"}, {"cursor", first["cursor"].str()}});
  EXPECT_EQ(second["droppedWords"], R"(["red"])");
  EXPECT_EQ(second["numFound"], "2");
  EXPECT_EQ(second["docs"].pluck("id"), R"(["c"])");
}

TEST_F(Text, AFewCompleteMatchesAreFollowedByOnesThatSayWhatTheyLack) {
  std::vector<std::string> filler;
  filler.reserve(3000);
  for (int i = 0; i < 3000; ++i) filler.push_back(fmt::format(R"({{"id": "p{}", "name": "Red sock"}})", i));
  put(fmt::format("[{}]", fmt::join(filler, ",")));
  put_named({"Red backpack", "Backpack"});
  const Doc reply = search({{"query", "red backpack"}});
  EXPECT_EQ(reply["docs"].pluck("id"), R"(["a", "b"])");
  EXPECT_EQ(reply["droppedWords"], R"(["red"])");
  EXPECT_FALSE(reply["docs"][0].has("_droppedWords"));
  EXPECT_EQ(reply["docs"][1]["_droppedWords"], R"(["red"])");
}

TEST_F(Text, ACodeOrAnAlternativeDoesNotMakeAWordTheThingItself) {
  put_named({"Laptop 1394a Adapter Card", "Laptop / Notebook Power Cord", "Laptop PS2 AT Power Supply 300 W",
             "Laptop & Monitor Arm", "Acme Swift 3 thin and light gaming laptop 15 inch",
             "Acme Swift 5 slim gaming laptop / Intel Core / 16 GB"});
  EXPECT_THAT(ranked("laptop"), testing::MatchesRegex("[ef] [ef] .*"));
}

TEST_F(Text, AnInchMarkInANameIsTheWord) {
  put_named({R"x(Monitor 68.6 cm (27"))x", "27” monitor", R"(Poster "Club 27")", "Poster “Club 27”"});
  EXPECT_EQ(found("27 inch"), "a b");
  EXPECT_EQ(found("27-inch monitor"), "a b");
  EXPECT_EQ(found("27"), "a b c d");
}

TEST_F(Text, TheThingItselfRanksAboveItsAccessories) {
  put_named({"Laptop bag", "Charger for laptop", "Laptop charger 65 W",
             "Acme Swift 14 inch laptop, 16 GB, silver", "Acme gaming laptop"});
  patch(R"({"id": "a", "description": "A laptop bag for any laptop"})");
  EXPECT_THAT(ranked("laptop"), testing::MatchesRegex("[de] [de] .*"));
  EXPECT_THAT(ranked("laptop bag"), StartsWith("a"));
}

TEST_F(Text, TheThingItselfRanksFirstHoweverItsNameIsOrdered) {
  put_named({"Laptop Bag", "Laptop 15 inch Power Adapter", "Vivobook Laptop 15 inch", "Laptop 16GB RAM"});
  EXPECT_THAT(ranked("laptop"), testing::MatchesRegex("c [bd] [bd] a"));
  put(R"([{"id": "x", "name": "Kettle descaler", "brand": "Acme"}, {"id": "y", "name": "Kettle Acme Swift", "brand": "Acme"}])");
  EXPECT_EQ(ranked("kettle"), "y x");
  put(R"([{"id": "v", "name": "Rack Co bike rack", "brand": "Rack Co"}, {"id": "w", "name": "A light folding city bike"}])");
  EXPECT_EQ(ranked("bike"), "w v");
}

TEST_F(Text, ASeriesWithItsNumberIsNoAccessory) {
  put_named(
      {"Tent pegs", "Tent pole 2 m", "Acme Tent Alpine 2", "Acme Tent Ridge 3, green", "Acme dome tent"});
  EXPECT_THAT(ranked("tent"), testing::MatchesRegex("e [cd] [cd] [ab] [ab]"));
}

TEST_F(Text, AWordThatOnlyAccessoriesHaveFindsWhatTheyAreFor) {
  std::vector<std::string> names(10, "Couch cover");
  names.insert(names.end(), {"Couch/sofa cover", "Cover for sofa / couch", "Couch pad, sofa pad",
                             "Couch guard sofa cover", "Sofa cover", "Corner sofa"});
  put_named(names);
  const Doc reply = search({{"query", "couch"}});
  EXPECT_EQ(reply["docs"][0]["name"].str(), "Corner sofa");
  EXPECT_EQ(reply["relatedWords"], R"(["sofa"])");
  EXPECT_EQ(reply["numFound"], "15");
  EXPECT_EQ(search({{"query", "cuoch"}})["docs"][0]["name"].str(), "Corner sofa");
  EXPECT_EQ(search({{"query", "couch"}, {"match", "all"}})["numFound"], "14");
  EXPECT_FALSE(search({{"query", "couch cover"}}).has("relatedWords"));
  merchandising.add(Kind::Rules, "r", JsonDocument(R"({"hide": [{"ids": ["p"]}]})").root());
  EXPECT_FALSE(search({{"query", "couch"}}).has("relatedWords"));
  put(R"({"id": "w", "name": "Sofa"})");
  EXPECT_TRUE(search({{"query", "couch"}}).has("relatedWords"));
  put(R"([{"id": "x", "name": "Couch"}, {"id": "y", "name": "Couch"}])");
  EXPECT_FALSE(search({{"query", "couch"}}).has("relatedWords"));
}

TEST_F(Text, ACategorysNameFindsItsProductsAndThoseBelow) {
  put(R"([{"id": "l", "name": "Lipsticks"}, {"id": "m", "name": "Matte", "parent_id": "l"},
          {"id": "d", "name": "Nails & Hands"}, {"id": "s", "name": "Soap", "parent_id": "d"}])",
      ItemType::Category);
  put(R"([{"id": "a", "name": "Rouge", "categories": ["m"]}, {"id": "b", "name": "Lipstick case"},
          {"id": "c", "name": "File", "categories": ["d"]}, {"id": "e", "name": "Bar", "categories": ["s"]}])");
  EXPECT_EQ(ranked("lipstick"), "a b");
  EXPECT_EQ(found("matte rouge lipstick"), "a");
  EXPECT_EQ(found("nail"), "c");
  EXPECT_EQ(found("saop"), "e");
  EXPECT_EQ(suggest({{"query", "mat"}})["suggestions"], R"([{"text": "matte", "count": 1}])");
  patch(
      R"({"id": "m", "name": "Gloss", "parent_id": null, "overrides": {"lang": {"de": {"properties": {"name": "Glanz"}}}}})",
      ItemType::Category);
  EXPECT_EQ(found("gloss"), "a");
  EXPECT_EQ(ids({{"query", "glanz"}, {"lang", "de"}}), "a");
  EXPECT_EQ(found("lipstick") + found("matte") + found("glanz"), "b");
}

TEST_F(Text, ACategoryThatTheQueryNamesRaisesItsProducts) {
  put(R"([{"id": "l", "name": "Laptops"}, {"id": "b", "name": "Laptop bags"}])", ItemType::Category);
  put(R"([{"id": "bag", "name": "Laptop sleeve", "categories": ["b"]}, {"id": "pc", "name": "Surface Laptop Studio", "categories": ["l"]}])");
  EXPECT_EQ(ranked("laptop"), "pc bag");
  EXPECT_THAT(search({{"query", "labtop"}, {"explain", "true"}})["docs"][0]["_explain"]["adjustments"].json(),
              testing::HasSubstr("category"));
  patch(R"({"id": "b", "parent_id": "l"})", ItemType::Category);
  patch(R"({"id": "bag", "name": "Slim for any laptop"})");
  patch(R"({"id": "pc", "name": "Swift 3"})");
  EXPECT_EQ(ranked("laptop"), "pc bag");
  EXPECT_EQ(search({{"query", "laptop"}, {"explain", "true"}})["docs"][1]["_explain"]["adjustments"], "[]");
}

TEST_F(Text, ACategoryOfThingsDoesNotBringInWhatIsForThem) {
  put(R"([{"id": "p", "name": "Phones"}, {"id": "u", "name": "Unlocked", "parent_id": "p"},
          {"id": "x", "name": "Phone accessories", "parent_id": "p"}, {"id": "c", "name": "Cases", "parent_id": "x"},
          {"id": "t", "name": "Tea"}, {"id": "b", "name": "Tea bags", "parent_id": "t"}])",
      ItemType::Category);
  put(R"([{"id": "a", "name": "Pixel", "categories": ["u"]}, {"id": "b", "name": "Shell", "categories": ["c"]},
          {"id": "c", "name": "Assam", "categories": ["b"]}, {"id": "d", "name": "Sencha", "categories": ["t"]}])");
  EXPECT_EQ(found("phone"), "a");
  EXPECT_EQ(suggest({{"query", "phon"}})["suggestions"].pluck("count"), "[1]");
  EXPECT_EQ(found("phone case"), "b");
  EXPECT_EQ(ranked("case for phone"), "b");
  EXPECT_EQ(found("tea"), "c d");
}

TEST_F(Text, APhraseAndAnExactNameComeFirst) {
  put_named({"Wine glass, red", "Dry red wine bottle", "Red wine"});
  put(R"({"id": "d", "name": "Corkscrew", "description": "Opens red wine"})");
  EXPECT_THAT(ranked("red wine"), StartsWith("c b"));
}

TEST_F(Text, WordsOfDifferentVariantsDoNotMatchTogether) {
  put(R"({"id": "a", "name": "Shirt", "colour": "red", "overrides": {"sku": {"one": {"properties": {"size": "small"}}, "two": {"properties": {"colour": "blue", "size": "medium"}}}}})");
  EXPECT_EQ(found("red medium"), "");
  EXPECT_EQ(search({{"query", "red shirt small"}})["docs"].pluck("_sku"), R"(["one"])");
  EXPECT_EQ(ids({{"query", "blue"}, {"filter", "size:small"}}), "");
}

TEST_F(Text, TheSizeSIsNoPluralEnding) {
  put(R"({"id": "a", "name": "Shirt", "overrides": {"sku": {"one": {"properties": {"colour": "red", "size": "M"}}, "two": {"properties": {"colour": "blue", "size": "S"}}}}})");
  EXPECT_EQ(found("red S"), "");
  EXPECT_EQ(found("blue S"), "a");
  EXPECT_EQ(search({{"query", "shirt s"}})["docs"].pluck("_sku"), R"(["two"])");
  put_named({"Model S", "Model X"});
  EXPECT_EQ(found("model-s"), "a");
}

TEST_F(Text, HighlightsAreEscapedAndCutToAPassage) {
  put(fmt::format(
      R"({{"id": "a", "name": "<img> Crème & batteries", "description": "{0} <i>battery</i> {0}"}})",
      fmt::join(std::vector<std::string>(100, "filler"), " ")));
  const Doc marks = search({{"query", "creme battery"}, {"highlight", "true"}})["docs"][0]["_highlights"];
  EXPECT_EQ(marks["name"].str(), "&lt;img&gt; <mark>Crème</mark> &amp; <mark>batteries</mark>");
  EXPECT_THAT(marks["description"].str(), testing::MatchesRegex("…[filer ]+<mark>battery</mark>[filer ]+…"));
  EXPECT_LT(marks["description"].str().size(), 300);
}

TEST_F(Text, SuggestionsFinishTheLastWordWithWhatCanBeFound) {
  put_named(
      {"Sony headphones", "Sony headphones blue", "Sony headset", "Acme heater", "Phone KX-4410/B", "Crème"});
  EXPECT_EQ(suggest({{"query", "Sony hea"}})["suggestions"],
            R"([{"text": "sony headphones", "count": 2}, {"text": "sony headset", "count": 1}])");
  EXPECT_EQ(suggest({{"query", "sony hea"}})["numFound"], "3");
  EXPECT_EQ(suggest({{"query", "kx-44"}})["suggestions"].pluck("text"), R"(["kx-4410/b"])");
  EXPECT_EQ(suggest({{"query", "cre"}})["suggestions"].pluck("text"), R"(["crème"])");
  EXPECT_EQ(suggest({{"query", "haeter"}})["suggestions"].pluck("text"), R"(["heater"])");
  EXPECT_EQ(suggest({{"query", "Sony "}})["suggestions"].pluck("text"),
            R"(["sony headphones", "sony headset"])");
  patch(R"({"id": "d", "hidden": true})");
  EXPECT_EQ(suggest({{"query", "heat"}})["suggestions"], "[]");
}

TEST_F(Text, PopularQueriesAreSuggestedFirstIfTheyFindSomething) {
  put_named({"Red lamp", "Lamp", "Ladder"});
  patch(R"({"id": "c", "note": "lapsed"})");
  popular = [](std::string_view) { return std::vector<std::string>{"lapsed", "lampp", "lamp red", "lamp"}; };
  audience.outsider = true;
  EXPECT_EQ(
      suggest({{"query", "la"}})["suggestions"],
      R"([{"text": "lamp red", "count": 1}, {"text": "lamp", "count": 2}, {"text": "ladder", "count": 1}])");
  EXPECT_EQ(suggest({{"query", "la"}, {"boost", "false"}})["suggestions"].pluck("text"),
            R"(["lamp", "ladder"])");
}

TEST_F(Text, ASuggestionHoldsForOneVariantThatIsShown) {
  put(R"({"id": "a", "overrides": {"sku": {"one": {"properties": {"colour": "red", "size": "small"}}, "two": {"properties": {"colour": "blue", "size": "short"}}, "zero": {"properties": {"colour": "green", "hidden": true}}}}})");
  EXPECT_EQ(suggest({{"query", "red s"}})["suggestions"], R"([{"text": "red small", "count": 1}])");
  EXPECT_EQ(suggest({{"query", "s"}, {"filter", "colour:blue"}})["suggestions"].pluck("text"),
            R"(["short"])");
  EXPECT_EQ(suggest({{"query", "gre"}})["suggestions"], "[]");
}

TEST_F(Text, AnOutsiderLearnsNothingOfPrivateProperties) {
  put(R"({"id": "a", "name": "Import lamp", "note": "clearance imported", "cost": 3})");
  EXPECT_EQ(ranked("clearence"), "a");
  audience.outsider = true;
  EXPECT_EQ(search({{"query", "clearance"}}), search({{"query", "clearence"}}));
  EXPECT_EQ(ranked("clearance"), "");
  EXPECT_EQ(suggest({{"query", "clea"}})["suggestions"], "[]");
  EXPECT_EQ(suggest({{"query", "imp"}})["suggestions"].pluck("text"), R"(["import"])");
  EXPECT_THAT(search({{"query", "import"}, {"highlight", "true"}, {"explain", "true"}}).json(),
              testing::Not(testing::ContainsRegex("note|cost")));
  for (const char* parameter : {"filter", "facet", "sort", "fl"}) {
    std::string unknown = refusal({{parameter, "nope"}});
    for (size_t at = 0; (at = unknown.find("nope")) != std::string::npos;) unknown.replace(at, 4, "cost");
    EXPECT_EQ(refusal({{parameter, "cost"}}), unknown);
    EXPECT_THAT(unknown, HasSubstr("is not a property"));
  }
  const std::vector<std::string> granted{"note"};
  audience.granted = granted;
  EXPECT_EQ(ranked("clearance"), "a");
}

}  // namespace
}  // namespace skua::test

// What PUT, PATCH and delete do to an item, and the deltas that they give.

#include <algorithm>

#include "core/catalog/fixture.hpp"
#include "support/model.hpp"

namespace skua::test {
namespace {

constexpr const char* kShoe = R"({"id": "A", "name": "Trail shoe", "price": 89.90, "colour": "red",
  "overrides": {"sku": {"A-42": {"properties": {"size": "42", "price": 79.90}}},
                "lang": {"de": {"properties": {"name": "Laufschuh"}}},
                "region": {"north": {"properties": {"price": 84, "stock": 3},
                                     "sku": {"A-42": {"properties": {"stock": 0}}}}}}})";

using Writes = EngineTest;

TEST_F(Writes, ViewShowsWhatWasPutWithItsDerivedProperties) {
  EXPECT_EQ(outcome(put(kShoe)), "changed=1");
  EXPECT_EQ(without_derived(item("A")).without({"available"}), kShoe);
  EXPECT_EQ(item("A").only({"available", "effective_price", "on_sale", "min_price", "max_price"}),
            R"({"available": true, "effective_price": 89.9, "on_sale": false,
                "min_price": 79.9, "max_price": 79.9})");
  EXPECT_EQ(changes()[0], item("A"));
}

TEST_F(Writes, TheSameItemSpeltDifferentlyIsNoChange) {
  put(R"({"id": "A", "price": 12.5, "extra": {"a": 1, "b": 2}, "sale_end": "2030-01-01"})");
  deltas();
  EXPECT_EQ(outcome(put(R"({"sale_end":"2030-01-01T01:00:00+01:00","extra":{"b":2.0,"a":1},"price":"12.50",
                            "id":"A","name":null,"_errors":[]})")),
            "unchanged=1");
  EXPECT_EQ(deltas(), "[]");
}

TEST_F(Writes, PutReplacesThePropertiesAndOnlyTheKindsOfOverrideThatItNames) {
  put(kShoe);
  deltas();
  put(R"({"id": "A", "name": "Trail shoe", "price": 89.9, "overrides": {"lang": {"fr": {}}}})");
  EXPECT_EQ(changes(),
            R"([{"colour": null, "overrides": {"lang": {"de": null, "fr": {"properties": {}}}}}])");
  EXPECT_EQ(item("A")["overrides"].without({"lang"}), Doc(kShoe)["overrides"].without({"lang"}));

  put(R"({"id": "A", "name": "Trail shoe", "price": 89.9, "overrides": {"region": {}}})");
  EXPECT_EQ(changes(), R"([{"overrides": {"region": null}}])");
  EXPECT_FALSE(item("A")["overrides"].has("region"));
}

TEST_F(Writes, FieldsLimitsAPutToThoseProperties) {
  put(kShoe);
  deltas();
  write(slice(Method::Put, R"({"id": "A", "brand": "Acme", "name": "Other"})", ItemType::Product,
              {"brand", "colour"}));
  EXPECT_EQ(changes(), R"([{"brand": "Acme", "colour": null}])");
}

TEST_F(Writes, APatchOfOnePriceIsADeltaOfOnlyThatPrice) {
  put(R"({"id": "B", "name": "Sock", "price": 5})");
  put(kShoe);
  deltas();
  patch(R"({"id": "B", "name": "Sock", "price": 4})");
  patch(R"({"id": "A", "overrides": {"region": {"north": {"properties": {"price": 80}}}}})");
  EXPECT_EQ(changes(),
            R"([{"price": 4}, {"overrides": {"region": {"north": {"properties": {"price": 80}}}}}])");
}

TEST_F(Writes, PatchMergesIntoJsonAndReplacesLists) {
  put(R"({"id": "A", "categories": ["x", "y"], "extra": {"a": 1, "b": {"c": 2, "d": 3}}})");
  deltas();
  patch(R"({"id": "A", "categories": ["z"], "extra": {"a": 1, "b": {"c": null}}})");
  EXPECT_EQ(item("A")["extra"], R"({"a": 1, "b": {"d": 3}})");
  EXPECT_EQ(changes(), R"([{"categories": ["z"], "extra": {"b": {"c": null}}}])");
}

TEST_F(Writes, NullRemovesAtEveryLevel) {
  put(kShoe);
  patch(R"({"id": "A", "colour": null, "overrides": {"lang": null, "sku": {"A-42": {"properties": null}},
            "region": {"north": {"properties": {"stock": null}, "sku": {"A-42": null}}}}})");
  EXPECT_FALSE(item("A").has("colour"));
  EXPECT_EQ(item("A")["overrides"],
            R"({"sku": {"A-42": {"properties": {}}}, "region": {"north": {"properties": {"price": 84}}}})");
  patch(R"({"id": "A", "overrides": null})");
  EXPECT_FALSE(item("A").has("overrides"));
  EXPECT_EQ(outcome(patch(R"({"id": "A", "overrides": {"sku": {"new": {"properties": {"price": null}}}}})")),
            "unchanged=1");
}

TEST_F(Writes, PatchCreatesNoItem) {
  EXPECT_EQ(outcome(patch(R"({"id": "A", "price": 1})")), "rejected=1 A/id/unknown_id");
  put("{\"id\": \"A\"}\n{\"id\": \"A\", \"_delete\": true}");
  EXPECT_EQ(outcome(patch(R"({"id": "A"})")), "rejected=1 A/id/unknown_id");
}

TEST_F(Writes, PutDeletePutInOneBatchLeavesOnlyTheLastPut) {
  const std::string body =
      fmt::format(R"([{}, {{"id": "A", "_delete": true}}, {{"id": "A", "name": "New"}}])", kShoe);
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(outcome(put(body)), "changed=3");
    EXPECT_EQ(item("A"), R"({"id": "A", "name": "New", "available": true, "on_sale": false})");
    EXPECT_EQ(deltas().pluck("op"), R"(["upsert", "delete", "upsert"])");
  }
}

TEST_F(Writes, DeletingWhatIsNotThereIsNoChange) {
  EXPECT_EQ(outcome(put(R"({"id": "A", "_delete": true})")), "unchanged=1");
  EXPECT_EQ(deltas(), "[]");
  EXPECT_EQ(store.count(ItemType::Product), 0);
}

TEST_F(Writes, AvailabilityFollowsStockUnlessItIsSet) {
  put(R"({"id": "A", "stock": 1})");
  deltas();
  patch(R"([{"id": "A", "stock": 0}, {"id": "A", "available": true}, {"id": "A", "stock": -1},
            {"id": "A", "available": null}, {"id": "A", "stock": null}])");
  EXPECT_EQ(changes(), R"([{"stock": 0, "available": false}, {"available": true}, {"stock": -1},
                           {"available": false}, {"stock": null, "available": true}])");
}

TEST_F(Writes, AViewedItemCanBePutBackWithoutPinningItsAvailability) {
  put(R"({"id": "A", "price": 5, "sale_price": 4, "stock": 2})");
  EXPECT_EQ(outcome(put(view("A"))), "unchanged=1");
  patch(R"({"id": "A", "stock": 0})");
  EXPECT_EQ(item("A")["available"], "false");
  patch(R"({"id": "A", "on_sale": true, "available": true})");
  EXPECT_EQ(item("A")["available"], "true");
}

TEST_F(Writes, ARemovedRegionHidesItsOverridesUntilItReturns) {
  put(R"({"id": "A", "price": 5, "overrides": {"region": {"north": {"properties": {"sale_price": 1}},
                                                          "south": {"properties": {"price": 2}}}}})");
  const Doc whole = item("A");
  put(R"({"id": "north", "_delete": true})", ItemType::Region);
  EXPECT_EQ(item("A")["overrides"], R"({"region": {"south": {"properties": {"price": 2}}}})");
  put(R"({"id": "south", "_delete": true})", ItemType::Region);
  EXPECT_FALSE(item("A").has("overrides"));
  put(R"([{"id": "south"}, {"id": "north"}])", ItemType::Region);
  EXPECT_EQ(item("A"), whole);
}

TEST_F(Writes, RegionsAreLimited) {
  bench.settings.max_regions = 2;
  EXPECT_EQ(outcome(put(R"([{"id": "west"}, {"id": "north", "name": "N"}])", ItemType::Region)),
            "changed=1 rejected=1 west//too_many_regions");
}

TEST_F(Writes, OneStorePriceSharesTheMemoryOfTheOtherStores) {
  std::string regions;
  std::vector<std::string> offers;
  for (int i = 0; i < 2000; ++i) {
    regions += fmt::format("{{\"id\": \"s{}\"}}\n", i);
    offers.push_back(fmt::format(R"("s{0}": {{"properties": {{"price": {0}}}}})", i));
  }
  put(regions, ItemType::Region);
  put(fmt::format(R"({{"id": "A", "overrides": {{"region": {{{}}}}}}})", fmt::join(offers, ",")));
  const ItemPtr before = store.find(ItemType::Product, "A");
  patch(R"({"id": "A", "overrides": {"region": {"s1000": {"properties": {"price": 1}}}}})");
  const ItemPtr after = store.find(ItemType::Product, "A");

  size_t copied = 0;
  for (const Chunk& chunk : after->offers) {
    const auto is_same = [&](const Chunk& old) { return old.same_as(chunk); };
    if (std::ranges::none_of(before->offers, is_same)) copied += chunk.bytes().size();
  }
  EXPECT_THAT(copied, testing::AllOf(testing::Gt(0), testing::Lt(4096)));
  EXPECT_EQ(item("A")["overrides"]["region"].size(), 2000);
  EXPECT_EQ(item("A")["overrides"]["region"]["s1000"]["properties"], R"({"price": 1})");
}

using Versions = EngineTest;

TEST_F(Versions, AreKeptForEachProperty) {
  put(R"({"id": "A"})");
  patch(R"({"id": "A", "_version": 7, "price": 7})");
  EXPECT_EQ(outcome(patch(R"({"id": "A", "_version": 6, "price": 6, "stock": 6})")), "changed=1");
  EXPECT_EQ(item("A").only({"price", "stock"}), R"({"price": 7, "stock": 6})");
  EXPECT_EQ(outcome(patch(R"({"id": "A", "_version": 5, "price": 5})")), "stale=1");
}

TEST_F(Versions, APutStampsAbsentPropertiesToo) {
  put(R"({"id": "A", "_version": 7, "overrides": {"sku": {}}})");
  EXPECT_EQ(outcome(patch(R"({"id": "A", "_version": 6, "price": 6, "overrides": {"sku": {"a": {}}}})")),
            "stale=1");
  EXPECT_EQ(outcome(patch(R"({"id": "A", "_version": 6, "overrides": {"lang": {"de": {}}}})")), "changed=1");
}

TEST_F(Versions, AWriteThatChangesNothingStillRaisesTheVersion) {
  put(R"({"id": "A", "_version": 1, "price": 1})");
  EXPECT_EQ(outcome(patch(R"({"id": "A", "_version": 9, "price": 1})")), "unchanged=1");
  EXPECT_EQ(outcome(patch(R"({"id": "A", "_version": 5, "price": 5})")), "stale=1");
}

TEST_F(Versions, TiesAndUnversionedWritesApplyInOrderAndLowerNothing) {
  put(R"({"id": "A", "_version": 7, "price": 1})");
  EXPECT_EQ(outcome(put(R"([{"id": "A", "_version": 7, "price": 2}, {"id": "A", "price": 3},
                            {"id": "A", "_version": 6, "price": 4}])")),
            "changed=2 stale=1");
  EXPECT_EQ(item("A")["price"], "3");
}

TEST_F(Versions, ARemovedOverrideLeavesNoValueBehind) {
  put(R"({"id": "A"})");
  patch(R"([{"id": "A", "_version": 9, "overrides": {"sku": {"a": {"properties": {"price": null}}}}},
            {"id": "A", "overrides": {"sku": {"a": {"properties": {"price": 1}}}}},
            {"id": "A", "_version": 5, "overrides": {"sku": {"a": null}}}])");
  EXPECT_FALSE(item("A").has("overrides"));
}

TEST_F(Versions, ADeleteOutranksLatePutsUntilItsTombstoneExpires) {
  put(R"({"id": "A", "_delete": true, "_version": 9})");
  now += 29 * kDay;
  EXPECT_TRUE(run(sweep_tombstones(ItemType::Product)).empty());
  EXPECT_EQ(outcome(put(R"({"id": "A", "_version": 8})")), "stale=1");
  now += kDay;
  EXPECT_EQ(outcome(put(R"({"id": "A", "_version": 8})")), "changed=1");
}

TEST_F(Versions, AnExpiredTombstoneGivesUpItsNumber) {
  put(R"([{"id": "A", "name": "old"}, {"id": "A", "_delete": true, "_version": 9}])");
  now += 30 * kDay;
  run(sweep_tombstones(ItemType::Product));
  EXPECT_EQ(store.find(ItemType::Product, "A"), nullptr);
  put(R"({"id": "B", "_version": 1})");
  EXPECT_EQ(store.size(ItemType::Product), 1);
  EXPECT_EQ(item("B"), R"({"id": "B", "available": true, "on_sale": false})");
}

using Shortcut = EngineTest;

bool is_recognised(const Slice& slice) { return slice.records.at(0).hint != kNoItem; }

TEST_F(Shortcut, SkipsParsingARepeatedPutUntilSomethingElseWrites) {
  put(kShoe);
  const Slice repeat = slice(Method::Put, kShoe);
  EXPECT_TRUE(is_recognised(repeat));
  EXPECT_TRUE(repeat.edits.empty());
  EXPECT_EQ(outcome(write(repeat)), "unchanged=1");

  patch(R"({"id": "A", "price": 1})");
  EXPECT_FALSE(is_recognised(slice(Method::Put, kShoe)));
  EXPECT_EQ(outcome(write(repeat)), "changed=1") << "a hint must be checked again in order";
  EXPECT_EQ(item("A")["price"], "89.9");
}

TEST_F(Shortcut, DoesNotHoldWhenTheSameBytesMeanSomethingElse) {
  put(kShoe);
  EXPECT_FALSE(is_recognised(slice(Method::Patch, kShoe)));
  EXPECT_FALSE(is_recognised(slice(Method::Put, kShoe, ItemType::Product, {"name"})));
  put(R"({"B": {"name": "x"}})");
  EXPECT_EQ(outcome(put(R"({"C": {"name": "x"}})")), "changed=1");

  put(R"({"id": "north", "_delete": true})", ItemType::Region);
  EXPECT_EQ(outcome(put(kShoe)), "rejected=1 A/overrides/unknown_region");

  put(R"({"id": "D"})");
  Property unit = custom("unit", Tag::String);
  unit.default_value = {Tag::String, "piece"};
  define(unit);
  EXPECT_EQ(outcome(put(R"({"id": "D"})")), "changed=1");
}

TEST_F(Shortcut, NeverTakesABrokenOrStaleRecordForARepeat) {
  put(R"({"id": "A", "_version": 9, "price": 9})");
  patch(R"({"id": "A", "name": "no digest"})");
  EXPECT_EQ(outcome(put("[")), "rejected=1 //invalid_json");
  for (int round = 0; round < 2; ++round)
    EXPECT_EQ(outcome(put(R"({"id": "A", "_version": 8, "price": 8})")), "stale=1");
}

TEST_F(Shortcut, ARepeatCountsAsTheLastWriteOfEachValue) {
  put(kShoe);
  const Tick tick = put(kShoe).head.first_tick;
  const ItemPtr settled = store.slot(ItemType::Product, 0).settled();
  EXPECT_EQ(settled->written, tick);
  EXPECT_EQ(settled->base().floor, (Stamp{kUnversioned, tick, tick}));
  EXPECT_EQ(settled->layer(key::kRegion).floor, (Stamp{kUnversioned, tick, tick}));
}

}  // namespace
}  // namespace skua::test

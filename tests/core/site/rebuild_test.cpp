#include <gtest/gtest.h>

#include "core/site/carry.hpp"
#include "core/site/deltas.hpp"
#include "core/site/difference.hpp"
#include "support/catalog.hpp"
#include "support/model.hpp"

namespace skua {
namespace {

using test::Doc;

/// Two snapshots of one site, with the same regions, under random writes.
class RandomRebuild : public testing::TestWithParam<uint32_t> {
 protected:
  RandomRebuild() {
    for (const auto& [name, type] : {std::pair("colour", Tag::String), std::pair("extra", Tag::Json)}) {
      Property property;
      property.name = name;
      property.type = type;
      active.define(property);
    }
    active.put(R"([{"id": "north"}, {"id": "south"}])", ItemType::Region);
  }

  void write(int batches) {
    for (; batches > 0; --batches) {
      const test::Batch batch = random.next();
      active.write(active.slice(batch.is_put ? Method::Put : Method::Patch, batch.body(), ItemType::Product,
                                batch.fields));
    }
  }

  std::unique_ptr<Store> copy() {
    auto store = std::make_unique<Store>(active.names);
    store->restore(active.store.full_image());
    store->finish_loading();
    return store;
  }

  std::map<std::string, Doc> viewed(const Store& store) const {
    std::map<std::string, Doc> items;
    store.scan(ItemType::Product, 0, [&](ItemNo, const ItemPtr& item) {
      JsonWriter out;
      write_item(out, *item, ItemType::Product, *store.categories(), *store.regions(), *active.names);
      return items.emplace(item->id, Doc(out.take())).second;
    });
    return items;
  }

  test::Catalog active;
  test::RandomWrites random{GetParam() + 100 * GTEST_FLAG_GET(random_seed), {}};
};

TEST_P(RandomRebuild, ACopyWithTheLiveWritesCarriedOverEqualsTheOriginal) {
  for (int round = 0; round < 60 && !HasFailure(); ++round) {
    write(3);
    const auto next = copy();
    Workbench bench(*next, active.ticks, {});
    // As in an activation, there are two passes with writes in between.
    for (Tick first = active.ticks.take(), pass = 0; pass < 2; ++pass) {
      write(static_cast<int>(random.below(4)));
      const TickRange ticks{first, active.ticks.take()};
      gather_live_writes(active.store, ticks, active.schemas, active.schemas, [&](const Carriage& carriage) {
        const Plan plan = plan_carriage(bench, carriage, {}, active.now);
        for (const Rejection& failed : plan.head.rejections) ADD_FAILURE() << failed.message << failed.text;
        bench.overlay.seal();
        bench.overlay.commit(0);
      });
      first = ticks.end;
    }
    EXPECT_EQ(test::difference(viewed(*next), viewed(active.store)), "") << "round " << round;
  }
}

TEST_P(RandomRebuild, TheDifferenceTurnsOneSnapshotIntoTheOtherAndHasNothingMore) {
  test::Replica replica;
  auto before = std::make_unique<Store>(active.names);
  for (int round = 0; round < 60 && !HasFailure(); ++round) {
    write(static_cast<int>(random.below(6)));
    const auto was = viewed(*before);
    const auto is = viewed(active.store);
    for_each_difference(*before, active.store, 0, [&](DifferencePlace, ItemType type, const Entry& entry) {
      JsonWriter out;
      write_change(out.begin_object().member("itemType", name_of(type)).member("id", entry.id), entry,
                   *active.names);
      const Doc delta(out.end_object().take());
      replica.apply(delta);
      // View does not tell an `available` that is set from one that the stock implies.
      const std::string id(entry.id);
      const bool looks_the_same = was.contains(id) && is.contains(id) && was.at(id) == is.at(id);
      EXPECT_TRUE(!looks_the_same || delta["changes"].without({"available"}).size() == 0) << delta;
      return true;
    });
    EXPECT_EQ(test::difference(replica.items("product"), is), "") << "round " << round;
    before = copy();
  }
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomRebuild, testing::Range(0U, 5U));

/// An unversioned delete of an item whose parts have different versions is carried as several writes.
class CarriedDelete : public testing::Test {
 protected:
  /// What the next snapshot shows once the item has been deleted there, and put again with only a stock.
  std::string revived() {
    const Tick first = active.ticks.take();
    active.patch(R"({"id": "a", "_delete": true})");
    next.ticks.take(first + 100);
    gather_live_writes(active.store, {first}, active.schemas, next.schemas, [&](const Carriage& carriage) {
      next.commit(plan_carriage(next.bench, carriage, {}, next.now));
    });
    EXPECT_EQ(next.view("a"), "null");
    next.write(next.slice(Method::Put, R"({"id": "a", "stock": 1})", ItemType::Product, {"stock"}));
    return next.view("a");
  }

  static constexpr std::string_view kBare = R"({"id":"a","stock":1,"available":true,"on_sale":false})";
  test::Catalog active;
  test::Catalog next;
};

TEST_F(CarriedDelete, RemovesWhatAVersionedPutOfSomeFieldsSet) {
  for (test::Catalog* each : {&active, &next}) {
    each->write(each->slice(Method::Put, R"({"id": "a", "_version": 5, "name": "old"})", ItemType::Product,
                            {"name"}));
    each->patch(R"({"id": "a", "_version": 7, "price": 2})");
  }
  EXPECT_EQ(revived(), kBare);
  // The name keeps its own version, and does not get the item's.
  next.patch(R"({"id": "a", "_version": 6, "name": "new"})");
  EXPECT_EQ(Doc(next.view("a"))["name"], Doc(R"("new")"));
}

TEST_F(CarriedDelete, RemovesValuesThatOnlyTheNextSnapshotHas) {
  active.put(R"({"id": "a", "_version": 1})");
  active.patch(R"({"id": "a", "_version": 7, "price": 2})");
  next.put(R"({"id": "north"})", ItemType::Region);
  next.put(R"({"id": "a", "_version": 5, "brand": "old", "overrides": {
      "sku": {"s": {"properties": {"price": 3}}}, "region": {"north": {"properties": {"price": 4}}}}})");
  EXPECT_EQ(revived(), kBare);
}

}  // namespace
}  // namespace skua

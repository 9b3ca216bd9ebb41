#include <gtest/gtest.h>

#include "core/base/problem.hpp"
#include "core/batches/part.hpp"
#include "core/engine/apply.hpp"
#include "core/site/legacy.hpp"
#include "support/catalog.hpp"
#include "support/model.hpp"

namespace skua {
namespace {

using test::Doc;

/// Random writes, some of which fail and are replayed later, in any order. The model has no replay: there,
/// each record has its place in the order of arrival as its version.
class RandomReplay : public testing::TestWithParam<uint32_t> {
 protected:
  struct Failed {
    test::Batch batch;
    Tick received = 0;
  };

  RandomReplay() { catalog.put(R"([{"id": "north"}, {"id": "south"}])", ItemType::Region); }

  static std::string unversioned(test::Record record) {
    record.version.reset();
    return record.json();
  }

  Slice slice_of(const test::Batch& batch, const std::string& body) {
    return catalog.slice(batch.is_put ? Method::Put : Method::Patch, body, ItemType::Product, batch.fields);
  }

  void write() {
    test::Batch batch = random.next();
    std::string body;
    std::map<uint64_t, test::Batch> flawed;
    for (uint64_t position = 1; test::Record & record : batch.records) {
      record.version = ++arrivals;
      const test::Batch alone{batch.is_put, batch.fields, {record}};
      std::string text = unversioned(record);
      if (!record.deletes && random.one_in(3)) {
        text.insert(1, R"("flaw":1,)");
        flawed[position] = alone;
      } else {
        model.apply(alone);
      }
      body += text + "\n";
      ++position;
    }
    for (const Plan plan = catalog.write(slice_of(batch, body));
         const Rejection& error : plan.head.rejections) {
      if (flawed.contains(error.position)) failed.push_back({flawed.at(error.position), error.received});
    }
  }

  void replay_one() {
    std::swap(failed[random.below(failed.size())], failed.back());
    const Failed late = failed.back();
    failed.pop_back();
    Slice slice = slice_of(late.batch, {});
    const std::string text = unversioned(late.batch.records[0]);
    slice.replay.replay = 1;
    slice.received = {late.received};
    prepare(slice, std::array{RawRecord{.text = text, .key = {}}}, catalog.store);
    catalog.write(slice);
    model.apply(late.batch);
  }

  /// The same values, as a load from nothing that is older than every record would have left them.
  Slot reloaded(const Item& item) const {
    std::string steps;
    const auto add = [&](const Chunk& chunk) {
      for (PairReader pair(chunk.bytes()); pair; ++pair) {
        std::string cells;
        for (CellReader cell(pair.layer().cells); cell; ++cell) {
          if (cell->value) CellWriter(cells).put(cell->property, cell->value);
        }
        if (!cells.empty()) put_step(steps, pair.key(), {false, cells});
      }
    };
    add(item.head);
    std::ranges::for_each(item.offers, add);
    Item blank;
    blank.id = item.id;
    blank.clock = item.clock;
    Slot slot;
    slot.item = std::make_shared<Item>(apply(blank, steps, {kUnversioned, 1, 0}, *catalog.names));
    return slot;
  }

  void rebuild() {
    Store old(catalog.names);
    old.restore(catalog.store.full_image());
    old.finish_loading();
    for (ItemNo number = 0; number < old.size(ItemType::Product); ++number) {
      const ItemPtr& item = old.slot(ItemType::Product, number).item;
      if (item) catalog.bench.overlay.put(ItemType::Product, number, item->exists ? reloaded(*item) : Slot());
    }
    catalog.commit({});
    gather_legacy(old, catalog.store, 0, 2, {catalog.ticks.take()}, [&](const Carriage& carriage) {
      const Plan plan = catalog.commit(plan_carriage(catalog.bench, carriage, {}, catalog.now));
      EXPECT_EQ(plan.head.deltas, 0);
    });
  }

  std::map<std::string, Doc> viewed() const {
    std::map<std::string, Doc> items;
    catalog.store.scan(ItemType::Product, 0, [&](ItemNo, const ItemPtr& item) {
      return items.emplace(item->id, test::without_derived(Doc(catalog.view(item->id)))).second;
    });
    return items;
  }

  test::Catalog catalog;
  test::Model model{{}};
  test::RandomWrites random{GetParam() + 100 * GTEST_FLAG_GET(random_seed), {}};
  std::vector<Failed> failed;
  int64_t arrivals = 0;
};

TEST_P(RandomReplay, EachValueEndsAsTheLastRecordToArriveHasIt) {
  for (int round = 0; round < 300 && !HasFailure(); ++round) {
    write();
    while (!failed.empty() && random.one_in(2)) replay_one();
    EXPECT_EQ(test::difference(viewed(), model.products()), "") << "round " << round;
  }
}

TEST_P(RandomReplay, RebuildsFromNothingChangeNoOutcome) {
  for (int round = 0; round < 300 && !HasFailure(); ++round) {
    write();
    if (random.one_in(3)) rebuild();
    while (!failed.empty() && random.one_in(2)) replay_one();
    EXPECT_EQ(test::difference(viewed(), model.products()), "") << "round " << round;
  }
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomReplay, testing::Range(0U, 5U));

TEST(Tombstones, OutlastTheirAgeWhileAFailedRecordIsOlder) {
  test::Catalog catalog;
  const Tick received = catalog.put(R"({"id": "a", "price": "x"})").head.rejections.at(0).received;
  catalog.put(R"({"id": "a", "_delete": true})");
  catalog.now += 31 * kDay;
  EXPECT_TRUE(catalog.run(sweep_tombstones(ItemType::Product, received)).empty());

  Slice slice = catalog.slice(Method::Put, R"({"id": "a", "price": 1})");
  slice.replay.replay = 1;
  slice.received = {received};
  EXPECT_EQ(catalog.write(slice).head.counts.stale, 1);
  EXPECT_EQ(catalog.view("a"), "null");
  EXPECT_EQ(catalog.run(sweep_tombstones(ItemType::Product)).size(), 1);
}

TEST(Part, WithAnyByteChangedIsRefusedOrReadsTheSame) {
  const std::string packed =
      pack(std::vector<Rejection>{{3, 2, "a", "price", "wrong_type", "no", "the record"}});
  size_t refused = 0;
  for (size_t at = 0; at < packed.size(); ++at) {
    std::string damaged = packed;
    damaged[at] ^= 0x10;
    try {
      EXPECT_EQ(*unpack(damaged).bytes, *unpack(packed).bytes) << at;
    } catch (const Problem& problem) {
      // The first byte is the format's version.
      refused += at == 0 || problem.fault() == Fault::Damaged ? 1 : 0;
    }
  }
  EXPECT_GE(refused, packed.size() - 1);
}

}  // namespace
}  // namespace skua

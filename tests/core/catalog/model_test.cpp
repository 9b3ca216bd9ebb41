// Seeded random writes, checked against the plain model, a replica, recovery, and other orders of arrival.

#include "support/model.hpp"

#include <algorithm>

#include "core/catalog/fixture.hpp"

namespace skua::test {
namespace {

/// Enough regions that a product's offers take several chunks, and sales whose bounds pass during a test.
Universe wide_universe() {
  Universe universe;
  for (int i = 0; i < 10; ++i) universe.regions.push_back(fmt::format("r{}", i));
  for (int day = 2; day < 30; day += 3)
    universe.datetimes.push_back(fmt::format("2027-01-{:02}T00:00:00Z", day));
  return universe;
}

class Shop : public EngineFixture {
 public:
  explicit Shop(const Universe& universe) {
    for (const std::string& id : universe.regions)
      put(fmt::format(R"({{"id": "{}"}})", id), ItemType::Region);
  }

  Slice slice_of(const Batch& batch) {
    return slice(batch.is_put ? Method::Put : Method::Patch, batch.body(), ItemType::Product, batch.fields);
  }

  std::map<std::string, Doc> items(ItemType type) const {
    std::map<std::string, Doc> items;
    store.scan(type, 0, [&](ItemNo, const ItemPtr& found) {
      return items.emplace(found->id, item(found->id, type)).second;
    });
    return items;
  }

  std::map<std::string, Doc> stored_products() const {
    std::map<std::string, Doc> products = items(ItemType::Product);
    for (auto& [id, product] : products) product = without_derived(product);
    return products;
  }

  /// Renames, moves or deletes a category, or lets time pass. The sweeps that follow may lag.
  void disturb(RandomWrites& random) {
    if (random.one_in(4)) {
      const std::array numbers{random.below(4), random.below(2), random.below(6), random.below(6) / 5};
      put(fmt::format(R"({{"id": "c{}", "name": "n{}", "parent_id": "c{}", "_delete": {}}})", numbers[0],
                      numbers[1], numbers[2], numbers[3] == 1),
          ItemType::Category);
    }
    now += static_cast<Micros>(random.below(8)) * kHour;
    if (random.one_in(2)) run(sweep_sales());
  }
};

std::string bytes_of(const Store& store) {
  std::string bytes = encode(store.books());
  for (const ItemType type : kItemTypes) {
    for (ItemNo number = 0; number < store.size(type); ++number) put_slot(bytes, store.slot(type, number));
  }
  return bytes;
}

class Seeded : public testing::TestWithParam<uint32_t> {
 protected:
  Universe universe = GetParam() % 2 == 0 ? wide_universe() : Universe();
  /// `--gtest_random_seed=N` tries other writes.
  RandomWrites random{GetParam() + 100 * GTEST_FLAG_GET(random_seed), universe};
  Shop shop{universe};
};

TEST_P(Seeded, ViewEqualsTheModel) {
  Model model(universe);
  for (int step = 0; step < 300; ++step) {
    const Batch batch = random.next();
    SCOPED_TRACE(fmt::format("step {}, {}: {}", step, batch.is_put ? "PUT" : "PATCH", batch.body()));
    const Plan plan = shop.write(shop.slice_of(batch));
    const size_t changed = model.apply(batch);
    ASSERT_EQ(difference(shop.stored_products(), model.products()), "");
    ASSERT_EQ(plan.head.counts.changed, changed);
    ASSERT_EQ(plan.head.deltas, changed);
  }
}

TEST_P(Seeded, DeltasRebuildView) {
  Replica replica;
  for (int step = 0; step < 300; ++step) {
    shop.write(shop.slice_of(random.next()));
    shop.disturb(random);
    if (random.one_in(3)) continue;
    shop.run(sweep_category_paths());
    const Doc deltas = shop.deltas();
    for (const Doc& delta : deltas.children()) replica.apply(delta);
    ASSERT_EQ(difference(replica.items("product"), shop.items(ItemType::Product)), "")
        << "step " << step << deltas;
    ASSERT_EQ(difference(replica.items("category"), shop.items(ItemType::Category)), "")
        << "step " << step << deltas;
  }
}

TEST_P(Seeded, ACheckpointAndTheLogAfterItGiveTheSameStore) {
  shop.bench.settings.tombstone_age = kHour;
  std::map<std::pair<ItemType, uint32_t>, std::string> saved;
  Image checkpoint;
  for (int step = 0; step < 100; ++step) {
    shop.write(shop.slice_of(random.next()));
    shop.disturb(random);
    if (random.one_in(5)) shop.run(sweep_tombstones(ItemType::Product));
    if (random.one_in(5)) shop.run(sweep_category_paths());
    if (random.one_in(10)) {
      checkpoint = shop.store.take_dirty();
      for (const SlotBlock& block : checkpoint.blocks) {
        std::string& bytes = saved[{block.type, block.index}] = {};
        for (const Slot& slot : block.slots) put_slot(bytes, slot);
      }
    }

    Image image{checkpoint.sequence, decode<Bookkeeping>(encode(checkpoint.books)), {}};
    for (const auto& [place, bytes] : saved) {
      image.blocks.push_back({place.first, place.second, {}});
      for (ByteReader in(bytes); !in.done();) image.blocks.back().slots.push_back(read_slot(in));
    }
    Store recovered(shop.names);
    recovered.restore(std::move(image));
    recovered.replay(shop.log);
    recovered.finish_loading();
    ASSERT_TRUE(bytes_of(recovered) == bytes_of(shop.store)) << "step " << step;
    ASSERT_EQ(recovered.count(ItemType::Product), shop.store.count(ItemType::Product));
  }
}

TEST_P(Seeded, WritesDecidedAheadOfTheLogStayUnseenAndEndTheSame) {
  Shop prompt(universe);
  for (int round = 0; round < 30; ++round) {
    const auto decide_some = [&] {
      for (size_t left = 1 + random.below(3); left > 0; --left) {
        const Batch batch = random.next();
        EXPECT_EQ(outcome(plan_write(shop.bench, shop.slice_of(batch), shop.now)),
                  outcome(prompt.write(prompt.slice_of(batch))));
      }
      return prompt.items(ItemType::Product);
    };
    const auto before = shop.items(ItemType::Product);
    const auto sealed = decide_some();
    shop.bench.overlay.seal();
    const auto open = decide_some();
    ASSERT_EQ(shop.items(ItemType::Product), before);
    shop.bench.overlay.commit(shop.store.sequence() + 1);
    ASSERT_EQ(shop.items(ItemType::Product), sealed);
    shop.bench.overlay.seal();
    shop.bench.overlay.commit(shop.store.sequence() + 1);
    ASSERT_EQ(shop.items(ItemType::Product), open);
  }
}

TEST_P(Seeded, DistinctVersionsGiveOneResultInAnyOrder) {
  for (int round = 0; round < 40; ++round) {
    // A patch of a deleted item is not accepted, so a round has patches or deletes, not both.
    const bool with_deletes = round % 2 == 0;
    std::vector<Batch> batches;
    while (batches.size() < 5) {
      Batch batch = random.next();
      batch.records.resize(1);
      batch.records[0].id = "A";
      batch.records[0].version = static_cast<int64_t>(batches.size());
      if (with_deletes ? batch.is_put : !batch.records[0].deletes) batches.push_back(batch);
    }
    const auto result = [&] {
      Shop fresh(universe);
      fresh.put(R"({"id": "A"})");
      for (const Batch& batch : batches) fresh.write(fresh.slice_of(batch));
      return fresh.items(ItemType::Product);
    };
    const auto in_order = result();
    for (int shuffle = 0; shuffle < 4; ++shuffle) {
      for (size_t i = batches.size(); i > 1; --i) std::swap(batches[i - 1], batches[random.below(i)]);
      ASSERT_EQ(difference(result(), in_order), "") << "round " << round;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Engine, Seeded, testing::Range(0U, 6U));

}  // namespace
}  // namespace skua::test

#include <gtest/gtest.h>

#include "core/base/problem.hpp"
#include "core/batches/part.hpp"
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
      refused += problem.fault() == Fault::Damaged ? 1 : 0;
    }
  }
  EXPECT_GE(refused, packed.size() - 1);
}

}  // namespace
}  // namespace skua

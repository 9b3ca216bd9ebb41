#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/problems.hpp"
#include "core/site/backlog.hpp"
#include "core/site/checkpoint_policy.hpp"
#include "core/site/client.hpp"
#include "core/site/copy.hpp"
#include "core/site/progress.hpp"
#include "core/site/receipt.hpp"
#include "support/catalog.hpp"
#include "support/doc.hpp"

namespace skua {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Backlog, ListsAnItemOnceAndReachesARecordOnlyWithAllItsItems) {
  Backlog backlog;
  backlog.add(ItemType::Product, std::array<ItemNo, 3>{7, 8, 9});
  backlog.mark(1);
  backlog.add(ItemType::Product, std::array<ItemNo, 1>{7});
  backlog.mark(2);
  backlog.add(ItemType::Category, std::array<ItemNo, 1>{7});
  backlog.mark(3);

  const Backlog::Part first = backlog.take(2);
  EXPECT_THAT(first.numbers, ElementsAre(7, 8));
  EXPECT_EQ(first.through, std::nullopt);
  backlog.add(ItemType::Product, std::array<ItemNo, 1>{7});
  backlog.mark(4);
  EXPECT_EQ(backlog.take(9).through, 2);
  EXPECT_EQ(backlog.take(9).type, ItemType::Category);
  const Backlog::Part last = backlog.take(9);
  EXPECT_THAT(last.numbers, ElementsAre(7));
  EXPECT_EQ(last.through, 4);
  EXPECT_TRUE(backlog.empty());
}

TEST(Progress, KnowsWhenItGotEachRecordSinceItsStart) {
  Progress progress;
  EXPECT_FALSE(progress.has(0));
  progress.reach(5, 100);
  progress.reach(9, 200);
  progress.reach(7, 300);
  EXPECT_TRUE(progress.has(9));
  EXPECT_FALSE(progress.has(10, 1));
  EXPECT_EQ(progress.time_of(5), std::nullopt);
  EXPECT_EQ(progress.time_of(6), 200);
  EXPECT_EQ(progress.time_of(10), std::nullopt);
}

TEST(CheckpointPolicy, SavesAtRestOrOnceReplayWouldCostMoreThanLoading) {
  CheckpointPolicy policy(1000);
  EXPECT_FALSE(policy.tick(1));
  policy.wrote(999);
  EXPECT_FALSE(policy.is_due(1));
  EXPECT_FALSE(policy.tick(1));
  EXPECT_TRUE(policy.tick(1));
  policy.wrote(1);
  EXPECT_TRUE(policy.is_due(1));
  EXPECT_FALSE(policy.is_due(1000));
}

TEST(CheckpointPolicy, SavesASnapshotThatNeverRests) {
  CheckpointPolicy policy(1 << 30);
  int ticks = 0;
  do policy.wrote(1);
  while (++ticks < 1000 && !policy.tick(1'000'000));
  EXPECT_EQ(ticks, 60);
}

TEST(Receipt, SumsRecordsAndKeepsTheFirstHundredErrors) {
  WriteHead head;
  head.ends_batch = false;
  head.counts = {.received = 70, .rejected = 70};
  head.rejections.assign(70, {1, 1, "A", "price", "wrong_type", "no", "the record"});
  Receipt receipt = Receipt::of(head, 1, 5);
  head.ends_batch = true;
  receipt.add(Receipt::of(head, 1, 8));
  EXPECT_EQ(receipt.counts.rejected, 140);
  EXPECT_EQ(receipt.errors.size(), 100);
  EXPECT_EQ(receipt.reasons.at(0).count, 140);
  EXPECT_EQ(receipt.sequence, 8);
  EXPECT_TRUE(receipt.whole);
}

TEST(Token, HoldsOnlyWithItsKeyItsScopesAndItsTime) {
  Client client;
  client.scopes = scope::kRead | scope::kIngest;
  const std::string secret = issue_credentials(client, "shop");
  const std::string token = make_token(client, scope::kRead, 100, "key");
  EXPECT_EQ(site_in(token), "shop");
  EXPECT_EQ(scopes_of(token, client, 99, "key"), scope::kRead);
  EXPECT_EQ(scopes_of(token, client, 100, "key"), 0);
  EXPECT_EQ(scopes_of(token, client, 99, "other"), 0);
  EXPECT_EQ(scopes_of(std::string(token).replace(client.id.size(), 3, ".6."), client, 99, "key"), 0);
  EXPECT_EQ(scopes_of(secret, client, 99, "key"), 0);
}

class Copy : public testing::Test {
 protected:
  Copy() {
    source.define(custom("size", Tag::String));
    source.define(custom("note", Tag::String));
    target.names = source.names;
  }

  static Property custom(std::string name, Tag type) {
    Property property;
    property.name = std::move(name);
    property.type = type;
    return property;
  }

  Image copy() const { return copy_image(source.store.full_image(), source.schemas, target.schemas); }

  test::Catalog source;
  test::Catalog target;
};

TEST_F(Copy, SharesItemsWhoseDefinitionsAreTheSame) {
  source.put(R"({"id": "A", "size": "42"})");
  target.schemas = source.schemas;
  EXPECT_EQ(copy().blocks.at(0).slots.at(0).item, source.store.find(ItemType::Product, "A"));
}

TEST_F(Copy, ConvertsWhatDiffersAndDropsWhatIsGone) {
  source.put(
      R"({"id": "A", "size": "42", "note": "x", "overrides": {"sku": {"s": {"properties": {"size": "43"}}}}})");
  target.define(custom("size", Tag::Integer));
  JsonWriter out;
  write_item(out, *copy().blocks.at(0).slots.at(0).item, ItemType::Product, {}, {}, *source.names);
  EXPECT_EQ(test::Doc(out.take()).only({"size", "note", "overrides"}),
            R"({"size": 42, "overrides": {"sku": {"s": {"properties": {"size": 43}}}}})");
}

TEST_F(Copy, NamesAnItemThatCannotBeConverted) {
  source.put(R"({"id": "A", "size": "XL"})");
  target.define(custom("size", Tag::Integer));
  EXPECT_THAT(problem_of([&] { copy(); }).what(), HasSubstr("the product 'A' does not fit"));
}

}  // namespace
}  // namespace skua

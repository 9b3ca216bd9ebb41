// What the engine does beyond one record: sales, category paths and full syncs.

#include <random>

#include "core/base/problems.hpp"
#include "core/catalog/fixture.hpp"
#include "core/engine/guard.hpp"

namespace skua::test {
namespace {

class Sales : public EngineTest {
 protected:
  Doc changes_at(Micros time) {
    deltas();
    now = time;
    run(sweep_sales());
    return changes();
  }

  const Micros new_year = now;
};

TEST_F(Sales, ApplyOnlyBelowThePrice) {
  put(R"([{"id": "A", "price": 5, "sale_price": 4.99}, {"id": "B", "price": 5, "sale_price": 5},
          {"id": "C", "sale_price": 5}])");
  EXPECT_EQ(item("A").only({"effective_price", "on_sale"}), R"({"effective_price": 4.99, "on_sale": true})");
  EXPECT_EQ(item("B").only({"effective_price", "on_sale"}), R"({"effective_price": 5, "on_sale": false})");
  EXPECT_EQ(item("C").only({"effective_price", "on_sale"}), R"({"on_sale": false})");
}

TEST_F(Sales, RunFromTheirStartUntilJustBeforeTheirEnd) {
  put(R"({"id": "A", "price": 5, "sale_price": 4, "sale_start": "2027-01-02", "sale_end": "2027-01-03"})");
  EXPECT_EQ(changes_at(new_year + kDay - 1), "[]");
  EXPECT_EQ(changes_at(new_year + kDay),
            R"([{"effective_price": 4, "on_sale": true, "min_price": 4, "max_price": 4}])");
  EXPECT_EQ(changes_at(new_year + 2 * kDay - 1), "[]");
  EXPECT_EQ(changes_at(new_year + 2 * kDay),
            R"([{"effective_price": 5, "on_sale": false, "min_price": 5, "max_price": 5}])");
  EXPECT_FALSE(bench.sales.first());
}

TEST_F(Sales, AreNotInheritedByAnOverrideThatSetsAPrice) {
  put(R"({"id": "A", "price": 10, "sale_price": 6,
          "overrides": {"sku": {"own": {"properties": {"price": 12}}, "plain": {}}}})");
  EXPECT_EQ(item("A").only({"min_price", "max_price"}), R"({"min_price": 6, "max_price": 12})");
}

TEST_F(Sales, ResolveInTheOrderItemSkuRegionRegionAndSku) {
  put(R"({"id": "A", "price": 10, "overrides": {"sku": {"a": {"properties": {"price": 20}}}, "region": {
          "north": {"sku": {"a": {"properties": {"sale_price": 15, "sale_end": "2027-01-02"}}}},
          "south": {"properties": {"price": 12}, "sku": {"a": {"properties": {"sale_price": 15}}}}}}})");
  const Doc regions = item("A")["overrides"]["region"];
  EXPECT_EQ(regions["north"]["sku"]["a"]["properties"]["effective_price"], "15");
  EXPECT_EQ(regions["south"]["sku"]["a"]["properties"]["effective_price"], "12");
  EXPECT_EQ(changes_at(new_year + kDay), R"([{"overrides": {"region": {"north": {"sku": {"a": {"properties":
                                               {"effective_price": 20, "on_sale": false}}}}}}}])");
}

TEST_F(Sales, AWriteThatComesBeforeTheSweepTellsOfTheEnd) {
  put(R"({"id": "A", "price": 5, "sale_price": 4, "sale_end": "2027-01-02"})");
  deltas();
  now += kDay;
  patch(R"({"id": "A", "name": "x"})");
  EXPECT_EQ(changes()[0].only({"name", "on_sale"}), R"({"name": "x", "on_sale": false})");
  EXPECT_EQ(changes_at(now), "[]");
}

TEST_F(Sales, ThatWereCalledOffGiveNoDelta) {
  put(R"([{"id": "A", "price": 5, "sale_price": 4, "sale_start": "2027-01-02"},
          {"id": "B", "price": 5, "sale_price": 4, "sale_start": "2027-01-02"}])");
  patch(R"([{"id": "A", "sale_price": null}, {"id": "B", "_delete": true}])");
  EXPECT_EQ(changes_at(new_year + kDay), "[]");
}

class Categories : public EngineTest {
 protected:
  Categories() {
    put(R"({"id": "A", "categories": ["boots", "unknown"]})");
    change(R"([{"id": "boots", "name": "Boots", "parent_id": "shoes"}, {"id": "shoes", "name": "Shoes"},
               {"id": "outdoor"}])");
    deltas();
  }

  std::string change(const std::string& body) {
    const Plan plan = put(body, ItemType::Category);
    run(sweep_category_paths());
    return outcome(plan);
  }
};

TEST_F(Categories, MayArriveAfterTheirProductsAndChildren) {
  EXPECT_EQ(item("A")["category_paths"], R"(["Shoes > Boots"])");
  EXPECT_EQ(item("boots", ItemType::Category)["path"], R"("Shoes > Boots")");
}

TEST_F(Categories, AMoveReachesTheCategoriesAndProductsBelow) {
  put(R"({"id": "elsewhere", "categories": ["outdoor"]})");
  deltas();
  change(R"({"id": "shoes", "name": "Footwear", "parent_id": "outdoor"})");
  EXPECT_EQ(deltas().only({"id", "changes"}), R"([
    {"id": "shoes", "changes": {"name": "Footwear", "parent_id": "outdoor", "path": "outdoor > Footwear"}},
    {"id": "boots", "changes": {"path": "outdoor > Footwear > Boots"}},
    {"id": "A", "changes": {"category_paths": ["outdoor > Footwear > Boots"]}}])");
}

TEST_F(Categories, ADeletedOneLeavesItsChildrenAsRoots) {
  change(R"({"id": "shoes", "_delete": true})");
  EXPECT_EQ(item("A")["category_paths"], R"(["Boots"])");
  change(R"({"id": "boots", "_delete": true})");
  EXPECT_EQ(item("A").only({"categories", "category_paths"}), R"({"categories": ["boots", "unknown"]})");
}

TEST_F(Categories, ACycleIsRejected) {
  EXPECT_EQ(change(R"({"id": "shoes", "parent_id": "boots"})"), "rejected=1 shoes/parent_id/category_cycle");
  EXPECT_EQ(change(R"({"id": "self", "parent_id": "self"})"), "rejected=1 self/parent_id/category_cycle");
  EXPECT_EQ(deltas(), "[]");
  EXPECT_EQ(change(R"([{"id": "x", "parent_id": "y"}, {"id": "y", "parent_id": "x"}])"),
            "changed=1 rejected=1 y/parent_id/category_cycle");
}

TEST_F(Categories, NestOnlySoDeep) {
  std::string chain;
  for (size_t level = 1; level <= kMaxCategoryDepth + 1; ++level)
    chain += fmt::format("{{\"id\": {}, \"parent_id\": {}}}\n", level, level - 1);
  EXPECT_EQ(change(chain), "changed=64 rejected=1 65/parent_id/category_too_deep");
}

TEST_F(Categories, NestOnlySoDeepWhenChildrenComeFirstOrABranchMoves) {
  std::string chain;
  for (size_t level = 1; level <= kMaxCategoryDepth; ++level)
    chain += fmt::format("{{\"id\": {}, \"parent_id\": {}}}\n", level, level + 1);
  EXPECT_EQ(change(chain + R"({"id": 65})"), "changed=64 rejected=1 65/parent_id/category_too_deep");
  EXPECT_EQ(change(R"({"id": 64, "parent_id": "shoes"})"), "rejected=1 64/parent_id/category_too_deep");
  EXPECT_EQ(change(R"([{"id": 1, "_delete": true}, {"id": 64, "parent_id": "shoes"}])"), "changed=2");
}

TEST_F(Categories, AChangeLeavesTheRestOfTheTreeAndTheTreeBeforeAsTheyWere) {
  const CategoryTreePtr before = store.categories();
  change(
      R"([{"id": "outdoor", "name": "Outdoor"}, {"id": "boots", "name": "Boots", "parent_id": "outdoor"}])");
  const CategoryTreePtr after = store.categories();
  EXPECT_EQ(after->find("shoes"), before->find("shoes"));
  EXPECT_EQ(after->children_of(*after->find("shoes")).size(), 0);
  EXPECT_EQ(after->children_of(*after->find("outdoor")), after->at_path("Outdoor > Boots"));
  EXPECT_EQ(after->find("boots")->parent, after->find("outdoor"));
  EXPECT_EQ(before->children_of(*before->find("shoes")).at(0)->path, "Shoes > Boots");
}

TEST_F(Categories, FollowRandomBatchesOfMovesRenamesAndDeletes) {
  std::mt19937 random(testing::UnitTest::GetInstance()->random_seed());
  const auto category = [&](std::string_view id) { return store.find(ItemType::Category, id); };
  for (int round = 0; round < 300; ++round) {
    std::string batch;
    for (int record = 0; record < 6; ++record) {
      batch += fmt::format(R"({{"id": {}, "name": {}, "parent_id": {}, "_delete": {}}})", random() % 12,
                           random() % 3, random() % 14, random() % 5 == 0) +
               "\n";
    }
    change(batch);
    const CategoryTreePtr tree = store.categories();
    for (int number = 0; number < 12; ++number) {
      const std::string id = std::to_string(number);
      const CategoryTree::Node* node = tree->find(id);
      ASSERT_EQ(node != nullptr, exists(category(id))) << batch;
      if (node == nullptr) continue;
      const ItemPtr stored = category(id);
      const CategoryTree::Node* parent = tree->find(stored->base().get(prop::kParentId).bytes);
      ASSERT_EQ(node->parent, parent) << batch;
      ASSERT_EQ(node->path, fmt::format("{}{}", parent != nullptr ? parent->path + " > " : "",
                                        stored->base().get(prop::kName).bytes));
      for (const CategoryTree::Node* child : tree->children_of(*node)) ASSERT_EQ(child->parent, node);
      if (parent != nullptr) {
        ASSERT_EQ(std::ranges::count(tree->children_of(*parent), node), 1);
      }
    }
  }
}

class Syncs : public EngineTest {
 protected:
  Syncs() {
    put(products(0, 10));
    sync = commit(plan_sync_begin(bench, ItemType::Product, now)).head.batch.sync;
  }

  static std::string products(int first, int end) {
    std::string lines;
    for (int i = first; i < end; ++i) lines += fmt::format("{{\"id\": {}}}\n", i);
    return lines;
  }

  Plan send(const std::string& body, Method method = Method::Put) {
    Slice part = slice(method, body);
    part.batch.sync = sync;
    return write(part);
  }

  /// The ids that it deleted.
  Doc finish(bool force = false, uint64_t expect = 0) {
    deltas();
    SyncEnd end{.batch = {}, .expect = expect, .force = force};
    end.batch.sync = sync;
    run(sweep_unsynced(bench, end));
    return deltas().pluck("id");
  }

  std::string refusal(bool force = false, uint64_t expect = 0) {
    return problem_of([&] { finish(force, expect); }).code();
  }

  Tick sync = 0;
};

TEST_F(Syncs, DeleteWhatNeitherTheyNorAnotherPutNamed) {
  EXPECT_EQ(outcome(send(products(0, 5))), "unchanged=5");
  send(R"({"id": 5, "price": "rejected"})");
  send(R"({"id": 6, "price": 1})", Method::Patch);
  put(R"([{"id": 7}, {"id": "new"}])");
  patch(R"({"id": 8, "price": 1})");
  EXPECT_EQ(finish(), R"(["8", "9"])");
}

TEST_F(Syncs, KeepAnItemWhoseRecordWasStale) {
  patch(R"({"id": 0, "_version": 9, "price": 9})");
  EXPECT_EQ(outcome(send(R"({"id": 0, "_version": 1, "price": 1})")), "stale=1");
  send(products(1, 10));
  EXPECT_EQ(finish(), "[]");
}

TEST_F(Syncs, StopAtTheGuardUnlessForced) {
  EXPECT_EQ(refusal(), "guard");
  send(products(0, 7));
  EXPECT_EQ(refusal(), "guard");
  EXPECT_EQ(store.count(ItemType::Product), 10);
  EXPECT_EQ(finish(true), R"(["7", "8", "9"])");
}

TEST_F(Syncs, GuardOffersToo) {
  patch(R"({"id": 9, "overrides": {"region": {"north": {"properties": {"price": 1}, "sku": {"a": {}}},
                                              "south": {"sku": {"a": {}}}}}})");
  EXPECT_EQ(count_offers(store, *store.regions()), 3);
  send(products(0, 9));
  EXPECT_EQ(refusal(), "guard");
}

TEST_F(Syncs, NeverFinishAfterAnUnreadableRecord) {
  send(products(0, 9) + R"({"id": 9, "na)");
  EXPECT_EQ(refusal(true), "sync_unreadable");
}

TEST_F(Syncs, WaitForTheExpectedCountAndFinishOnce) {
  send(products(0, 9));
  EXPECT_EQ(refusal(true, 10), "sync_incomplete");
  EXPECT_EQ(finish(false, 9), R"(["9"])");
  EXPECT_EQ(refusal(), "sync_finished");
  EXPECT_EQ(problem_of([&] { send(products(0, 1)); }).code(), "sync_finished");
  ++sync;
  EXPECT_EQ(refusal(), "unknown_sync");
}

TEST_F(Syncs, DeleteManyItemsInSeveralSteps) {
  put(products(10, 5000));
  sync = commit(plan_sync_begin(bench, ItemType::Product, now)).head.batch.sync;
  send(products(4999, 5000));
  const size_t records = log.size();
  EXPECT_EQ(finish(true).size(), 4999);
  EXPECT_GT(log.size(), records + 1);
  EXPECT_EQ(store.count(ItemType::Product), 1);
}

}  // namespace
}  // namespace skua::test

// A seeded random sequence of writes, restarts, kills and activations, checked against a plain model.

#include "support/model.hpp"

#include <fmt/format.h>

#include "e2e/harness.hpp"

namespace skua::e2e {
namespace {

using Items = std::map<std::string, Doc>;

Items by_id(const std::vector<Doc>& items) {
  Items map;
  for (const Doc& item : items) EXPECT_TRUE(map.emplace(item["id"].str(), item).second) << "twice: " << item;
  return map;
}

/// A snapshot as the test expects it, and a reader who follows its deltas.
struct Expected {
  std::string id;
  test::Model model;
  test::Replica replica;
  std::string cursor;

  std::string query() const { return "snapshotId=" + id; }
};

class RandomHistory : public CatalogTest, public testing::WithParamInterface<uint32_t> {
 protected:
  // Odd seeds recover mostly from checkpoints, and even ones mostly from the log.
  RandomHistory() : CatalogTest(GetParam() % 2 == 1 ? "checkpoint: {every: 10ms}" : "") {}

  void write(Expected& target, std::string query) {
    const test::Batch batch = random.next();
    if (!batch.fields.empty()) query += fmt::format("&fields={}", fmt::join(batch.fields, ","));
    const Reply reply =
        batch.is_put ? site.put("product", batch.body(), query) : site.patch("product", batch.body(), query);
    EXPECT_EQ(reply["counts"]["changed"].integer(), target.model.apply(batch)) << batch.body();
  }

  /// Starts a rebuild from a copy of the active snapshot, or activates the one that is under way.
  void rebuild() {
    if (next) {
      site.go_live(next->id, "force=true");
      active = std::move(*next);
      next.reset();
      return;
    }
    next = active;
    next->id = site.make_snapshot(catalog, active.id);
    next->cursor = site.delta_cursor(next->query());
    for (const Doc& delta : site.deltas(active.cursor, active.query())) {
      active.replica.apply(delta);
      next->replica.apply(delta);
    }
  }

  void check_view(Expected& expected, const std::string& query) {
    Items viewed = by_id(site.items("product", query));
    for (const Doc& delta : site.deltas(expected.cursor, expected.query())) expected.replica.apply(delta);
    EXPECT_EQ(test::difference(expected.replica.items("product"), viewed), "") << "the replica";
    for (auto& [id, item] : viewed) item = test::without_derived(item);
    EXPECT_EQ(test::difference(viewed, expected.model.products()), "") << "View";
  }

  /// Of the products without variants, whose docs show their own values.
  void check_find() {
    const Items products = active.model.products();
    const Items found = by_id(site.find("rows=100")["docs"].children());
    EXPECT_EQ(found.size(), products.size());
    const Items in_stock = by_id(site.find("rows=100&filter=" + escape("stock:[1 TO *]"))["docs"].children());
    for (const auto& [id, product] : products) {
      ASSERT_TRUE(found.contains(id)) << id;
      if (product.has("overrides") && product["overrides"].has("sku")) continue;
      EXPECT_EQ(found.at(id).only({"name", "price", "stock"}), product.only({"name", "price", "stock"}))
          << id;
      EXPECT_EQ(in_stock.contains(id), product.has("stock") && product["stock"].integer() > 0) << id;
    }
  }

  test::Universe universe{.products = 12};
  /// `--gtest_random_seed=N` tries other histories.
  test::RandomWrites random{GetParam() + 100 * GTEST_FLAG_GET(random_seed), universe};
  Expected active{catalog.products, test::Model(universe), {}, {}};
  std::optional<Expected> next;
};

TEST_P(RandomHistory, ViewDeltasAndFindAgreeWithTheModel) {
  for (int step = 0; step < 250 && !HasFailure(); ++step) {
    SCOPED_TRACE(fmt::format("step {}", step));
    const size_t choice = random.below(40);
    if (choice == 0) {
      server.restart();
    } else if (choice <= 2) {
      server.crash_and_restart();
    } else if (choice <= 4) {
      rebuild();
    } else if (next && choice <= 15) {
      write(*next, next->query());
    } else {
      // While a rebuild is under way the active snapshot is written by name, so nothing is due to be carried
      // over.
      write(active, "wait=find" + (next ? "&" + active.query() : ""));
    }
    if (choice > 4 && !random.one_in(5)) continue;
    check_view(active, "");
    if (next) check_view(*next, next->query());
    check_find();
  }
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomHistory, testing::Range(0U, 4U));

}  // namespace
}  // namespace skua::e2e

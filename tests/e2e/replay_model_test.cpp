// Random failures, writes, deletes, rebuilds, rollbacks and replays, against a model of what may come back.

#include <fmt/format.h>

#include <random>
#include <set>

#include "e2e/harness.hpp"

namespace skua::e2e {
namespace {

/// A product or content item, or a product's variant.
struct Thing {
  std::string type;
  std::string id;
  bool is_variant = false;

  auto operator<=>(const Thing&) const = default;
  Thing item() const { return {type, id, false}; }
};

/// What a snapshot shows: each thing, and the step of the record that gave it its name.
using ShownThings = std::map<Thing, int>;

struct ModelSnapshot {
  std::string id;
  int created = 0;
  bool has_content = true;
  bool copies_active = false;
  bool was_active = false;
};

struct ModelFailure {
  Thing thing;
  int step = 0;
  std::string batch;
  /// The snapshot that it named, and the copies of that. Empty for a live write.
  std::string named;
  std::set<std::string> copies = {};
  /// Every activation since would have carried or copied it.
  bool is_carried = true;
};

class RandomReplays : public CatalogTest, public testing::WithParamInterface<uint32_t> {
 protected:
  RandomReplays() {
    server
        .put(site.path("mappings", "fix"),
             R"({"mappings": [{"source": "flaw", "destination": "description"}]})")
        .ok();
    snapshots.push_back({.id = catalog.products});
  }

  size_t below(size_t count) { return random() % count; }
  ModelSnapshot& any_snapshot() {
    return snapshots[snapshots.size() - 1 - below(std::min<size_t>(snapshots.size(), 4))];
  }
  ModelSnapshot& live() { return snapshots[active]; }
  bool is_writable(const ModelSnapshot& snapshot) { return !snapshot.was_active || &snapshot == &live(); }
  void note(const std::string& what) { history += fmt::format("{}: {}\n", step, what); }

  Thing any_thing(const ModelSnapshot& holder) {
    const size_t kind = below(holder.has_content ? 4 : 3);
    return {kind == 3 ? "content" : "product", fmt::format("i{}", below(3)), kind == 2};
  }

  ShownThings shown_by(const ModelSnapshot& snapshot) const {
    ShownThings shown;
    for (const std::string type : {"product", "content"}) {
      if (type == "content" && !snapshot.has_content) continue;
      for (const Doc& item : site.items(type, "snapshotId=" + snapshot.id)) {
        const auto step_of = [](const Doc& values) {
          return values.has("name") ? std::stoi(values["name"].str()) : 0;
        };
        shown[{type, item["id"].str(), false}] = step_of(item);
        if (!item.has("overrides")) continue;
        const Doc variant = item["overrides"]["sku"]["s"];
        shown[{type, item["id"].str(), true}] =
            variant.has("properties") ? step_of(variant["properties"]) : 0;
      }
    }
    return shown;
  }

  void write(bool fails) {
    const ModelSnapshot& named = any_snapshot();
    const bool is_live = !is_writable(named) || below(2) == 0;
    const Thing thing = any_thing(is_live ? live() : named);
    std::string values = fmt::format(R"("name": "{}")", step);
    if (thing.is_variant) values = R"("overrides": {"sku": {"s": {"properties": {)" + values + "}}}}";
    const std::string body =
        fmt::format(R"({{"id": "{}", {}{}}})", thing.id, values, fails ? R"(, "flaw": "x")" : "");
    const std::string query = is_live ? "" : "snapshotId=" + named.id;
    note(fmt::format("{} {} {}", thing.type, body, query));
    const Reply reply =
        thing.is_variant ? site.patch(thing.type, body, query) : site.put(thing.type, body, query);
    if (fails) failures.push_back({thing, step, tracking_id(reply), is_live ? "" : named.id});
  }

  void remove() {
    const Thing thing = any_thing(live());
    if (!shown_by(live()).contains(thing)) return;
    note(fmt::format("delete {} {}, variant: {}", thing.type, thing.id, thing.is_variant));
    if (thing.is_variant) {
      site.patch(thing.type,
                 fmt::format(R"({{"id": "{}", "overrides": {{"sku": {{"s": null}}}}}})", thing.id))
          .ok();
    } else {
      site.remove(thing.type, thing.id).ok();
    }
    deleted[thing] = step;
  }

  void create() {
    const ModelSnapshot source = below(2) == 0 ? live() : any_snapshot();
    const bool copies = below(3) == 0;
    ModelSnapshot made{.id = {}, .created = step, .has_content = below(5) != 0};
    made.copies_active = copies && source.id == live().id;
    const std::string body = fmt::format(
        R"({{"name": "n", "type": "product", "from": {}, "collections": {{"product": "{}", "category": "{}", "content": {}}}}})",
        copies ? json_string(source.id) : "null", catalog.product_collection, catalog.category_collection,
        made.has_content ? json_string(catalog.content_collection) : "null");
    made.id = server.post(site.snapshots(), body)["id"].str();
    site.act(made.id, "complete").ok();
    note(made.id + " is " + body);
    for (ModelFailure& failure : failures) {
      if (copies && (failure.named == source.id || failure.copies.contains(source.id)))
        failure.copies.insert(made.id);
    }
    snapshots.push_back(made);
  }

  void activate() {
    ModelSnapshot& next = any_snapshot();
    if (&next == &live()) return;
    const bool carries = below(4) != 0;
    note(fmt::format("activate {}, carry: {}", next.id, carries));
    const ShownThings before = shown_by(live());
    site.act(next.id, "activate", fmt::format("force=true&carry={}", carries)).ok();
    const ShownThings after = shown_by(next);
    for (const auto& [thing, written] : before) {
      if (!after.contains(thing)) dropped[thing] = step;
    }
    for (const auto& [thing, when] : dropped) {
      if (thing.type == "content" && !next.has_content) deleted[thing] = std::max(deleted[thing], when);
    }
    for (ModelFailure& failure : failures)
      failure.is_carried &=
          carries && !next.was_active && (next.copies_active || next.created < failure.step);
    live().was_active = true;
    active = &next - snapshots.data();
  }

  static bool holds(const ModelSnapshot& snapshot, const ModelFailure& failure) {
    return failure.named == snapshot.id || failure.copies.contains(snapshot.id);
  }

  void replay() {
    if (failures.empty()) return;
    const auto chosen = failures.begin() + static_cast<ptrdiff_t>(below(failures.size()));
    const auto failure = ModelFailure(*chosen);  // It outlasts its place in `failures`.
    const Thing& thing = failure.thing;
    const ModelSnapshot& other = any_snapshot();
    const bool names_one = is_writable(other) && below(4) == 0;
    const auto own = std::ranges::find(snapshots, failure.named, &ModelSnapshot::id);
    const ModelSnapshot& target = names_one                                     ? other
                                  : own != snapshots.end() && is_writable(*own) ? *own
                                                                                : live();
    const ShownThings before = shown_by(target);
    if ((thing.type == "content" && !target.has_content) ||
        (thing.is_variant && !before.contains(thing.item())))
      return;
    failures.erase(chosen);

    note(fmt::format("replay step {} into {}, named: {}", failure.step, target.id, names_one));
    const std::string request = fmt::format(R"({{"mapping": "fix", "batches": ["{}"], "snapshotId": {}}})",
                                            failure.batch, names_one ? json_string(target.id) : "null");
    const std::string path =
        site.path("batches", "replays/" + server.post(site.path("batches", "replays"), request)["id"].str());
    ASSERT_TRUE(eventually([&] { return server.get(path)["state"].str() == "done"; }));
    const ShownThings after = shown_by(target);
    if (before.contains(thing)) {
      EXPECT_TRUE(before.at(thing) < failure.step || after.at(thing) == before.at(thing)) << history;
      return;
    }
    // Loading a snapshot with its own records, or with what the active one has, brings nothing back.
    if (&target != &live() && (holds(target, failure) || shown_by(live()).contains(thing))) return;
    const bool is_spared = failure.named.empty() ? failure.is_carried : holds(live(), failure);
    const bool is_gone =
        std::max({deleted[thing], deleted[thing.item()], is_spared ? 0 : dropped[thing]}) > failure.step;
    EXPECT_EQ(after.contains(thing), !is_gone) << history;
    ++outcomes[is_gone];
  }

  std::mt19937 random{GetParam() + 100 * GTEST_FLAG_GET(random_seed)};
  int step = 0;
  std::string history;
  std::vector<ModelSnapshot> snapshots;
  size_t active = 0;
  std::vector<ModelFailure> failures;
  /// The last step at which a request deleted each thing, and at which an activation dropped it.
  std::map<Thing, int> deleted;
  std::map<Thing, int> dropped;
  std::map<bool, int> outcomes;
};

TEST_P(RandomReplays, BringBackOnlyWhatEveryActivationSinceWouldHaveKept) {
  for (step = 1; step <= 400 && !HasFailure(); ++step) {
    const size_t choice = below(20);
    if (choice < 10) {
      write(choice < 4);
    } else if (choice < 11) {
      remove();
    } else if (choice < 13) {
      create();
    } else if (choice < 16) {
      activate();
    } else if (failures.size() > 5) {
      replay();
    }
    if (step == 200) server.crash_and_restart();
  }
  EXPECT_GT(outcomes[true], 0);
  EXPECT_GT(outcomes[false], 0);
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomReplays, testing::Range(0U, 3U));

}  // namespace
}  // namespace skua::e2e

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "core/site/recovery.hpp"
#include "support/catalog.hpp"

namespace skua {
namespace {

/// Every slot, as a checkpoint would hold it.
std::string slots_of(const Store& store) {
  std::string bytes;
  for (const SlotBlock& block : store.full_image().blocks) {
    for (const Slot& slot : block.slots) put_slot(bytes, slot);
  }
  return bytes;
}

TEST(Follower, HasWhatTheWriterHasAfterEachRecord) {
  test::Catalog writer;
  test::Catalog follower;
  std::mt19937 random(7);
  const auto pick = [&](unsigned count) { return random() % count; };
  const auto write = [&] {
    const unsigned n = pick(6);
    switch (pick(8)) {
      case 0: return void(writer.put(fmt::format(R"({{"id": "r{}"}})", n), ItemType::Region));
      case 1:
        writer.put(fmt::format(R"({{"id": "c{}", "name": "C{}", "parent_id": "c{}"}})", n, pick(3), pick(6)),
                   ItemType::Category);
        return void(writer.run(sweep_category_paths()));
      case 2:
        return void(writer.put(fmt::format(R"({{"id": "c{}", "_delete": true}})", n), ItemType::Category));
      case 3: return void(writer.put(fmt::format(R"({{"id": "p{}", "_delete": true}})", n)));
      case 4:
        writer.now += 400 * kDay;
        return void(writer.run(sweep_tombstones(n < 3 ? ItemType::Product : ItemType::Category)));
      case 5:
        return void(writer.patch(fmt::format(
            R"({{"id": "p{}", "overrides": {{"region": {{"r{}": {{"properties": {{"price": 2}}}}}}}}}})", n,
            pick(6))));
      default:
        writer.put(fmt::format(R"([{{"id": "p{}", "categories": ["c{}"]}}, {{"id": "p{}", "price": {}}}])", n,
                               pick(6), pick(6), pick(2)));
    }
  };

  size_t names = 0;
  for (int step = 0; step < 1000; ++step) {
    write();
    follower.names->restore(writer.names->encode_after(names));
    for (const LogRecord& record : std::span(writer.log).subspan(follower.store.sequence()))
      follow_write(follower.store, record, decode<WriteHead>(record.head));
    ASSERT_EQ(slots_of(follower.store), slots_of(writer.store)) << step;
    ASSERT_EQ(follower.store.count(ItemType::Product), writer.store.count(ItemType::Product)) << step;
    for (int n = 0; n < 6; ++n)
      ASSERT_EQ(follower.view(fmt::format("p{}", n)), writer.view(fmt::format("p{}", n))) << step;
  }
  EXPECT_EQ(follower.names->size(), writer.names->size());
}

}  // namespace
}  // namespace skua

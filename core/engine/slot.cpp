#include "core/engine/slot.hpp"

#include <fmt/format.h>

#include "core/base/problem.hpp"
#include "core/engine/apply.hpp"

namespace skua {
namespace {

Problem malformed(std::string_view what) {
  return {Fault::Damaged, "damaged", fmt::format("a stored write or item has {}", what)};
}

/// Those who walk an item take each key from the first of a region on for a region's. Returns whether there
/// is one.
bool check_keys(std::string_view pairs, bool in_regions) {
  for (PairReader pair(pairs); pair; ++pair) {
    const bool is_region = key::in_region(pair.key());
    if (pair.body().empty() || (in_regions && !is_region) ||
        (pair.key().starts_with(key::kFieldSet) && pair.key().size() != key::kNumberedSize))
      throw malformed("a layer out of place");
    in_regions = is_region;
  }
  return in_regions;
}

void put_chunk(Encoder& out, const Chunk& chunk) { out(chunk.has_sale(), chunk.bytes()); }

Chunk read_chunk(ByteReader& in, bool has_offers) {
  const bool has_sale = in.varint() != 0;
  const std::string_view pairs = in.text();
  if (check_keys(pairs, has_offers) != has_offers) throw malformed("an offer out of place");
  return {pairs, has_sale};
}

}  // namespace

ItemPtr Slot::settled() const {
  return repeated != 0 ? std::make_shared<const Item>(restamp(*item, repeated)) : item;
}

void advance(Slot& slot, const Entry& entry, Tick tick, bool live, Micros time, const Names& names) {
  if (entry.has(Entry::kPurge | Entry::kFresh)) slot = {};
  const Tick written = entry.has(Entry::kBackdated) ? entry.written : tick;
  // A replayed record is too old to keep its item from a sync that began after it came.
  if (entry.has(Entry::kNamed)) slot.named = std::max(slot.named, entry.carried != 0 ? tick : written);
  if (!slot.item &&
      entry.has(entry.has(Entry::kSteps) ? Entry::kRepeat : Entry::kRepeat | Entry::kDelta | Entry::kClock))
    throw malformed("a change to an item that is not there");
  if (entry.has(Entry::kRepeat)) slot.repeated = tick;
  if (!entry.has(Entry::kSteps | Entry::kDelta | Entry::kClock)) return;

  Item next;
  if (entry.has(Entry::kSteps)) {
    check_keys(entry.steps, false);
    const Stamp stamp{entry.version, written, entry.carried != 0 ? entry.carried : live ? tick : 0};
    if (entry.has(Entry::kFresh)) next.id = entry.id;
    const ItemPtr before = slot.settled();
    next = apply(before ? *before : next, entry.steps, stamp, names);
    next.written = tick;
    slot.digest = entry.digest;
    slot.repeated = 0;
  } else {
    next = *slot.item;
  }
  if (entry.has(Entry::kClock)) next.clock = std::max(next.clock, time);
  if (entry.has(Entry::kDelta)) next.changed = tick;
  slot.item = std::make_shared<const Item>(std::move(next));
}

void put_slot(std::string& out, const Slot& slot) {
  Encoder put(out);
  put(slot.item != nullptr);
  if (!slot.item) return;
  const Item& item = *slot.item;
  put(slot.digest, slot.repeated, slot.named, item.id, item.clock, item.written, item.changed, item.exists);
  put_chunk(put, item.head);
  put(item.offers.size());
  for (const Chunk& chunk : item.offers) put_chunk(put, chunk);
}

Slot read_slot(ByteReader& in) {
  Slot slot;
  if (in.varint() == 0) return slot;
  auto item = std::make_shared<Item>();
  Tick changed = 0;
  bool exists = false;
  Decoder{in}(slot.digest, slot.repeated, slot.named, item->id, item->clock, item->written, changed, exists);
  item->changed = changed;
  item->exists = exists;
  item->head = read_chunk(in, false);
  for (uint64_t left = in.varint(); left > 0; --left) item->offers.push_back(read_chunk(in, true));
  slot.item = std::move(item);
  return slot;
}

void advance(Bookkeeping& books, const WriteHead& head, Micros time) {
  if (static_cast<size_t>(head.type) >= kItemTypes.size()) throw malformed("an unknown item type");
  if (head.serial != ++books.serial) {
    throw Problem(
        Fault::Damaged, "damaged",
        fmt::format("the log goes on with write {} of the snapshot, but its checkpoint needs write {}",
                    head.serial, books.serial));
  }
  books.moved_categories.insert(head.moved_categories.begin(), head.moved_categories.end());
  if (head.paths_settled) books.moved_categories.clear();

  books.synced[head.type] = std::max(books.synced[head.type], head.synced);
  if (head.sync_step == SyncStep::Begin) {
    std::erase_if(books.syncs, [&](const auto& sync) { return sync.second.began < time - kSyncAge; });
    books.syncs[head.batch.sync] = {.type = head.type, .began = time};
  }
  const auto sync = books.syncs.find(head.batch.sync);
  if (sync == books.syncs.end()) return;
  sync->second.received += head.counts.received;
  sync->second.unreadable += head.unreadable;
  sync->second.finished |= head.sync_step == SyncStep::Finish;
}

}  // namespace skua

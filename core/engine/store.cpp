#include "core/engine/store.hpp"

#include "core/base/cores.hpp"
#include "core/base/prefetch.hpp"
#include "core/base/text.hpp"

namespace skua {
namespace {

/// Removes a key, unless another item has taken it over.
void forget(auto& numbers, const auto& key, ItemNo number) {
  const auto found = numbers.find(key);
  if (found != numbers.end() && found->second == number) numbers.erase(found);
}

/// Starts to load where the slot will be filed.
[[gnu::always_inline]] inline void prefetch_keys(const auto& table, const Slot& slot) {
  if (slot.digest) table.by_digest.prefetch(slot.digest.low);
  if (slot.item) table.by_id.prefetch(slot.item->id);
}

constexpr ItemNo kAhead = 8;

}  // namespace

Store::Store(std::shared_ptr<Names> names)
    : names_(std::move(names)),
      categories_(std::make_shared<CategoryTree>()),
      regions_(std::make_shared<Regions>()) {}

const Slot& Store::slot(ItemType type, ItemNo number) const {
  static const Slot kFree;
  const Table& table = tables_[type];
  return number < table.size ? table.blocks[number / kBlockSlots]->slots[number % kBlockSlots] : kFree;
}

ItemNo Store::number_of(ItemType type, std::string_view id) const {
  const auto found = tables_[type].by_id.find(as_absl(id));
  return found == tables_[type].by_id.end() ? kNoItem : found->second;
}

[[gnu::flatten]] void Store::prefetch(ItemType type, std::span<const std::string_view> ids) const {
  for (const std::string_view id : ids) tables_[type].by_id.prefetch(as_absl(id));
  absl::InlinedVector<const Slot*, 32> slots;
  for (const std::string_view id : ids)
    __builtin_prefetch(slots.emplace_back(&slot(type, number_of(type, id))));
  for (const Slot* found : slots) prefetch_object(found->item.get());
  for (const Slot* found : slots) {
    if (!found->item) continue;
    prefetch_bytes(found->item->head.bytes());
    if (found->item->offers.size() == 1) prefetch_bytes(found->item->offers.front().bytes());
  }
}

ItemPtr Store::find(ItemType type, std::string_view id) const {
  const absl::ReaderMutexLock lock(&mutex_);
  return slot(type, number_of(type, id)).item;
}

std::vector<ItemPtr> Store::get(ItemType type, std::span<const ItemNo> numbers) const {
  std::vector<ItemPtr> items;
  items.reserve(numbers.size());
  const absl::ReaderMutexLock lock(&mutex_);
  for (const ItemNo number : numbers) items.push_back(slot(type, number).item);
  return items;
}

std::vector<ItemPtr> Store::range(ItemType type, ItemNo first, size_t count) const {
  std::vector<ItemPtr> items;
  items.reserve(count);
  const absl::ReaderMutexLock lock(&mutex_);
  for (ItemNo number = first; number < size(type) && items.size() < count; ++number) {
    items.push_back(slot(type, number).item);
  }
  return items;
}

void Store::for_each_slot(ItemType type, const std::function<void(const Slot&)>& visit) const {
  std::array<Slot, kBlockSlots> slots;
  for (size_t index = 0;; ++index) {
    {
      const absl::ReaderMutexLock lock(&mutex_);
      if (index == tables_[type].blocks.size()) return;
      slots = tables_[type].blocks[index]->slots;
    }
    for (const Slot& slot : slots) {
      if (slot.item) visit(slot);
    }
  }
}

[[gnu::flatten]] std::vector<ItemNo> Store::recognise(ItemType type, std::span<const Digest> digests) const {
  std::vector<ItemNo> numbers;
  numbers.reserve(digests.size());
  const absl::ReaderMutexLock lock(&mutex_);
  const auto& known = tables_[type].by_digest;
  for (size_t at = 0; at < digests.size(); ++at) {
    if (at + kAhead < digests.size()) known.prefetch(digests[at + kAhead].low);
    const auto found = known.find(digests[at].low);
    numbers.push_back(found == known.end() ? kNoItem : found->second);
  }
  return numbers;
}

std::vector<ItemPtr> Store::all(ItemType type) const {
  std::vector<ItemPtr> items = range(type, 0, size(type));
  std::erase_if(items, [](const ItemPtr& item) { return !exists(item); });
  return items;
}

Slot& Store::slot_to_change(ItemType type, ItemNo number) {
  Table& table = tables_[type];
  while (table.blocks.size() <= number / kBlockSlots) table.blocks.push_back(std::make_unique<Block>());
  table.size = std::max(table.size, number + 1);
  Block& block = *table.blocks[number / kBlockSlots];
  block.dirty = true;
  return block.slots[number % kBlockSlots];
}

void Store::exchange(ItemType type, ItemNo number, Slot& slot) {
  Table& table = tables_[type];
  Slot& stored = slot_to_change(type, number);
  if (stored.digest != slot.digest) {
    if (stored.digest) forget(table.by_digest, stored.digest.low, number);
    if (slot.digest) table.by_digest[slot.digest.low] = number;
  }
  if (stored.item != slot.item) {
    if (!stored.item || !slot.item || stored.item->id != slot.item->id) {
      if (stored.item) forget(table.by_id, stored.item->id, number);
      if (slot.item) table.by_id[slot.item->id] = number;
    }
    if (exists(slot.item) && !exists(stored.item)) ++table.count;
    if (!exists(slot.item) && exists(stored.item)) --table.count;
  }
  std::swap(stored, slot);
}

[[gnu::flatten]] void Store::commit(SlotChanges changes, Bookkeeping books, CategoryTreePtr categories,
                                    Sequence sequence) {
  constexpr size_t kSlice = 2048;
  for (const ItemType type : kItemTypes) {
    std::vector<std::pair<ItemNo, Slot*>> changed;
    changed.reserve(changes[type].size());
    for (auto& [number, next] : changes[type]) changed.emplace_back(number, &next);
    for (size_t at = 0; at < changed.size();) {
      const absl::MutexLock lock(&mutex_);
      for (const size_t end = std::min(changed.size(), at + kSlice); at < end; ++at) {
        if (at + 2 * kAhead < changed.size()) {
          prefetch_object(changed[at + 2 * kAhead].second->item.get());
          const auto [number, next] = changed[at + kAhead];
          if (slot(type, number).digest != next->digest) prefetch_keys(tables_[type], *next);
        }
        exchange(type, changed[at].first, *changed[at].second);
      }
    }
  }
  books_ = std::move(books);
  for (const ItemType type : kItemTypes) tables_[type].synced = books_.synced[type];
  categories_.set(std::move(categories));
  if (!changes[ItemType::Region].empty())
    regions_.set(std::make_shared<Regions>(all(ItemType::Region), *names_));
  sequence_ = sequence;
}

void Store::restore(Image image) {
  sequence_ = image.sequence;
  books_ = std::move(image.books);
  for (SlotBlock& block : image.blocks) {
    ItemNo number = block.index * kBlockSlots;
    for (Slot& slot : block.slots) slot_to_change(block.type, number++) = std::move(slot);
    tables_[block.type].blocks.at(block.index)->dirty = false;
  }
}

void Store::replay(std::span<const LogRecord> records) {
  struct Redo {
    Slot* slot;
    Entry entry;
    Tick tick;
    bool live;
    Micros time;
  };
  std::vector<Redo> redos;
  for (const LogRecord& record : records) {
    if (record.sequence <= sequence_) continue;
    const auto head = decode<WriteHead>(record.head);
    advance(books_, head, record.time);
    for_each_entry(record.body, [&](uint32_t index, const Entry& entry) {
      if (entry.flags == 0) return true;
      redos.push_back({&slot_to_change(head.type, entry.number), entry, head.first_tick + index,
                       head.batch.live, record.time});
      return true;
    });
    sequence_ = record.sequence;
  }
  // Items do not depend on each other, so each core takes some, in runs that share no cache line.
  const size_t shares = usable_cores();
  in_parallel(shares, [&](size_t share) {
    for (const Redo& redo : redos) {
      if (redo.entry.number / 64 % shares != share) continue;
      advance(*redo.slot, redo.entry, redo.tick, redo.live, redo.time, *names_);
    }
  });
}

[[gnu::flatten]] void Store::finish_loading() {
  for (const ItemType type : kItemTypes) {
    Table& table = tables_[type];
    table.synced = books_.synced[type];
    table.by_id.reserve(table.size);
    table.by_digest.reserve(table.size);
    for (ItemNo number = 0; number < table.size; ++number) {
      prefetch_object(slot(type, number + 2 * kAhead).item.get());
      prefetch_keys(table, slot(type, number + kAhead));
      const Slot& loaded = slot(type, number);
      if (loaded.digest) table.by_digest[loaded.digest.low] = number;
      if (loaded.item) table.by_id[loaded.item->id] = number;
      if (exists(loaded.item)) ++table.count;
    }
  }
  categories_.set(std::make_shared<CategoryTree>(all(ItemType::Category)));
  regions_.set(std::make_shared<Regions>(all(ItemType::Region), *names_));
}

Image Store::image(bool only_dirty) const {
  Image image{sequence_, books_, {}};
  for (const ItemType type : kItemTypes) {
    for (uint32_t index = 0; index < tables_[type].blocks.size(); ++index) {
      const Block& block = *tables_[type].blocks[index];
      if (only_dirty && !block.dirty) continue;
      const ItemNo used = std::min(kBlockSlots, size(type) - index * kBlockSlots);
      image.blocks.push_back({type, index, {block.slots.begin(), block.slots.begin() + used}});
    }
  }
  return image;
}

Image Store::full_image() const { return image(false); }

Image Store::take_dirty() {
  Image dirty = image(true);
  for (const SlotBlock& block : dirty.blocks) tables_[block.type].blocks[block.index]->dirty = false;
  return dirty;
}

void Store::mark_dirty(const Image& image) {
  for (const SlotBlock& block : image.blocks) tables_[block.type].blocks[block.index]->dirty = true;
}

}  // namespace skua

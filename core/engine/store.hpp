#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/base/published.hpp"
#include "core/catalog/category_tree.hpp"
#include "core/catalog/regions.hpp"
#include "core/engine/slot.hpp"
#include "core/ports/log.hpp"

namespace skua {

inline constexpr ItemNo kNoItem = std::numeric_limits<ItemNo>::max();

/// Slots are checkpointed in blocks of this many.
inline constexpr ItemNo kBlockSlots = 256;

struct SlotBlock {
  ItemType type = ItemType::Product;
  uint32_t index = 0;
  std::vector<Slot> slots;
};

/// Some or all of a store's blocks as they were at one position in the log. Shares the items' memory.
struct Image {
  Sequence sequence = 0;
  Bookkeeping books;
  std::vector<SlotBlock> blocks;
};

/// Slots that have been decided, by item number.
using SlotChanges = ByType<absl::flat_hash_map<ItemNo, Slot>>;

/// The durable state of one snapshot, in memory. Its actor alone writes; any thread may read.
class Store {
 public:
  explicit Store(std::shared_ptr<Names> names);

  // For any thread.

  /// The item, or its tombstone, or nullptr.
  ItemPtr find(ItemType type, std::string_view id) const;
  /// One pointer for each number, as `find` gives it.
  std::vector<ItemPtr> get(ItemType type, std::span<const ItemNo> numbers) const;
  /// The same for up to `count` numbers from `first`. Fewer means that the end was reached.
  std::vector<ItemPtr> range(ItemType type, ItemNo first, size_t count) const;
  /// Calls `visit(ItemNo, const ItemPtr&)` for the existing items from `first` on, while it returns true.
  void scan(ItemType type, ItemNo first, auto&& visit) const;
  /// Calls `visit(const Slot&)` for each item and tombstone.
  void for_each_slot(ItemType type, const std::function<void(const Slot&)>& visit) const;
  /// For each digest, the item whose last write was that very PUT, or kNoItem. Only a hint: check it in
  /// order.
  std::vector<ItemNo> recognise(ItemType type, std::span<const Digest> digests) const;

  size_t count(ItemType type) const { return tables_[type].count; }
  /// See Bookkeeping.
  Tick synced(ItemType type) const { return tables_[type].synced; }
  /// The last record applied in whole.
  Sequence sequence() const { return sequence_; }
  CategoryTreePtr categories() const { return categories_.get(); }
  RegionsPtr regions() const { return regions_.get(); }
  Names& names() const { return *names_; }

  // For the writer only.

  /// Item numbers in use are below this.
  ItemNo size(ItemType type) const { return tables_[type].size; }
  const Slot& slot(ItemType type, ItemNo number) const;
  ItemNo number_of(ItemType type, std::string_view id) const;
  /// Starts to load these items into the processor's cache, so that their misses overlap.
  void prefetch(ItemType type, std::span<const std::string_view> ids) const;
  const Bookkeeping& books() const { return books_; }

  /// Applies durable changes, in slices so that readers get their turn. `categories` is the tree with them.
  void commit(SlotChanges changes, Bookkeeping books, CategoryTreePtr categories, Sequence sequence);

  /// Recovery: `restore` a checkpoint, `replay` the records after it, then `finish_loading`. Until
  /// then, items cannot be found or counted.
  void restore(Image image);
  void replay(std::span<const LogRecord> records);
  void finish_loading();

  /// The blocks changed since the last call, which then count as clean.
  Image take_dirty();
  /// Makes the blocks of an image that could not be saved dirty again.
  void mark_dirty(const Image& image);
  Image full_image() const;

 private:
  struct Block {
    std::array<Slot, kBlockSlots> slots;
    bool dirty = false;
  };
  struct Table {
    std::vector<std::unique_ptr<Block>> blocks;
    absl::flat_hash_map<std::string, ItemNo> by_id;
    absl::flat_hash_map<uint64_t, ItemNo> by_digest;
    ItemNo size = 0;
    std::atomic<size_t> count = 0;
    std::atomic<Tick> synced = 0;
  };

  /// Makes room for the number if need be, and marks its block dirty.
  Slot& slot_to_change(ItemType type, ItemNo number);
  /// Swaps the slot with the stored one.
  void exchange(ItemType type, ItemNo number, Slot& slot);
  std::vector<ItemPtr> all(ItemType type) const;
  Image image(bool only_dirty) const;

  std::shared_ptr<Names> names_;
  mutable absl::Mutex mutex_;
  ByType<Table> tables_;
  Bookkeeping books_;
  std::atomic<Sequence> sequence_ = 0;
  Published<CategoryTree> categories_;
  Published<Regions> regions_;
};

void Store::scan(ItemType type, ItemNo first, auto&& visit) const {
  for (;;) {
    const std::vector<ItemPtr> items = range(type, first, kBlockSlots);
    for (const ItemPtr& item : items) {
      if (exists(item) && !visit(first, item)) return;
      ++first;
    }
    if (items.size() < kBlockSlots) return;
  }
}

}  // namespace skua

#pragma once

#include <vector>

#include "core/engine/store.hpp"

namespace skua {

/// A store as it will be once the writes decided so far are durable. Private to the snapshot's actor.
/// Changes collect until `seal`; the sealed ones are on their way to the log, and `commit` applies them.
/// If the log refuses them, throw the overlay away.
class Overlay {
 public:
  explicit Overlay(Store& store);

  const Slot& slot(ItemType type, ItemNo number) const;
  /// kNoItem unless there is an item or a tombstone.
  ItemNo number_of(ItemType type, std::string_view id) const;
  ItemNo size(ItemType type) const { return size_[type]; }
  size_t count(ItemType type) const { return count_[type]; }
  /// The number that a new item gets.
  ItemNo next_number(ItemType type) const { return free_[type].empty() ? size_[type] : free_[type].back(); }
  void prefetch(ItemType type, std::span<const std::string_view> ids) const { store_.prefetch(type, ids); }
  /// Makes room for this many more changes.
  void reserve(ItemType type, size_t count) { open_.slots[type].reserve(open_.slots[type].size() + count); }
  Names& names() const { return store_.names(); }

  /// A new item must go under `next_number`.
  void put(ItemType type, ItemNo number, Slot slot);

  Bookkeeping& books() { return books_; }
  const CategoryTreePtr& categories() const { return categories_; }
  void set_categories(CategoryTreePtr tree) { categories_ = std::move(tree); }

  void seal();
  void commit(Sequence sequence);

 private:
  struct Generation {
    SlotChanges slots;
    ByType<absl::flat_hash_map<std::string, ItemNo>> new_ids;
  };

  Store& store_;
  Generation open_;
  Generation sealed_;
  Bookkeeping books_;
  Bookkeeping sealed_books_;
  CategoryTreePtr categories_;
  CategoryTreePtr sealed_categories_;
  ByType<ItemNo> size_;
  ByType<size_t> count_;
  ByType<std::vector<ItemNo>> free_;
};

}  // namespace skua

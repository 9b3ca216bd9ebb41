#pragma once

#include <map>
#include <set>
#include <string>

#include "core/catalog/names.hpp"
#include "core/engine/write_record.hpp"

// A snapshot's state, and how a log record advances it. Live writes and recovery share these functions.

namespace skua {

/// What a snapshot keeps under one item number.
struct Slot {
  /// nullptr if the number is free.
  ItemPtr item;
  /// Of the PUT that last wrote the item, until anything else writes it.
  Digest digest;
  /// When that PUT last came again. The item's stamps learn of it at the next write, or through `settled`.
  Tick repeated = 0;
  /// When a PUT or a full sync last named the item.
  Tick named = 0;

  /// The item with its stamps up to date.
  ItemPtr settled() const;
};

void advance(Slot& slot, const Entry& entry, Tick tick, bool live, Micros time, const Names& names);

void put_slot(std::string& out, const Slot& slot);
Slot read_slot(ByteReader& in);

/// A full sync. Its id is the tick at which it began.
struct Sync {
  ItemType type = ItemType::Product;
  Micros began = 0;
  uint64_t received = 0;
  /// Rejected records with no readable id.
  uint64_t unreadable = 0;
  bool finished = false;

  static void fields(auto& self, auto& archive) {
    archive(self.type, self.began, self.received, self.unreadable, self.finished);
  }
};

inline constexpr Micros kSyncAge = 7 * kDay;

/// What a snapshot keeps besides its slots.
struct Bookkeeping {
  uint64_t serial = 0;
  std::map<Tick, Sync> syncs;
  /// Categories whose products are still owed a delta of their `category_paths`.
  std::set<std::string, std::less<>> moved_categories;
  /// The latest full sync that has finished. An older failed record creates no item that it did not name.
  ByType<Tick> synced;

  static void fields(auto& self, auto& archive) {
    archive(self.serial, self.syncs, self.moved_categories);
    for (const ItemType type : kItemTypes) archive(self.synced[type]);
  }
};

/// Throws a Problem (Damaged) if the record is not the snapshot's next.
void advance(Bookkeeping& books, const WriteHead& head, Micros time);

}  // namespace skua

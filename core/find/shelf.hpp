#pragma once

#include <absl/synchronization/mutex.h>

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "core/find/index.hpp"
#include "core/find/segment.hpp"
#include "core/find/vocabulary.hpp"

namespace skua::find {

/// What searches read of one item type. They hold `mutex` shared; only the ShelfWriter changes anything.
struct Shelf {
  mutable absl::Mutex mutex;
  ItemType type = ItemType::Product;
  /// By item number. nullptr for one that is gone or hidden.
  std::deque<ItemPtr> items;
  size_t count = 0;
  std::vector<std::unique_ptr<Segment>> segments;
  OfferTable offers;
  std::vector<Scope> scopes;
  Vocabulary vocabulary;
  /// Whether a variant or a language has ever set `hidden`.
  bool hides_rows = false;
  /// The languages that any item has had.
  absl::flat_hash_set<std::string> languages;

  /// Whether some rows of its items may be hidden.
  bool may_hide(const Lens& lens) const {
    return hides_rows || (lens.region && offers.overrides(prop::kHidden));
  }
  const Item& item(const Segment& segment, DocNo doc) const { return *items[segment.items[doc]]; }
  ColumnPtr column(const Segment& segment, const ColumnName& name) const {
    return segment.columns.get(segment, name, type,
                               [&](size_t doc) -> const Item& { return item(segment, doc); });
  }
  const IdTable::Docs& docs_by_id(const Segment& segment) const {
    return segment.ids.docs([&](IdTable::Docs& docs) {
      docs.reserve(segment.living());
      for (size_t doc = 0; doc < segment.size(); ++doc) {
        if (segment.alive[doc] != 0) docs.emplace(IdTable::hash(item(segment, doc).id), doc);
      }
    });
  }
};

}  // namespace skua::find

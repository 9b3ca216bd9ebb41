#pragma once

#include <absl/synchronization/mutex.h>

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "core/find/index.hpp"
#include "core/find/segment.hpp"
#include "core/find/text_indexer.hpp"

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

  const Item& item(const Segment& segment, DocNo doc) const { return *items[segment.items[doc]]; }
  ColumnPtr column(const Segment& segment, const ColumnName& name) const {
    return segment.column(name, type, [&](DocNo doc) -> const Item& { return item(segment, doc); });
  }
};

/// Keeps a shelf up to date. It analyses and merges without the lock, and takes it only to swap results in.
class ShelfWriter {
 public:
  explicit ShelfWriter(Shelf& shelf) : shelf_(shelf) {}

  void apply(const Schema& schema, std::span<const ItemUpdate> updates);

 private:
  struct Home {
    Segment* segment = nullptr;
    DocNo doc = 0;
    bool is_staged = false;
  };
  struct Staged {
    ItemNo number = 0;
    /// The new version, until it is swapped for the old.
    ItemPtr item;
    /// Whether it keeps its doc, and then which of `quotes_` replace its rows.
    bool stays = false;
    uint32_t first_quote = 0;
    uint32_t quotes = 0;
  };

  void stage(const Schema& schema, const ItemUpdate& update);
  void quote(const Item& item);
  void note_overrides(const Item& item);
  void publish();
  void settle(Segment& segment);
  /// The segments that should become one, if any.
  std::vector<const Segment*> choose_merge() const;
  void merge(std::span<const Segment* const> sources);
  void prune_vocabulary();

  Shelf& shelf_;
  std::deque<Home> homes_;
  TextIndexer indexer_;
  Resolved resolved_;

  std::vector<Staged> staged_;
  std::vector<Quote> quotes_;
  std::unique_ptr<Segment> fresh_;
  OfferChanges offers_;
  bool hides_rows_ = false;
  std::vector<std::string> new_languages_;

  size_t deaths_since_pruning_ = 0;
  size_t words_after_pruning_ = 0;
};

}  // namespace skua::find

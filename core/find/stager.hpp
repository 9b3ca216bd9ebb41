#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/find/shelf.hpp"
#include "core/find/text_indexer.hpp"

namespace skua::find {

/// Changes to a shelf, ready to be swapped in during one short turn under its lock.
struct Batch {
  struct Change {
    ItemNo number = 0;
    /// The new version, until it is swapped for the old.
    ItemPtr item;
    /// Whether it keeps its doc, and then which of `quotes` replace its rows.
    bool stays = false;
    uint32_t first_quote = 0;
    uint32_t quotes = 0;
  };

  std::vector<Change> changes;
  std::vector<Quote> quotes;
  /// The items that need a new doc. nullptr if none does.
  std::unique_ptr<Segment> fresh;
  SpellingList new_words;
  OfferChanges offers;
  bool hides_rows = false;
  absl::flat_hash_set<std::string> languages;
};

/// Works out what updates change. It only reads the shelf, so several may run while nothing else changes it.
class Stager {
 public:
  Stager(const Shelf& shelf, Lexicon& lexicon) : shelf_(shelf), indexer_(lexicon) {}

  /// No item may come twice.
  std::vector<Batch> stage(const Schema& schema, std::span<const ItemUpdate> updates);

 private:
  void add(const Schema& schema, const ItemUpdate& update, Batch& batch);
  void add_doc(const Schema& schema, const ItemUpdate& update, Batch& batch);
  void quote(const Item& item, std::vector<Quote>& quotes);

  const Shelf& shelf_;
  TextIndexer indexer_;
  Resolved resolved_;
  std::vector<Quote> rows_;
};

}  // namespace skua::find

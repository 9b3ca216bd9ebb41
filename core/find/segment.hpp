#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "core/find/offers.hpp"
#include "core/find/term.hpp"

namespace skua::find {

/// An item's place in its segment.
using DocNo = uint16_t;
inline constexpr size_t kMaxSegmentDocs = 65535;

/// The docs that have one term in one scope, in rising order. In a variant's scope a doc may repeat.
struct PostingList {
  const DocNo* docs = nullptr;
  const Posting* postings = nullptr;
  uint32_t size = 0;
  ScopeNo scope = 0;
};

/// The inverted index of a segment. It never changes once it is sealed.
struct Postings {
  /// Each `term | scope`, sorted.
  std::vector<uint64_t> keys;
  /// Where each key's list starts, and where the last ends.
  std::vector<uint32_t> starts;
  std::vector<DocNo> docs;
  std::vector<Posting> postings;

  void seal();
  /// Calls `visit(PostingList)` for each scope that has the term.
  void for_each_list(Term term, auto&& visit) const {
    for (size_t at = lower_bound(term); at < keys.size() && unstemmed(keys[at]) == term; ++at)
      visit(list(at));
  }
  /// Empty if no doc has the key.
  PostingList find(uint64_t key) const {
    const size_t at = lower_bound(key);
    return at < keys.size() && keys[at] == key ? list(at) : PostingList();
  }

 private:
  size_t lower_bound(uint64_t key) const {
    size_t at = directory_[key >> shift_];
    while (at < keys.size() && keys[at] < key) ++at;
    return at;
  }
  PostingList list(size_t at) const {
    return {&docs[starts[at]], &postings[starts[at]], starts[at + 1] - starts[at],
            static_cast<ScopeNo>(keys[at] & kScopeMask)};
  }

  /// Keys are hashes, so their first bits say nearly where they stand.
  std::vector<uint32_t> directory_;
  int shift_ = 63;
};

/// One property's value in each row of a segment. Rows with the same value, or the same list, share a code.
struct Column {
  struct Entry {
    Value value;
    /// Only for a value that is no list.
    Key key;
    uint32_t first_row = 0;
  };

  std::vector<uint32_t> codes;
  /// By code. The first is for no value.
  std::vector<Entry> entries{1};
  /// Kept only for ids.
  absl::flat_hash_map<std::string_view, uint32_t> codes_by_bytes;
  /// What the entries point to.
  std::string bytes;

  size_t memory() const {
    return codes.size() * sizeof(uint32_t) + entries.size() * sizeof(Entry) + bytes.size();
  }
};

using ColumnPtr = std::shared_ptr<const Column>;
/// A property, and the language that it is read in.
using ColumnName = std::pair<PropertyNo, std::string>;

/// Up to 65,535 items that were indexed or merged together. An item whose text or attributes change dies
/// here and joins a new segment, so only `alive` and `quotes` ever change, under the shelf's lock.
class Segment {
 public:
  /// By doc.
  std::vector<ItemNo> items;
  std::vector<uint8_t> alive;
  /// Each doc's first row, and then the number of rows.
  std::vector<uint32_t> first_rows{0};
  /// By row.
  std::vector<Quote> quotes;
  size_t dead = 0;
  Postings text;

  size_t size() const { return items.size(); }
  size_t living() const { return items.size() - dead; }
  bool has_variants() const { return quotes.size() != items.size(); }
  std::span<const Quote> quotes_of(DocNo doc) const {
    return {&quotes[first_rows[doc]], first_rows[doc + 1] - first_rows[doc]};
  }
  DocNo doc_of(uint32_t row) const;
  /// Gives the doc's number. The text is added apart.
  DocNo add_doc(ItemNo item, std::span<const Quote> rows);

  /// A column is built when first used, so thousands of properties cost nothing until then. `item_of` gives
  /// a living doc's item. Thread-safe.
  ColumnPtr column(const ColumnName& name, ItemType type,
                   absl::FunctionRef<const Item&(DocNo)> item_of) const;
  /// The few that were used last.
  std::vector<ColumnName> latest_columns() const;

  /// The living docs of some segments, in order.
  static std::unique_ptr<Segment> merge(std::span<const Segment* const> sources);

 private:
  struct Cached {
    ColumnPtr column;
    uint64_t last_use = 0;
  };

  mutable std::mutex columns_mutex_;
  mutable absl::flat_hash_map<ColumnName, Cached> columns_;
  mutable uint64_t uses_ = 0;
  mutable size_t columns_memory_ = 0;
};

}  // namespace skua::find

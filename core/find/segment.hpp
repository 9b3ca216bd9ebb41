#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/find/column.hpp"
#include "core/find/id_table.hpp"
#include "core/find/offers.hpp"
#include "core/find/outline.hpp"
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
  /// A lookup misses the processor's cache twice. Each of these starts one of the loads.
  [[gnu::always_inline]] void prefetch_directory(Term term) const {
    __builtin_prefetch(&directory_[term >> shift_]);
  }
  [[gnu::always_inline]] void prefetch_keys(Term term) const {
    const size_t at = directory_[term >> shift_];
    __builtin_prefetch(keys.data() + at);
    __builtin_prefetch(keys.data() + std::min(at + 8, keys.size()));
    __builtin_prefetch(starts.data() + at);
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
  /// What searches derive from the rest.
  mutable Columns columns;
  mutable Outline outline;
  mutable IdTable ids;

  size_t size() const { return items.size(); }
  size_t living() const { return items.size() - dead; }
  bool has_variants() const { return quotes.size() != items.size(); }
  std::span<const Quote> quotes_of(DocNo doc) const {
    return {&quotes[first_rows[doc]], first_rows[doc + 1] - first_rows[doc]};
  }
  /// `first_rows[doc]`, without a read from memory where there is no need.
  uint32_t first_row(size_t doc) const { return has_variants() ? first_rows[doc] : doc; }
  /// Gives the doc's number. The text is added apart.
  DocNo add_doc(ItemNo item, std::span<const Quote> rows);
  /// Replaces all of a doc's quotes, or none.
  void requote(DocNo doc, std::span<const Quote> rows);

  /// The living docs of some segments, in order.
  static std::unique_ptr<Segment> merge(std::span<const Segment* const> sources);
};

}  // namespace skua::find

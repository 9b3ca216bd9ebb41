#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "core/find/merchandising.hpp"
#include "core/find/request.hpp"
#include "core/find/row_set.hpp"
#include "core/find/shelf.hpp"

namespace skua::find {

class CategoryNames;

/// How some text comes to match a word of the query.
enum class Reading : uint8_t { Exact, Parts, Split, Joined, Synonym, Typo, Completion, Related };

/// What such a match is worth.
inline float weight_of(Reading reading) {
  constexpr std::array kWeights{1.0F, 0.95F, 0.9F, 0.9F, 0.85F, 0.8F, 0.9F, 0.85F};
  return kWeights[static_cast<size_t>(reading)];
}

/// One posting list that matches a word.
struct Source {
  PostingList list;
  uint32_t segment = 0;
  Reading reading = Reading::Exact;
  bool of_variant = false;
  /// It lists the products of a category whose name has the word, and may say by it what they are.
  bool of_category = false;
  bool is_kind = false;
  /// The category holds things for those that the word names: "Phones > Phone cases".
  bool serves = false;
  /// The form that the query has, as Analysed::form. For a category, the bits in which its name's differs.
  uint8_t form = 0;
  /// The `follower_bits` of its first term. 0 where it also stands for the word before.
  uint16_t lead = 0;
  float weight = 1;
};

struct QueryWord {
  Word word;
  /// It adds to the score, but an item need not have it.
  bool is_optional = false;
  /// It comes after a word such as "for", so it does not say what the item is.
  bool is_aside = false;
  /// BM25's inverse document frequency.
  float rarity = 0;
  /// What it was most likely meant to be, if it looks like a typo.
  std::string correction;
  /// The catalog's own word for it, if that is searched for too.
  std::string related;
  /// In order of segment.
  std::vector<Source> sources;

  std::span<const Source> sources_in(size_t segment) const {
    return std::ranges::equal_range(sources, segment, {}, &Source::segment);
  }
};

/// The words of a query, each with the posting lists that match it and that the audience may see. Only for
/// use under the shelf's lock.
class Query {
 public:
  /// `language` is the shopper's, which the shelf need not have. With `categories`, their names match too.
  /// Rows that pass a filter of `hiding` count as absent.
  Query(const Shelf& shelf, const Lens& lens, std::string_view language, const SearchContext& context,
        CategoryNames* categories = nullptr, std::span<const Filter> hiding = {});

  /// Looks the words up. With `match_all`, only the site's own stop words are left out.
  void read(std::vector<Word> all, bool match_all);
  /// Lets the last word also match these words, that it may be the start of.
  void complete_with(std::span<const Spelling> completions);
  /// Where only accessories have the word for what is wanted, `finish` then adds the things that they are
  /// for.
  void allow_related() { may_widen_ = true; }
  /// Sets each rarity. Forgiving typos first adds corrections to the words that next to nothing has.
  void finish(bool forgive_typos = true);

  std::vector<QueryWord> words;

  /// The word that says what is wanted: the last before any "for". nullptr if there are no words.
  const QueryWord* wanted() const;
  /// A bit for each word that is not optional.
  uint64_t required() const;
  const Lens& lens() const { return lens_; }
  bool reads_variants() const { return reads_variants_; }
  bool sees(ScopeNo number) const;
  bool hides_any() const { return !hiding_.empty(); }
  /// The rows that are not hidden, of the living among some docs. Those are in rising order, and may repeat.
  RowSet shown_rows(const Segment& segment, std::span<const DocNo> docs) const;
  /// The lists of a spelling's term, in every segment and visible scope of its language.
  std::vector<Source> sources_of(const Spelling& spelling) const;
  /// Adds a copy of `source` for each list of docs in which the terms stand one right after the other.
  void find_lists(std::span<const Term> terms, bool translated, Source source, std::vector<Source>& found);
  /// Up to `most` visible words with this start, those of letters first.
  std::vector<Spelling> starting_with(std::string_view folded, size_t most) const;
  /// The word in lower case, as an item of `sources` that is shown writes it, or a category. Empty if none is
  /// found that does: the vocabulary also has the words of hidden and deleted items.
  std::string as_shown(std::string_view folded, Analysed analysed, std::span<const Source> sources) const;
  /// The query with its corrections. Empty if there are none.
  std::string corrected() const;
  /// Every term that matches some word.
  const absl::flat_hash_set<Term>& terms() const { return terms_; }

 private:
  struct Intersection {
    std::vector<DocNo> docs;
    std::vector<Posting> postings;
  };

  void add_own_readings(size_t at);
  void add_inflections(QueryWord& word);
  void add_synonyms(size_t first, const Merchandising& merchandising);
  void add_corrections(QueryWord& word, size_t items);
  void widen(QueryWord& word);
  /// Makes the pieces, one right after the other, match the words from `first` to `last`.
  void add(size_t first, size_t last, std::span<const Piece> pieces, Reading reading,
           const Piece* lead = nullptr);
  void find_categories(std::span<const Term> terms, bool translated, Source source,
                       std::vector<Source>& found) const;
  void find_lists(Term term, bool translated, Source source, std::vector<Source>& found) const;
  /// The list lasts as long as the query.
  PostingList keep(Intersection list, ScopeNo scope);
  size_t count_items(std::span<const Source> sources) const;
  /// Calls `visit` for each posting that is shown until it gives true, and says whether it did.
  bool find_shown(std::span<const Source> sources,
                  absl::FunctionRef<bool(const Source&, uint32_t at)> visit) const;
  bool any_is_shown(std::span<const Source> sources) const;

  const Shelf& shelf_;
  const Lens& lens_;
  std::string_view language_;
  const SearchContext& context_;
  CategoryNames* categories_;
  std::span<const Filter> hiding_;
  std::deque<Intersection> intersections_;
  absl::flat_hash_set<Term> terms_;
  bool reads_variants_ = false;
  bool may_widen_ = false;
};

/// For the word that says what is wanted: where a category has such things, those that serve them do not
/// match.
void drop_serving(std::vector<Source>& sources);

/// The lens with the language of the shelf that fits its own best, or with none.
Lens narrow_language(Lens lens, const Shelf& shelf);

/// Throws a Problem if the search has taken too long.
void check_time(const SearchContext& context);

/// The first place from `from` on whose doc is not below `doc`. Quick when that is near.
inline uint32_t seek(const PostingList& list, uint32_t from, DocNo doc) {
  uint32_t step = 1;
  for (; from + step < list.size && list.docs[from + step] < doc; step *= 2) from += step;
  return std::lower_bound(list.docs + from, list.docs + std::min(from + step, list.size), doc) - list.docs;
}

}  // namespace skua::find

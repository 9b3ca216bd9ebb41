#include "core/find/query.hpp"

#include <fmt/format.h>

#include <functional>

#include "core/base/characters.hpp"
#include "core/base/problem.hpp"
#include "core/find/category_names.hpp"
#include "core/find/name_roles.hpp"
#include "core/find/rows.hpp"

namespace skua::find {
namespace {

constexpr size_t kMaxJoinedWords = 3;
/// A word that this few items have may be a typo in them too, if a far more common one is near.
constexpr size_t kRareItems = 2;

/// Moves `at` on to the same doc in the list, and in a variant's scope to the same variant.
bool align(const PostingList& list, uint32_t& at, DocNo doc, std::optional<uint16_t> variant) {
  at = seek(list, at, doc);
  while (variant && at < list.size && list.docs[at] == doc && list.postings[at].followers < *variant) ++at;
  return at < list.size && list.docs[at] == doc && (!variant || list.postings[at].followers == *variant);
}

/// Calls `visit(DocNo, Posting)` for each doc in which the lists' terms follow one another.
void for_each_phrase(std::span<const PostingList> lists, std::span<const Term> terms, bool of_variant,
                     auto&& visit) {
  const size_t shortest = std::ranges::min_element(lists, {}, &PostingList::size) - lists.begin();
  const PostingList& driver = lists[shortest];
  const uint16_t next_bits =
      of_variant || shortest + 1 == lists.size() ? 0 : follower_bits(terms[shortest + 1]);
  absl::InlinedVector<uint32_t, 8> places(lists.size());
  for (uint32_t at = 0; at < driver.size; ++at) {
    if (!may_follow(driver.postings[at].followers, next_bits)) continue;
    places[shortest] = at;
    std::optional<uint16_t> variant;
    if (of_variant) variant = static_cast<uint16_t>(driver.postings[at].followers);
    Posting phrase;
    size_t part = 0;
    for (; part < lists.size(); ++part) {
      if (part > 0 && !of_variant && !may_follow(phrase.followers, follower_bits(terms[part]))) break;
      if (part != shortest && !align(lists[part], places[part], driver.docs[at], variant)) break;
      Posting next = lists[part].postings[places[part]];
      if (part > 0 && phrase.impact < next.impact) next.impact = phrase.impact;
      if (part > 0 && phrase.name_words == 0) next.name_words = 0;
      phrase = next;
    }
    if (part == lists.size()) visit(driver.docs[at], phrase);
  }
}

std::vector<Piece> pieces_of(std::span<const Word> words) {
  std::vector<Piece> pieces;
  for (const Word& word : words) {
    if (word.parts.empty()) pieces.push_back(word.whole);
    pieces.insert(pieces.end(), word.parts.begin(), word.parts.end());
  }
  return pieces;
}

/// Whether the stemmer takes the last piece of a run for an ending. The size in "red S" would then be lost.
bool swallows(const Piece& whole, const Word& last, std::string_view language) {
  if (whole.kind != TokenKind::Letters) return false;
  const size_t ending = (last.parts.empty() ? last.whole : last.parts.back()).folded.size();
  const std::string_view start = std::string_view(whole.folded).substr(0, whole.folded.size() - ending);
  const auto is_same_in = [&](std::string_view tag) {
    return analyse(start, whole.kind, tag).term == analyse(whole.folded, whole.kind, tag).term;
  };
  constexpr size_t kLongestEnding = 2;
  return ending <= kLongestEnding && !start.empty() &&
         (is_same_in("") || (!language.empty() && is_same_in(language)));
}

}  // namespace

void drop_serving(std::vector<Source>& sources) {
  if (std::ranges::any_of(sources, &Source::is_kind)) std::erase_if(sources, std::mem_fn(&Source::serves));
}

Lens narrow_language(Lens lens, const Shelf& shelf) {
  const std::string_view asked = std::exchange(lens.language, {});
  if (asked.empty()) return lens;
  int best = 0;
  for (const std::string& language : shelf.languages) {
    if (const int fit = language_fit(language, asked); fit > best) {
      best = fit;
      lens.language = language;
    }
  }
  return lens;
}

void check_time(const SearchContext& context) {
  if (context.out_of_time && context.out_of_time()) {
    throw Problem(Fault::Invalid, "too_slow",
                  "the search took longer than the server allows; use fewer words, filters or facets",
                  "query");
  }
}

Query::Query(const Shelf& shelf, const Lens& lens, std::string_view language, const SearchContext& context,
             CategoryNames* categories, std::span<const Filter> hiding)
    : shelf_(shelf),
      lens_(lens),
      language_(language),
      context_(context),
      categories_(shelf.count > 0 ? categories : nullptr),
      hiding_(hiding) {}

void Query::read(std::vector<Word> all, bool match_all) {
  if (all.size() > kMaxQueryWords) {
    throw invalid("query", fmt::format("a query has at most {} words, not {}", kMaxQueryWords, all.size()));
  }
  const Merchandising* merchandising = context_.merchandising;
  const auto is_stop_word = [&](const Word& word) {
    return merchandising != nullptr && merchandising->is_stop_word(word, language_);
  };
  if (!std::ranges::all_of(all, is_stop_word)) std::erase_if(all, is_stop_word);
  const auto is_filler = [](const Word& word) { return is_function_word(word.whole.folded); };
  const bool may_skip_fillers = !match_all && !std::ranges::all_of(all, is_filler);
  bool is_aside = false;
  words.reserve(all.size());
  for (const Word& word : all) {
    is_aside |= !words.empty() && is_preposition(word.whole.folded);
    words.emplace_back(word, may_skip_fillers && is_filler(word), is_aside);
  }
  for (size_t first = 0; first < words.size(); ++first) {
    check_time(context_);
    add_own_readings(first);
    if (!language_.empty() && language_fit("en", language_) == 0) add_inflections(words[first]);
    for (size_t last = first + 1; last < std::min(first + kMaxJoinedWords, words.size()); ++last) {
      const std::optional<Piece> whole = joined(std::span(all).subspan(first, last - first + 1));
      if (whole && !is_filler(all[first]) && !swallows(*whole, all[last], language_))
        add(first, last, {&*whole, 1}, Reading::Joined);
    }
    if (merchandising != nullptr) add_synonyms(first, *merchandising);
  }
}

void Query::add_own_readings(size_t at) {
  const Word& word = words[at].word;
  if (word.is_whole && !swallows(word.whole, word, language_))
    add(at, at, {&word.whole, 1}, Reading::Exact, word.parts.empty() ? nullptr : word.parts.data());
  if (!word.parts.empty()) add(at, at, word.parts, Reading::Parts);
  const std::string& folded = word.whole.folded;
  if (!word.parts.empty() || word.whole.kind != TokenKind::Letters || folded.size() < 4 ||
      folded.size() > kMaxWordBytes)
    return;
  for (size_t cut = folded[0] == 'a' ? 2 : 1; cut + 2 <= folded.size(); ++cut) {
    if (!starts_character(folded[cut])) continue;
    add(at, at, std::array{Piece{folded.substr(0, cut)}, Piece{folded.substr(cut)}}, Reading::Split);
  }
}

void Query::add_synonyms(size_t first, const Merchandising& merchandising) {
  Phrase phrase;
  for (size_t last = first; last < words.size() && phrase.size() < merchandising.longest_synonym(); ++last) {
    const Phrase own = phrase_of({&words[last].word, 1});
    phrase.insert(phrase.end(), own.begin(), own.end());
    std::vector<const std::vector<Word>*> synonyms = merchandising.synonyms_of(phrase, language_);
    if (const Word& word = words[first].word; synonyms.empty() && last == first && !word.parts.empty() &&
                                              word.is_whole && !swallows(word.whole, word, "")) {
      synonyms = merchandising.synonyms_of({analyse(word.whole.folded, word.whole.kind, "").term}, language_);
    }
    for (const std::vector<Word>* synonym : synonyms) {
      const std::vector<Piece> pieces = pieces_of(*synonym);
      add(first, last, pieces, Reading::Synonym);
      const std::optional<Piece> whole = joined(*synonym);
      if (pieces.size() > 1 && whole) add(first, last, {&*whole, 1}, Reading::Synonym, pieces.data());
    }
  }
}

void Query::add(size_t first, size_t last, std::span<const Piece> pieces, Reading reading,
                const Piece* lead) {
  for (const bool translated : {false, true}) {
    if (translated && language_.empty()) break;
    const std::string_view language = translated ? language_ : "";
    Source source{.list = {}, .reading = reading, .weight = weight_of(reading)};
    absl::InlinedVector<Term, 4> terms;
    for (const Piece& piece : pieces) {
      const Analysed analysed = analyse(piece.folded, piece.kind, language);
      terms.push_back(analysed.term);
      source.form = analysed.form;
    }
    source.lead =
        follower_bits(lead != nullptr ? analyse(lead->folded, lead->kind, language).term : terms[0]);
    std::vector<Source>& own = words[first].sources;
    const size_t before = own.size();
    find_lists(terms, translated, source, own);
    find_categories(terms, translated, source, own);
    if (own.size() > before) terms_.insert(terms.begin(), terms.end());
    for (size_t at = first + 1; at <= last; ++at) {
      for (const Source& found : std::span(own).subspan(before))
        words[at].sources.emplace_back(found).lead = 0;
    }
  }
}

bool Query::sees(ScopeNo number) const {
  const Scope& scope = shelf_.scopes[number];
  if (!scope.language.empty() && language_fit(scope.language, lens_.language) == 0) return false;
  if (scope.region && scope.region != lens_.region) return false;
  if (scope.private_property == Scope::kPublic) return true;
  // The index may be ahead of the search's schema.
  const Property* property = context_.schemas[shelf_.type]->find(scope.private_property);
  return property != nullptr && context_.audience.sees(*property);
}

void Query::find_lists(Term term, bool translated, Source source, std::vector<Source>& found) const {
  for (const auto& segment : shelf_.segments) segment->text.prefetch_directory(term);
  for (const auto& segment : shelf_.segments) segment->text.prefetch_keys(term);
  for (source.segment = 0; source.segment < shelf_.segments.size(); ++source.segment) {
    shelf_.segments[source.segment]->text.for_each_list(term, [&](const PostingList& list) {
      const Scope& scope = shelf_.scopes[list.scope];
      if (scope.language.empty() == translated || !sees(list.scope)) return;
      __builtin_prefetch(list.docs);
      source.list = list;
      source.of_variant = scope.of_variant;
      found.push_back(source);
    });
  }
}

PostingList Query::keep(Intersection list, ScopeNo scope) {
  const Intersection& kept = intersections_.emplace_back(std::move(list));
  return {kept.docs.data(), kept.postings.data(), static_cast<uint32_t>(kept.docs.size()), scope};
}

void Query::find_lists(std::span<const Term> terms, bool translated, Source source,
                       std::vector<Source>& found) {
  if (terms.size() == 1) {
    find_lists(terms[0], translated, source, found);
    return;
  }
  std::vector<Source> starts;
  find_lists(terms[0], translated, source, starts);
  for (const Source& start : starts) shelf_.segments[start.segment]->text.prefetch_directory(terms[1]);
  for (const Source& start : starts) shelf_.segments[start.segment]->text.prefetch_keys(terms[1]);
  for (Source& start : starts) {
    absl::InlinedVector<PostingList, 4> lists{start.list};
    for (size_t at = 1; at < terms.size() && lists.back().size > 0; ++at) {
      lists.push_back(shelf_.segments[start.segment]->text.find(terms[at] | start.list.scope));
    }
    if (lists.back().size == 0) continue;
    Intersection common;
    for_each_phrase(lists, terms, start.of_variant, [&](DocNo doc, Posting posting) {
      common.docs.push_back(doc);
      common.postings.push_back(posting);
    });
    if (common.docs.empty()) continue;
    start.list = keep(std::move(common), start.list.scope);
    found.push_back(start);
  }
}

std::vector<Source> Query::sources_of(const Spelling& spelling) const {
  std::vector<Source> found;
  const Source source{
      .list = {}, .form = spelling.analysed.form, .lead = follower_bits(spelling.analysed.term)};
  const bool translated = !shelf_.scopes[spelling.scope].language.empty();
  find_lists(spelling.analysed.term, translated, source, found);
  find_categories({&spelling.analysed.term, 1}, translated, source, found);
  return found;
}

void Query::find_categories(std::span<const Term> terms, bool translated, Source source,
                            std::vector<Source>& found) const {
  if (categories_ == nullptr) return;
  source.of_category = true;
  source.lead = 0;
  const uint8_t typed = source.form;
  for (const CategoryNames::Match& match : categories_->having(terms, translated)) {
    source.is_kind = match.is_kind;
    source.serves = match.serves;
    source.form = typed ^ match.form;
    find_lists(category_term(match.node->item->id), false, source, found);
  }
}

/// Exact where it is small, which is where it decides anything but a weight.
size_t Query::count_items(std::span<const Source> sources) const {
  constexpr uint32_t kCounted = 64;
  size_t items = 0;
  for (const Source& source : sources) {
    const Segment& segment = *shelf_.segments[source.segment];
    const std::span docs(source.list.docs, source.list.size);
    const auto is_alive = [&](DocNo doc) { return segment.alive[doc] != 0; };
    if (segment.dead == 0) {
      items += docs.size();
    } else if (docs.size() <= kCounted) {
      items += std::ranges::count_if(docs, is_alive);
    } else if (std::ranges::any_of(docs, is_alive)) {
      items += 1 + docs.size() * segment.living() / segment.size();
    }
  }
  return items;
}

RowSet Query::shown_rows(const Segment& segment, std::span<const DocNo> docs) const {
  Rows rows(shelf_, segment, lens_);
  uint32_t row = 0;
  for (const DocNo doc : docs) {
    if (segment.alive[doc] == 0) continue;
    for (row = std::max(row, segment.first_row(doc)); row < segment.first_row(doc + 1); ++row)
      rows.candidates.push_back({row, doc});
  }
  rows.hide(hiding_);
  RowSet shown(segment.quotes.size());
  for (const Candidate& candidate : rows.candidates) shown.add(candidate.row);
  return shown;
}

bool Query::find_shown(std::span<const Source> sources,
                       absl::FunctionRef<bool(const Source&, uint32_t)> visit) const {
  // Most often the first few postings settle it.
  constexpr uint32_t kFirstPostings = 64;
  for (const Source& source : sources) {
    const Segment& segment = *shelf_.segments[source.segment];
    for (uint32_t at = 0; at < source.list.size;) {
      const uint32_t end = std::min(source.list.size, 4 * at + kFirstPostings);
      const RowSet shown = shown_rows(segment, {source.list.docs + at, end - at});
      for (; at < end; ++at) {
        const DocNo doc = source.list.docs[at];
        uint32_t row = segment.first_row(doc) + (source.of_variant ? source.list.postings[at].followers : 0);
        const uint32_t last = source.of_variant ? row : segment.first_row(doc + 1) - 1;
        while (row < last && !shown.has(row)) ++row;
        if (shown.has(row) && visit(source, at)) return true;
      }
    }
  }
  return false;
}

bool Query::any_is_shown(std::span<const Source> sources) const {
  if (!hides_any()) return count_items(sources) > 0;
  return find_shown(sources, [](const Source&, uint32_t) { return true; });
}

void Query::finish(bool forgive_typos) {
  const auto all = static_cast<float>(shelf_.count);
  for (QueryWord& word : words) {
    if (hides_any() && !any_is_shown(word.sources)) word.sources.clear();
    const size_t items = count_items(word.sources);
    if (forgive_typos && items <= kRareItems && word.word.whole.kind == TokenKind::Letters &&
        !word.is_optional) {
      check_time(context_);
      add_corrections(word, items);
    }
    if (&word == wanted()) {
      drop_serving(word.sources);
      if (may_widen_) widen(word);
    }
    const float having = std::min(static_cast<float>(count_items(word.sources)), all);
    word.rarity = std::log(1 + (all - having + 0.5F) / (having + 0.5F));
    reads_variants_ |= std::ranges::any_of(word.sources, &Source::of_variant);
    std::ranges::stable_sort(word.sources, {}, &Source::segment);
  }
}

const QueryWord* Query::wanted() const {
  return words.empty() ? nullptr : &*std::prev(std::ranges::find(words, true, &QueryWord::is_aside));
}

uint64_t Query::required() const {
  uint64_t bits = 0;
  for (size_t at = 0; at < words.size(); ++at) bits |= words[at].is_optional ? 0 : uint64_t{1} << at;
  return bits;
}

}  // namespace skua::find

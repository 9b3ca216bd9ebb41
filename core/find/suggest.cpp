#include "core/find/suggest.hpp"

#include <absl/container/flat_hash_map.h>

#include <map>
#include <set>

#include "core/find/name_roles.hpp"
#include "core/find/unicode.hpp"

namespace skua::find {
namespace {

/// Of so many words with a prefix, only the shortest are weighed.
constexpr size_t kMaxSeen = 20'000;
constexpr size_t kMaxWeighed = 2000;
/// Codes are many, and seldom what a few letters lead to.
constexpr size_t kMaxCodes = 200;
/// A word in a name counts as this many words elsewhere.
constexpr size_t kNameWeight = 8;
/// A word is not one of names if it is this many times as common elsewhere.
constexpr size_t kRareInNames = 20;
/// How many names are read for the word that may come next.
constexpr size_t kSampledNames = 128;
constexpr size_t kEnoughFromNames = 3;

/// The spellings of one term, and the items that have it.
struct Completion {
  std::vector<Spelling> spellings;
  /// In order of segment.
  std::vector<Source> sources;
  size_t postings = 0;
  size_t count = 0;
  size_t weight = 0;
  bool in_names = false;
};

/// What the words before the last select in one segment.
struct Selection {
  const Segment* segment = nullptr;
  RowSet rows;
  RowSet docs;
  size_t items = 0;
};

std::vector<Selection> select(const Query& query, const Search& search, const Shelf& shelf) {
  std::vector<Selection> all;
  for (RowSet& rows : search.select(query)) {
    const Segment& segment = *shelf.segments[all.size()];
    RowSet docs = segment.has_variants() ? RowSet(segment.size()) : rows;
    if (segment.has_variants()) {
      rows.for_each([&, doc = size_t{0}](uint32_t row) mutable {
        while (segment.first_rows[doc + 1] <= row) ++doc;
        docs.add(doc);
      });
    }
    const size_t items = docs.size();
    all.push_back({&segment, std::move(rows), std::move(docs), items});
  }
  return all;
}

/// Counts the selected items that have the term, and puts the spelling that most of them use in front.
void weigh(Completion& completion, std::span<const Selection> selected) {
  std::array<size_t, 16> by_form{};
  RowSet uncounted;
  const Selection* last = nullptr;
  size_t names = 0;
  for (const Source& source : completion.sources) {
    const Selection& selection = selected[source.segment];
    if (selection.items == 0) continue;
    if (std::exchange(last, &selection) != &selection) uncounted = selection.docs;
    const uint8_t category_form =
        source.of_category ? source.form ^ completion.spellings.front().analysed.form : 0;
    for (uint32_t at = 0; at < source.list.size; ++at) {
      const DocNo doc = source.list.docs[at];
      if (!uncounted.has(doc)) continue;
      const Posting posting = source.list.postings[at];
      if (source.of_variant && !selection.rows.has(selection.segment->first_rows[doc] + posting.followers))
        continue;
      uncounted.remove(doc, doc + 1);
      const bool in_name = posting.name_words != 0 || source.of_category;
      ++completion.count;
      names += in_name ? 1 : 0;
      by_form[posting.form | category_form] += in_name ? kNameWeight : 1;
    }
  }
  completion.in_names = names * kRareInNames > completion.count;
  const auto weight_of = [&](const Spelling& spelling) { return by_form[spelling.analysed.form]; };
  std::iter_swap(completion.spellings.begin(), std::ranges::max_element(completion.spellings, {}, weight_of));
  completion.weight = weight_of(completion.spellings.front());
}

/// The first spelling that a shown item has, as that writes it, which then joins `chosen`. Empty if none has.
std::string choose_spelling(const Completion& completion, const Query& before,
                            std::vector<Spelling>& chosen) {
  for (const Spelling& spelling : completion.spellings) {
    std::string shown = before.as_shown(spelling.folded, spelling.analysed, completion.sources);
    if (shown.empty()) continue;
    chosen.push_back(spelling);
    return shown;
  }
  return {};
}

/// The words that the names of the selected items have most often.
std::vector<Spelling> words_in_names(std::span<const Selection> selected, const Query& before,
                                     const Shelf& shelf, size_t most) {
  size_t items = 0;
  for (const Selection& selection : selected) items += selection.items;
  std::map<std::string, size_t> counts;
  Resolved item;
  size_t turn = 0;
  for (const Selection& selection : selected) {
    selection.docs.for_each([&](DocNo doc) {
      if (turn++ % (1 + items / kSampledNames) != 0) return;
      item.open(shelf.item(*selection.segment, doc), before.lens());
      for (const Word& word : words_of(item.get(Resolved::kOwn, prop::kName).bytes)) {
        if (word.whole.kind != TokenKind::Number && !is_detail(word.whole.folded))
          ++counts[word.whole.folded];
      }
    });
  }
  std::vector<std::pair<std::string_view, size_t>> order(counts.begin(), counts.end());
  std::ranges::stable_sort(order, std::greater(), [](const auto& entry) { return entry.second; });
  std::vector<Spelling> spellings;
  for (const auto& entry : std::span(order).first(std::min(order.size(), most))) {
    std::ranges::copy_if(before.starting_with(entry.first, kMaxSeen), std::back_inserter(spellings),
                         [&](const Spelling& spelling) { return spelling.folded == entry.first; });
  }
  return spellings;
}

/// The terms of some words, those with the most postings first.
std::vector<Completion> terms_of(std::vector<Spelling> spellings, const Query& before, const Shelf& shelf) {
  std::erase_if(spellings, [&](const Spelling& spelling) {
    return spelling.folded.size() == 1 || is_function_word(spelling.folded);
  });
  const auto shortest = [](const Spelling& spelling) {
    return std::tuple(spelling.kind, spelling.folded.size(), spelling.folded);
  };
  const auto is_word = [](const Spelling& spelling) {
    return spelling.kind == TokenKind::Letters || spelling.kind == TokenKind::Unspaced;
  };
  const size_t most = std::min<size_t>(kMaxWeighed, std::ranges::count_if(spellings, is_word) + kMaxCodes);
  const auto end = spellings.begin() + static_cast<ptrdiff_t>(std::min(spellings.size(), most));
  std::ranges::partial_sort(spellings, end, {}, shortest);

  std::vector<Completion> completions;
  absl::flat_hash_map<std::pair<Term, bool>, size_t> places;
  for (const Spelling& spelling : std::span(spellings.begin(), end)) {
    const std::pair term(spelling.analysed.term, shelf.scopes[spelling.scope].language.empty());
    if (places.try_emplace(term, completions.size()).second) {
      Completion& added = completions.emplace_back();
      added.sources = before.sources_of(spelling);
      drop_serving(added.sources);
      std::ranges::stable_sort(added.sources, {}, &Source::segment);
      for (const Source& source : added.sources) added.postings += source.list.size;
    }
    completions[places[term]].spellings.push_back(spelling);
  }
  std::ranges::stable_sort(completions, std::greater(), &Completion::postings);
  return completions;
}

/// The words with this start or, with none, those that may come next. At least the best `limit`, in order.
std::vector<Completion> complete(std::string_view start, const Query& before, const Search& search,
                                 const Shelf& shelf, size_t limit) {
  std::vector<Completion> completions;
  const std::vector<Selection> selected = select(before, search, shelf);
  std::vector<Completion> terms =
      terms_of(start.empty() ? words_in_names(selected, before, shelf, before.words.size() + 2 * limit)
                             : before.starting_with(start, kMaxSeen),
               before, shelf);
  // Of those that names have.
  std::multiset<size_t> best_weights;
  for (Completion& completion : terms) {
    if (best_weights.size() == std::max(limit, kEnoughFromNames) &&
        completion.postings * kNameWeight <= *best_weights.begin())
      break;
    weigh(completion, selected);
    const Spelling& spelling = completion.spellings.front();
    if (completion.weight == 0 || before.terms().contains(spelling.analysed.term)) continue;
    if (completion.in_names) best_weights.insert(completion.weight);
    if (best_weights.size() > std::max(limit, kEnoughFromNames)) best_weights.erase(best_weights.begin());
    completions.push_back(std::move(completion));
  }
  // The words of descriptions make poor queries, so they are offered only where names have little.
  if (best_weights.size() >= kEnoughFromNames) {
    std::erase_if(completions, [](const Completion& completion) { return !completion.in_names; });
  }
  std::ranges::stable_sort(completions, std::greater(), &Completion::weight);
  return completions;
}

/// Those of other shoppers' queries that find something for this one, as they are spelt.
std::vector<Suggestion> still_found(std::span<const std::string> popular, const Search& search,
                                    const Shelf& shelf, size_t limit) {
  std::vector<Suggestion> suggestions;
  for (const std::string& text : popular.first(std::min(popular.size(), 4 * limit))) {
    std::vector<Word> words = words_of(text);
    if (words.empty() || words.size() > kMaxQueryWords) continue;
    Query query = search.new_query();
    query.read(std::move(words), false);
    query.finish(false);
    size_t items = 0;
    for (const Selection& selection : select(query, search, shelf)) items += selection.items;
    if (items > 0) suggestions.push_back({text, items});
    if (suggestions.size() == limit) break;
  }
  return suggestions;
}

}  // namespace

std::vector<Suggestion> suggest(const Search& search, const Shelf& shelf, std::string_view text,
                                std::span<const std::string> popular, size_t limit, Query& query) {
  const std::vector<Word> words = words_of(text);
  std::vector<Suggestion> suggestions =
      still_found(popular, search, shelf, words.empty() ? limit : (limit + 1) / 2);
  query.read(words, false);
  if (words.empty()) return suggestions;
  std::vector<Spelling> chosen;
  const auto add = [&](const Query& before, const std::string& lead, std::string_view start) {
    for (const Completion& completion : complete(start, before, search, shelf, limit)) {
      if (chosen.size() == limit) break;
      const std::string word = choose_spelling(completion, before, chosen);
      if (word.empty()) continue;
      std::string whole = lead + word;
      if (suggestions.size() < limit && std::ranges::count(suggestions, whole, &Suggestion::text) == 0)
        suggestions.push_back({std::move(whole), completion.count});
    }
  };
  const auto lead_of = [](const Query& before, std::string_view typed) {
    const std::string corrected = before.corrected();
    return corrected.empty() ? lower_case(typed) : lower_case(corrected) + " ";
  };
  if (text.ends_with(' ')) {
    query.finish();
    add(query, lead_of(query, text), "");
    return suggestions;
  }
  Query before = search.new_query();
  before.read({words.begin(), words.end() - 1}, false);
  before.finish();
  // The last word is the last piece of text that looks like it, so what stands before it is kept as typed.
  const std::string lead = lead_of(before, text.substr(0, text.rfind(words.back().text)));
  add(before, lead, words.back().whole.folded);
  if (query.words.back().word.text == words.back().text) query.complete_with(chosen);
  query.finish();
  if (chosen.empty() && !query.words.back().correction.empty())
    add(before, lead, words_of(query.words.back().correction).front().whole.folded);
  return suggestions;
}

}  // namespace skua::find

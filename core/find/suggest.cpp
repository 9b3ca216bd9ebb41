#include "core/find/suggest.hpp"

#include <absl/container/flat_hash_map.h>

#include "core/find/name_roles.hpp"
#include "core/find/unicode.hpp"

namespace skua::find {
namespace {

/// Past this many, only the shortest words with a prefix are weighed.
constexpr size_t kMaxWeighed = 2000;
/// A word in a name counts as this many words elsewhere.
constexpr size_t kNameWeight = 8;
constexpr ptrdiff_t kEnoughFromNames = 3;

/// The spellings of one term, and the items that have it.
struct Completion {
  std::vector<Spelling> spellings;
  size_t count = 0;
  size_t weight = 0;
  bool in_names = false;
};

/// What is selected in one segment.
struct SegmentMarks {
  const Segment* segment = nullptr;
  /// For each doc: 0 if it is not selected, and otherwise the last completion to count it.
  std::vector<uint32_t> docs;
  std::vector<bool> rows;
};
using Marks = std::vector<SegmentMarks>;

Marks marks_of(const std::vector<Rows>& selected) {
  Marks marks;
  for (const Rows& rows : selected) {
    SegmentMarks& own = marks.emplace_back(&rows.segment());
    if (rows.candidates.empty()) continue;
    own.docs.resize(rows.segment().size());
    own.rows.resize(rows.segment().quotes.size());
    for (const Candidate& candidate : rows.candidates) {
      own.docs[candidate.doc] = 1;
      own.rows[candidate.row] = true;
    }
  }
  return marks;
}

/// Counts the selected items that have the term, and puts the spelling that most of them use in front.
void weigh(Completion& completion, uint32_t mark, const Query& query, Marks& marks) {
  std::array<size_t, 16> by_form{};
  for (const Source& source : query.sources_of(completion.spellings.front())) {
    auto& [segment, docs, rows] = marks[source.segment];
    for (uint32_t at = 0; at < source.list.size && !docs.empty(); ++at) {
      uint32_t& doc = docs[source.list.docs[at]];
      if (doc == 0) continue;
      const Posting posting = source.list.postings[at];
      if (source.of_variant && !rows[segment->first_rows[source.list.docs[at]] + posting.followers]) continue;
      if (std::exchange(doc, mark) == mark) continue;
      ++completion.count;
      completion.in_names |= posting.name_words != 0;
      by_form[posting.form] += posting.name_words != 0 ? kNameWeight : 1;
    }
  }
  const auto weight_of = [&](const Spelling& spelling) { return by_form[spelling.analysed.form]; };
  std::iter_swap(completion.spellings.begin(), std::ranges::max_element(completion.spellings, {}, weight_of));
  completion.weight = weight_of(completion.spellings.front());
}

std::vector<Completion> complete(const Word& word, const Query& before, const Search& search,
                                 const Shelf& shelf) {
  std::vector<Spelling> spellings = shelf.vocabulary.starting_with(word.whole.folded);
  std::erase_if(spellings, [&](const Spelling& spelling) {
    return !before.sees(spelling.scope) || spelling.folded.size() == 1 || is_function_word(spelling.folded);
  });
  // Numbers are many and seldom what a few letters lead to.
  const auto shortest = [](const Spelling& spelling) {
    return std::tuple(spelling.kind, spelling.folded.size(), spelling.folded);
  };
  const auto end = spellings.begin() + static_cast<ptrdiff_t>(std::min(spellings.size(), kMaxWeighed));
  std::ranges::partial_sort(spellings, end, {}, shortest);
  spellings.erase(end, spellings.end());

  std::vector<Completion> completions;
  if (spellings.empty()) return completions;
  absl::flat_hash_map<std::pair<Term, bool>, size_t> places;
  for (const Spelling& spelling : spellings) {
    const std::pair term(spelling.analysed.term, shelf.scopes[spelling.scope].language.empty());
    if (places.try_emplace(term, completions.size()).second) completions.emplace_back();
    completions[places[term]].spellings.push_back(spelling);
  }
  Marks marks = marks_of(search.select(before));
  uint32_t mark = 1;
  for (Completion& completion : completions) weigh(completion, ++mark, before, marks);
  std::erase_if(completions, [&](const Completion& completion) {
    const Spelling& spelling = completion.spellings.front();
    const auto is_it = [&](const QueryWord& typed) { return typed.word.whole.folded == spelling.folded; };
    return completion.weight == 0 || std::ranges::any_of(before.words, is_it);
  });
  // The words of descriptions make poor queries, so they are offered only where names have little.
  if (std::ranges::count(completions, true, &Completion::in_names) >= kEnoughFromNames) {
    std::erase_if(completions, [](const Completion& completion) { return !completion.in_names; });
  }
  std::ranges::stable_sort(completions, std::greater(), &Completion::weight);
  return completions;
}

}  // namespace

std::vector<Suggestion> suggest(const Search& search, const Shelf& shelf, std::string_view text, size_t limit,
                                Query& query) {
  std::vector<Suggestion> suggestions;
  const std::vector<Word> words = words_of(text);
  query.read(words, false);
  if (words.empty()) return suggestions;
  Query before = search.new_query();
  before.is_open = true;
  before.read({words.begin(), words.end() - 1}, false);
  before.finish();
  std::string start = before.corrected();
  // The last word is the last piece of text that looks like it, so what stands before it is kept as typed.
  start = start.empty() ? lower_case(text.substr(0, text.rfind(words.back().text))) : lower_case(start) + " ";

  std::vector<Spelling> chosen;
  const auto add = [&](const Word& word) {
    for (const Completion& completion : complete(word, before, search, shelf)) {
      if (suggestions.size() == limit) break;
      const Spelling& spelling = completion.spellings.front();
      std::string whole = start + std::string(spelling.shown);
      if (std::ranges::count(suggestions, whole, &Suggestion::text) > 0) continue;
      suggestions.push_back({std::move(whole), completion.count});
      chosen.push_back(spelling);
    }
  };
  add(words.back());
  if (query.words.back().word.text == words.back().text) query.complete_with(chosen);
  query.finish();
  if (suggestions.empty() && !query.words.back().correction.empty())
    add(words_of(query.words.back().correction).front());
  return suggestions;
}

}  // namespace skua::find

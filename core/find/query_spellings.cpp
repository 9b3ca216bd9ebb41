// The readings of a query's words that come from the catalog's own: inflections, corrections, completions and
// related words.

#include "core/find/category_names.hpp"
#include "core/find/query.hpp"
#include "core/find/related.hpp"
#include "core/find/unicode.hpp"

namespace skua::find {
namespace {

constexpr size_t kMaxCorrections = 5;
/// The most words that are stemmed to find the other forms of one, and what a match of those is worth.
constexpr size_t kMaxInflections = 5000;
constexpr float kInflectionWeight = 0.85F;
/// A correction of a word that some items have is at least this many times as common.
constexpr size_t kFarMoreCommon = 20;

/// Whether a word is of public text in no language, whose scope has the same number on every shelf.
bool is_plain(const Spelling& spelling) { return spelling.scope == 0; }

}  // namespace

/// An item's own text is indexed by English stems, and may be in the shopper's language all the same.
void Query::add_inflections(QueryWord& word) {
  const Piece& typed = word.word.whole;
  if (typed.kind != TokenKind::Letters || typed.folded.size() > kMaxWordBytes) return;
  const std::string root(stem(typed.folded, language_));
  const Analysed english = analyse(typed.folded, typed.kind, "");
  absl::flat_hash_set<Term> taken{english.term};
  // A stemmer may rewrite the last letters that it leaves.
  constexpr size_t kRewritten = 2;
  const std::string start = root.substr(0, std::max(root.size(), 2 * kRewritten) - kRewritten);
  for (const Spelling& spelling : starting_with(start, kMaxInflections)) {
    if (spelling.kind != TokenKind::Letters || !shelf_.scopes[spelling.scope].language.empty() ||
        stem(spelling.folded, language_) != root || !taken.insert(spelling.analysed.term).second)
      continue;
    terms_.insert(spelling.analysed.term);
    for (Source source : sources_of(spelling)) {
      source.weight = kInflectionWeight;
      word.sources.push_back(source);
    }
  }
}

std::vector<Spelling> Query::starting_with(std::string_view folded, size_t most) const {
  std::vector<Spelling> found;
  if (categories_ != nullptr) categories_->vocabulary().starting_with(folded, most, is_plain, found);
  shelf_.vocabulary.starting_with(
      folded, most, [this](const Spelling& spelling) { return sees(spelling.scope); }, found);
  return found;
}

void Query::add_corrections(QueryWord& word, size_t items) {
  struct Correction {
    Vocabulary::Neighbour neighbour;
    std::vector<Source> sources;
    size_t items = 0;
  };
  std::vector<Correction> corrections;
  std::vector<Vocabulary::Neighbour> neighbours = shelf_.vocabulary.near(word.word.whole.folded);
  if (categories_ != nullptr) {
    std::ranges::copy_if(categories_->vocabulary().near(word.word.whole.folded),
                         std::back_inserter(neighbours), is_plain, &Vocabulary::Neighbour::spelling);
  }
  for (const Vocabulary::Neighbour& neighbour : neighbours) {
    if (!sees(neighbour.spelling.scope)) continue;
    Correction correction{neighbour, sources_of(neighbour.spelling)};
    correction.items = count_items(correction.sources);
    if (correction.items > items * kFarMoreCommon && any_is_shown(correction.sources))
      corrections.push_back(std::move(correction));
  }
  std::ranges::sort(corrections, {}, [](const Correction& correction) {
    return std::tuple(correction.neighbour.edits, -static_cast<int64_t>(correction.items),
                      correction.neighbour.spelling.folded);
  });
  absl::flat_hash_set<Term> taken;
  for (const Correction& correction : corrections) {
    const Spelling& spelling = correction.neighbour.spelling;
    if (correction.neighbour.edits > corrections[0].neighbour.edits || taken.size() == kMaxCorrections) break;
    if (!taken.insert(spelling.analysed.term).second) continue;
    if (word.correction.empty()) word.correction = spelling.shown;
    terms_.insert(spelling.analysed.term);
    for (Source source : correction.sources) {
      source.reading = Reading::Typo;
      source.weight = weight_of(Reading::Typo) / (taken.size() > 1 ? 2 : 1);
      word.sources.push_back(source);
    }
  }
}

void Query::complete_with(std::span<const Spelling> completions) {
  for (const Spelling& spelling : completions) {
    if (!terms_.insert(spelling.analysed.term).second) continue;
    for (Source source : sources_of(spelling)) {
      source.reading = Reading::Completion;
      source.weight = weight_of(Reading::Completion);
      words.back().sources.push_back(source);
    }
  }
}

void Query::widen() {
  const auto end = std::ranges::find(words, true, &QueryWord::is_aside);
  if (end == words.begin() || std::prev(end)->word.whole.kind != TokenKind::Letters) return;
  QueryWord& word = *std::prev(end);
  const std::optional<Piece> other = other_name_for(word.word.whole, word.sources, shelf_);
  if (!other) return;
  const Analysed analysed = analyse(other->folded, other->kind, "");
  std::vector<Source> all;
  find_lists(analysed.term, false,
             {.list = {},
              .reading = Reading::Related,
              .form = analysed.form,
              .lead = follower_bits(analysed.term),
              .weight = weight_of(Reading::Related)},
             all);
  for (Source& source : all) {
    Intersection things;
    for (uint32_t at = 0; at < source.list.size; ++at) {
      if (static_cast<Role>(source.list.postings[at].role) != Role::Head) continue;
      things.docs.push_back(source.list.docs[at]);
      things.postings.push_back(source.list.postings[at]);
    }
    source.list = keep(std::move(things), source.list.scope);
    if (!any_is_shown({&source, 1})) continue;
    word.sources.push_back(source);
    word.related = other->folded;
    terms_.insert(analysed.term);
  }
}

std::string Query::corrected() const {
  if (std::ranges::all_of(words, &std::string::empty, &QueryWord::correction)) return {};
  std::string text;
  for (const QueryWord& word : words) {
    text.append(text.empty() ? "" : " ").append(word.correction.empty() ? word.word.text : word.correction);
  }
  return text;
}

}  // namespace skua::find

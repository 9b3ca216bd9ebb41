// The readings of a query's words that come from the catalog's own: inflections, corrections, completions and
// related words.

#include "core/find/category_names.hpp"
#include "core/find/name_roles.hpp"
#include "core/find/query.hpp"
#include "core/find/related.hpp"
#include "core/find/text_indexer.hpp"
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

/// So many items are read to find a spelling: of those that the index notes with its form, and of the rest.
constexpr size_t kMaxRead = 16;

/// Looks for a folded word in the text that a search may match.
struct SpellingFinder {
  std::string_view folded;
  const Schema& schema;
  const Audience& audience;
  std::string found = {};

  void read(PropertyNo property, const Value& element) {
    thread_local Tokenizer tokenizer;
    std::string buffer;
    std::string name_buffer;
    std::string_view text = searched_text(property, element, buffer);
    if (property == prop::kName) text = spell_inches(text, name_buffer);
    for (const Token& token : tokenizer.cut(text)) {
      if (found.empty() && tokenizer.folded(token) == folded)
        found = lower_case(text.substr(token.begin, token.end - token.begin));
    }
  }

  void read(const Layer& layer) {
    layer.for_each([&](PropertyNo number, const Value& value) {
      const Property* property = schema.find(number);
      if (found.empty() && property != nullptr && is_searched(*property) && audience.sees(*property))
        value.for_each([&](const Value& element) { read(number, element); });
    });
  }

  /// Reads the layers from which a posting of this scope can come.
  void read(const Item& item, const Scope& scope, size_t variant) {
    std::string_view sku;
    item.for_each_sku([&, at = size_t{0}](std::string_view name, const Layer&) mutable {
      if (scope.of_variant && at++ == variant) sku = name;
    });
    if (scope.region) {
      item.for_each_offer_in(*scope.region, [&](std::string_view name, const Layer& layer) {
        if (name == sku) read(layer);
      });
    } else if (!scope.language.empty()) {
      read(item.lang(scope.language));
    } else {
      if (scope.of_variant) read(item.sku(sku));
      read(item.base());
      read(prop::kId, Value::of_text(scope.of_variant ? sku : item.id));
    }
  }
};

}  // namespace

std::string Query::as_shown(std::string_view folded, Analysed analysed,
                            std::span<const Source> sources) const {
  SpellingFinder finder{folded, *context_.schemas[shelf_.type], context_.audience};
  if (std::ranges::any_of(sources, &Source::of_category)) {
    for (const bool translated : {false, true}) {
      for (const CategoryNames::Match& match : categories_->having({&analysed.term, 1}, translated)) {
        if (!translated) finder.read(prop::kName, match.node->item->base().get(prop::kName));
        match.node->item->for_each_lang([&](std::string_view language, const Layer& layer) {
          if (translated && language_fit(language, language_) > 0)
            finder.read(prop::kName, layer.get(prop::kName));
        });
        if (!finder.found.empty()) return finder.found;
      }
    }
  }
  std::array<size_t, 2> items_read{};
  find_shown(sources, [&](const Source& source, uint32_t at) {
    const Posting posting = source.list.postings[at];
    if (source.of_category || ++items_read[posting.form == analysed.form ? 1 : 0] > kMaxRead)
      return items_read[1] > kMaxRead;
    check_time(context_);
    finder.read(shelf_.item(*shelf_.segments[source.segment], source.list.docs[at]),
                shelf_.scopes[source.list.scope], posting.followers);
    return !finder.found.empty();
  });
  return finder.found;
}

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
    std::string shown = {};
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
    if (correction.items <= items * kFarMoreCommon) continue;
    correction.shown = as_shown(neighbour.spelling.folded, neighbour.spelling.analysed, correction.sources);
    if (!correction.shown.empty()) corrections.push_back(std::move(correction));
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
    if (word.correction.empty()) word.correction = correction.shown;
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

void Query::widen(QueryWord& word) {
  const Piece meant = word.correction.empty() ? word.word.whole : words_of(word.correction).front().whole;
  if (meant.kind != TokenKind::Letters) return;
  const std::optional<Piece> other = other_name_for(meant, word.sources, shelf_);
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
  if (as_shown(other->folded, analysed, all).empty()) return;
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

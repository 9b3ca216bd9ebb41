#include "core/find/merchandising.hpp"

#include <fmt/format.h>

#include "core/base/parse_time.hpp"
#include "core/base/problem.hpp"
#include "core/find/request.hpp"

namespace skua::find {
namespace {

constexpr size_t kMaxSynonyms = 100;
constexpr size_t kMaxSynonymWords = 8;
constexpr size_t kMaxListed = 1000;
constexpr size_t kMaxSteps = 20;
constexpr double kMaxFactor = 1000;

std::vector<std::string> read_list(const Json& list, size_t most) {
  std::vector<std::string> texts = list.as_strings();
  if (texts.empty() || texts.size() > most) {
    throw invalid(list.key, fmt::format("'{}' must have from 1 to {} entries", list.key, most));
  }
  return texts;
}

std::vector<Word> read_words(std::string_view member, std::string_view text, size_t least, size_t most) {
  const bool fits = text.size() <= kMaxQueryBytes;
  std::vector<Word> words = words_of(fits ? text : "");
  if (!fits || words.size() < least || words.size() > most) {
    const std::string count = least == most ? "one word" : fmt::format("from {} to {} words", least, most);
    throw invalid(member,
                  fmt::format("each entry of '{}' must have {}, unlike {}", member, count, quoted(text)));
  }
  return words;
}

Micros read_time(const Json& document, std::string_view name, Micros fallback) {
  const Json* member = document.optional(name);
  return member != nullptr ? parse_time(member->as_string(), name) : fallback;
}

/// `{ids}` or `{filter}`, with a `factor` if it is to boost.
void read_step(const Json& json, std::string_view member, Rule::Step& step) {
  if (step.action == Rule::Action::Boost) {
    json.allow_only({"ids", "filter", "factor"});
    step.factor = json.at("factor").as_double();
    if (!(step.factor > 0 && step.factor <= kMaxFactor)) {
      throw invalid("factor", fmt::format("'factor' must be above 0 and at most {}", kMaxFactor));
    }
  } else {
    json.allow_only({"ids", "filter"});
  }
  const Json* ids = json.optional("ids");
  step.filter = json.string_or("filter", "");
  if ((ids == nullptr) == step.filter.empty()) {
    throw invalid(member, fmt::format("each entry of '{}' needs either 'ids' or 'filter'", member));
  }
  if (ids != nullptr) step.ids = read_list(*ids, kMaxListed);
}

bool serves(std::string_view own_language, std::string_view asked) {
  return own_language.empty() || language_fit(own_language, asked) > 0;
}

}  // namespace

std::vector<Word> words_of(std::string_view text) {
  thread_local Tokenizer tokenizer;
  const auto piece_of = [](const Token& token) {
    return Piece{std::string(tokenizer.folded(token)), token.kind};
  };
  const std::span<const Token> tokens = tokenizer.cut(text);
  std::vector<Word> words;
  for (size_t at = 0; at < tokens.size(); at += 1 + tokens[at].parts) {
    const Token& token = tokens[at];
    Word& word = words.emplace_back(std::string(text.substr(token.begin, token.end - token.begin)),
                                    piece_of(token), token.is_whole());
    for (const Token& part : tokens.subspan(at + 1, token.parts)) word.parts.push_back(piece_of(part));
  }
  return words;
}

std::optional<Piece> joined(std::span<const Word> words) {
  Piece whole{{}, words.front().whole.kind};
  for (const Word& word : words) {
    whole.folded += word.whole.folded;
    if (word.whole.kind != whole.kind) whole.kind = TokenKind::Code;
  }
  const bool means_something = words.size() == 1 ? words[0].is_whole : whole.kind != TokenKind::Number;
  return means_something ? std::optional(whole) : std::nullopt;
}

Phrase phrase_of(std::span<const Word> words) {
  Phrase phrase;
  for (const Word& word : words) {
    for (const Piece& piece : word.parts.empty() ? std::span(&word.whole, 1) : std::span(word.parts)) {
      phrase.push_back(analyse(piece.folded, piece.kind, "").term);
    }
  }
  return phrase;
}

bool Rule::holds(const Phrase& query, Micros now) const {
  const auto fits = [&](const Phrase& own) {
    return own == query || (contains && !std::ranges::search(query, own).empty());
  };
  return now >= from && now < until && (queries.empty() || std::ranges::any_of(queries, fits));
}

void Merchandising::add(Kind kind, std::string_view name, const Json& document) {
  switch (kind) {
    case Kind::Synonyms: add_synonyms(document); break;
    case Kind::StopWords: add_stop_words(document); break;
    case Kind::Rules: add_rule(name, document); break;
  }
}

void Merchandising::add_synonyms(const Json& document) {
  document.allow_only({"name", "words", "from", "to", "lang"});
  const bool two_way = document.optional("words") != nullptr;
  if (two_way == (document.optional("from") != nullptr || document.optional("to") != nullptr)) {
    throw invalid("words",
                  "synonyms are either 'words' that all find each other, or 'from' words that also find the "
                  "'to' words");
  }
  Group group{std::string(document.string_or("lang", "")), {}, {}};
  const Json& to = document.at(two_way ? "words" : "to");
  for (const std::string& text : read_list(to, kMaxSynonyms)) {
    group.phrases.push_back(
        phrase_of(group.texts.emplace_back(read_words(to.key, text, 1, kMaxSynonymWords))));
  }
  if (two_way && group.texts.size() < 2) throw invalid("words", "'words' must have at least two entries");
  const Json& from = two_way ? to : document.at("from");
  for (const std::string& text : read_list(from, kMaxSynonyms)) {
    const std::vector<Word> words = read_words(from.key, text, 1, kMaxSynonymWords);
    const Phrase phrase = phrase_of(words);
    longest_synonym_ = std::max(longest_synonym_, phrase.size());
    groups_by_phrase_[phrase].push_back(groups_.size());
    // What holds for `wi-fi` holds for `wifi`, unless stemming the run loses its end, as in "size S".
    const std::optional<Piece> whole = phrase.size() > 1 ? joined(words) : std::nullopt;
    if (!whole) continue;
    const Term run = analyse(whole->folded, whole->kind, "").term;
    if (run != phrase.front()) groups_by_phrase_[Phrase{run}].push_back(groups_.size());
  }
  groups_.push_back(std::move(group));
}

void Merchandising::add_stop_words(const Json& document) {
  document.allow_only({"name", "words", "lang"});
  for (const std::string& text : read_list(document.at("words"), kMaxListed)) {
    stop_words_[read_words("words", text, 1, 1).front().whole.folded].emplace_back(
        document.string_or("lang", ""));
  }
}

void Merchandising::add_rule(std::string_view name, const Json& document) {
  document.allow_only({"name", "queries", "match", "from", "until", "pin", "boost", "bury", "hide"});
  Rule rule;
  rule.name = name;
  if (const Json* queries = document.optional("queries")) {
    for (const std::string& text : read_list(*queries, kMaxSynonyms)) {
      rule.queries.push_back(phrase_of(read_words("queries", text, 0, kMaxQueryWords)));
    }
  }
  const std::string_view match = document.string_or("match", "exact");
  rule.contains = match == "contains";
  if (!rule.contains && match != "exact") throw invalid("match", "'match' must be exact or contains");
  rule.from = read_time(document, "from", rule.from);
  rule.until = read_time(document, "until", rule.until);
  if (rule.from >= rule.until) throw invalid("until", "'until' must be after 'from'");
  if (const Json* ids = document.optional("pin"))
    rule.steps.emplace_back(Rule::Action::Pin, read_list(*ids, kMaxSynonyms));
  using Action = Rule::Action;
  for (const auto& [member, action] :
       {std::pair("hide", Action::Hide), {"boost", Action::Boost}, {"bury", Action::Bury}}) {
    const Json* steps = document.optional(member);
    if (steps == nullptr) continue;
    for (const Json& step : steps->as_array()) read_step(step, member, rule.steps.emplace_back(action));
  }
  if (rule.steps.empty() || rule.steps.size() > kMaxSteps) {
    throw invalid("pin", fmt::format("a rule needs from 1 to {} entries in 'pin', 'boost', 'bury' and 'hide'",
                                     kMaxSteps));
  }
  rules_.insert(std::ranges::upper_bound(rules_, rule.name, {}, &Rule::name), std::move(rule));
}

void Merchandising::check_filters(const Schema& products) const {
  const CategoryTree categories;
  for (const Rule& rule : rules_) {
    for (const Rule::Step& step : rule.steps) {
      if (!step.filter.empty()) Filter::parse(step.filter, products, {}, categories);
    }
  }
}

bool Merchandising::is_stop_word(const Word& word, std::string_view language) const {
  const auto found = stop_words_.find(word.whole.folded);
  return found != stop_words_.end() &&
         std::ranges::any_of(found->second, [&](const std::string& own) { return serves(own, language); });
}

std::vector<const std::vector<Word>*> Merchandising::synonyms_of(const Phrase& phrase,
                                                                 std::string_view language) const {
  std::vector<const std::vector<Word>*> synonyms;
  const auto found = groups_by_phrase_.find(phrase);
  if (found == groups_by_phrase_.end()) return synonyms;
  for (const size_t number : found->second) {
    const Group& group = groups_[number];
    for (size_t at = 0; at < group.texts.size() && serves(group.language, language); ++at) {
      if (group.phrases[at] != phrase && synonyms.size() < kMaxSynonyms) synonyms.push_back(&group.texts[at]);
    }
  }
  return synonyms;
}

}  // namespace skua::find

#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/json.hpp"
#include "core/find/filter.hpp"
#include "core/find/term.hpp"

namespace skua::find {

/// A folded word, or part of one.
struct Piece {
  std::string folded;
  TokenKind kind = TokenKind::Letters;
};

/// A word of a query, a synonym or a rule.
struct Word {
  /// As it was written.
  std::string text;
  Piece whole;
  /// See Token::is_whole.
  bool is_whole = true;
  /// Empty for a word in one piece.
  std::vector<Piece> parts;
};

std::vector<Word> words_of(std::string_view text);
/// The words run together. Empty where that would make one number of two.
std::optional<Piece> joined(std::span<const Word> words);

/// The stems of a text's parts, by which synonyms and rules know it however it is written.
using Phrase = std::vector<Term>;
Phrase phrase_of(std::span<const Word> words);

struct Rule {
  enum class Action : uint8_t { Hide, Pin, Boost, Bury };
  /// Some products: those with these ids, or else those that pass the filter.
  struct Step {
    Action action = Action::Hide;
    std::vector<std::string> ids;
    std::string filter;
    double factor = 1;
  };

  std::string name;
  /// Empty for a rule that holds for every query.
  std::vector<Phrase> queries;
  /// Whether one of them need only be part of the query.
  bool contains = false;
  Micros from = std::numeric_limits<Micros>::min();
  Micros until = std::numeric_limits<Micros>::max();
  std::vector<Step> steps;

  bool holds(const Phrase& query, Micros now) const;
};

/// A site's synonyms, stop words and rules. Built once, and then only read.
class Merchandising {
 public:
  enum class Kind : uint8_t { Synonyms, StopWords, Rules };
  /// The most documents of each kind.
  static constexpr size_t kMaxDocuments = 10'000;

  /// Adds a document as the API takes it. Throws a Problem that names the member at fault.
  void add(Kind kind, std::string_view name, const Json& document);
  /// Throws a Problem if a rule's filter does not fit these definitions.
  void check_filters(const Schema& products) const;

  bool is_stop_word(const Word& word, std::string_view language) const;
  /// What else these words may be written as.
  std::vector<const std::vector<Word>*> synonyms_of(const Phrase& phrase, std::string_view language) const;
  size_t longest_synonym() const { return longest_synonym_; }
  /// In order of name.
  const std::vector<Rule>& rules() const { return rules_; }

 private:
  struct Group {
    std::string language;
    std::vector<std::vector<Word>> texts;
    std::vector<Phrase> phrases;
  };

  void add_synonyms(const Json& document);
  void add_stop_words(const Json& document);
  void add_rule(std::string_view name, const Json& document);

  std::vector<Group> groups_;
  absl::flat_hash_map<Phrase, std::vector<size_t>> groups_by_phrase_;
  size_t longest_synonym_ = 0;
  /// Each word's languages. The empty one stands for all.
  absl::flat_hash_map<std::string, std::vector<std::string>> stop_words_;
  std::vector<Rule> rules_;
};

}  // namespace skua::find

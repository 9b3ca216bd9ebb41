#include "core/find/name_roles.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>

#include <utility>

#include "core/base/text.hpp"

namespace skua::find {
namespace {

constexpr size_t kMostInnerCodes = 2;

enum class WordClass : uint8_t {
  Noun,
  /// What follows it is not the item, but what the item fits or comes with.
  Preposition,
  Function,
  /// A size, a code or a colour, which may follow the word that says what the item is.
  Detail,
};

WordClass class_of(std::string_view word) {
  static const auto classes = [] {
    absl::flat_hash_map<std::string, WordClass> made;
    for (const char* entry : {"for", "with", "without", "fits", "compatible", "including", "incl", "fur",
                              "mit", "pour", "avec", "para", "voor"}) {
      made[entry] = WordClass::Preposition;
    }
    for (const char* entry : {"the", "an", "and", "or", "of", "to", "in", "on", "by", "from"}) {
      made[entry] = WordClass::Function;
    }
    for (const char* entry : {"black", "white", "grey",    "gray",        "silver",      "gold",      "red",
                              "green", "blue",  "yellow",  "orange",      "pink",        "purple",    "brown",
                              "beige", "cyan",  "magenta", "transparent", "multicolour", "multicolor"}) {
      made[entry] = WordClass::Detail;
    }
    return made;
  }();
  const auto found = classes.find(as_absl(word));
  if (found != classes.end()) return found->second;
  return word.size() > 2 ? WordClass::Noun : WordClass::Detail;
}

/// Whether a folded word is the first of a brand.
bool starts_brand(std::string_view word, std::string_view brand) {
  return brand.size() >= word.size() && (brand.size() == word.size() || brand[word.size()] == ' ') &&
         std::ranges::equal(word, brand.substr(0, word.size()), {}, {}, absl::ascii_tolower);
}

/// Whether the word at `at` is joined to the one before as its equal: "Laptop / Notebook", "Cup & saucer".
/// Where a name has more slashes, they part a list of its features.
bool is_paired(std::string_view text, std::span<const Token> name, size_t at) {
  const std::string_view before = text.substr(0, name[at].begin);
  if (!before.ends_with(" / ")) return before.ends_with(" & ");
  return before.substr(0, before.size() - 3).rfind(" / ") == std::string_view::npos &&
         text.find(" / ", before.size()) == std::string_view::npos;
}

WordClass class_at(const Tokenizer& tokenizer, std::span<const Token> name, size_t at) {
  const bool has_digits =
      at >= name.size() || name[at].kind == TokenKind::Number || name[at].kind == TokenKind::Code;
  return has_digits ? WordClass::Detail : class_of(tokenizer.folded(name[at]));
}

/// What starts with a digit is a measure, which the noun after it belongs to: "Laptop 16GB RAM".
bool is_code(const Token& word, std::string_view text) {
  return (word.kind == TokenKind::Code || word.size <= 2) && absl::ascii_isalpha(text[word.begin]);
}

/// Whether the word at `at` and a whole number with no unit end a phrase, as the name of a series does: "Tent
/// Alpine 2".
bool is_series(std::span<const Token> name, size_t at) {
  const size_t number = at + 1 + name[at].parts;
  if (number >= name.size() || name[number].after_pause) return false;
  return name[number].kind == TokenKind::Number && name[number].parts == 0 &&
         (number + 1 == name.size() || name[number + 1].after_pause);
}

/// Follows a word that seemed to say what the item is. If only codes and measures stand between it and the
/// last nouns of its phrase, those may say so instead.
class SeemingHead {
 public:
  explicit SeemingHead(std::span<Role> word = {}) : word_(word) {}

  void pass_code() { ++codes_; }
  void pass_measure() { ++measures_; }
  void pass_noun() { has_nouns_ = true; }
  /// "Desk X2 lamp" is no desk. "Desk 40W lamp" may be one, as "Desk 120cm oak" is.
  void end_phrase() {
    if (has_nouns_ && codes_ + measures_ > 0) {
      const bool is_sure = measures_ == 0 && codes_ <= kMostInnerCodes;
      std::ranges::replace(word_, Role::Head, is_sure ? Role::Modifier : Role::Inner);
    }
    *this = SeemingHead();
  }

 private:
  std::span<Role> word_;
  size_t codes_ = 0;
  size_t measures_ = 0;
  bool has_nouns_ = false;
};

}  // namespace

std::string_view spell_inches(std::string_view name, std::string& buffer) {
  constexpr std::string_view kOpening = "“";
  constexpr std::string_view kClosing = "”";
  if (name.find('"') == std::string_view::npos && name.find(kClosing) == std::string_view::npos) return name;
  buffer.clear();
  size_t copied = 0;
  bool is_quoted = false;
  for (size_t at = 0; at < name.size(); ++at) {
    if (name[at] != '"' && name[at] != kClosing[0]) continue;
    const std::string_view rest = name.substr(at);
    is_quoted |= rest.starts_with(kOpening);
    if (name[at] != '"' && !rest.starts_with(kClosing)) continue;
    const bool is_inch = !is_quoted && at > 0 && absl::ascii_isdigit(name[at - 1]);
    is_quoted = !is_quoted && !is_inch && name[at] == '"';
    if (!is_inch) continue;
    buffer.append(name, copied, at - copied).append(" inch");
    copied = at;
  }
  return buffer.append(name, copied);
}

bool is_function_word(std::string_view word) {
  return word == "for" || word == "with" || class_of(word) == WordClass::Function;
}

bool is_detail(std::string_view word) { return class_of(word) != WordClass::Noun; }

bool is_preposition(std::string_view word) { return class_of(word) == WordClass::Preposition; }

void assign_roles(const Tokenizer& tokenizer, std::string_view text, std::span<const Token> name,
                  std::string_view brand, std::vector<Role>& roles) {
  roles.resize(name.size());
  bool aside = false;
  // "Case Co camera case" has named its brand already.
  if (!name.empty() && starts_brand(tokenizer.folded(name[0]), brand)) brand = {};
  SeemingHead seeming;
  bool after_number = false;
  WordClass current = class_at(tokenizer, name, 0);
  for (size_t at = 0, next = 0; at < name.size(); at = next) {
    next = at + 1 + name[at].parts;
    const WordClass following = class_at(tokenizer, name, next);
    const bool pause =
        next < name.size() && name[next].after_pause &&
        !(current == WordClass::Noun && following == WordClass::Noun && is_paired(text, name, next));
    aside |= current == WordClass::Preposition && at > 0;
    Role role = Role::Head;
    // Many shops write "Kettle Acme K2".
    const bool goes_on =
        following == WordClass::Noun && !pause && !starts_brand(tokenizer.folded(name[next]), brand);
    if (goes_on) role = is_series(name, next) ? Role::Inner : Role::Modifier;
    if (aside) role = Role::Aside;
    std::fill(&roles[at], &roles[next - 1], std::min(role, Role::Modifier));
    roles[at] = roles[next - 1] = role;
    const bool is_unit = std::exchange(after_number, name[at].kind == TokenKind::Number);
    const bool is_noun = current == WordClass::Noun && !is_unit;
    const bool ends_phrase = pause || next == name.size() || following == WordClass::Preposition;
    if (is_noun) {
      seeming.pass_noun();
    } else if (is_code(name[at], text) && !is_unit) {
      seeming.pass_code();
    } else {
      seeming.pass_measure();
    }
    if (ends_phrase) {
      seeming.end_phrase();
      after_number = false;
    } else if (is_noun && !goes_on) {
      seeming.end_phrase();
      if (following != WordClass::Noun) seeming = SeemingHead(std::span(roles).subspan(at, next - at));
    }
    current = following;
  }
}

}  // namespace skua::find

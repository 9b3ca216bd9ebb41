#include "core/find/name_roles.hpp"

#include <absl/container/flat_hash_map.h>

#include "core/base/text.hpp"

namespace skua::find {
namespace {

enum class WordClass : uint8_t {
  Noun,
  /// What follows it is not the item, but what the item fits or comes with.
  Preposition,
  Function,
  /// A size, a code, a colour or an edition, which may follow the word that says what the item is.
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
    for (const char* entry :
         {"black",       "white",      "grey", "gray",   "silver", "gold",  "red",   "green",   "blue",
          "yellow",      "orange",     "pink", "purple", "brown",  "beige", "cyan",  "magenta", "transparent",
          "multicolour", "multicolor", "pro",  "plus",   "max",    "mini",  "ultra", "lite"}) {
      made[entry] = WordClass::Detail;
    }
    return made;
  }();
  const auto found = classes.find(as_absl(word));
  if (found != classes.end()) return found->second;
  return word.size() > 2 ? WordClass::Noun : WordClass::Detail;
}

}  // namespace

bool is_function_word(std::string_view word) {
  return word == "for" || word == "with" || class_of(word) == WordClass::Function;
}

bool is_preposition(std::string_view word) { return class_of(word) == WordClass::Preposition; }

void assign_roles(const Tokenizer& tokenizer, std::span<const Token> name, std::vector<Role>& roles) {
  const auto class_at = [&](size_t at) {
    const bool has_digits =
        at >= name.size() || name[at].kind == TokenKind::Number || name[at].kind == TokenKind::Code;
    return has_digits ? WordClass::Detail : class_of(tokenizer.folded(name[at]));
  };
  roles.resize(name.size());
  bool aside = false;
  WordClass current = class_at(0);
  for (size_t at = 0, next = 0; at < name.size(); at = next) {
    next = at + 1 + name[at].parts;
    const WordClass following = class_at(next);
    const bool pause = next < name.size() && name[next].after_pause;
    aside |= current == WordClass::Preposition && at > 0;
    Role role = Role::Head;
    if (following == WordClass::Noun && !pause) role = Role::Modifier;
    if (aside) role = Role::Aside;
    std::fill(&roles[at], &roles[next - 1], std::min(role, Role::Modifier));
    roles[at] = roles[next - 1] = role;
    current = following;
  }
}

}  // namespace skua::find

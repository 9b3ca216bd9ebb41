#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/find/term.hpp"

namespace skua::find {

/// The name with a word for each inch mark, as shoppers type it: `27"` becomes `27 inch"`. It may point into
/// `buffer`.
std::string_view spell_inches(std::string_view name, std::string& buffer);

/// Reads the grammar of an item's name, which was cut from `text`: `roles` gets one entry for each token.
/// `brand` is the item's, as it is written.
void assign_roles(const Tokenizer& tokenizer, std::string_view text, std::span<const Token> name,
                  std::string_view brand, std::vector<Role>& roles);

/// Whether a folded word is an English article, conjunction or preposition.
bool is_function_word(std::string_view word);
/// Whether it says nothing of what an item is, as those words and a colour do not.
bool is_detail(std::string_view word);
/// Whether it is a word such as "for", after which comes what an item fits or comes with.
bool is_preposition(std::string_view word);

}  // namespace skua::find

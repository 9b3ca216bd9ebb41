#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/find/term.hpp"

namespace skua::find {

/// Reads the grammar of an item's name: `roles` gets one entry for each token. `brand` is the item's, as
/// it is written.
void assign_roles(const Tokenizer& tokenizer, std::span<const Token> name, std::string_view brand,
                  std::vector<Role>& roles);

/// Whether a folded word is an English article, conjunction or preposition.
bool is_function_word(std::string_view word);
/// Whether it says nothing of what an item is, as those words, a colour and an edition do not.
bool is_detail(std::string_view word);
/// Whether it is a word such as "for", after which comes what an item fits or comes with.
bool is_preposition(std::string_view word);

}  // namespace skua::find

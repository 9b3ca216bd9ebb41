#pragma once

#include <string>
#include <string_view>

namespace skua::importing {

/// Checks text that was decoded as Windows-1252, which gives a character for every byte of any encoding. If
/// many of its words outside ASCII are of no Western language, it gives the first such word. Else it gives
/// none.
std::string garbled_word(std::string_view text);

}  // namespace skua::importing

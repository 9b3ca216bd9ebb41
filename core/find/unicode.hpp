#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// What Find asks of ICU and Snowball. Every function may be called from any thread.
namespace skua::find {

enum class CharClass : uint8_t {
  Space,
  /// Ends a phrase, as a comma or a bracket does.
  Pause,
  /// Joins the parts of a word, as in `wi-fi`.
  Connector,
  Apostrophe,
  Letter,
  Digit,
  /// Of a script that puts no spaces between words.
  Unspaced,
  /// An accent on its own, or an invisible character.
  Ignored,
};

struct Character {
  CharClass kind = CharClass::Space;
  /// Without case, accents or width.
  std::string folded;
  /// Whether a word that holds it can also be found by it alone, as with Chinese characters.
  bool stands_alone = false;
};

/// Reads the code point at `at` and moves past it. Bytes that are not UTF-8 give U+FFFD.
char32_t next_code_point(std::string_view text, size_t& at);
void append_code_point(std::string& out, char32_t code);

/// The reference lasts until this thread's next call.
const Character& describe(char32_t code);

/// Where each word ends in a run of Unspaced characters.
std::vector<size_t> word_ends(std::string_view run);
/// NFKC with case folding, which also joins half-width kana to their voicing marks.
std::string normalize(std::string_view text);
std::string lower_case(std::string_view text);

/// Orders texts without regard to case or accents, and by their bytes where that leaves a tie.
int compare_texts(std::string_view left, std::string_view right);

/// The stem of a folded word, for a tag such as `de` or `pt-BR`. The empty tag is English, and a language
/// with no stemmer keeps its words. The view lasts until this thread's next call.
std::string_view stem(std::string_view word, std::string_view language);

}  // namespace skua::find

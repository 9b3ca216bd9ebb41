#include "core/import/garbled.hpp"

#include <re2/re2.h>

#include <algorithm>

namespace skua::importing {
namespace {

constexpr size_t kWordsLookedAt = 500;
constexpr size_t kLongestWord = 200;

/// What Cyrillic, Greek, East Asian, Central European and Mac text, and UTF-8, turn into.
constexpr const char* kGarbled =
    // Bytes that have no character, and UTF-8.
    R"([\x{80}-\x{9f}]|Ã[¡-¿]|â€)"
    // Words with no plain letter, and pairs of a lead byte and another.
    R"(|[À-ÿ]{4}|^[À-ÿ]{3}$|[^\x00-\x7f\xa0]{2}[À-ÿ][^\x00-\x7f\xa0]|[^\x00-\x7f\xa0][À-ÿ][^\x00-\x7f\xa0]{2})"
    R"(|[À-ÿ][^\x00-\x7f\xa0]{3}|[^\x00-\x7f\xa0]{3}[À-ÿ]|(?:[‚ƒ„†‡ˆ‰‹ŒŽ˜¡-¥].){2})"
    // Signs and capitals within a word.
    R"(|[ˆ‰‡˜ƒ]\pL|\pL[ˆ‰‡˜ƒ]|^ˆ$|\pL[§¹¿¾£¥¡¯±¶¼‚‹]\pL|[^m\PL]³\pL|m³\pL\pL|\pL›e|[¢-¾]{2}[À-ÿ])"
    R"(|[À-ÿ][¡-¨ª¬¯±µ-¹¼-¿]{2})"
    R"(|[a-z][ŠŽŸŒÕÒÓ]|[A-Z][ŠŽŸŒÕ][a-z]|^Ž[a-z]+Ž|[a-z](?:—n|–[aeo]s?|[a-tv-z]’[ao]s?)$)"
    // Letters that no one language has together.
    R"(|[a-z]ì[a-z]|ø.*[áíý]|ý.*[çü]|^[^ðþáéíóú]*ý[^ðþáéíóú]*ý|[çü].*[ýþð]|[a-z]þ$|[èù].*[áíý]|[áíý].*[èøìù])";

bool is_special(char c) { return (c & 0x80) != 0; }
bool ends_word(char c) { return std::string_view(" \t\r\n,;|<>\"").find(c) != std::string_view::npos; }

}  // namespace

std::string garbled_word(std::string_view text) {
  static const RE2 kPattern(kGarbled);
  std::string first;
  size_t words = 0;
  size_t garbled = 0;
  for (const auto* at = text.begin(); words < kWordsLookedAt; ++words) {
    const auto* special = std::find_if(at, text.end(), is_special);
    if (special == text.end()) break;
    const auto* start = special;
    while (start != at && !ends_word(start[-1]) && special - start < static_cast<ptrdiff_t>(kLongestWord))
      --start;
    at = std::find_if(special, text.end(), ends_word);
    const std::string word(start, std::min<size_t>(at - start, 2 * kLongestWord));
    if (RE2::PartialMatch(word, kPattern) && garbled++ == 0) first = word;
  }
  // A catalog may well quote a few words that were garbled long ago.
  return garbled * 8 >= words ? first : std::string();
}

}  // namespace skua::importing

#include "core/find/term.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/find/unicode.hpp"

namespace skua::find {
namespace {

/// Snowball keeps the s of a word with no vowel, and of `-us`. No rule can drop it, as `gps` and `xps` are no
/// plurals.
constexpr auto kAbbreviatedPlurals = std::to_array<std::string_view>(
    {"cds", "cpus", "dslrs", "dvds", "gpus", "hdds", "hdtvs", "lcds", "lps", "pcs", "ssds", "tvs"});

}  // namespace

uint64_t hash_of(std::string_view folded) { return XXH3_64bits(folded.data(), folded.size()); }

Term category_term(std::string_view id) { return unstemmed(XXH3_64bits_withSeed(id.data(), id.size(), 1)); }

Analysed analyse(std::string_view folded, TokenKind kind, std::string_view language) {
  if (kind != TokenKind::Letters || folded.size() > kMaxWordBytes) return {unstemmed(hash_of(folded))};
  const bool plural = folded.ends_with('s') && !folded.ends_with("ss");
  std::string_view singular = folded.substr(0, folded.size() - (plural ? 1 : 0));
  if (plural && std::ranges::find(kAbbreviatedPlurals, folded) != kAbbreviatedPlurals.end())
    folded = singular;
  // What is left of `battery` and `batteries`, or of `box` and `boxes`, is then the same.
  singular = singular.substr(0, singular.find_last_not_of("eiy") + 1);
  return {unstemmed(hash_of(stem(folded, language))),
          static_cast<uint8_t>((hash_of(singular) & 14) | (plural ? 1 : 0))};
}

}  // namespace skua::find

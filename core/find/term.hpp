#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "core/catalog/ids.hpp"
#include "core/find/tokenizer.hpp"

namespace skua::find {

/// Who may match some text, and when. Each scope has posting lists of its own, so a search never so much as
/// counts the text of a private property or of another language or region.
struct Scope {
  static constexpr PropertyNo kPublic = std::numeric_limits<PropertyNo>::max();

  PropertyNo private_property = kPublic;
  /// Empty for an item's own text.
  std::string language;
  /// Whether the text belongs to single variants.
  bool of_variant = false;
  /// The one region in which the text holds, if it is that of an offer.
  std::optional<RegionNo> region;

  bool operator==(const Scope&) const = default;
  template <class State>
  friend State AbslHashValue(State state, const Scope& scope) {  // NOLINT(readability-identifier-naming)
    return State::combine(std::move(state), scope.private_property, scope.language, scope.of_variant,
                          scope.region);
  }
};

using ScopeNo = uint32_t;
inline constexpr uint64_t kScopeMask = (1 << 20) - 1;

/// 44 bits of the hash of a stem. `term | scope` names a posting list, so the index stores no terms as text.
using Term = uint64_t;

/// Longer words are not stemmed, corrected or suggested.
inline constexpr size_t kMaxWordBytes = 48;

struct Analysed {
  Term term = 0;
  /// Tells most spellings of one stem apart. The lowest bit is for a plural ending.
  uint8_t form = 0;
};

uint64_t hash_of(std::string_view folded);
inline Term unstemmed(uint64_t hash) { return hash & ~kScopeMask; }
/// What the products that name a category have, in the first scope. No text has it.
Term category_term(std::string_view id);
Analysed analyse(std::string_view folded, TokenKind kind, std::string_view language);

/// The part that a word plays in a name.
enum class Role : uint8_t {
  /// After a word such as "for": `laptop` in "Charger for laptop".
  Aside,
  /// Describes the next word: `laptop` in "Laptop bag".
  Modifier,
  /// Stands before a measure and more nouns, so it may be either: `desk` in "Desk 40 W lamp".
  Inner,
  /// Says what the item is: `laptop` in "Gaming laptop, 16 GB".
  Head,
};

/// All that ranking knows of one term in one item.
struct Posting {
  static constexpr unsigned kMaxNameWords = 15;

  /// The union of the `follower_bits` of the terms that come right after it. In a variant's scope, the
  /// variant's place among the item's variants.
  uint32_t followers : 16 = 0;
  /// Its frequency, weighted by property and length, on the scale of `frequency_of`.
  uint32_t impact : 6 = 0;
  /// How many words the name has. 0 if the term is not in the name.
  uint32_t name_words : 4 = 0;
  uint32_t role : 2 = 0;
  uint32_t form : 4 = 0;
};

/// Four bits of sixteen, as in a Bloom filter. Two terms that are neighbours always test as such.
inline uint16_t follower_bits(Term term) {
  return 1U << (term >> 20 & 3) | 16U << (term >> 22 & 3) | 256U << (term >> 24 & 3) |
         4096U << (term >> 26 & 3);
}

inline bool may_follow(uint16_t followers, uint16_t bits) { return (followers & bits) == bits; }

/// An impact is the square root of a saturated frequency, in 64ths: fine where most frequencies are, and
/// still telling those of long texts apart.
inline constexpr float kImpactPivot = 8;

inline unsigned impact_of(float frequency) {
  return std::min(63U, static_cast<unsigned>(64 * std::sqrt(frequency / (frequency + kImpactPivot))));
}

inline float frequency_of(unsigned impact) {
  static constexpr auto kFrequencies = [] {
    std::array<float, 64> frequencies{};
    for (unsigned step = 0; step < frequencies.size(); ++step) {
      const float root = (static_cast<float>(step) + 0.5F) / 64;
      frequencies[step] = kImpactPivot * root * root / (1 - root * root);
    }
    return frequencies;
  }();
  return kFrequencies[impact];
}

}  // namespace skua::find

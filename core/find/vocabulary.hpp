#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/find/term.hpp"

namespace skua::find {

/// A word that some item has.
struct Spelling {
  std::string_view folded;
  Analysed analysed;
  ScopeNo scope = 0;
  TokenKind kind = TokenKind::Letters;
};

/// Spellings in the order in which they were added. Views last until the next change.
class SpellingList {
 public:
  /// Gives the place from which `read` gets it back.
  size_t add(const Spelling& spelling);
  /// Moves `place` on to the next one.
  Spelling read(size_t& place) const;
  void for_each(auto&& visit) const {
    for (size_t place = 0; place < bytes_.size();) visit(read(place));
  }

 private:
  std::string bytes_;
};

/// The words of the catalog, for typos and suggestions. It may hold words that no item has any more.
class Vocabulary {
 public:
  struct Neighbour {
    Spelling spelling;
    int edits = 0;
  };

  void add(const Spelling& spelling);
  size_t size() const { return size_; }
  const SpellingList& all() const { return spellings_; }

  /// The words that a shopper may have meant: one edit away from four letters on, and two from eight.
  std::vector<Neighbour> near(std::string_view folded) const;
  /// Adds the wanted words with this start until `found` has `most`. Those of letters come first.
  void starting_with(std::string_view folded, size_t most, absl::FunctionRef<bool(const Spelling&)> is_wanted,
                     std::vector<Spelling>& found) const;

 private:
  struct Entry {
    size_t place;
    /// A bit for each letter in it, which rules most words out at a glance.
    uint64_t letters;
  };

  struct Start {
    uint64_t place : 40;
    /// Its third to fifth byte.
    uint64_t next : 24;
  };

  SpellingList spellings_;
  size_t size_ = 0;
  /// Words of letters, by their number of characters.
  std::array<std::vector<Entry>, kMaxWordBytes + 1> by_length_;
  /// Words of letters and then the rest, by their first two bytes.
  std::array<absl::flat_hash_map<uint16_t, std::vector<Start>>, 2> by_start_;
};

}  // namespace skua::find

#include "core/find/vocabulary.hpp"

#include <cstring>
#include <numeric>

#include "core/base/bytes.hpp"
#include "core/find/unicode.hpp"

namespace skua::find {
namespace {

std::u32string characters_of(std::string_view word) {
  std::u32string characters;
  for (size_t at = 0; at < word.size();) characters += next_code_point(word, at);
  return characters;
}

uint64_t letters_of(std::u32string_view word) {
  uint64_t letters = 0;
  for (const char32_t letter : word) letters |= uint64_t{1} << (letter % 64);
  return letters;
}

uint16_t start_of(std::string_view word) {
  return static_cast<uint8_t>(word[0]) << 8 | (word.size() > 1 ? static_cast<uint8_t>(word[1]) : 0);
}

uint32_t next_bytes(std::string_view word) {
  uint32_t bytes = 0;
  for (size_t at = 2; at < std::min<size_t>(word.size(), 5); ++at)
    bytes |= static_cast<uint8_t>(word[at]) << (at - 2) * 8;
  return bytes;
}

/// Insertions, deletions, replacements and swaps of neighbours.
int edit_distance(std::u32string_view from, std::u32string_view to) {
  std::array<std::array<int, kMaxWordBytes + 1>, 3> rows{};
  std::iota(rows[0].begin(), rows[0].end(), 0);
  for (size_t i = 1; i <= from.size(); ++i) {
    auto& row = rows[i % 3];
    const auto& above = rows[(i + 2) % 3];
    row[0] = static_cast<int>(i);
    for (size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], rows[(i + 1) % 3][j - 2] + 1);
      }
    }
  }
  return rows[from.size() % 3][to.size()];
}

/// People seldom get the first letter wrong, and a short word with another one is another word: `fridge` is
/// no `ridge` or `bridge`. They do swap it. In a word of some length they also miss it, hit the key beside
/// it, or write one that sounds alike.
bool may_start_alike(std::u32string_view typed, std::u32string_view meant) {
  if (typed[0] == meant[0] || (typed[0] == meant[1] && typed[1] == meant[0])) return true;
  const auto are_close = [](char32_t left, char32_t right) {
    constexpr std::u32string_view kClose = U"qwertyuiop asdfghjkl zxcvbnm kcsz gj";
    return kClose.find(std::u32string{left, right}) != std::u32string_view::npos;
  };
  return typed.size() >= 6 &&
         (meant.size() > typed.size() || are_close(typed[0], meant[0]) || are_close(meant[0], typed[0]));
}

}  // namespace

size_t SpellingList::add(const Spelling& spelling) {
  const size_t place = bytes_.size();
  put_text(bytes_, spelling.folded);
  put_varint(bytes_, spelling.analysed.term >> 16 | spelling.analysed.form);
  put_varint(bytes_, spelling.scope << 2 | static_cast<uint8_t>(spelling.kind));
  return place;
}

Spelling SpellingList::read(size_t& place) const {
  ByteReader in(std::string_view(bytes_).substr(place));
  Spelling spelling;
  spelling.folded = in.text();
  const uint64_t analysed = in.varint();
  spelling.analysed = {unstemmed(analysed << 16), static_cast<uint8_t>(analysed & 15)};
  const uint64_t origin = in.varint();
  spelling.scope = origin >> 2;
  spelling.kind = static_cast<TokenKind>(origin & 3);
  place = bytes_.size() - in.rest().size();
  return spelling;
}

void Vocabulary::add(const Spelling& spelling) {
  const size_t place = spellings_.add(spelling);
  ++size_;
  by_start_[spelling.kind == TokenKind::Letters ? 0 : 1][start_of(spelling.folded)].push_back(
      {place, next_bytes(spelling.folded)});
  if (spelling.kind != TokenKind::Letters) return;
  const std::u32string characters = characters_of(spelling.folded);
  by_length_[characters.size()].push_back({place, letters_of(characters)});
}

std::vector<Vocabulary::Neighbour> Vocabulary::near(std::string_view folded) const {
  std::vector<Neighbour> neighbours;
  const std::u32string word = characters_of(folded);
  if (word.size() < 4 || word.size() > kMaxWordBytes) return neighbours;
  const int allowed = word.size() < 8 ? 1 : 2;
  const uint64_t letters = letters_of(word);
  for (size_t length = word.size() - allowed; length <= std::min(word.size() + allowed, kMaxWordBytes);
       ++length) {
    for (Entry entry : by_length_[length]) {
      if (std::popcount(entry.letters & ~letters) > allowed ||
          std::popcount(letters & ~entry.letters) > allowed) {
        continue;
      }
      const Spelling spelling = spellings_.read(entry.place);
      const std::u32string other = characters_of(spelling.folded);
      if (allowed == 1 && !may_start_alike(word, other)) continue;
      const int edits = edit_distance(word, other);
      if (edits > 0 && edits <= allowed) neighbours.push_back({spelling, edits});
    }
  }
  return neighbours;
}

void Vocabulary::starting_with(std::string_view folded, size_t most,
                               absl::FunctionRef<bool(const Spelling&)> is_wanted,
                               std::vector<Spelling>& found) const {
  const unsigned first = start_of(folded);
  const uint32_t next = next_bytes(folded);
  const uint32_t mask = (1U << (std::clamp<size_t>(folded.size(), 2, 5) - 2) * 8) - 1;
  for (const auto& buckets : by_start_) {
    for (unsigned start = first; start <= first + (folded.size() > 1 ? 0 : 255); ++start) {
      const auto bucket = buckets.find(start);
      if (bucket == buckets.end()) continue;
      for (const Start entry : bucket->second) {
        if ((entry.next & mask) != next) continue;
        if (found.size() >= most) return;
        size_t place = entry.place;
        const Spelling spelling = spellings_.read(place);
        if (spelling.folded.starts_with(folded) && is_wanted(spelling)) found.push_back(spelling);
      }
    }
  }
}

}  // namespace skua::find

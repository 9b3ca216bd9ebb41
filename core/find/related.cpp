#include "core/find/related.hpp"

#include <map>
#include <numeric>

namespace skua::find {
namespace {

/// Fewer names than this say too little, and more say no more.
constexpr size_t kLeastNames = 10;
constexpr size_t kSample = 256;

struct Evidence {
  /// The names that have it as an alternative to the word, and those that have it at all.
  size_t beside = 0;
  size_t anywhere = 0;
};

/// The names of some of the items that have a word. None unless it is a thing that some are "for", and that
/// they seldom are.
std::vector<std::string_view> accessories(std::span<const Source> sources, const Shelf& shelf) {
  size_t postings = 0;
  for (const Source& source : sources) postings += source.list.size;
  std::array<size_t, 4> by_role{};
  std::vector<const ItemPtr*> items;
  for (const Source& source : sources) {
    const Segment& segment = *shelf.segments[source.segment];
    if (source.is_kind) return {};
    if (source.of_category) continue;
    for (uint32_t at = 0; at < source.list.size; at += 1 + postings / kSample) {
      const Posting posting = source.list.postings[at];
      if (segment.alive[source.list.docs[at]] == 0) continue;
      by_role[posting.role] += posting.name_words != 0 ? 1 : 0;
      items.push_back(&shelf.items[segment.items[source.list.docs[at]]]);
    }
  }
  const auto count = [&](Role role) { return by_role[static_cast<size_t>(role)]; };
  const size_t named = std::reduce(by_role.begin(), by_role.end());
  if (named < kLeastNames || count(Role::Aside) == 0 || count(Role::Head) * 10 > named) return {};
  std::vector<std::string_view> names;
  names.reserve(items.size());
  for (const ItemPtr* item : items) names.push_back((*item)->base().get(prop::kName).bytes);
  return names;
}

}  // namespace

std::optional<Piece> other_name_for(const Piece& word, std::span<const Source> sources, const Shelf& shelf) {
  const std::vector<std::string_view> names = accessories(sources, shelf);
  if (names.empty()) return {};
  const Term term = analyse(word.folded, word.kind, "").term;
  std::map<std::string, Evidence, std::less<>> others;
  Tokenizer tokenizer;
  std::vector<Token> pieces;
  for (const std::string_view name : names) {
    pieces.clear();
    std::ranges::copy_if(tokenizer.cut(name), std::back_inserter(pieces), [](const Token& token) {
      return token.parts == 0 && token.kind == TokenKind::Letters;
    });
    const auto is_alternative = [&](size_t left, size_t typed) {
      if (left >= pieces.size() - 1) return false;
      const std::string_view gap = name.substr(pieces[left].end, pieces[left + 1].begin - pieces[left].end);
      return (gap == "/" || gap == " / ") &&
             analyse(tokenizer.folded(pieces[typed]), word.kind, "").term == term;
    };
    absl::flat_hash_set<std::string_view> seen;
    for (size_t at = 0; at < pieces.size(); ++at) {
      Evidence& evidence = others[std::string(tokenizer.folded(pieces[at]))];
      evidence.anywhere += seen.insert(tokenizer.folded(pieces[at])).second ? 1 : 0;
      evidence.beside += is_alternative(at - 1, at - 1) || is_alternative(at, at + 1) ? 1 : 0;
    }
  }
  std::erase_if(others, [&](const auto& other) {
    return other.second.beside < 2 || other.second.anywhere * 5 < names.size() || other.first == word.folded;
  });
  if (others.empty()) return {};
  return Piece{
      std::ranges::max_element(others, {}, [](const auto& other) { return other.second.anywhere; })->first};
}

}  // namespace skua::find

#include "core/find/category_names.hpp"

#include "core/find/matcher.hpp"

namespace skua::find {
namespace {

/// "TV & Home Theater" does not say which of the two the categories below it are.
bool is_list(const Item& category) {
  const std::string_view name = category.base().get(prop::kName).bytes;
  return name.find_first_of("&,/") != std::string_view::npos || name.find(" and ") != std::string_view::npos;
}

/// A plural names things, and its singular before another noun names what is for them. "Coffee > Coffee
/// beans" is still coffee.
void mark_serving(std::span<CategoryNames::Match> matches) {
  const auto is_plural = [](const CategoryNames::Match& match) { return (match.form & 1) != 0; };
  absl::flat_hash_set<const CategoryTree::Node*> things;
  for (const CategoryNames::Match& match : matches) {
    if (match.is_kind && is_plural(match)) things.insert(match.node);
  }
  for (CategoryNames::Match& match : matches) {
    if (match.is_kind || is_plural(match)) continue;
    for (const CategoryTree::Node* above = match.node->parent; above != nullptr; above = above->parent)
      match.serves |= things.contains(above);
  }
}

}  // namespace

CategoryNames::CategoryNames(const Shelf& shelf, const Request& request, const SearchContext& context)
    : lock_(&shelf.mutex),
      shelf_(shelf),
      request_(request),
      context_(context),
      lens_(narrow_language({ItemType::Category, {}, request.lens.language}, shelf)),
      lists_(shelf, lens_, request.lens.language, context) {}

std::vector<CategoryNames::Match> CategoryNames::having(std::span<const Term> terms, bool translated) {
  std::vector<Source> sources;
  lists_.find_lists(terms, translated, {}, sources);
  std::vector<Match> matches;
  absl::flat_hash_set<const CategoryTree::Node*> taken;
  for (const Source& source : sources) {
    const Segment& segment = *shelf_.segments[source.segment];
    for (uint32_t at = 0; at < source.list.size; ++at) {
      const Posting posting = source.list.postings[at];
      const DocNo doc = source.list.docs[at];
      if (posting.name_words == 0 || segment.alive[doc] == 0) continue;
      const CategoryTree::Node* node = context_.categories.find(shelf_.item(segment, doc).id);
      if (node != nullptr && taken.insert(node).second)
        matches.push_back(
            {node, static_cast<uint8_t>(posting.form), static_cast<Role>(posting.role) == Role::Head});
    }
  }
  mark_serving(matches);
  const size_t by_name = matches.size();
  for (size_t at = 0; at < matches.size(); ++at) {
    const Match above = matches[at];
    if (at < by_name && is_list(*above.node->item)) continue;
    for (const CategoryTree::Node* child : context_.categories.children_of(*above.node)) {
      if (taken.insert(child).second) matches.push_back({child, above.form, above.is_kind, above.serves});
    }
  }
  return matches;
}

std::vector<const CategoryTree::Node*> CategoryNames::named(std::string_view text) const {
  std::vector<const CategoryTree::Node*> named;
  Query query(shelf_, lens_, request_.lens.language, context_);
  query.read(words_of(text), false);
  if (query.words.empty()) return named;
  query.finish(false);
  Matcher matcher(query);
  absl::flat_hash_set<const CategoryTree::Node*> matched;
  for (size_t at = 0; at < shelf_.segments.size(); ++at) {
    const Segment& segment = *shelf_.segments[at];
    Rows rows(shelf_, segment, lens_);
    matcher.match(at, 0, rows);
    for (const Candidate& candidate : rows.candidates) {
      const TextExplanation found = matcher.explain(at, segment, candidate.doc);
      const CategoryTree::Node* node = context_.categories.find(shelf_.item(segment, candidate.doc).id);
      if (node == nullptr || found.name == 0) continue;
      matched.insert(node);
      if (found.matches.back().role == Role::Head) named.push_back(node);
    }
  }
  for (size_t at = 0; at < named.size(); ++at) {
    std::ranges::copy_if(context_.categories.children_of(*named[at]), std::back_inserter(named),
                         [&](const CategoryTree::Node* child) { return !matched.contains(child); });
  }
  return named;
}

}  // namespace skua::find

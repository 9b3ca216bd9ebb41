#include "core/find/search.hpp"

#include "core/base/limits.hpp"
#include "core/base/prefetch.hpp"

namespace skua::find {
namespace {

/// In a large catalog, a handful of items with every word is too few: a page should be full.
constexpr size_t kEnoughItems = 10;
constexpr size_t kCatalogPerItem = 1000;

void write_facets(std::span<Facet> facets, size_t limit, Result& result) {
  JsonWriter out;
  out.begin_object();
  for (Facet& facet : facets) facet.write(out.key(facet.property().name), limit);
  result.facets = out.end_object().take();
  if (std::ranges::none_of(facets, &Facet::has_extremes)) return;
  out.begin_object();
  for (const Facet& facet : facets) {
    if (facet.has_extremes()) facet.write_extremes(out.key(facet.property().name));
  }
  result.extremes = out.end_object().take();
}

std::vector<std::string> texts_of(const Query& query, uint64_t words) {
  std::vector<std::string> texts;
  for (size_t at = 0; at < query.words.size(); ++at) {
    if ((words >> at & 1) != 0) texts.push_back(query.words[at].word.text);
  }
  return texts;
}

/// Drops just what the `wanted` best partial matches lack, taking the best first. One word always stays, and
/// no item lacks more words than the best.
Dropped choose_dropped(const Matcher& matcher, uint64_t required, size_t wanted) {
  const auto rank = [](const Matcher::Partial* partial) {
    return std::pair(partial->candidate.tier, -partial->candidate.score);
  };
  absl::InlinedVector<const Matcher::Partial*, kEnoughItems + 1> best;
  for (const std::vector<Matcher::Partial>& segment : matcher.partials) {
    const Matcher::Partial* last = nullptr;
    for (const Matcher::Partial& partial : segment) {
      if (best.size() == wanted && rank(&partial) >= rank(best.back())) continue;
      // The variants of one item take one place.
      if (last != nullptr && last->candidate.doc == partial.candidate.doc) continue;
      last = &partial;
      best.insert(std::ranges::upper_bound(best, rank(last), {}, rank), last);
      if (best.size() > wanted) best.pop_back();
    }
  }
  if (best.empty()) return {};
  Dropped dropped{0, tier::missing_words(best.front()->candidate.tier)};
  for (const Matcher::Partial* partial : best) {
    if (tier::missing_words(partial->candidate.tier) == dropped.at_once &&
        (dropped.words | partial->lacks) != required)
      dropped.words |= partial->lacks;
  }
  return dropped;
}

void keep_allowed(const Dropped& dropped, const Matcher& matcher, std::vector<Rows>& all) {
  for (size_t segment = 0; segment < matcher.partials.size(); ++segment) {
    const Matcher::Partial* next = matcher.partials[segment].data();
    all[segment].keep_if([&next, &dropped, candidates = all[segment].candidates.data()](size_t at) {
      return tier::missing_words(candidates[at].tier) == 0 || dropped.allows(next++->lacks);
    });
  }
}

uint64_t words_lacked(const Matcher& matcher, const Page::Entry& entry) {
  if (entry.segment >= matcher.partials.size()) return 0;
  const auto found =
      std::ranges::equal_range(matcher.partials[entry.segment], entry.candidate.row, {},
                               [](const Matcher::Partial& partial) { return partial.candidate.row; });
  return found.empty() ? 0 : found.front().lacks;
}

[[gnu::always_inline]] inline void prefetch_items(const Shelf& shelf, std::span<const Page::Entry> entries) {
  for (const Page::Entry& entry : entries) prefetch_object(shelf.items[entry.position.item].get());
  for (const Page::Entry& entry : entries) prefetch_bytes(shelf.items[entry.position.item]->head.bytes());
}

void describe_query(const Query& query, const Dropped& dropped, Result& result) {
  result.dropped_words = texts_of(query, dropped.words);
  for (const QueryWord& word : query.words) {
    if (!word.related.empty()) result.related_words.push_back(word.related);
  }
  result.did_you_mean = query.corrected();
}

/// The number by which facets excuse a row that fails a filter on this column. 0 if it has no facet.
uint8_t excuse_number(const Request& request, PropertyNo column) {
  const auto found = std::ranges::find(request.facets, column,
                                       [](const FacetSpec& facet) { return column_of(*facet.property); });
  return found == request.facets.end() ? 0 : 1 + (found - request.facets.begin());
}

}  // namespace

Search::Search(const Shelf& shelf, const Shelf& categories, const Request& request,
               const SearchContext& context)
    : categories_(request.lens.type == ItemType::Product && !context.categories.empty() &&
                          !request.query.empty()
                      ? std::make_unique<CategoryNames>(categories, request, context)
                      : nullptr),
      lock_(&shelf.mutex),
      shelf_(shelf),
      request_(request),
      context_(context),
      lens_(narrow_language(request.lens, shelf)),
      lens_without_region_{lens_.type, {}, lens_.language, lens_.outsider},
      adjustments_(shelf, request, context) {}

std::vector<Rows> Search::match(const Query& query, Matcher& matcher, size_t most_missing) const {
  matcher.complete_items = 0;
  matcher.partials.clear();
  std::vector<Rows> all;
  all.reserve(shelf_.segments.size());
  for (size_t at = 0; at < shelf_.segments.size(); ++at) {
    check_time(context_);
    Rows& rows = all.emplace_back(shelf_, *shelf_.segments[at], lens_);
    if (!query.words.empty()) matcher.match(at, most_missing, rows);
  }
  return all;
}

Dropped Search::relax(const Query& query, Matcher& matcher, std::vector<Rows>& rows) const {
  const size_t complete = matcher.complete_items;
  const auto required = static_cast<size_t>(std::popcount(query.required()));
  const auto has_digits = [](const QueryWord& word) {
    return word.word.whole.kind == TokenKind::Number || word.word.whole.kind == TokenKind::Code;
  };
  // Who names a model wants just that, and another sort would mix the partial matches in with the complete.
  const bool wants_more = request_.by_relevance() && std::ranges::none_of(query.words, has_digits);
  const size_t enough = wants_more ? std::min(kEnoughItems, 1 + shelf_.count / kCatalogPerItem) : 1;
  if (request_.match_all || required < 2 || complete >= enough) return {};
  rows = match(query, matcher, complete > 0 ? 1 : required - 1);
  return choose_dropped(matcher, query.required(), kEnoughItems - complete);
}

/// A facet ignores the filters on its own property, so a row that fails only those is kept for it.
void Search::filter(Rows& rows) const {
  rows.hide(adjustments_.hiding());
  const auto excuse_of = [&](const Filter& filter) { return excuse_number(request_, filter.property); };
  for (const Filter& filter : request_.filters) {
    check_time(context_);
    if (excuse_of(filter) == 0) rows.keep_passing(filter);
  }
  for (const Filter& filter : request_.filters) {
    const uint8_t excuse = excuse_of(filter);
    if (excuse == 0) continue;
    check_time(context_);
    const std::vector<uint8_t> passed = rows.test(filter);
    // Two passes with no branch, as passing is a toss-up.
    constexpr uint8_t kByNone = 255;
    const uint8_t* flags = passed.data();
    Candidate* all = rows.candidates.data();
    uint8_t any_lost = 0;
    for (size_t at = 0, end = passed.size(); at < end; ++at) {
      const uint8_t before = all[at].excused_by;
      const uint8_t failed = (before == 0) | (before == excuse) ? excuse : kByNone;
      const uint8_t after = before ^ ((before ^ failed) & (flags[at] - 1));
      all[at].excused_by = after;
      any_lost |= static_cast<uint8_t>(after == kByNone);
    }
    if (any_lost != 0) rows.keep_if([all](size_t at) { return all[at].excused_by != kByNone; });
  }
}

Sweep Search::sweep(Rows& apart, Rows& plain) const {
  if (lens_.region) add_offered(shelf_, *lens_.region, apart);
  adjustments_.pin(apart);
  Sweep rest(plain, apart);
  for (const Filter& hiding : adjustments_.hiding()) rest.exclude(hiding);
  for (const Filter& filter : request_.filters) {
    check_time(context_);
    rest.keep_passing(filter, excuse_number(request_, filter.property));
  }
  return rest;
}

std::vector<RowSet> Search::select(const Query& query) const {
  Matcher matcher(query);
  std::vector<RowSet> sets;
  for (Rows& rows : match(query, matcher, 0)) {
    Rows plain(shelf_, rows.segment(), lens_without_region_);
    RowSet& set = sets.emplace_back(query.words.empty() ? sweep(rows, plain).passing()
                                                        : RowSet(rows.segment().quotes.size()));
    filter(rows);
    for (const Candidate& candidate : rows.candidates) set.add(candidate.row);
  }
  return sets;
}

Hit Search::hit_of(const Page::Entry& entry, const Query& query, Matcher& matcher) const {
  const Segment& segment = *shelf_.segments[entry.segment];
  const Candidate& candidate = entry.candidate;
  Hit hit;
  hit.item = shelf_.items[entry.position.item];
  hit.variant = candidate.row - segment.first_row(candidate.doc);
  hit.score = candidate.score;
  if (candidate.tier != tier::kPinned) hit.dropped_words = texts_of(query, words_lacked(matcher, entry));
  if (!query.words.empty() && (request_.explain || query.reads_variants())) {
    hit.text = matcher.explain(entry.segment, segment, candidate.doc);
  }
  if (!request_.explain) return hit;
  if (candidate.tier == tier::kPinned) {
    hit.effects.push_back({"rule", *adjustments_.pinned_by(hit.item->id), Rule::Action::Pin});
  }
  Rows alone(shelf_, segment, lens_);
  alone.candidates = {candidate};
  adjustments_.rank(alone, &hit.effects);
  return hit;
}

Result Search::run(Query& query) {
  if (categories_ && request_.by_relevance()) {
    const auto named = categories_->named(request_.query);
    adjustments_.favour(named.empty() ? categories_->named(query.corrected()) : named);
  }
  std::optional<Cursor> after;
  if (!request_.cursor.empty()) after = Cursor::decode(request_);
  for (size_t at = 0; after && at < std::min(after->rarities.size(), query.words.size()); ++at) {
    query.words[at].rarity = after->rarities[at];
  }
  Matcher matcher(query);
  Cursor next;
  if (after && !request_.match_all) next.dropped = after->dropped;
  std::vector<Rows> all = match(query, matcher, next.dropped.at_once);
  if (!after) next.dropped = relax(query, matcher, all);
  keep_allowed(next.dropped, matcher, all);

  std::vector<Facet> facets;
  facets.reserve(request_.facets.size());
  for (const FacetSpec& spec : request_.facets) {
    facets.emplace_back(spec, excuse_number(request_, column_of(*spec.property)), context_.categories,
                        request_.lens.language);
  }
  Page page(request_, after ? &after->last : nullptr);
  // A query of nothing but punctuation matches nothing, but `*` is the usual way to ask for everything.
  const bool is_open = request_.query.find_first_not_of(" \t*:") == std::string_view::npos;
  std::vector<Rows> plain;
  plain.reserve(is_open ? all.size() : 0);
  Result result;
  for (size_t at = 0; at < all.size(); ++at) {
    Rows& rows = all[at];
    std::optional<Sweep> rest;
    if (is_open) {
      rest.emplace(sweep(rows, plain.emplace_back(shelf_, rows.segment(), lens_without_region_)));
    } else {
      adjustments_.pin(rows);
    }
    filter(rows);
    for (Facet& facet : facets) {
      check_time(context_);
      if (rest) rest->count(facet);
      facet.count(rows);
    }
    if (!facets.empty() && !request_.filters.empty()) {
      rows.keep_if([left = rows.candidates.data()](size_t place) { return left[place].excused_by == 0; });
    }
    adjustments_.rank(rows);
    result.found += page.offer(rows, at);
    rows.release();
    if (!rest) continue;
    result.found += rest->offer(page, at, request_, adjustments_);
    plain.back().release();
  }

  write_facets(facets, request_.facet_limit, result);
  const std::vector<Page::Entry> entries = page.finish();
  result.hits.reserve(entries.size());
  prefetch_items(shelf_, entries);
  for (size_t bytes = 0; result.hits.size() < entries.size() && bytes < kMaxPageBytes;) {
    bytes += result.hits.emplace_back(hit_of(entries[result.hits.size()], query, matcher))
                 .item->head.bytes()
                 .size();
  }
  if (!entries.empty() && (page.has_more() || result.hits.size() < entries.size())) {
    next.last = entries[result.hits.size() - 1].position;
    for (const QueryWord& word : query.words) next.rarities.push_back(word.rarity);
    result.cursor = next.encode(request_);
  }
  describe_query(query, next.dropped, result);
  if (request_.highlight) result.terms = query.terms();
  return result;
}

}  // namespace skua::find

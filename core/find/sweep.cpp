#include "core/find/sweep.hpp"

namespace skua::find {
namespace {

constexpr size_t kBlockRows = RowSet::kBlockRows;
/// So many blocks go to the page first, and then four times as many each time that some are left.
constexpr size_t kFirstBlocks = 16;

/// The best place in the order that any row of a block may have.
struct Prospect {
  double number = 0;
  ItemNo item = 0;
  uint32_t block = 0;
};

uint64_t within(std::span<const Quote> quotes, double low, double high, auto&& number_of) {
  uint64_t bits = 0;
  for (size_t at = 0; at < quotes.size(); ++at) {
    const double number = number_of(quotes[at]);
    bits |= static_cast<uint64_t>((number >= low) & (number <= high)) << at;
  }
  return bits;
}

}  // namespace

void add_offered(const Shelf& shelf, RegionNo region, Rows& rows) {
  const Segment& segment = rows.segment();
  const Outline& outline = segment.outline.refreshed(segment);
  std::span<const std::pair<ItemNo, DocNo>> left = outline.by_item;
  const ItemNo first = left.front().first;
  RowSet docs(segment.size());
  shelf.offers.for_each_item(region, first, left.back().first, [&](ItemNo item) {
    if (outline.is_one_run) return docs.add(item - first);
    if (item < left.front().first) return;
    // Items that came in order have numbers without gaps.
    size_t at = std::min<size_t>(item - left.front().first, left.size() - 1);
    if (left[at].first != item)
      at = std::ranges::lower_bound(left.first(at), std::pair(item, DocNo())) - left.begin();
    left = left.subspan(at);
    if (left.front().first == item) docs.add(left.front().second);
  });
  rows.candidates.reserve(docs.size());
  docs.for_each([&](DocNo doc) {
    if (!outline.living.has(segment.first_row(doc))) return;
    // They lie far apart, and are read next.
    __builtin_prefetch(&segment.quotes[segment.first_row(doc)], 0, 2);
    __builtin_prefetch(&segment.items[doc], 0, 2);
    for (uint32_t row = segment.first_row(doc); row < segment.first_row(doc + 1); ++row) {
      Candidate& added = rows.candidates.emplace_back();
      added.row = row;
      added.doc = doc;
    }
  });
}

Sweep::Sweep(Rows& rows, const Rows& apart)
    : rows_(rows),
      segment_(rows.segment()),
      outline_(segment_.outline.refreshed(segment_)),
      kept_(outline_.living) {
  for (const Candidate& candidate : apart.candidates) kept_.remove(candidate.row, candidate.row + 1);
}

void Sweep::list(const RowSet& set) {
  rows_.candidates.clear();
  rows_.candidates.resize(set.size());
  Candidate* next = rows_.candidates.data();
  set.for_each([&](uint32_t row) {
    next->row = row;
    next++->doc = doc_of(row);
  });
}

RowSet Sweep::accepted_codes(const Filter& filter) {
  if (filter.lists_ids()) return rows_.rows_listed(filter);
  const Column& column = rows_.column(filter.property);
  RowSet accepted(segment_.quotes.size());
  for (uint32_t code = 1; code < column.code_count(); ++code) {
    if (!filter.accepts(column.entry(code))) continue;
    for (const uint32_t row : column.rows_with(code)) accepted.add(row);
  }
  return accepted;
}

std::optional<RowSet> Sweep::accepted_quotes(const Filter& filter) const {
  const auto span = filter.span();
  const PropertyNo property = filter.property;
  const bool is_flag = property == prop::kAvailable || property == prop::kOnSale;
  if (!span || !(is_flag || Outline::knows(property))) return {};
  const double low = span->first;
  const double high = span->second;
  RowSet accepted(segment_.quotes.size());
  for (size_t at = 0; at < accepted.bits.size(); ++at) {
    if (kept_.bits[at] == 0) continue;
    const Outline::Block& block = outline_.blocks[at];
    uint64_t& bits = accepted.bits[at];
    if (is_flag) {
      const uint64_t set = property == prop::kAvailable ? block.available : block.on_sale;
      bits = (low <= 1 && high >= 1 ? set : 0) | (low <= 0 && high >= 0 ? ~set : 0);
      continue;
    }
    if (block.any_rounded) return {};
    const Outline::Extent& extent = block.extent_of(property);
    if (extent.least > high || extent.greatest < low) continue;
    const size_t first = at * kBlockRows;
    const std::span quotes(&segment_.quotes[first], std::min(kBlockRows, segment_.quotes.size() - first));
    if (property == prop::kPrice)
      bits = within(quotes, low, high, [](const Quote& quote) { return quote.price; });
    if (property == prop::kStock)
      bits = within(quotes, low, high, [](const Quote& quote) { return quote.stock; });
    if (property == prop::kEffectivePrice)
      bits = within(quotes, low, high, std::mem_fn(&Quote::effective_price));
  }
  return accepted;
}

RowSet Sweep::test(const Filter& filter) {
  std::optional<RowSet> accepted =
      rows_.is_priced(filter.property) ? accepted_quotes(filter) : accepted_codes(filter);
  if (accepted) {
    if (filter.negated) accepted->flip();
    return std::move(*accepted);
  }
  list(kept_);
  rows_.keep_passing(filter);
  RowSet passed(segment_.quotes.size());
  for (const Candidate& candidate : rows_.candidates) passed.add(candidate.row);
  return passed;
}

void Sweep::exclude(const Filter& filter) {
  RowSet others = test(filter);
  others.flip();
  kept_.intersect(others);
}

void Sweep::keep_passing(const Filter& filter, uint8_t excuse) {
  if (excuse == 0) {
    kept_.intersect(test(filter));
  } else {
    excused_.emplace_back(excuse, test(filter));
  }
}

RowSet Sweep::passing(uint8_t excuse) const {
  RowSet set = kept_;
  for (const auto& [excused_by, passed] : excused_) {
    if (excused_by != excuse) set.intersect(passed);
  }
  return set;
}

std::vector<uint32_t> Sweep::tally(const Column& column, const RowSet& set) const {
  std::vector<uint32_t> tally(column.code_count());
  const uint32_t* codes = column.codes.data();
  uint32_t* counts = tally.data();
  if (segment_.has_variants()) {
    std::vector<DocNo> last_docs(tally.size(), kMaxSegmentDocs);
    set.for_each([&, docs = outline_.docs.data(), last = last_docs.data()](uint32_t row) {
      counts[codes[row]] += std::exchange(last[codes[row]], docs[row]) != docs[row] ? 1 : 0;
    });
  } else if (set.size() * 2 <= segment_.size()) {
    set.for_each([&](uint32_t row) { ++counts[codes[row]]; });
  } else {
    // It is quicker to count the rows that are missing.
    for (uint32_t code = 0; code < tally.size(); ++code) counts[code] = column.rows_with(code).size();
    RowSet missing = set;
    missing.flip();
    missing.remove(segment_.size(), missing.bits.size() * kBlockRows);
    missing.for_each([&](uint32_t row) { --counts[codes[row]]; });
  }
  return tally;
}

void Sweep::count(Facet& facet) {
  const RowSet set = passing(facet.number());
  const PropertyNo property = column_of(facet.property());
  if (rows_.is_priced(property) || (segment_.has_variants() && facet.may_overlap())) {
    list(set);
    facet.count(rows_);
    return;
  }
  Values values;
  values.column = &rows_.column(property);
  facet.add_tally(values, tally(*values.column, set));
}

size_t Sweep::count_docs(const RowSet& set) const {
  if (!segment_.has_variants()) return set.size();
  size_t docs = 0;
  for (size_t row = 0; row < segment_.quotes.size();) {
    const uint64_t ahead = set.bits[row / kBlockRows] >> row % kBlockRows;
    docs += ahead != 0 ? 1 : 0;
    row = ahead != 0 ? segment_.first_rows[doc_of(row + std::countr_zero(ahead)) + 1]
                     : (row / kBlockRows + 1) * kBlockRows;
  }
  return docs;
}

void Sweep::take(size_t block, RowSet& set) {
  if (!segment_.has_variants()) {
    set.for_each_in(block, [&](uint32_t row) {
      Candidate& added = rows_.candidates.emplace_back();
      added.row = added.doc = row;
    });
    set.bits[block] = 0;
  }
  while (const uint64_t bits = set.bits[block]) {
    const DocNo doc = doc_of(block * kBlockRows + std::countr_zero(bits));
    const uint32_t first = segment_.first_row(doc);
    const uint32_t end = segment_.first_row(doc + 1);
    for (uint32_t row = first; row < end; ++row) {
      if (set.has(row)) rows_.candidates.push_back({row, doc});
    }
    set.remove(first, end);
  }
}

size_t Sweep::offer(Page& page, size_t segment, const Request& request, const Adjustments& adjustments) {
  RowSet left = passing();
  const size_t found = count_docs(left);
  if (request.rows == 0) return found;
  const auto offer_candidates = [&] {
    adjustments.rank(rows_);
    page.offer(rows_, segment);
  };
  const SortSpec& key = request.sort.front();
  const bool is_even = key.property == nullptr && !adjustments.reorders();
  if (!is_even && (key.property == nullptr || !rows_.is_priced(key.property->number) ||
                   !Outline::knows(key.property->number))) {
    list(left);
    offer_candidates();
    return found;
  }
  std::vector<Prospect> prospects;
  for (uint32_t at = 0; at < left.bits.size(); ++at) {
    if (left.bits[at] == 0) continue;
    const Outline::Block& block = outline_.blocks[at];
    double number = relevance_of({}).number;
    if (!is_even) {
      const Outline::Extent& extent = block.extent_of(key.property->number);
      number = key.descending ? extent.greatest : extent.least;
    }
    // Equal doubles of rounded numbers are no tie.
    const ItemNo item = block.any_rounded && !is_even ? 0 : block.least_item;
    if (page.may_take(number, item)) prospects.push_back({number, item, at});
  }
  for (size_t most = kFirstBlocks; !prospects.empty(); most *= 4) {
    const auto end = prospects.begin() + static_cast<ptrdiff_t>(std::min(most, prospects.size()));
    std::ranges::nth_element(prospects, end, {}, [&](const Prospect& prospect) {
      return std::pair(key.descending ? -prospect.number : prospect.number, prospect.item);
    });
    std::ranges::sort(prospects.begin(), end, {}, &Prospect::block);
    rows_.candidates.clear();
    for (const Prospect& prospect : std::span(prospects.begin(), end)) take(prospect.block, left);
    offer_candidates();
    prospects.erase(prospects.begin(), end);
    std::erase_if(prospects,
                  [&](const Prospect& prospect) { return !page.may_take(prospect.number, prospect.item); });
  }
  return found;
}

}  // namespace skua::find

#include "core/find/rows.hpp"

#include <absl/container/inlined_vector.h>

namespace skua::find {

void Rows::find_items(std::span<const uint64_t> ids, absl::FunctionRef<void(size_t, DocNo)> visit) const {
  if (ids.empty()) return;
  const IdTable::Docs& docs = shelf_.docs_by_id(segment_);
  // All are looked up before any is used, so that their reads from memory overlap.
  absl::InlinedVector<std::pair<size_t, DocNo>, 32> found;
  for (const uint64_t id : ids) docs.prefetch(id);
  for (size_t at = 0; at < ids.size(); ++at) {
    if (const auto entry = docs.find(ids[at]); entry != docs.end()) found.emplace_back(at, entry->second);
  }
  for (const auto& [at, doc] : found) {
    if (segment_.dead == 0 || segment_.alive[doc] != 0) visit(at, doc);
  }
}

RowSet Rows::rows_listed(const Filter& filter) const {
  std::vector<uint64_t> ids;
  ids.reserve(filter.values.size());
  for (const Key& id : filter.values) ids.push_back(IdTable::hash(id.exact.bytes));
  RowSet rows(segment_.quotes.size());
  find_items(ids, [&](size_t /*at*/, DocNo doc) {
    for (uint32_t row = segment_.first_row(doc); row < segment_.first_row(doc + 1); ++row) rows.add(row);
  });
  return rows;
}

void Rows::add(DocNo doc) {
  const auto place = std::ranges::lower_bound(candidates, doc, {}, &Candidate::doc);
  if (place != candidates.end() && place->doc == doc) return;
  std::vector<Candidate> rows;
  for (uint32_t row = segment_.first_rows[doc]; row < segment_.first_rows[doc + 1]; ++row)
    rows.push_back({row, doc});
  candidates.insert(place, rows.begin(), rows.end());
}

const Column& Rows::column(PropertyNo property) {
  const std::string_view language = property == prop::kId ? "" : lens_.language;
  return *columns_.emplace_back(shelf_.column(segment_, {property, std::string(language)}));
}

const Resolved& Rows::resolve(DocNo doc) {
  if (std::exchange(resolved_doc_, doc) != doc) resolved_.open(shelf_.item(segment_, doc), lens_);
  return resolved_;
}

Value Rows::exact_value(const Candidate& candidate, PropertyNo property) {
  return resolve(candidate.doc).get(candidate.row - segment_.first_rows[candidate.doc], property);
}

const Quote* Rows::quotes() {
  if (regional_quotes_) return regional_quotes_.get();
  if (!lens_.region) return segment_.quotes.data();
  OfferTable::Reader offers(shelf_.offers, *lens_.region);
  if (offers.empty()) return segment_.quotes.data();
  regional_quotes_ = {std::allocator<Quote>().allocate(segment_.quotes.size()), {segment_.quotes.size()}};
  uint32_t done = 0;
  for (const Candidate& candidate : candidates) {
    if (candidate.row < done) continue;
    const uint32_t first = segment_.first_row(candidate.doc);
    done = segment_.first_row(candidate.doc + 1);
    const Offer* offer = offers.find(segment_.items[candidate.doc]);
    for (uint32_t row = first; row < done; ++row) {
      Quote& quote = *std::construct_at(regional_quotes_.get() + row, segment_.quotes[row]);
      if (offer == nullptr) continue;
      if (offer->is_intricate) {
        const Resolved& item = resolve(candidate.doc);
        quote = Quote::of(item.pricing(row - first), item.item().clock);
      } else {
        offer->overlay(quote);
      }
    }
  }
  return regional_quotes_.get();
}

void Rows::read_numbers(PropertyNo property, Values& values) {
  const Quote* all = quotes();
  values.numbers.resize(candidates.size());
  const auto read = [&](auto&& number_of) {
    double* numbers = values.numbers.data();
    const std::span<const Candidate> rows = candidates;
    for (size_t at = 0; at < rows.size(); ++at) {
      const Candidate& candidate = rows[at];
      const Quote* quote = &all[candidate.row];
      numbers[at] = number_of(candidate, quote);
      if (!quote->rounded) continue;
      values.exact.resize(candidates.size());
      values.exact[at] = Key::of(exact_value(candidate, property)).exact;
    }
  };
  Quote span;
  std::optional<DocNo> spanned;
  const auto read_span = [&](const Candidate& candidate, const Quote*& quote) {
    if (std::exchange(spanned, candidate.doc) != candidate.doc) {
      span = {};
      const uint32_t first = segment_.first_rows[candidate.doc];
      const uint32_t end = segment_.first_rows[candidate.doc + 1];
      for (uint32_t row = first; row < end; ++row) {
        if (end - first > 1 && shelf_.may_hide(lens_) && resolve(candidate.doc).is_hidden(row - first))
          continue;
        const double price = all[row].effective_price();
        span.price =
            property == prop::kMinPrice ? std::fmin(span.price, price) : std::fmax(span.price, price);
        span.rounded |= all[row].rounded;
      }
    }
    quote = &span;
    return span.price;
  };
  using Row = const Candidate&;
  switch (property) {
    case prop::kPrice: read([](Row, const Quote* quote) { return quote->price; }); break;
    case prop::kStock: read([](Row, const Quote* quote) { return quote->stock; }); break;
    case prop::kAvailable: read([](Row, const Quote* quote) { return quote->available; }); break;
    case prop::kOnSale: read([](Row, const Quote* quote) { return quote->on_sale; }); break;
    case prop::kEffectivePrice: read([](Row, const Quote* quote) { return quote->effective_price(); }); break;
    case prop::kSalePrice:
      read([&](Row, const Quote* quote) {
        return lens_.outsider && quote->sale_is_ahead ? kNoNumber : quote->sale_price;
      });
      break;
    default: read(read_span);
  }
}

void Rows::read_codes(PropertyNo property, Values& values) {
  static const Column kNoColumn;
  // The bounds of a sale change in place, like all pricing, but a Quote has no room for them.
  const bool only_in_items = is_pricing(lens_.type, property);
  values.column = only_in_items ? &kNoColumn : &column(property);
  values.codes.resize(candidates.size());
  const auto read_item = [&](size_t at) {
    const Value value = exact_value(candidates[at], property);
    if (value == values.entry(values.codes[at]).value) return;
    values.codes[at] = values.code_count();
    values.regional.push_back({value, value.tag == Tag::List ? Key() : Key::of(value)});
  };
  if (only_in_items) {
    for (size_t at = 0; at < candidates.size(); ++at) read_item(at);
    return;
  }
  const uint32_t* codes = values.column->codes.data();
  for (size_t at = 0; at < candidates.size(); ++at) values.codes[at] = codes[candidates[at].row];
  if (!lens_.region || !shelf_.offers.overrides(property)) return;
  OfferTable::Reader offers(shelf_.offers, *lens_.region);
  for (size_t at = 0; at < candidates.size(); ++at) {
    const Offer* offer = offers.find(segment_.items[candidates[at].doc]);
    if (offer != nullptr && offer->sets_others) read_item(at);
  }
}

Values Rows::values(PropertyNo property) {
  Values values;
  if (is_pricing(lens_.type, property) && property != prop::kSaleStart && property != prop::kSaleEnd) {
    read_numbers(property, values);
  } else {
    read_codes(property, values);
  }
  return values;
}

std::vector<uint8_t> Rows::test(const Filter& filter) {
  std::vector<uint8_t> passed(candidates.size());
  if (candidates.empty()) return passed;
  const auto verdict = [&](bool accepted) -> uint8_t { return accepted != filter.negated ? 1 : 0; };
  // Local pointers, as a store of a byte would make the compiler read the vectors again.
  uint8_t* out = passed.data();
  const size_t count = passed.size();
  if (filter.lists_ids()) {
    const RowSet listed = rows_listed(filter);
    for (size_t at = 0; at < count; ++at) out[at] = verdict(listed.has(candidates[at].row));
    return passed;
  }
  const Values all = values(filter.property);
  if (!all.is_coded()) {
    const double* numbers = all.numbers.data();
    if (const auto span = all.exact.empty() ? filter.span() : std::nullopt) {
      const auto [low, high] = *span;
      const bool negated = filter.negated;
      for (size_t at = 0; at < count; ++at)
        out[at] = ((numbers[at] >= low) & (numbers[at] <= high)) ^ negated;
    } else {
      for (size_t at = 0; at < count; ++at) out[at] = verdict(filter.accepts(all.number(at)));
    }
    return passed;
  }
  constexpr uint8_t kUntested = 2;
  std::vector<uint8_t> verdicts(all.code_count(), kUntested);
  const uint32_t* codes = all.codes.data();
  uint8_t* known = verdicts.data();
  for (size_t at = 0; at < count; ++at) {
    const uint32_t code = codes[at];
    if (known[code] == kUntested) known[code] = verdict(filter.accepts(all.entry(code)));
    out[at] = known[code];
  }
  return passed;
}

void Rows::keep_passing(const Filter& filter) {
  const std::vector<uint8_t> passed = test(filter);
  keep_if([flags = passed.data()](size_t at) { return flags[at] != 0; });
}

void Rows::hide(std::span<const Filter> hiding) {
  for (const Filter& filter : hiding) {
    const std::vector<uint8_t> passed = test(filter);
    keep_if([flags = passed.data()](size_t at) { return flags[at] == 0; });
  }
}

}  // namespace skua::find

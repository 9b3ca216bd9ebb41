#include "core/find/page.hpp"

#include <absl/strings/escaping.h>

#include "core/base/problem.hpp"
#include "core/base/text.hpp"

namespace skua::find {
namespace {

constexpr double kTierGap = 1e6;

/// Ties a cursor to what decides the order, and to its own bytes.
uint64_t seal_of(const Request& request, std::string_view content) {
  std::string sealed(content);
  put_text(sealed, request.query);
  for (const SortSpec& key : request.sort) {
    put_text(sealed, key.property != nullptr ? key.property->name : "");
    sealed += key.descending ? 'd' : 'a';
  }
  return digest(sealed).low >> 32;
}

/// A list sorts by its least element, or its greatest if descending.
Key sort_key(const SortSpec& spec, const Values& values, size_t at) {
  if (!values.is_coded()) return values.number(at);
  const Column::Entry& entry = values.entry(values.codes[at]);
  const bool is_distance = spec.property->type == Tag::Geo;
  if (entry.key && !is_distance) return entry.key;
  Key best;
  entry.value.for_each([&](const Value& element) {
    const Key key = is_distance ? Key{kilometres_between(spec.origin, element.geo()), {}} : Key::of(element);
    if (!best || (compare(key, best) > 0) == spec.descending) best = key;
  });
  return best;
}

}  // namespace

Key relevance_of(const Candidate& candidate) {
  return {std::min<double>(candidate.score, kTierGap - 1) - kTierGap * candidate.tier, {}};
}

std::string Cursor::encode(const Request& request) const {
  std::string content;
  put_varint(content, last.item);
  for (const Key& key : last.keys) {
    put_varint(content, std::bit_cast<uint64_t>(key.number));
    put_value(content, key.exact);
  }
  put_varint(content, dropped.words);
  put_varint(content, dropped.at_once);
  for (const float rarity : rarities) put_varint(content, std::bit_cast<uint32_t>(rarity));
  return seal(request, content);
}

std::string Cursor::seal(const Request& request, std::string_view content) {
  std::string sealed;
  put_varint(sealed, seal_of(request, content));
  return absl::WebSafeBase64Escape(sealed.append(content));
}

Cursor Cursor::decode(const Request& request) {
  Cursor cursor;
  cursor.bytes = std::make_unique<std::string>();
  bool valid = absl::WebSafeBase64Unescape(as_absl(request.cursor), cursor.bytes.get());
  try {
    ByteReader in(*cursor.bytes);
    const uint64_t seal = in.varint();
    valid &= seal == seal_of(request, in.rest());
    cursor.last.item = in.varint();
    for (const SortSpec& spec : request.sort) {
      Key key{std::bit_cast<double>(in.varint()), read_value(in)};
      // The seal is no secret, so what it covers is checked as well.
      if (key.exact) {
        valid &=
            spec.property != nullptr && key.exact.tag == spec.property->type && key.exact.tag != Tag::Geo;
        const bool is_text = key.exact.tag == Tag::String || key.exact.tag == Tag::Json;
        constexpr size_t kLongestDecimal = 17;
        valid &= is_text || (key.exact.bytes.size() <= kLongestDecimal &&
                             std::abs(int64_t{key.exact.number().exponent()}) <= Decimal::kMaxExponent);
      }
      cursor.last.keys.push_back(key);
    }
    cursor.dropped.words = in.varint();
    cursor.dropped.at_once = std::min<size_t>(in.varint(), kMaxQueryWords - 1);
    while (!in.done()) {
      const auto rarity = std::bit_cast<float>(static_cast<uint32_t>(in.varint()));
      valid &= rarity >= 0 && rarity < 100;
      cursor.rarities.push_back(rarity);
    }
  } catch (const Problem&) {
    valid = false;
  }
  if (!valid) throw invalid("cursor", "this is not a cursor that a search with the same query and sort gave");
  return cursor;
}

bool Page::is_before(const Position& left, const Position& right) const {
  for (size_t at = 0; at < left.keys.size(); ++at) {
    const Key& first = left.keys[at];
    const Key& second = right.keys[at];
    if (!first && !second) continue;
    if (!first || !second) return !second;
    if (const int order = compare(first, second); order != 0)
      return (order > 0) == request_.sort[at].descending;
  }
  return left.item < right.item;
}

void Page::keep_cheapest(Rows& rows) const {
  const auto is_list_price = [](const SortSpec& key) {
    return key.property != nullptr && key.property->number == prop::kPrice;
  };
  Values prices;
  if (request_.lens.type == ItemType::Product && request_.rows > 0) {
    prices =
        rows.values(std::ranges::any_of(request_.sort, is_list_price) ? prop::kPrice : prop::kEffectivePrice);
  }
  const auto is_cheaper = [&](size_t at, size_t than) {
    if (prices.numbers.empty() || !prices.number(at)) return false;
    return !prices.number(than) || compare(prices.number(at), prices.number(than)) < 0;
  };
  std::vector<Candidate>& candidates = rows.candidates;
  size_t kept = 0;
  for (size_t at = 0; at < candidates.size();) {
    size_t best = at;
    // An item ranks as its best variant does, which a rule may have raised.
    size_t highest = at;
    for (++at; at < candidates.size() && candidates[at].doc == candidates[best].doc; ++at) {
      if (is_cheaper(at, best)) best = at;
      if (relevance_of(candidates[at]).number > relevance_of(candidates[highest]).number) highest = at;
    }
    const uint32_t row = candidates[best].row;
    candidates[kept] = candidates[highest];
    candidates[kept++].row = row;
  }
  candidates.resize(kept);
}

/// Nearly every candidate is seen to come after a full page by its first number, or else by its item number.
size_t Page::next_contender(const Rows& rows, const Values& first, size_t from) const {
  const std::span<const Candidate> candidates = rows.candidates;
  const ItemNo* items = rows.segment().items.data();
  const SortSpec& spec = request_.sort[0];
  const Position& last = heap_.front().position;
  const bool is_plain = !first.is_coded() && first.exact.empty();
  const bool ties_go_by_item = is_plain && request_.sort.size() == 1 && !last.keys[0].exact;
  const ItemNo tie_bar = ties_go_by_item ? last.item : std::numeric_limits<ItemNo>::max();
  const double sign = spec.descending ? -1 : 1;
  const double bar = sign * last.keys[0].number;
  const auto skip = [&](auto&& number_at) {
    size_t at = from;
    for (; at < candidates.size(); ++at) {
      const double number = sign * number_at(at);
      if (!(number > bar) && !(number == bar && items[candidates[at].doc] > tie_bar)) break;
    }
    return at;
  };
  if (spec.property == nullptr) return skip([&](size_t at) { return relevance_of(candidates[at]).number; });
  if (is_plain) return skip([&](size_t at) { return first.numbers[at]; });
  return skip([&](size_t at) { return sort_key(spec, first, at).number; });
}

bool Page::may_take(double number, ItemNo item) const {
  if (!has_more_) return true;
  const Position& last = heap_.front().position;
  const double bar = last.keys[0].number;
  if (number == bar) return request_.sort.size() > 1 || last.keys[0].exact || item <= last.item;
  return !(request_.sort[0].descending ? number < bar : number > bar);
}

size_t Page::offer(Rows& rows, size_t segment) {
  if (rows.segment().has_variants()) keep_cheapest(rows);
  const std::vector<Candidate>& candidates = rows.candidates;
  if (request_.rows == 0 || candidates.empty()) return candidates.size();
  const std::vector<SortSpec>& sort = request_.sort;
  absl::InlinedVector<Values, 2> values;
  for (const SortSpec& key : sort) {
    values.push_back(key.property != nullptr ? rows.values(column_of(*key.property)) : Values());
  }
  const auto key_at = [&](size_t key, size_t at) {
    return sort[key].property != nullptr ? sort_key(sort[key], values[key], at)
                                         : relevance_of(candidates[at]);
  };
  const auto by_position = [this](const Entry& left, const Entry& right) {
    return is_before(left.position, right.position);
  };
  const size_t capacity = request_.start + request_.rows;
  const ItemNo* items = rows.segment().items.data();
  Entry entry;
  entry.segment = segment;
  entry.position.keys.resize(sort.size());
  for (size_t at = 0; at < candidates.size(); ++at) {
    if (has_more_) at = next_contender(rows, values[0], at);
    if (at == candidates.size()) break;
    entry.candidate = candidates[at];
    entry.position.item = items[candidates[at].doc];
    for (size_t key = 0; key < sort.size(); ++key) entry.position.keys[key] = key_at(key, at);
    if (after_ != nullptr && !is_before(*after_, entry.position)) continue;
    if (heap_.size() == capacity) {
      has_more_ = true;
      if (!by_position(entry, heap_.front())) continue;
      std::ranges::pop_heap(heap_, by_position);
      heap_.pop_back();
    }
    heap_.push_back(entry);
    std::ranges::push_heap(heap_, by_position);
  }
  return candidates.size();
}

std::vector<Page::Entry> Page::finish() {
  std::ranges::sort(
      heap_, [this](const Position& left, const Position& right) { return is_before(left, right); },
      &Entry::position);
  heap_.erase(heap_.begin(), heap_.begin() + static_cast<ptrdiff_t>(std::min(request_.start, heap_.size())));
  return std::move(heap_);
}

}  // namespace skua::find

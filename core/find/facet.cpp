#include "core/find/facet.hpp"

#include <fmt/format.h>

namespace skua::find {

Facet::Facet(const FacetSpec& spec, uint8_t number, const CategoryTree& categories, std::string_view language)
    : spec_(spec), number_(number), categories_(categories), language_(language) {
  if (spec.kind == FacetSpec::Kind::Ranges) buckets_.resize(spec.bounds.size() + 1);
}

bool Facet::has_extremes() const {
  const Tag type = property().type;
  return type == Tag::Integer || type == Tag::Decimal || type == Tag::Datetime;
}

void Facet::count(Rows& rows) {
  if (rows.candidates.empty()) return;
  const Values values = rows.values(column_of(property()));
  if (values.is_coded()) {
    count_by_code(rows, values);
    return;
  }
  int last_doc = -1;
  for (size_t at = 0; at < rows.candidates.size(); ++at) {
    const Candidate& candidate = rows.candidates[at];
    if (!counts(candidate)) continue;
    if (std::exchange(last_doc, candidate.doc) != candidate.doc) ++serial_;
    add(values.number(at), 1);
  }
}

/// Items are tallied by code first, so that a value is looked up once a segment and not once an item.
void Facet::count_by_code(const Rows& rows, const Values& values) {
  const std::vector<Candidate>& candidates = rows.candidates;
  std::vector<uint32_t> tally(values.code_count());
  if (!rows.segment().has_variants()) {
    for (size_t at = 0; at < candidates.size(); ++at)
      tally[values.codes[at]] += counts(candidates[at]) ? 1 : 0;
  } else {
    std::vector<int> last_docs(values.code_count(), -1);
    std::vector<uint32_t> codes;
    for (size_t at = 0; at < candidates.size(); ++at) {
      const int doc = candidates[at].doc;
      const uint32_t code = values.codes[at];
      if (counts(candidates[at]) && std::exchange(last_docs[code], doc) != doc) codes.push_back(code);
      if (at + 1 < candidates.size() && candidates[at + 1].doc == doc) continue;
      ++serial_;
      for (const uint32_t own : codes) {
        if (codes.size() > 1 && (may_overlap() || !values.regional.empty())) {
          add(values.entry(own), 1);
        } else {
          ++tally[own];
        }
      }
      codes.clear();
    }
  }
  add_tally(values, tally);
}

void Facet::add_tally(const Values& values, std::span<const uint32_t> tally) {
  for (uint32_t code = 1; code < tally.size(); ++code) {
    if (tally[code] == 0) continue;
    ++serial_;
    add(values.entry(code), tally[code]);
  }
}

void Facet::add(const Column::Entry& entry, size_t items) {
  if (entry.key) {
    add(entry.key, items);
  } else {
    entry.value.for_each([&](const Value& element) { add(Key::of(element), items); });
  }
}

void Facet::add(const Key& key, size_t items) {
  if (!key) return;
  if (has_extremes()) {
    if (!least_ || compare(key, least_) < 0) least_ = key;
    if (!greatest_ || compare(key, greatest_) > 0) greatest_ = key;
  }
  if (spec_.kind == FacetSpec::Kind::Ranges) {
    const auto is_below = [](const Key& left, const Key& right) { return compare(left, right) < 0; };
    add_to(buckets_[std::ranges::upper_bound(spec_.bounds, key, is_below) - spec_.bounds.begin()], items);
    return;
  }
  if (!is_category(property())) {
    add_to(bucket(key), items);
    return;
  }
  // Two categories may have one path. A list of paths then shows it once, but a tree keeps them apart.
  const bool by_path = property().number == prop::kCategoryPaths && spec_.kind != FacetSpec::Kind::Tree;
  const CategoryTree::Node* node = categories_.find(key.exact.bytes);
  if (node == nullptr && property().number == prop::kCategories && spec_.kind != FacetSpec::Kind::Tree) {
    add_to(bucket(key), items);
  }
  for (; node != nullptr; node = node->parent) {
    Bucket& above = bucket(Key::of(Value::of_text(by_path ? node->path : node->item->id)));
    above.category = node;
    add_to(above, items);
  }
}

void Facet::add_to(Bucket& bucket, size_t items) const {
  if (std::exchange(bucket.last, serial_) != serial_) bucket.count += items;
}

Facet::Bucket& Facet::bucket(const Key& key) {
  const auto [found, is_new] = places_.try_emplace(key, buckets_.size());
  return is_new ? buckets_.emplace_back(key) : buckets_[found->second];
}

void Facet::write(JsonWriter& out, size_t limit) {
  if (spec_.kind == FacetSpec::Kind::Ranges) {
    out.begin_array();
    for (size_t at = 0; at < buckets_.size(); ++at) write_range(out, at);
    out.end_array();
    return;
  }
  std::vector<const Bucket*> shown;
  shown.reserve(buckets_.size());
  for (const Bucket& bucket : buckets_) {
    if (spec_.kind != FacetSpec::Kind::Tree || bucket.category->parent == nullptr) shown.push_back(&bucket);
  }
  write_buckets(out, std::move(shown), limit);
}

void Facet::write_range(JsonWriter& out, size_t at) const {
  const Key from = at > 0 ? spec_.bounds[at - 1] : Key();
  const Key to = at < spec_.bounds.size() ? spec_.bounds[at] : Key();
  const auto text_of = [&](const Key& bound) {
    JsonWriter text;
    write_key(text, bound, property().type);
    return bound ? text.take() : "*";
  };
  out.begin_object().member("value", fmt::format("[{} TO {}{}", text_of(from), text_of(to), to ? '}' : ']'));
  write_key(out.key("from"), from, property().type);
  write_key(out.key("to"), to, property().type);
  out.member("count", buckets_[at].count).end_object();
}

void Facet::write_buckets(JsonWriter& out, std::vector<const Bucket*> buckets, size_t limit) const {
  const auto is_before = [](const Bucket* left, const Bucket* right) {
    return left->count != right->count ? left->count > right->count : compare(left->key, right->key) < 0;
  };
  if (buckets.size() > limit) {
    std::ranges::nth_element(buckets, buckets.begin() + static_cast<ptrdiff_t>(limit), is_before);
    buckets.resize(limit);
  }
  std::ranges::sort(buckets, is_before);
  out.begin_array();
  for (const Bucket* bucket : buckets) {
    const CategoryTree::Node* node = bucket->category;
    const bool is_path = node != nullptr && property().number == prop::kCategoryPaths;
    write_key(out.begin_object().key("value"), is_path ? Key::of(Value::of_text(node->path)) : bucket->key,
              property().type);
    out.member("count", bucket->count);
    if (node != nullptr && (!is_path || spec_.kind == FacetSpec::Kind::Tree)) {
      Resolved category;
      category.open(*node->item, {ItemType::Category, {}, language_});
      const Value name = category.get(Resolved::kOwn, prop::kName);
      out.member("name", name ? name.bytes : node->item->id).member("path", node->path);
    }
    if (spec_.kind == FacetSpec::Kind::Tree) {
      std::vector<const Bucket*> children;
      for (const CategoryTree::Node* child : categories_.children_of(*node)) {
        const auto found = places_.find(Key::of(Value::of_text(child->item->id)));
        if (found != places_.end()) children.push_back(&buckets_[found->second]);
      }
      write_buckets(out.key("children"), std::move(children), limit);
    }
    out.end_object();
  }
  out.end_array();
}

void Facet::write_extremes(JsonWriter& out) const {
  write_key(out.begin_object().key("min"), least_, property().type);
  write_key(out.key("max"), greatest_, property().type);
  out.end_object();
}

}  // namespace skua::find

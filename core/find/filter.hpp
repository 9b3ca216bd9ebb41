#pragma once

#include <absl/container/flat_hash_set.h>

#include <forward_list>
#include <string>
#include <vector>

#include "core/find/column.hpp"
#include "core/find/scanner.hpp"

namespace skua::find {

/// The most values and ranges in all the filters of one search.
inline constexpr size_t kMaxClauses = 1024;

/// Whether a property is a product's `categories` or `category_paths`. Both read the same column of ids.
inline bool is_category(const Property& property) {
  return property.origin != Origin::Custom &&
         (property.number == prop::kCategories || property.number == prop::kCategoryPaths);
}

inline PropertyNo column_of(const Property& property) {
  return is_category(property) ? PropertyNo{prop::kCategories} : property.number;
}

/// Keeps the bytes that keys point to.
class KeyStore {
 public:
  KeyStore() = default;
  KeyStore(KeyStore&&) = default;
  KeyStore& operator=(KeyStore&&) = default;
  KeyStore(const KeyStore&) = delete;
  KeyStore& operator=(const KeyStore&) = delete;
  ~KeyStore() = default;

  Key keep(const Value& scalar) { return Key::of({scalar.tag, bytes_.emplace_front(scalar.bytes)}); }
  /// Reads a value of the property's type.
  Key read(Scanner& in, std::string_view ends, const Property& property);

 private:
  std::forward_list<std::string> bytes_;
};

/// A condition on one property: it has one of these values, or one in these ranges.
struct Filter {
  /// A bound with no value is open.
  struct Range {
    Key low;
    Key high;
    bool takes_low = true;
    bool takes_high = true;
  };
  struct Circle {
    GeoPoint centre;
    double kilometres = 0;
  };

  PropertyNo property = 0;
  bool negated = false;
  absl::flat_hash_set<Key> values;
  std::vector<Range> ranges;
  std::vector<Circle> circles;
  /// How many values and ranges were written.
  size_t clauses = 0;
  KeyStore store;

  static Filter parse(std::string_view text, const Schema& schema, const Audience& audience,
                      const CategoryTree& categories);
  static Filter of_ids(std::span<const std::string> ids);
  /// The products in a category, or in one below it.
  void add_category(const CategoryTree::Node& node, const CategoryTree& tree);

  bool lists_ids() const { return property == prop::kId && ranges.empty(); }
  /// Whether one value meets the condition, negation aside.
  bool accepts(const Key& key) const;
  bool accepts(const Column::Entry& entry) const {
    return entry.key ? accepts(entry.key) : accepts_any(entry.value);
  }
  bool accepts_any(const Value& list) const;
  /// The least and greatest double that it accepts, if it is one value or range that doubles can say.
  std::optional<std::pair<double, double>> span() const;
};

inline bool Filter::accepts(const Key& key) const {
  if (!key) return false;
  for (const Range& range : ranges) {
    if ((!range.low || compare(key, range.low) >= (range.takes_low ? 0 : 1)) &&
        (!range.high || compare(range.high, key) >= (range.takes_high ? 0 : 1))) {
      return true;
    }
  }
  for (const Circle& circle : circles) {
    if (kilometres_between(circle.centre, key.exact.geo()) <= circle.kilometres) return true;
  }
  return !values.empty() && values.contains(key);
}

}  // namespace skua::find

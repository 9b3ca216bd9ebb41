#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "core/base/json_writer.hpp"
#include "core/find/request.hpp"
#include "core/find/rows.hpp"

namespace skua::find {

/// Counts the items that have each value of a property. An item counts once for a value, however many of its
/// variants or categories have it. It holds views into the Rows that it has counted.
class Facet {
 public:
  /// `number` is the one by which it excuses candidates (Candidate::excused_by). `language` is that of
  /// categories' names.
  Facet(const FacetSpec& spec, uint8_t number, const CategoryTree& categories, std::string_view language);

  const Property& property() const { return *spec_.property; }
  uint8_t number() const { return number_; }
  /// Whether different lists or numbers may fall in one bucket, where their item must count once.
  bool may_overlap() const { return property().list || spec_.kind == FacetSpec::Kind::Ranges; }
  void count(Rows& rows);
  /// Counts so many items for each code.
  void add_tally(const Values& values, std::span<const uint32_t> tally);

  /// Writes the list of values with their counts.
  void write(JsonWriter& out, size_t limit);
  bool has_extremes() const;
  void write_extremes(JsonWriter& out) const;

 private:
  struct Bucket {
    Key key;
    const CategoryTree::Node* category = nullptr;
    size_t count = 0;
    /// The last item that it counted.
    uint64_t last = 0;
  };

  bool counts(const Candidate& candidate) const {
    return (candidate.excused_by == 0) | (candidate.excused_by == number_);
  }
  void count_by_code(const Rows& rows, const Values& values);
  void add(const Column::Entry& entry, size_t items);
  void add(const Key& key, size_t items);
  void add_to(Bucket& bucket, size_t items) const;
  Bucket& bucket(const Key& key);
  void write_range(JsonWriter& out, size_t at) const;
  void write_buckets(JsonWriter& out, std::vector<const Bucket*> buckets, size_t limit) const;

  const FacetSpec& spec_;
  uint8_t number_;
  const CategoryTree& categories_;
  std::string_view language_;
  std::vector<Bucket> buckets_;
  absl::flat_hash_map<Key, uint32_t> places_;
  /// Goes up for each item, or group of like items, that is counted.
  uint64_t serial_ = 0;
  Key least_;
  Key greatest_;
};

}  // namespace skua::find

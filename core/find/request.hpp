#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/find/filter.hpp"
#include "core/find/resolved.hpp"

namespace skua::find {

inline constexpr size_t kMaxQueryBytes = 1024;
inline constexpr size_t kMaxQueryWords = 64;
inline constexpr size_t kMaxFilters = 64;
inline constexpr size_t kMaxFacets = 32;
inline constexpr size_t kMaxSortKeys = 8;

struct FacetSpec {
  enum class Kind : uint8_t { Values, Ranges, Tree };

  const Property* property = nullptr;
  Kind kind = Kind::Values;
  /// Where one range ends and the next begins, rising.
  std::vector<Key> bounds;
};

struct SortSpec {
  /// nullptr for relevance.
  const Property* property = nullptr;
  bool descending = true;
  /// A geo property sorts by its distance from here.
  GeoPoint origin;
};

/// What a reply's docs hold.
struct FieldList {
  bool everything = true;
  absl::flat_hash_set<PropertyNo> properties;
  bool score = false;
  bool variants = false;
};

/// The parameters of a search, checked against the schema and the audience.
struct Request {
  const Schema* schema = nullptr;
  Lens lens;
  std::string_view query;
  bool match_all = false;
  bool boost = true;
  bool highlight = false;
  bool explain = false;
  size_t start = 0;
  size_t rows = 0;
  std::string_view cursor;
  std::vector<Filter> filters;
  std::vector<FacetSpec> facets;
  size_t facet_limit = 0;
  /// Never empty.
  std::vector<SortSpec> sort;
  FieldList fields;
  KeyStore store;

  bool by_relevance() const { return sort.front().property == nullptr; }
};

/// Holds views of the parameters and of the context.
Request parse_request(const Parameters& parameters, const SearchContext& context, size_t default_rows);

/// The region that the parameters name, if any, and their language.
Lens parse_lens(const Parameters& parameters, const SearchContext& context);

}  // namespace skua::find

#include "core/find/request.hpp"

#include <fmt/format.h>

#include "core/base/limits.hpp"
#include "core/base/problem.hpp"
#include "core/base/text.hpp"

namespace skua::find {
namespace {

constexpr int64_t kMaxStart = 100'000;
constexpr int64_t kMaxOutsiderRows = 1000;
constexpr size_t kMaxBounds = 100;
constexpr size_t kMaxLanguageBytes = 35;

void check_count(std::string_view parameter, size_t count, size_t most, std::string_view things) {
  if (count > most) throw invalid(parameter, fmt::format("a search takes at most {} {}", most, things));
}

/// A form sends the fields that were left blank, too.
std::vector<std::string_view> given(const Parameters& parameters, std::string_view name) {
  std::vector<std::string_view> texts = parameters.all(name);
  std::erase_if(texts,
                [](std::string_view text) { return text.find_first_not_of(' ') == std::string_view::npos; });
  return texts;
}

void read_bounds(Scanner& in, FacetSpec& facet, KeyStore& store) {
  const Tag type = facet.property->type;
  if (type != Tag::Integer && type != Tag::Decimal && type != Tag::Datetime)
    in.fail("only numbers and datetimes have ranges");
  facet.kind = FacetSpec::Kind::Ranges;
  do {
    const Key bound = store.read(in, ",)", *facet.property);
    if (!facet.bounds.empty() && compare(facet.bounds.back(), bound) >= 0) in.fail("the bounds must rise");
    if (facet.bounds.size() == kMaxBounds) in.fail(fmt::format("there are more than {} bounds", kMaxBounds));
    facet.bounds.push_back(bound);
  } while (in.take(","));
  in.expect(")");
}

void read_facets(std::string_view text, const Audience& audience, Request& request) {
  Scanner in("facet", text);
  do {
    FacetSpec facet;
    facet.property = &in.property(":,", Use::Facet, *request.schema, audience);
    if (std::ranges::count(request.facets, facet.property, &FacetSpec::property) > 0) {
      in.fail("this property already has a facet");
    }
    if (in.take(":")) {
      if (in.take("ranges(")) {
        read_bounds(in, facet, request.store);
      } else if (is_category(*facet.property) && in.take("tree")) {
        facet.kind = FacetSpec::Kind::Tree;
      } else {
        in.fail("expected 'ranges(...)', or 'tree' for categories");
      }
    }
    request.facets.push_back(std::move(facet));
    check_count("facet", request.facets.size(), kMaxFacets, "facets");
  } while (in.take(","));
  if (!in.done()) in.fail("expected ',' or the end");
}

SortSpec read_sort_key(Scanner& in, const Schema& schema, const Audience& audience) {
  SortSpec key;
  if (!in.take("_score")) {
    key.property = &in.property(" :,", Use::Sort, schema, audience);
    key.descending = false;
    if (key.property->type == Tag::Geo) {
      if (!in.take(":from(")) in.fail("a point sorts by distance: expected ':from(LAT,LON)'");
      key.origin = in.point();
      in.expect(")");
    }
  }
  if (in.take_in_any_case("asc")) {
    key.descending = false;
  } else if (in.take_in_any_case("desc")) {
    key.descending = true;
  }
  return key;
}

std::vector<SortSpec> read_sort(const Parameters& parameters, const Schema& schema,
                                const Audience& audience) {
  std::vector<SortSpec> keys;
  for (const std::string_view text : given(parameters, "sort")) {
    Scanner in("sort", text);
    do {
      keys.push_back(read_sort_key(in, schema, audience));
      check_count("sort", keys.size(), kMaxSortKeys, "sort keys");
    } while (in.take(","));
    if (!in.done()) in.fail("expected 'asc', 'desc', ',' or the end");
  }
  if (keys.empty()) keys.emplace_back();
  return keys;
}

FieldList read_fields(const Parameters& parameters, const Schema& schema, const Audience& audience) {
  FieldList fields;
  const std::vector<std::string_view> lists = given(parameters, "fl");
  fields.everything = lists.empty();
  for (const std::string_view text : lists) {
    Scanner in("fl", text);
    do {
      if (in.take("*")) {
        fields.everything = true;
      } else if (in.take("_score")) {
        fields.score = true;
      } else if (in.take("_variants")) {
        fields.variants = true;
      } else if (!in.take("_sku")) {
        fields.properties.insert(in.property(",", Use::Return, schema, audience).number);
      }
    } while (in.take(","));
    if (!in.done()) in.fail("expected ',' or the end");
  }
  return fields;
}

void read_filters(const Parameters& parameters, const SearchContext& context, Request& request) {
  const std::vector<std::string_view> texts = given(parameters, "filter");
  check_count("filter", texts.size(), kMaxFilters, "filters");
  size_t clauses = 0;
  for (const std::string_view text : texts) {
    request.filters.push_back(Filter::parse(text, *request.schema, context.audience, context.categories));
    clauses += request.filters.back().clauses;
    check_count("filter", clauses, kMaxClauses, "values and ranges in all its filters");
  }
}

}  // namespace

Lens parse_lens(const Parameters& parameters, const SearchContext& context) {
  for (const auto& [name, value] : parameters.pairs()) {
    if (!is_utf8(value)) throw invalid(name, fmt::format("'{}' is not UTF-8", name));
  }
  Lens lens;
  lens.outsider = context.audience.outsider;
  lens.language = parameters.one("lang").value_or("");
  if (lens.language.size() > kMaxLanguageBytes)
    throw invalid("lang", "'lang' must be a tag such as de or pt-BR");
  if (const std::string_view id = parameters.one("region").value_or(""); !id.empty()) {
    lens.region = context.regions.find(id);
    if (!lens.region)
      throw invalid("region", fmt::format("the active place snapshot has no region {}", quoted(id)));
  }
  return lens;
}

Request parse_request(const Parameters& parameters, const SearchContext& context, size_t default_rows) {
  Request request;
  request.lens = parse_lens(parameters, context);
  request.lens.type = parse_item_type(parameters.one("itemType").value_or("product"));
  request.schema = context.schemas[request.lens.type].get();
  if (request.schema == nullptr) {
    throw invalid("itemType",
                  fmt::format("the snapshot has no collection for '{}'", name_of(request.lens.type)));
  }
  request.query = parameters.one("query").value_or("");
  check_count("query", request.query.size(), kMaxQueryBytes, "bytes in its query");
  request.match_all = parameters.choice("match", {"most", "all"}) == "all";
  request.boost = parameters.flag("boost", true);
  request.highlight = parameters.flag("highlight");
  request.explain = parameters.flag("explain");
  const int64_t most_rows = context.audience.outsider ? kMaxOutsiderRows : int64_t{kMaxPageSize};
  request.rows = parameters.integer("rows", static_cast<int64_t>(default_rows), 0, most_rows);
  request.start = parameters.integer("start", 0, 0, kMaxStart);
  request.cursor = parameters.one("cursor").value_or("");
  if (request.start > 0 && !request.cursor.empty())
    throw invalid("start", "give 'start' or 'cursor', not both");
  read_filters(parameters, context, request);
  for (const std::string_view text : given(parameters, "facet")) read_facets(text, context.audience, request);
  request.facet_limit = parameters.integer("facetLimit", 100, 0, kMaxPageSize);
  request.sort = read_sort(parameters, *request.schema, context.audience);
  request.fields = read_fields(parameters, *request.schema, context.audience);
  return request;
}

}  // namespace skua::find

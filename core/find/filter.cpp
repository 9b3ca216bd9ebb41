#include "core/find/filter.hpp"

#include <fmt/format.h>

#include "core/base/json.hpp"
#include "core/base/problem.hpp"
#include "core/catalog/coerce.hpp"

namespace skua::find {
namespace {

constexpr double kAroundTheEarth = 40'075;

class FilterParser {
 public:
  FilterParser(Scanner& in, const Property& property, const CategoryTree& categories, Filter& filter)
      : in_(in), property_(property), categories_(categories), filter_(filter) {}

  void read() {
    if (in_.take("(")) {
      do {
        read_clause(" )");
      } while (in_.take("OR "));
      if (!in_.take(")")) in_.fail("expected 'OR' or ')'; a value with spaces needs double quotes here");
    } else {
      read_clause("");
    }
    if (!in_.done()) in_.fail("expected the end; each condition takes a filter parameter of its own");
  }

 private:
  void read_clause(std::string_view ends) {
    if (++filter_.clauses > kMaxClauses) in_.fail(fmt::format("there are more than {} values", kMaxClauses));
    if (in_.sees("[") || in_.sees("{")) {
      read_range();
    } else if (in_.take("*")) {
      filter_.ranges.emplace_back();
    } else if (property_.type == Tag::Geo && in_.take("within(")) {
      Filter::Circle& circle = filter_.circles.emplace_back(in_.point());
      in_.expect(",");
      circle.kilometres = in_.number("a distance in kilometres", 0, kAroundTheEarth);
      in_.expect(")");
    } else {
      read_value(ends);
    }
  }

  void read_value(std::string_view ends) {
    const bool is_bare = !in_.sees("\"");
    const Key key = filter_.store.read(in_, ends, property_);
    const std::string_view text = key.exact.bytes;
    if (is_bare &&
        (text.find(" OR ") != std::string_view::npos || text.find(" AND ") != std::string_view::npos)) {
      in_.fail(
          "write alternatives as (a OR b), each condition as a filter of its own, or this value in double "
          "quotes");
    }
    if (!is_category(property_)) {
      filter_.values.insert(key);
    } else if (property_.number == prop::kCategoryPaths) {
      for (const CategoryTree::Node* node : categories_.at_path(text))
        filter_.add_category(*node, categories_);
    } else {
      if (const CategoryTree::Node* node = categories_.find(text)) filter_.add_category(*node, categories_);
      filter_.values.insert(key);
    }
  }

  void read_range() {
    if (is_category(property_) || property_.type == Tag::Geo || property_.type == Tag::Json) {
      in_.fail(fmt::format("the values of {} have no order, so it takes no range", quoted(property_.name)));
    }
    Filter::Range& range = filter_.ranges.emplace_back();
    range.takes_low = !in_.take("{") && in_.take("[");
    if (!in_.take("*")) range.low = filter_.store.read(in_, " ]}", property_);
    in_.expect("TO");
    if (!in_.take("*")) range.high = filter_.store.read(in_, " ]}", property_);
    range.takes_high = !in_.take("}");
    if (range.takes_high) in_.expect("]");
  }

  Scanner& in_;
  const Property& property_;
  const CategoryTree& categories_;
  Filter& filter_;
};

}  // namespace

Key KeyStore::read(Scanner& in, std::string_view ends, const Property& property) {
  const std::string text = in.text(ends, "a value");
  if (property.type == Tag::String) return keep(Value::of_text(text));
  Property scalar;
  scalar.name = property.name;
  // A whole number can be compared with any other.
  scalar.type = property.type == Tag::Integer ? Tag::Decimal : property.type;
  std::string bytes;
  try {
    JsonDocument document;
    const Json plain{Json::Kind::String, 1, {}, text};
    coerce(property.type == Tag::Json ? document.parse(text) : plain, scalar, bytes);
  } catch (const Problem& problem) {
    in.fail(problem.what());
  }
  return keep({property.type, bytes});
}

Filter Filter::parse(std::string_view text, const Schema& schema, const Audience& audience,
                     const CategoryTree& categories) {
  Scanner in("filter", text);
  Filter filter;
  filter.negated = in.take("-");
  const Property& property = in.property(":", Use::Filter, schema, audience);
  filter.property = column_of(property);
  in.expect(":");
  FilterParser(in, property, categories, filter).read();
  return filter;
}

Filter Filter::of_ids(std::span<const std::string> ids) {
  Filter filter;
  filter.property = prop::kId;
  for (const std::string& id : ids) filter.values.insert(filter.store.keep(Value::of_text(id)));
  return filter;
}

void Filter::add_category(const CategoryTree::Node& node, const CategoryTree& tree) {
  if (!values.insert(Key::of(Value::of_text(node.item->id))).second) return;
  for (const CategoryTree::Node* child : tree.children_of(node)) add_category(*child, tree);
}

std::optional<std::pair<double, double>> Filter::span() const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (values.size() + ranges.size() != 1) return {};
  const Range range = values.empty() ? ranges[0] : Range{*values.begin(), *values.begin()};
  if (range.low.exact || range.high.exact) return {};
  const auto bound = [](const Key& key, bool is_taken, double outwards) {
    if (!key) return outwards;
    return is_taken ? key.number : std::nextafter(key.number, -outwards);
  };
  return std::pair(bound(range.low, range.takes_low, -kInfinity),
                   bound(range.high, range.takes_high, kInfinity));
}

bool Filter::accepts_any(const Value& list) const {
  bool found = false;
  list.for_each([&](const Value& element) { found = found || accepts(Key::of(element)); });
  return found;
}

}  // namespace skua::find

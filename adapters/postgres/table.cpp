#include "adapters/postgres/table.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <span>

#include "adapters/postgres/connection.hpp"
#include "core/base/sql_name.hpp"

namespace skua::postgres {
namespace {

constexpr size_t kMaxIdentifierBytes = 63;
/// PostgreSQL allows 1,600. The rest are for the operator's own columns, and for those that are dropped.
constexpr size_t kMaxColumns = 1500;
/// A row has at most 8,160 bytes. Its header and null bitmap take up to 224.
constexpr size_t kRowBytes = 8160 - 224;

constexpr std::array<std::string_view, 6> kSystemColumns{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"};
constexpr std::array<std::string_view, 4> kKeys{"id", "region", "sku", "lang"};

std::string sql_type(const Property& property) {
  const std::string brackets = property.list ? "[]" : "";
  switch (property.type) {
    case Tag::String: return "text" + brackets;
    case Tag::Integer: return "bigint" + brackets;
    case Tag::Decimal: return "numeric" + brackets;
    case Tag::Boolean: return "boolean" + brackets;
    case Tag::Datetime: return "timestamp with time zone" + brackets;
    default: return "jsonb";
  }
}

/// The most that a value takes in its row, with padding. A varying one of over 24 bytes can be moved out.
size_t widest(std::string_view type) {
  if (type == "boolean") return 1;
  if (type == "bigint" || type == "timestamp with time zone") return 8 + 7;
  return 24 + (type.ends_with(']') ? 7 : 3);
}

bool is_derived_for_items_only(const Property& property) {
  return property.origin == Origin::Derived && property.number != prop::kEffectivePrice &&
         property.number != prop::kOnSale;
}

}  // namespace

std::string Table::list(size_t count, std::string_view prefix) const {
  std::string names;
  for (size_t place = 0; place < std::min(count, columns.size()); ++place) {
    names.append(place == 0 ? "" : ", ").append(prefix).append(identifier(columns[place].name));
  }
  return names;
}

std::string Table::type_of(size_t place) const {
  return columns[place].type + (place < keys ? " COLLATE \"C\"" : "");
}

std::string table_name(ItemType type, Holds holds) {
  constexpr ByType<std::string_view> kItems{{"products", "categories", "content", "regions"}};
  if (holds == Holds::Items) return std::string(kItems[type]);
  return type == ItemType::Product ? "overrides" : std::string(name_of(type)) + "_overrides";
}

Table lay_out(const SchemaPtr& schema, Holds holds, const std::vector<Column>& present) {
  Table table;
  table.name = table_name(schema->item_type(), holds);
  table.holds = holds;
  table.schema = schema;
  table.keys = holds == Holds::Items ? 1 : kKeys.size();

  std::map<std::string_view, std::string_view> types;
  size_t count = present.size();
  size_t bytes = 0;
  for (const Column& column : present) {
    if (column.name.empty()) continue;
    types[column.name] = column.type;
    bytes += widest(column.type);
  }
  const auto find_room = [&](std::string_view name, Column column) -> std::optional<Column> {
    if (const auto found = types.find(name); found != types.end())
      return Column{std::move(column.name), std::string(found->second)};
    if (count >= kMaxColumns || bytes + widest(column.type) > kRowBytes) return {};
    ++count;
    bytes += widest(column.type);
    return column;
  };
  const auto insist = [&](std::string_view name, const char* type) {
    const Column column{std::string(name), type};
    return find_room(name, column).value_or(column);
  };

  const auto keys = std::span(kKeys).first(table.keys);
  for (const std::string_view key : keys) table.columns.push_back(insist(key, "text"));
  const Column extra = insist(kExtraColumn, "jsonb");
  schema->for_each([&](const Property& property) {
    const std::string_view name = property.name;
    if (name.size() > kMaxIdentifierBytes || std::ranges::count(keys, name) > 0 ||
        std::ranges::count(kSystemColumns, name) > 0 ||
        (holds == Holds::Overrides && is_derived_for_items_only(property))) {
      return;
    }
    std::optional<Column> column = find_room(name, {property.name, sql_type(property)});
    if (!column) return;
    table.places.resize(property.number + 1, Table::kNoColumn);
    table.places[property.number] = table.columns.size();
    table.columns.push_back(std::move(*column));
  });
  table.columns.push_back(extra);
  return table;
}

}  // namespace skua::postgres

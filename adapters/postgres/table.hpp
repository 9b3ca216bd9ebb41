#pragma once

#include <string>
#include <vector>

#include "core/catalog/schema.hpp"

// Which tables a snapshot has, and which properties get a column. Pure.

namespace skua::postgres {

/// The jsonb column for the properties that have none of their own. No property's name starts with '_'.
inline constexpr std::string_view kExtraColumn = "_extra";

/// Each item type has a table of its items, and one of their overrides.
enum class Holds : uint8_t { Items, Overrides };

struct Column {
  std::string name;
  /// As `format_type` spells it.
  std::string type;

  bool operator==(const Column&) const = default;
};

struct Table {
  static constexpr size_t kNoColumn = 0;

  std::string name;
  Holds holds = Holds::Items;
  SchemaPtr schema;
  /// The keys, the properties, and then kExtraColumn. A key that does not apply is '', never NULL.
  std::vector<Column> columns;
  size_t keys = 0;
  /// By property number.
  std::vector<size_t> places;

  size_t place_of(PropertyNo property) const {
    return property < places.size() ? places[property] : kNoColumn;
  }
  /// The quoted names of the first `count` columns, each after the prefix, with commas between.
  std::string list(size_t count = std::string::npos, std::string_view prefix = {}) const;
  /// A column's type, with its collation if it is a key.
  std::string type_of(size_t place) const;
};

std::string table_name(ItemType type, Holds holds);

/// `present` are the columns that the table has, which stay as they are; dropped ones have no name.
/// Any other property gets a column if the table's rows are then still certain to fit in a page.
Table lay_out(const SchemaPtr& schema, Holds holds, const std::vector<Column>& present);

}  // namespace skua::postgres

#pragma once

#include "adapters/postgres/table.hpp"
#include "core/base/json_writer.hpp"
#include "core/ports/mirror.hpp"

// Items as rows, in the text format of COPY. Pure.

namespace skua::postgres {

struct Row {
  /// Without its line end. It starts with the key, and a row to remove has no more.
  std::string line;
  size_t key_size = 0;
  /// The columns after these are NULL, and left out. So an offer stays short in a table that is wide.
  size_t fields = 0;

  std::string_view key() const { return std::string_view(line).substr(0, key_size); }
};

/// What a batch does to the two tables of its item type, in the order in which to do it.
struct RowChanges {
  /// Ids, all of whose overrides go.
  std::vector<Row> cleared;
  std::vector<Row> removed_overrides;
  std::vector<Row> removed_items;
  std::vector<Row> items;
  std::vector<Row> overrides;
  /// Some of `items` may equal what the table holds, as when only an offer has changed.
  bool may_repeat_items = false;
};

class RowWriter {
 public:
  RowWriter(const Table& items, const Table& overrides, const Names& names, const CategoryTree& categories)
      : items_(items), overrides_(overrides), names_(names), categories_(categories) {}

  /// Of an item's overrides it adds only those that differ, if `before` is known.
  void add(const ItemChange& change, RowChanges& changes);

 private:
  Row item_row(const Item& item);
  /// Leaves out the offers that are in chunks which `except` shares.
  void override_rows(const Item& item, const Item* except, std::vector<Row>& rows);
  void set(const Table& table, PropertyNo property, const Value& value);
  /// Appends the values that have been set, and forgets them.
  void finish(const Table& table, Row& row);
  void put_field(std::string& out, const Value& value, const Column& column);

  const Table& items_;
  const Table& overrides_;
  const Names& names_;
  const CategoryTree& categories_;
  std::vector<Value> cells_;
  size_t fields_ = 0;
  std::vector<std::pair<PropertyNo, Value>> extra_;
  std::string line_;
  JsonWriter json_;
};

/// Appends text as a field. PostgreSQL cannot store a NUL, so that becomes U+2400.
void put_text_field(std::string& out, std::string_view text);

/// A key as it is stored, and back. Different keys stay different, even if they hold a NUL.
std::string stored_key(std::string_view key);
std::string original_key(std::string_view stored);

}  // namespace skua::postgres

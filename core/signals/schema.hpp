#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>

#include "core/base/json_writer.hpp"
#include "core/ports/parquet.hpp"

namespace skua::signals {

/// The places of the columns that every schema starts with.
namespace column {
enum : uint8_t {
  kId,
  kCollection,
  kType,
  kYear,
  kMonth,
  kDay,
  kQuery,
  kDocId,
  kFilters,
  kCount,
  kTimestamp,
  kQueryId,
  kUser,
  kSession,
  kParams,
  kFirstCustom,
};
}  // namespace column

struct Field {
  parquet::Column column;
  bool is_required = false;
  /// As JSON. Empty if there is none.
  std::string fallback = {};

  static void fields(auto& self, auto& archive) { archive(self.column, self.is_required, self.fallback); }
};

/// A site's columns for signals. They are only ever added to, at the end, so a row of any age fits it.
class Schema {
 public:
  /// Among the site's documents.
  static constexpr std::string_view kKey = "signal-schema";
  static constexpr size_t kMaxColumns = 500;

  /// The columns that a member fills: the one of its name, and a default column that goes by that name too.
  using Places = std::vector<size_t>;
  /// The member at a dotted path fills a column.
  struct Rule {
    std::string path;
    size_t place = 0;
  };

  /// From what `stored` gave. Empty for the default schema.
  explicit Schema(std::string_view stored = {});
  std::string stored() const;

  /// With what a request adds: `fields` or `schema`, and `mapping` or `jsonToAvroMapping`. Throws a Problem:
  /// Invalid, or Conflict for a change of type.
  Schema extended(const Json& request) const;
  void write(JsonWriter& out) const;

  const std::vector<Field>& fields() const { return fields_; }
  parquet::Columns columns() const;
  const std::vector<Rule>& rules() const { return rules_; }
  /// nullptr if a member of this name fills no column.
  const Places* places_of(std::string_view member) const;
  /// The cell of a column for which a signal has no value.
  std::string_view fallback_cell(size_t place) const { return fallback_cells_[place]; }

 private:
  void define(std::string_view name, const Json& definition);
  void map(const Json& entry);
  void index();
  /// Whatever the case, since SQL cannot tell such names apart.
  std::vector<Field>::iterator field_named(std::string_view name);

  std::vector<Field> fields_;
  std::map<std::string, std::string> mapping_;
  std::vector<Rule> rules_;
  absl::flat_hash_map<std::string, Places> places_;
  std::vector<std::string> fallback_cells_;
};

}  // namespace skua::signals

#include "adapters/duckdb/parquet.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "adapters/duckdb/database.hpp"
#include "core/base/sql_name.hpp"
#include "core/base/text.hpp"
#include "core/import/table.hpp"

namespace skua::duckdb {
namespace {

/// DuckDB's own JSON would turn the FLOAT 19.99 into 19.989999771118164, and may round a DECIMAL.
std::string exact(const std::string& column, std::string_view type) {
  if (type == "FLOAT" || type == "DOUBLE")
    return fmt::format(
        "CASE WHEN isfinite({0}) THEN {0}::VARCHAR::JSON WHEN isinf({0}) THEN to_json({0}::VARCHAR) END",
        column);
  if (type.starts_with("DECIMAL") && !type.ends_with(']')) {
    const std::string digits = fmt::format(
        R"(regexp_replace(regexp_replace({}::VARCHAR, '^(-?)\.', '\10.'), '(\.\d*[1-9])0*$|\.0*$', '\1'))",
        column);
    // A number passes through a double on its way out, so a long one goes as text.
    return fmt::format("CASE WHEN length({0}) > 15 THEN to_json({0}) ELSE {0}::JSON END", digits);
  }
  if (type == "BLOB") return fmt::format("coalesce(try(decode({0})), {0}::VARCHAR)", column);
  if (type == "TIMESTAMP WITH TIME ZONE") return fmt::format("make_timestamp(epoch_us({}))", column);
  // In a list or struct, a FLOAT keeps its digits by becoming a DOUBLE by way of text.
  const auto with_floats_as = [&](const std::string& other) {
    return absl::StrReplaceAll(as_absl(type),
                               {{"FLOAT[", other + "["}, {"FLOAT,", other + ","}, {"FLOAT)", other + ")"}});
  };
  if (with_floats_as("DOUBLE") == type) return column;
  return fmt::format("{}::{}::{}", column, with_floats_as("VARCHAR"), with_floats_as("DOUBLE"));
}

}  // namespace

std::vector<ParquetColumn> parquet_to_json_lines(const std::string& from, const std::string& to) {
  Database database;
  // DuckDB gives wrong values for these, and no error.
  if (const auto wide = database.query(
          fmt::format("SELECT name FROM parquet_schema({}) WHERE precision > 38", literal(from)));
      !wide.empty()) {
    throw Problem(Fault::Unsupported, "wide_decimal",
                  fmt::format("the column {} is a decimal of more than 38 digits, which cannot be read. Cast "
                              "it to a narrower one or to text",
                              skua::quoted(wide[0][0])));
  }
  const std::string table = fmt::format("read_parquet({})", literal(from));
  std::vector<ParquetColumn> columns;
  for (const auto& row : database.query("DESCRIBE FROM " + table)) {
    // pandas stores its row labels as a column.
    if (!row[0].starts_with("__index_level_")) columns.push_back({row[0], row[1]});
  }
  const bool is_export = std::ranges::count(columns, importing::kExactColumn, &ParquetColumn::name) > 0;
  std::vector<std::string> values;
  for (const auto& [name, type] : columns) {
    const std::string column = identifier(name);
    values.push_back(fmt::format(
        "{} AS {}", type == "VARCHAR" && !is_export ? fmt::format("trim({})", column) : exact(column, type),
        column));
  }
  database.query(fmt::format("COPY (SELECT {} FROM {}) TO {} (FORMAT json, USE_TMP_FILE false)",
                             fmt::join(values, ", "), table, literal(to)));
  return columns;
}

void json_lines_to_parquet(const std::string& from, const std::vector<ParquetColumn>& columns,
                           const std::string& to) {
  std::vector<std::string> types;
  std::vector<std::string> names;
  for (const ParquetColumn& column : columns) {
    const bool is_decimal = column.type == "DECIMAL(38,9)";
    const std::string place = fmt::format("\"{}\"", types.size());
    names.push_back(
        fmt::format("{} AS {}", is_decimal ? decimal_sql(place) : place, identifier(column.name)));
    types.push_back(fmt::format("'{}': {}", types.size(), literal(is_decimal ? "VARCHAR" : column.type)));
  }
  Database().query(fmt::format(
      "COPY (SELECT {} FROM read_json({}, format = 'newline_delimited', maximum_object_size = 67108864, "
      "columns = {{{}}})) TO {} (FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE 20480, USE_TMP_FILE false)",
      fmt::join(names, ", "), literal(from), fmt::join(types, ", "), literal(to)));
}

}  // namespace skua::duckdb

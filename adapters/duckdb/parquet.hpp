#pragma once

#include <string>
#include <vector>

/// Parquet to and from JSON Lines, from one path to another.
namespace skua::duckdb {

struct ParquetColumn {
  std::string name;
  /// As DuckDB spells it.
  std::string type;
};

/// Gives the columns that each line has. Spaces around a text go, unless the file is an export of Skua's.
std::vector<ParquetColumn> parquet_to_json_lines(const std::string& from, const std::string& to);

/// Each line has the columns' values under their places: `{"0": "A1", "2": "4.5"}`.
void json_lines_to_parquet(const std::string& from, const std::vector<ParquetColumn>& columns,
                           const std::string& to);

}  // namespace skua::duckdb

#include "adapters/duckdb/table_sql.hpp"

#include <fmt/format.h>

#include "adapters/duckdb/database.hpp"
#include "core/base/sql_name.hpp"

namespace skua::duckdb {

std::string read_files_sql(std::span<const std::filesystem::path> paths) {
  std::vector<std::string> names;
  for (const std::filesystem::path& path : paths) names.push_back(literal(path.string()));
  return fmt::format("read_parquet([{}], union_by_name = true, hive_partitioning = false)",
                     fmt::join(names, ", "));
}

std::string select_sql(signals::Which which, const parquet::Columns& columns,
                       std::span<const std::filesystem::path> paths, std::string_view file_column) {
  const auto in_utc = [](std::string_view name) {
    return fmt::format("make_timestamp(epoch_us({}))", identifier(name));
  };
  std::vector<std::string> nulls;
  std::vector<std::string> values;
  for (const auto& [name, type] : columns) {
    nulls.push_back(fmt::format("NULL::{} AS {}", sql_name(type), identifier(name)));
    std::string value = type == parquet::Type::Timestamp ? in_utc(name) : identifier(name);
    if (signals::is_partition_column(name))
      value = fmt::format("{}({})::INTEGER", name, in_utc(time_column(which)));
    values.push_back(fmt::format("{} AS {}", value, identifier(name)));
  }
  std::string file_number;
  if (!file_column.empty()) {
    file_number = ", file_index AS " + identifier(file_column);
    nulls.push_back("NULL::UBIGINT AS " + identifier(file_column));
    values.push_back(identifier(file_column));
  }
  // The row of nulls gives a column its type when no file has it yet.
  std::string rows = fmt::format("(SELECT {} WHERE false)", fmt::join(nulls, ", "));
  if (!paths.empty())
    rows += fmt::format(" UNION ALL BY NAME (SELECT *{} FROM {})", file_number, read_files_sql(paths));
  return fmt::format("SELECT {} FROM ({})", fmt::join(values, ", "), rows);
}

}  // namespace skua::duckdb

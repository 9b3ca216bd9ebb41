#include "adapters/duckdb/read_back.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "adapters/duckdb/database.hpp"
#include "core/base/archive.hpp"
#include "core/base/problem.hpp"
#include "core/base/sql_name.hpp"
#include "core/ports/parquet.hpp"

namespace skua::duckdb {
namespace {

parquet::Contents contents_of(Database& database, const std::string& path) {
  // Otherwise a folder such as `env=prod` in the path would become a column.
  const std::string table = fmt::format("read_parquet({}, hive_partitioning = false)", literal(path));
  parquet::Contents contents;
  try {
    std::vector<std::string> names;
    for (const auto& row : database.query("DESCRIBE FROM " + table)) {
      contents.columns.push_back({row[0], row[1] == "TIMESTAMP WITH TIME ZONE" ? "TIMESTAMPTZ" : row[1]});
      names.push_back(identifier(row[0]));
    }
    // The counts alone could come from the footer. The hash makes it decode every page.
    const std::vector<std::string> counts = database.query(fmt::format(
        "SELECT count(*), count(COLUMNS(*)), bit_xor(hash({})) FROM {}", fmt::join(names, ", "), table))[0];
    contents.rows = std::stoull(counts[0]);
    for (size_t i = 0; i < names.size(); ++i)
      contents.columns[i].nulls = contents.rows - std::stoull(counts.at(i + 1));
  } catch (const Problem& problem) {
    if (std::string_view(problem.what()).starts_with("Out of Memory")) throw;
    // A partner may see the message, and should learn no path of the server's.
    contents.fault = absl::StrReplaceAll(problem.what(), {{path, "feed.parquet"}});
  }
  return contents;
}

}  // namespace

std::string read_back(Database& database, std::string_view input) {
  // Each thread would hold a row group in memory.
  database.query("SET threads = 1");
  std::vector<parquet::Contents> all;
  for (const std::string& path : decode<std::vector<std::string>>(input))
    all.push_back(contents_of(database, path));
  return encode(all);
}

}  // namespace skua::duckdb

#include <map>

#include "adapters/duckdb/child.hpp"
#include "adapters/duckdb/database.hpp"
#include "adapters/duckdb/read_back.hpp"
#include "adapters/duckdb/row_scan.hpp"
#include "adapters/learning/lessons.hpp"
#include "adapters/learning/sql_text.hpp"
#include "adapters/learning/user_sql.hpp"
#include "core/base/archive.hpp"

namespace skua::duckdb {
namespace {

std::string script(Database& database, std::string_view input) {
  std::vector<Rows> results;
  for (const std::string& statement : decode<std::vector<std::string>>(input))
    results.push_back(database.query(statement));
  return encode(results);
}

}  // namespace

Errand errand_named(std::string_view name) {
  const std::map<std::string_view, Errand> errands{
      {"parquet", write_parquet},
      {"read_back", read_back},
      {"script", script},
      {"learning", learning::run_statements},
      {"lesson", learning::run_lesson},
      {"user_sql", learning::run_user_sql},
  };
  return errands.at(name);
}

}  // namespace skua::duckdb

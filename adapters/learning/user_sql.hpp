#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include <vector>

namespace skua::duckdb {
class Database;
}

namespace skua::learning {

/// SQL that a user wrote, and all that it may read.
struct UserSql {
  enum class Use : uint8_t { Check, Reply, Store };

  std::string sql;
  Use use = Use::Reply;
  /// Each table's name and SELECT.
  std::map<std::string, std::string> tables = {};
  std::vector<std::string> files = {};
  size_t max_rows = 0;
  /// The Parquet file that Store writes.
  std::string target = {};

  static void fields(auto& self, auto& archive) {
    archive(self.sql, self.use, self.tables, self.files, self.max_rows, self.target);
  }
};

/// The errand for an encoded UserSql. Reply gives the JSON of the result, and Store its count of rows.
std::string run_user_sql(duckdb::Database& database, std::string_view input);

}  // namespace skua::learning

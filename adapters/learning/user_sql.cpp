#include "adapters/learning/user_sql.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "adapters/duckdb/database.hpp"
#include "adapters/learning/sql_text.hpp"
#include "core/base/archive.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/problem.hpp"
#include "core/base/sql_name.hpp"
#include "core/find/unicode.hpp"

namespace skua::learning {
namespace {

using duckdb::Database;
using duckdb::literal;

constexpr size_t kMaxReplyBytes = size_t{64} << 20;

/// Others read files, run SQL from a text, follow pointers, or change settings although those are locked.
constexpr auto kTableFunctions = std::to_array<std::string_view>(
    {"generate_series", "json_each", "json_tree", "range", "repeat", "unnest"});
/// One plans SQL from a text, and the other shows the server's paths.
constexpr auto kRefusedFunctions =
    std::to_array<std::string_view>({"json_serialize_plan", "current_setting"});

Problem refused(const std::string& message) { return {Fault::Invalid, "sql_refused", message, "sql"}; }

/// DuckDB writes NaN and Infinity, which JSON does not have.
std::string with_finite_numbers(std::string_view json) {
  std::string mended;
  bool in_string = false;
  while (!json.empty()) {
    size_t taken = in_string && json.front() == '\\' ? 2 : 1;
    if (json.front() == '"') in_string = !in_string;
    if (!in_string && (json.front() == 'N' || json.front() == 'I' || json.starts_with("-I"))) {
      taken = json.find_first_of(",]}");
      mended += "null";
    } else {
      mended += json.substr(0, taken);
    }
    json.remove_prefix(std::min(taken, json.size()));
  }
  return mended;
}

void check_functions(const Json& node) {
  if (node.key == "function_name" && std::ranges::count(kRefusedFunctions, find::lower_case(node.text)) > 0)
    throw refused(fmt::format("the function {} is not allowed", quoted(node.text)));
  if (const Json* type = node.is_object() ? node.find("type") : nullptr;
      type != nullptr && type->text == "TABLE_FUNCTION") {
    const std::string name = find::lower_case(node.at("function").string_or("function_name", ""));
    if (std::ranges::count(kTableFunctions, name) == 0) {
      throw refused(
          fmt::format("the table function {} is not allowed; SQL can read the site's tables, and {}",
                      quoted(name), fmt::join(kTableFunctions, ", ")));
    }
  }
  for (const Json& child : node) check_functions(child);
}

/// Goes by DuckDB's own parse tree, which it gives only for a SELECT.
void check_statement(Database& database, const std::string& sql) {
  const JsonDocument tree(with_finite_numbers(
      database.query(fmt::format("SELECT json_serialize_sql({}, skip_null := true)", literal(sql)))[0][0]));
  if (tree.root().boolean_or("error", true)) {
    if (tree.root().string_or("error_type", "") != "parser")
      throw refused("SQL is read-only: it must be a SELECT, and a PIVOT must list its values with IN");
    throw Problem(Fault::Invalid, "sql_error", std::string(tree.root().string_or("error_message", "")),
                  "sql");
  }
  if (tree.root().at("statements").size() != 1) throw refused("'sql' must be exactly one statement");
  check_functions(tree.root());
}

void confine(Database& database, UserSql request) {
  define_functions(database);
  if (!request.target.empty()) request.files.push_back(request.target);
  database.query(
      fmt::format("SET allowed_paths = {}; SET enable_external_access = false", list_of(request.files)));
  for (const auto& [name, select] : request.tables)
    database.query(fmt::format("CREATE VIEW {} AS {}", identifier(name), select));
  database.query("SET lock_configuration = true");
}

std::string json_of(const std::string& column, std::string_view type) {
  if (type.starts_with("TIMESTAMP") && !type.ends_with(']'))
    return fmt::format("CASE WHEN isfinite({0}) THEN replace({0}::TIMESTAMP::VARCHAR, ' ', 'T') || 'Z' END",
                       column);
  return type == "FLOAT" ? column + "::VARCHAR::DOUBLE" : column;
}

Problem too_many_rows(const UserSql& request, std::string_view setting) {
  return {Fault::Invalid, "row_limit",
          fmt::format("the result has more than {} rows ({}); add a LIMIT", request.max_rows, setting),
          "sql"};
}

std::string reply(Database& database, const UserSql& request, const std::string& result) {
  const auto columns = database.query("DESCRIBE FROM " + result);
  std::vector<std::string> values;
  JsonWriter out;
  out.begin_object().key("columns").begin_array();
  for (const auto& column : columns) {
    out.value(column[0]);
    values.push_back(json_of(fmt::format("#{}", values.size() + 1), column[1]));
  }
  out.end_array().key("types").begin_array();
  for (const auto& column : columns) out.value(column[1]);
  out.end_array().key("rows").begin_array();
  const auto rows = database.query(fmt::format("SELECT json_array({})::VARCHAR FROM {} LIMIT {}",
                                               fmt::join(values, ", "), result, request.max_rows + 1));
  if (rows.size() > request.max_rows) throw too_many_rows(request, "sql.rows");
  for (const auto& row : rows) {
    if (out.size() + row[0].size() > kMaxReplyBytes) {
      throw Problem(Fault::Invalid, "row_limit",
                    fmt::format("the result is larger than {} MiB", kMaxReplyBytes >> 20), "sql");
    }
    out.raw(with_finite_numbers(row[0]));
  }
  return out.end_array().end_object().take();
}

std::string store(Database& database, const UserSql& request, const std::string& result) {
  std::vector<std::string> columns;
  // Parquet has no 128-bit integer, which is the type of a sum, and would get a double.
  for (const auto& column : database.query("DESCRIBE FROM " + result)) {
    columns.push_back(fmt::format("#{}{} AS {}", columns.size() + 1,
                                  column[1] == "HUGEINT" ? "::DECIMAL(38)" : "", identifier(column[0])));
  }
  const std::string rows = database.query(fmt::format(
      "COPY (SELECT {} FROM {} LIMIT {}) TO {} (FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false)",
      fmt::join(columns, ", "), result, request.max_rows + 1, literal(request.target)))[0][0];
  if (std::stoull(rows) > request.max_rows) throw too_many_rows(request, "sql.job_rows");
  return rows;
}

}  // namespace

std::string run_user_sql(Database& database, std::string_view input) {
  const auto request = decode<UserSql>(input);
  confine(database, request);
  // As a literal, the user's text cannot reach out of the statement around it.
  const std::string result = fmt::format("query({})", literal(request.sql));
  try {
    check_statement(database, request.sql);
    if (request.use == UserSql::Use::Reply) return reply(database, request, result);
    if (request.use == UserSql::Use::Store) return store(database, request, result);
    database.query("DESCRIBE FROM " + result);
    return {};
  } catch (const Problem& problem) {
    const std::string_view message = problem.what();
    if (message.starts_with("Permission Error"))
      throw refused("SQL can read the site's tables, and no file or address");
    if (message.starts_with("Catalog Error: Table with name")) {
      throw Problem(Fault::Invalid, "sql_error",
                    fmt::format("{} The tables are signals, catalog, prices, and those of jobs that have run",
                                message.substr(0, message.find('\n'))),
                    "sql");
    }
    if (problem.code() == "duckdb") throw Problem(Fault::Invalid, "sql_error", problem.what(), "sql");
    throw;
  }
}

}  // namespace skua::learning

#include "adapters/duckdb/database.hpp"

#include <absl/strings/str_replace.h>
#include <dlfcn.h>
#include <duckdb.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "core/base/problem.hpp"
#include "core/base/text.hpp"

namespace skua::duckdb {
namespace {

void* load_library() {
  for (const char* path : {"libduckdb.so", SKUA_DUCKDB_LIBRARY}) {
    if (void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  throw Problem(Fault::Unsupported, "no_duckdb",
                fmt::format("Parquet needs DuckDB's library, which scripts/build installs: {}", dlerror()));
}

void* find_symbol(const char* name) {
  static void* const library = load_library();
  if (void* symbol = dlsym(library, name)) return symbol;
  throw Problem(Fault::Unsupported, "no_duckdb", fmt::format("this libduckdb.so lacks {}", name));
}

#define DUCKDB(function) reinterpret_cast<decltype(&duckdb_##function)>(find_symbol("duckdb_" #function))

}  // namespace

struct Database::Handles {
  duckdb_database database = nullptr;
  duckdb_connection connection = nullptr;

  ~Handles() {
    if (connection != nullptr) DUCKDB(disconnect)(&connection);
    if (database != nullptr) DUCKDB(close)(&database);
  }
};

Database::Database() : handles_(std::make_unique<Handles>()) {
  if (DUCKDB(open)(nullptr, &handles_->database) != DuckDBSuccess ||
      DUCKDB(connect)(handles_->database, &handles_->connection) != DuckDBSuccess) {
    throw Problem(Fault::Internal, "no_duckdb", "DuckDB did not start");
  }
  // With one thread, rows stream through in their order and little is buffered.
  query(fmt::format(
      "SET autoinstall_known_extensions = false; SET autoload_known_extensions = false; "
      "SET threads = 1; SET enable_external_file_cache = false; SET temp_directory = {}",
      literal((std::filesystem::temp_directory_path() / fmt::format("skua-duckdb-{}", getpid())).string())));
}

Database::~Database() = default;

std::vector<std::vector<std::string>> Database::query(const std::string& sql) {
  duckdb_result result{};
  const std::unique_ptr<duckdb_result, void (*)(duckdb_result*)> owner(&result, DUCKDB(destroy_result));
  if (DUCKDB(query)(handles_->connection, sql.c_str(), &result) != DuckDBSuccess) {
    const std::string_view error = DUCKDB(result_error)(&result);
    throw Problem(Fault::Invalid, "duckdb", repair_utf8(error.substr(0, error.find('\n'))));
  }
  std::vector<std::vector<std::string>> rows(DUCKDB(row_count)(&result));
  for (idx_t row = 0; row < rows.size(); ++row) {
    for (idx_t column = 0; column < DUCKDB(column_count)(&result); ++column) {
      const std::unique_ptr<char, void (*)(void*)> text(DUCKDB(value_varchar)(&result, column, row),
                                                        DUCKDB(free));
      rows[row].emplace_back(text ? text.get() : "");
    }
  }
  return rows;
}

std::string literal(std::string_view text) {
  return "'" + absl::StrReplaceAll(as_absl(text), {{"'", "''"}}) + "'";
}

std::string identifier(std::string_view name) {
  return '"' + absl::StrReplaceAll(as_absl(name), {{"\"", "\"\""}}) + '"';
}

}  // namespace skua::duckdb

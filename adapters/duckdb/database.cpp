#include "adapters/duckdb/database.hpp"

#include <absl/strings/str_replace.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "adapters/duckdb/api.hpp"
#include "core/base/problem.hpp"
#include "core/base/text.hpp"

namespace skua::duckdb {
namespace {

/// Lazily: binding all of its functions is a good part of what a short errand costs.
void* load_library() {
  for (const char* path : {"libduckdb.so", SKUA_DUCKDB_LIBRARY}) {
    if (void* library = dlopen(path, RTLD_LAZY | RTLD_LOCAL)) return library;
  }
  throw Problem(Fault::Unsupported, "no_duckdb",
                fmt::format("Parquet needs DuckDB's library, which scripts/build installs: {}", dlerror()));
}

}  // namespace

void* find_symbol(const char* name) {
  static void* const library = load_library();
  if (void* symbol = dlsym(library, name)) return symbol;
  throw Problem(Fault::Unsupported, "no_duckdb", fmt::format("this libduckdb.so lacks {}", name));
}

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

void* Database::connection() const { return handles_->connection; }

std::vector<std::vector<std::string>> Database::query(const std::string& sql) {
  duckdb_result result{};
  const std::unique_ptr<duckdb_result, void (*)(duckdb_result*)> owner(&result, DUCKDB(destroy_result));
  if (DUCKDB(query)(handles_->connection, sql.c_str(), &result) != DuckDBSuccess) {
    const std::string_view error = DUCKDB(result_error)(&result);
    throw Problem(Fault::Invalid, "duckdb", repair_utf8(error.substr(0, error.find("\n\n"))));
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

void Database::define(const char* name, TextFunction function) {
  const auto call = [](duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector output) {
    static const auto data_of = DUCKDB(string_t_data);
    static const auto length_of = DUCKDB(string_t_length);
    static const auto is_valid = DUCKDB(validity_row_is_valid);
    static const auto assign = DUCKDB(vector_assign_string_element_len);
    const auto apply = reinterpret_cast<TextFunction>(DUCKDB(scalar_function_get_extra_info)(info));
    duckdb_vector input = DUCKDB(data_chunk_get_vector)(chunk, 0);
    auto* texts = static_cast<duckdb_string_t*>(DUCKDB(vector_get_data)(input));
    uint64_t* validity = DUCKDB(vector_get_validity)(input);
    DUCKDB(vector_ensure_validity_writable)(output);
    uint64_t* results = DUCKDB(vector_get_validity)(output);
    for (idx_t row = 0, rows = DUCKDB(data_chunk_get_size)(chunk); row < rows; ++row) {
      if (is_valid(validity, row)) {
        const std::string result = apply({data_of(&texts[row]), length_of(texts[row])});
        assign(output, row, result.data(), result.size());
      } else {
        results[row / 64] &= ~(uint64_t{1} << row % 64);
      }
    }
  };
  duckdb_scalar_function definition = DUCKDB(create_scalar_function)();
  duckdb_logical_type text = DUCKDB(create_logical_type)(DUCKDB_TYPE_VARCHAR);
  DUCKDB(scalar_function_set_name)(definition, name);
  DUCKDB(scalar_function_add_parameter)(definition, text);
  DUCKDB(scalar_function_set_return_type)(definition, text);
  DUCKDB(scalar_function_set_extra_info)(definition, reinterpret_cast<void*>(function), nullptr);
  DUCKDB(scalar_function_set_function)(definition, call);
  const duckdb_state state = DUCKDB(register_scalar_function)(handles_->connection, definition);
  DUCKDB(destroy_logical_type)(&text);
  DUCKDB(destroy_scalar_function)(&definition);
  if (state != DuckDBSuccess)
    throw Problem(Fault::Internal, "duckdb", fmt::format("DuckDB refused the function {}", name));
}

std::string literal(std::string_view text) {
  return "'" + absl::StrReplaceAll(as_absl(text), {{"'", "''"}}) + "'";
}

std::string decimal_sql(std::string_view text) {
  // DuckDB takes microseconds to read text into 128 bits, and most numbers fit in 64.
  return fmt::format(
      "coalesce(try_cast({0} AS DECIMAL(18,9))::DECIMAL(38,9), try_cast({0} AS DECIMAL(38,9)))", text);
}

}  // namespace skua::duckdb

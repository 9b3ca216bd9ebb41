#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace skua::duckdb {

/// A DuckDB database in memory, which loads no extension and spills to $TMPDIR. The library is loaded when
/// the first one is made, so a process that needs none pays nothing for it. Every function throws a Problem.
class Database {
 public:
  Database();
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  /// The rows of a small result, with each value as text.
  std::vector<std::vector<std::string>> query(const std::string& sql);

  using TextFunction = std::string (*)(std::string_view);
  /// Makes a pure function, which must not throw, callable from SQL. It gives NULL for NULL.
  void define(const char* name, TextFunction function);

  /// A `duckdb_connection`, for what api.hpp offers.
  void* connection() const;

 private:
  struct Handles;
  std::unique_ptr<Handles> handles_;
};

/// For SQL: 'text'.
std::string literal(std::string_view text);
/// Reads a VARCHAR expression as a DECIMAL(38,9), or as NULL if it is none.
std::string decimal_sql(std::string_view text);

}  // namespace skua::duckdb

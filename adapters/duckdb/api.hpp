#pragma once

#include <duckdb.h>

// DuckDB's C API, from a library that is loaded on first use. Only the files that adapters/CMakeLists.txt
// names can include this.

namespace skua::duckdb {

/// Throws a Problem (Unsupported) if the library or the function is missing.
void* find_symbol(const char* name);

}  // namespace skua::duckdb

/// A look-up by name, so keep the result where it is called for each row.
#define DUCKDB(function) reinterpret_cast<decltype(&duckdb_##function)>(find_symbol("duckdb_" #function))

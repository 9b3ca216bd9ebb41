#pragma once

#include <string>
#include <string_view>

namespace skua::duckdb {

class Database;

/// The errand that turns an encoded list of paths into one of their parquet::Contents.
std::string read_back(Database& database, std::string_view input);

}  // namespace skua::duckdb

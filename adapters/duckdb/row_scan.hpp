#pragma once

#include "core/ports/parquet.hpp"

namespace skua::duckdb {

class Database;

/// In a file of rows, each follows its length in this many little-endian bytes.
using RowLength = uint32_t;

struct Conversion {
  std::string rows;
  parquet::Columns columns;
  std::string target;

  static void fields(auto& self, auto& archive) { archive(self.rows, self.columns, self.target); }
};

/// How every Parquet file of Skua's is written, as options of COPY. A row group is held in memory, so its
/// bytes are bounded too, which needs `preserve_insertion_order` off.
inline constexpr std::string_view kParquetOptions =
    "FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE_BYTES '32MB'";

/// The errand that carries out an encoded list of Conversions.
std::string write_parquet(Database& database, std::string_view input);

}  // namespace skua::duckdb

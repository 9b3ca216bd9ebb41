#pragma once

#include <filesystem>
#include <span>

#include "core/signals/table.hpp"

namespace skua::duckdb {

/// A SELECT that reads any of a table's files, or none, with all of its columns in their order. A column that
/// a file lacks is null. Times are TIMESTAMPs in UTC. With `file_column`, one more column of that name has
/// the place of the row's file in `paths`, from 0.
std::string select_sql(signals::Which which, const parquet::Columns& columns,
                       std::span<const std::filesystem::path> paths, std::string_view file_column = {});

/// The same files as they are stored, as something to select from.
std::string read_files_sql(std::span<const std::filesystem::path> paths);

}  // namespace skua::duckdb

#pragma once

#include <filesystem>
#include <span>

#include "core/learning/report.hpp"
#include "core/learning/settings.hpp"
#include "core/ports/parquet.hpp"

namespace skua::duckdb {
class Database;
}

// The SQL of the built-in aggregations and reports.

namespace skua::learning {

/// Makes `query_key` and `type_key` callable.
void define_functions(duckdb::Database& database);
/// The errand for statements that call those. Gives the encoded rows of the last.
std::string run_statements(duckdb::Database& database, std::string_view input);

/// A VARCHAR[].
std::string list_of(std::span<const std::string> texts);

/// Each product's prices from each change on, given the SELECT of the catalog's history.
std::string prices_sql(const std::string& catalog);

/// Some of a site's signals.
struct Signals {
  std::string select;
  const parquet::Columns& columns;
};

/// Boils signals down to a Parquet file that depends on no setting, and on no other signals.
std::string roll_up_sql(const Signals& signals, const std::filesystem::path& target);
/// Makes the lines of a Learned from all rollups, of which there must be one.
std::string learn_sql(std::span<const std::filesystem::path> rollups, const Settings& settings, Micros now,
                      const std::filesystem::path& target);

/// How long after a search a click or a purchase can count for it.
inline constexpr Micros kAttribution = 7 * kDay;
/// Gives a row for each Tally, with its members in order.
std::string report_sql(const Signals& signals, const Settings& settings, const ReportRequest& request);

}  // namespace skua::learning

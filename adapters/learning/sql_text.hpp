#pragma once

#include <span>

#include "core/learning/report.hpp"
#include "core/learning/settings.hpp"
#include "core/ports/parquet.hpp"

namespace skua::duckdb {
class Database;
}

// The SQL of the reports, and what they share with the built-in aggregations.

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

/// A parameter is in `params`, unless the site's schema gave it a column before the signal came.
std::string parameter_sql(const Signals& signals, const std::string& name);
/// A number for a signal's shopper. 0 if it names neither a user nor a session.
inline constexpr std::string_view kShopperSql =
    "CASE WHEN user_id <> '' THEN hash(user_id) WHEN session <> '' THEN hash('session', session) ELSE 0 END";

/// How long after a search a click or a purchase can count for it.
inline constexpr Micros kAttribution = 7 * kDay;
/// Gives a row for each Tally, with its members in order.
std::string report_sql(const Signals& signals, const Settings& settings, const ReportRequest& request);

}  // namespace skua::learning

#include "adapters/learning/sql_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "adapters/duckdb/database.hpp"
#include "core/base/archive.hpp"

namespace skua::learning {
namespace {

using duckdb::literal;
using fmt::arg;

/// Signals as reports see them.
constexpr std::string_view kEvents = R"(
  SELECT {shopper} AS shopper,
         nullif(doc_id, '') AS doc_id,
         type_key(type) AS kind, kind IN ('response', 'search', 'query') AS is_search,
         nullif(query_key(query), '') AS text, coalesce(count_i, 1) AS times,
         CASE WHEN fusion_query_id <> '' THEN hash(fusion_query_id) END AS search, id,
         epoch_us(timestamp_tdt) AS time,
         CASE WHEN is_search THEN coalesce(try_cast({hits} AS DOUBLE) = 0, false) ELSE false END AS found_nothing,
         ({experiment})[:1024] AS experiment, ({variant})[:1024] AS variant
  FROM ({signals}) WHERE coalesce(count_i, 1) > 0)";

/// A click or purchase belongs to the search whose id it has, or else to its shopper's last search for its
/// query, or else to the search by which that shopper last came to its item.
constexpr std::string_view kReport = R"(
  CREATE VIEW events AS {events};
  CREATE TABLE searches AS
    SELECT coalesce(search, hash(id)) AS key, max(shopper) AS shopper, min(text) AS text, min(time) AS time,
           bool_or(found_nothing) AS found_nothing, {variants}
    FROM events WHERE is_search AND text IS NOT NULL AND time >= {from} AND time < {to} + {attribution} GROUP BY key;
  CREATE TABLE acts AS
    SELECT shopper, text, doc_id, search, time, times, kind = 'click' AS is_click, list_contains({purchases}, kind) AS bought
    FROM events WHERE NOT is_search AND time >= {from} - 86400e6 AND time < {to} + {attribution};
  WITH by_text AS (
    SELECT a.* REPLACE (s.key AS search) FROM (FROM acts WHERE search IS NULL AND text IS NOT NULL) a
    ASOF JOIN searches s ON a.shopper = s.shopper AND a.text = s.text AND a.time >= s.time
    WHERE a.time - s.time <= {attribution}),
  direct AS (FROM acts WHERE search IS NOT NULL UNION ALL FROM by_text),
  by_item AS (
    SELECT a.* REPLACE (d.search AS search)
    FROM (FROM acts WHERE search IS NULL AND text IS NULL AND bought AND shopper <> 0) a
    ASOF JOIN direct d ON a.shopper = d.shopper AND a.doc_id = d.doc_id AND a.time >= d.time
    WHERE a.time - d.time <= {attribution}),
  outcomes AS (
    SELECT search AS key, sum(times) FILTER (is_click) AS clicks, bool_or(bought) AS converted
    FROM (FROM direct UNION ALL FROM by_item) GROUP BY search),
  shoppers AS (
    SELECT experiment, variant, {query} AS subject, CASE WHEN shopper = 0 THEN key ELSE shopper END AS who,
           count(*) AS n, coalesce(sum(clicks), 0) AS all_clicks, count(*) FILTER (found_nothing) AS e,
           count(clicks) AS c, count(*) FILTER (converted) AS b
    FROM searches LEFT JOIN outcomes USING (key) WHERE time < {to} AND {searches} GROUP BY ALL)
  SELECT experiment, variant, subject, count(*), sum(n), sum(n * n), sum(all_clicks),
         sum(e), sum(e * e), sum(e * n), sum(c), sum(c * c), sum(c * n), sum(b), sum(b * b), sum(b * n)
  FROM shoppers GROUP BY experiment, variant, subject HAVING {rows}
  QUALIFY row_number() OVER (PARTITION BY experiment, variant ORDER BY {rank} DESC, subject) <= {limit}
  ORDER BY experiment, variant, {rank} DESC, subject LIMIT 100000)";

/// A delta has only what changed, and no derived price while that can only repeat `price`.
constexpr std::string_view kPrices = R"(
  WITH told AS (
    SELECT id, time, sequence, entry,
           list_transform(json_extract(coalesce(changes, '{{}}'), ['$.price', '$.effective_price', '$.min_price']),
                          lambda given: coalesce(given::VARCHAR, CASE WHEN op <> 'upsert' THEN 'null' END)) AS news
    FROM ({}) WHERE item_type = 'product')
  SELECT id, time, try_cast(last_value(news[1] IGNORE NULLS) OVER past AS DECIMAL(38, 9)) AS price,
         coalesce(try_cast(last_value(news[2] IGNORE NULLS) OVER past AS DECIMAL(38, 9)), price) AS effective_price,
         coalesce(try_cast(last_value(news[3] IGNORE NULLS) OVER past AS DECIMAL(38, 9)), effective_price) AS min_price
  FROM told WHERE list_count(news) > 0
  WINDOW past AS (PARTITION BY id ORDER BY time, sequence, entry)
  QUALIFY lead(time) OVER past IS DISTINCT FROM time)";

std::string events_sql(const Signals& signals) {
  return fmt::format(kEvents, arg("signals", signals.select), arg("shopper", kShopperSql),
                     arg("hits", parameter_sql(signals, "hits")),
                     arg("experiment", parameter_sql(signals, "experiment")),
                     arg("variant", parameter_sql(signals, "variant")));
}

}  // namespace

void define_functions(duckdb::Database& database) {
  database.define("query_key", query_key);
  database.define("type_key", type_key);
}

std::string run_statements(duckdb::Database& database, std::string_view input) {
  define_functions(database);
  return encode(database.query(std::string(input)));
}

std::string list_of(std::span<const std::string> texts) {
  std::vector<std::string> literals;
  std::ranges::transform(texts, std::back_inserter(literals), literal);
  return fmt::format("[{}]", fmt::join(literals, ", "));
}

std::string prices_sql(const std::string& catalog) { return fmt::format(kPrices, catalog); }

std::string parameter_sql(const Signals& signals, const std::string& name) {
  std::string in_params = fmt::format("json_extract_string(params, '$.{}')", name);
  if (std::ranges::count(signals.columns, name, &parquet::Column::name) == 0) return in_params;
  return fmt::format("coalesce({}::VARCHAR, {})", name, in_params);
}

std::string report_sql(const Signals& signals, const Settings& settings, const ReportRequest& request) {
  using Kind = ReportRequest::Kind;
  std::string searches = request.by_variant ? "variant <> ''" : "true";
  if (!request.experiment.empty()) searches += " AND experiment = " + literal(request.experiment);
  std::string rows = request.kind == Kind::NoResults ? "sum(e) > 0" : "true";
  if (request.kind == Kind::NoClicks) {
    rows = "sum(c) = 0 AND sum(e) < sum(n)";
    // A click that fits no search still shows that its query gets clicks, but not in which variant.
    if (!request.by_variant) {
      rows += fmt::format(
          " AND subject NOT IN (SELECT text FROM acts WHERE is_click AND text IS NOT NULL AND time BETWEEN "
          "{} AND {})",
          request.from, request.to);
    }
  }
  const std::string_view variants =
      request.by_variant ? "coalesce(min(experiment), '') AS experiment, min(variant) AS variant"
                         : "'' AS experiment, '' AS variant";
  return fmt::format(kReport, arg("events", events_sql(signals)), arg("variants", variants),
                     arg("from", request.from), arg("to", request.to), arg("attribution", kAttribution),
                     arg("purchases", list_of(settings.purchase_types)),
                     arg("query", request.kind == Kind::Rates ? "''" : "text"), arg("searches", searches),
                     arg("rows", rows), arg("rank", request.kind == Kind::NoResults ? "sum(e)" : "sum(n)"),
                     arg("limit", request.limit));
}

}  // namespace skua::learning

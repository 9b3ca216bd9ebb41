#include "adapters/learning/sql_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "adapters/duckdb/database.hpp"
#include "core/base/archive.hpp"

namespace skua::learning {
namespace {

using duckdb::literal;
using fmt::arg;

/// Signals as reports see them. DuckDB works out only the columns that are used.
constexpr std::string_view kEvents = R"(
  SELECT {shopper} AS shopper, doc_id, query,
         type_key(type) AS kind, kind IN ('response', 'search', 'query') AS is_search, coalesce(count_i, 1) AS times,
         CASE WHEN fusion_query_id <> '' THEN hash(fusion_query_id) END AS search, id,
         epoch_us(timestamp_tdt) AS time, coalesce(try_cast({hits} AS DOUBLE) = 0, false) AS found_nothing,
         ({experiment})[:1024] AS experiment, ({variant})[:1024] AS variant
  FROM ({signals}) WHERE coalesce(count_i, 1) > 0)";

/// A click or purchase belongs to the search whose id it has, or else to its shopper's last search for its
/// query, or else to the search by which that shopper last came to its item. An ASOF JOIN sorts all that it
/// is given, so each gets only the rows that can match.
constexpr std::string_view kAttributed = R"(
  searches AS MATERIALIZED (
    SELECT coalesce(search, hash(id)) AS key, max(shopper) AS shopper, max(query_key(query)) AS text,
           min(time) AS time, bool_or(found_nothing) AS found_nothing, {variants}
    FROM events WHERE is_search AND query <> '' AND time >= {from} AND time < {to} + {attribution}
    GROUP BY key HAVING text <> ''),
  acts AS MATERIALIZED (
    SELECT search, time, shopper, CASE WHEN kind = 'click' THEN times END AS clicks,
           list_contains({purchases}, kind) AS bought,
           CASE WHEN query <> '' AND (search IS NULL OR {needs_all_texts}) THEN query_key(query) ELSE '' END AS text,
           CASE WHEN shopper <> 0 AND doc_id <> '' THEN hash(shopper, doc_id) END AS visit
    FROM events WHERE NOT is_search AND time >= {from} - 86400e6 AND time < {to} + {attribution}),
  with_text AS MATERIALIZED (SELECT *, hash(shopper, text) AS asked FROM acts WHERE search IS NULL AND text <> ''),
  by_text AS MATERIALIZED (
    SELECT s.key AS search, a.time, clicks, bought, visit FROM with_text a
    ASOF JOIN (SELECT key, time, hash(shopper, text) AS asked FROM searches
               WHERE asked IN (SELECT asked FROM with_text)) s ON a.asked = s.asked AND a.time >= s.time
    WHERE a.time - s.time <= {attribution}),
  direct AS NOT MATERIALIZED (
    SELECT search, time, clicks, bought, visit FROM acts WHERE search IS NOT NULL UNION ALL FROM by_text),
  with_item AS MATERIALIZED (
    SELECT time, clicks, visit FROM acts WHERE search IS NULL AND text = '' AND bought AND visit IS NOT NULL),
  attributed AS (
    SELECT search, clicks, bought FROM direct
    UNION ALL
    SELECT d.search, a.clicks, true FROM with_item a
    ASOF JOIN (FROM direct WHERE visit IN (SELECT visit FROM with_item)) d ON a.visit = d.visit AND a.time >= d.time
    WHERE a.time - d.time <= {attribution}))";

/// The searches alone tell which rows can be in the report, and only those are tallied.
constexpr std::string_view kReport = R"(
  WITH events AS NOT MATERIALIZED ({events}), {attributed},
  counted AS NOT MATERIALIZED (
    SELECT * EXCLUDE (text, time), {query} AS subject FROM searches WHERE time < {to} AND {searches}),
  candidates AS (
    SELECT experiment, variant, subject, count(*) FILTER ({ranked}) AS weight FROM counted GROUP BY ALL HAVING weight > 0),
  leaders AS (
    FROM candidates
    QUALIFY row_number() OVER (PARTITION BY experiment, variant ORDER BY weight DESC, subject) <= {leaders}),
  chosen AS MATERIALIZED (FROM counted SEMI JOIN leaders USING (experiment, variant, subject)),
  outcomes AS (
    SELECT search AS key, sum(clicks::DOUBLE) AS clicks, bool_or(bought) AS converted
    FROM attributed WHERE search IN (SELECT key FROM chosen) GROUP BY search),
  shoppers AS (
    SELECT experiment, variant, subject, CASE WHEN shopper = 0 THEN key ELSE shopper END AS who,
           count(*) AS n, coalesce(sum(clicks), 0) AS all_clicks, count(*) FILTER (found_nothing) AS e,
           count(clicks) AS c, count(*) FILTER (converted) AS b
    FROM chosen LEFT JOIN outcomes USING (key) GROUP BY ALL)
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
    FROM ({catalog}) WHERE item_type = 'product'),
  carried AS (
    SELECT id, time, nullif(last_value(news[1] IGNORE NULLS) OVER past, 'null') AS own,
           nullif(last_value(news[2] IGNORE NULLS) OVER past, 'null') AS effective,
           nullif(last_value(news[3] IGNORE NULLS) OVER past, 'null') AS lowest
    FROM told WHERE list_count(news) > 0
    WINDOW past AS (PARTITION BY id ORDER BY time, sequence, entry)
    QUALIFY lead(time) OVER past IS DISTINCT FROM time)
  SELECT id, time, {own} AS price, coalesce({effective}, price) AS effective_price,
         coalesce({lowest}, effective_price) AS min_price
  FROM carried)";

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

std::string prices_sql(const std::string& catalog) {
  using duckdb::decimal_sql;
  return fmt::format(kPrices, arg("catalog", catalog), arg("own", decimal_sql("own")),
                     arg("effective", decimal_sql("effective")), arg("lowest", decimal_sql("lowest")));
}

std::string parameter_sql(const Signals& signals, const std::string& name) {
  std::string in_params = fmt::format("json_extract_string(params, '$.{}')", name);
  if (std::ranges::count(signals.columns, name, &parquet::Column::name) == 0) return in_params;
  return fmt::format("coalesce({}::VARCHAR, {})", name, in_params);
}

std::string report_sql(const Signals& signals, const Settings& settings, const ReportRequest& request) {
  using Kind = ReportRequest::Kind;
  std::string searches = request.by_variant ? "variant <> ''" : "true";
  if (!request.experiment.empty()) searches += " AND experiment = " + literal(request.experiment);
  const bool is_unclicked = request.kind == Kind::NoClicks;
  std::string rows = is_unclicked ? "sum(c) = 0 AND sum(e) < sum(n)" : "true";
  // A click that fits no search still shows that its query gets clicks, but not in which variant.
  const bool needs_all_texts = is_unclicked && !request.by_variant;
  if (needs_all_texts) {
    searches +=
        fmt::format(" AND text NOT IN (SELECT text FROM acts WHERE clicks > 0 AND time BETWEEN {} AND {})",
                    request.from, request.to);
  }
  const std::string_view variants =
      request.by_variant ? "coalesce(min(experiment), '') AS experiment, min(variant) AS variant"
                         : "'' AS experiment, '' AS variant";
  const std::string attributed =
      fmt::format(kAttributed, arg("variants", variants), arg("from", request.from), arg("to", request.to),
                  arg("attribution", kAttribution), arg("purchases", list_of(settings.purchase_types)),
                  arg("needs_all_texts", needs_all_texts));
  const bool is_unfound = request.kind == Kind::NoResults;
  return fmt::format(kReport, arg("events", events_sql(signals)), arg("attributed", attributed),
                     arg("to", request.to), arg("query", request.kind == Kind::Rates ? "''" : "text"),
                     arg("searches", searches), arg("ranked", is_unfound ? "found_nothing" : "true"),
                     arg("leaders", is_unclicked ? size_t{INT64_MAX} : request.limit), arg("rows", rows),
                     arg("rank", is_unfound ? "sum(e)" : "sum(n)"), arg("limit", request.limit));
}

}  // namespace skua::learning

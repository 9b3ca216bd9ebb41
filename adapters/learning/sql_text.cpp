#include "adapters/learning/sql_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "adapters/duckdb/database.hpp"
#include "adapters/duckdb/table_sql.hpp"
#include "core/base/archive.hpp"

namespace skua::learning {
namespace {

using duckdb::literal;
using fmt::arg;

/// Signals as learning sees them. `shopper` is 0 for those that name neither a user nor a session.
/// An id longer than 1 KiB is left out, or one page's signals would swell what every search reads.
constexpr std::string_view kEvents = R"(
  SELECT CASE WHEN user_id <> '' THEN hash(user_id) WHEN session <> '' THEN hash('session', session) ELSE 0 END
           AS shopper,
         CASE WHEN strlen(user_id) BETWEEN 1 AND 1024 THEN user_id END AS user_id,
         CASE WHEN strlen(doc_id) BETWEEN 1 AND 1024 THEN doc_id END AS doc_id,
         type_key(type) AS kind, kind IN ('response', 'search', 'query') AS is_search,
         nullif(query_key(query), '') AS text, coalesce(count_i, 1) AS times,
         CASE WHEN fusion_query_id <> '' THEN hash(fusion_query_id) END AS search, id,
         epoch_us(timestamp_tdt) AS time,
         CASE WHEN is_search THEN coalesce(try_cast({hits} AS DOUBLE) = 0, false) ELSE false END AS found_nothing,
         ({experiment})[:1024] AS experiment, ({variant})[:1024] AS variant
  FROM ({signals}) WHERE coalesce(count_i, 1) > 0)";

/// A signal keeps its search only if it may need that to learn its query or its shopper.
constexpr std::string_view kRollUp = R"(
  COPY (SELECT shopper, user_id, kind, is_search, found_nothing, text, doc_id,
               CASE WHEN is_search OR text IS NULL OR shopper = 0 THEN search END AS link,
               sum(times)::DOUBLE AS times, max(time) AS time
        FROM ({events}) WHERE text IS NOT NULL OR doc_id IS NOT NULL
        GROUP BY shopper, user_id, kind, is_search, found_nothing, text, doc_id, link, time // 86400000000)
  TO {target} (FORMAT parquet, USE_TMP_FILE false))";

/// Texts go by their hashes until the end, which keeps the working set small. Only what can spill to disk
/// is used: no list or string aggregates, and not the optimiser's heaps for the top rows of each group.
constexpr std::string_view kLearn = R"(
  SET preserve_insertion_order = false;
  SET disabled_optimizers = 'top_n_window_elimination';
  CREATE VIEW rollups AS FROM {rollups};
  CREATE MACRO decay(moment, half_life) AS pow(0.5, least(greatest({now} - moment, 0) / 86400e6 / half_life, 500));
  CREATE TABLE weights AS
    SELECT unnest({types}) AS kind, unnest({weights}::DOUBLE[]) AS weight, list_contains({purchases}, kind) AS bought;
  CREATE VIEW acts AS FROM rollups JOIN weights USING (kind) WHERE doc_id IS NOT NULL AND weight > 0;
  CREATE TABLE items AS SELECT hash(doc_id) AS item, doc_id FROM (SELECT DISTINCT doc_id FROM acts);
  CREATE TABLE entries (list VARCHAR, key VARCHAR, id VARCHAR, score DOUBLE);
  INSERT INTO entries VALUES ('m', '', '', {max_boost});

  -- What each shopper did with each item. Repeats add less and less, and so do signals from nobody known.
  CREATE TABLE votes AS
    WITH searches AS (
      SELECT link, min(text) AS text, max(shopper) AS shopper FROM rollups
      WHERE is_search AND link IN (SELECT link FROM acts) GROUP BY link),
    summed AS (
      SELECT coalesce(nullif(a.shopper, 0), s.shopper, 0) AS who, hash(doc_id) AS item,
             CASE WHEN coalesce(a.text, s.text) IS NOT NULL THEN hash(coalesce(a.text, s.text)) END AS asked,
             weight, bought, max(time) AS latest, sum(times * decay(time, {half_life})) AS faded
      FROM acts a LEFT JOIN searches s USING (link) GROUP BY ALL)
    SELECT who AS shopper, item, asked, bought, latest AS time,
           weight * CASE WHEN who = 0 THEN 1 + ln(repeats) ELSE {cap} * repeats / (repeats + {cap} - 1) END AS strength
    FROM (SELECT *, faded / decay(latest, {half_life}) AS repeats FROM summed);

  -- A signal with no query counts for the one by which that shopper last came to the item.
  INSERT INTO entries
    WITH last_asked AS (
      SELECT shopper, item, arg_max(asked, (time, asked)) AS asked, max(time) AS time
      FROM votes SEMI JOIN (FROM votes WHERE asked IS NULL AND shopper <> 0) USING (shopper, item)
      WHERE asked IS NOT NULL GROUP BY ALL),
    strongest AS (
      SELECT asked, item, shopper, max(strength * decay(time, {half_life})) AS score
      FROM (SELECT asked, item, shopper, strength, time FROM votes WHERE asked IS NOT NULL
            UNION ALL
            SELECT l.asked, item, shopper, strength, v.time FROM votes v JOIN last_asked l USING (shopper, item)
            WHERE v.asked IS NULL AND v.time - l.time BETWEEN 0 AND {attribution})
      GROUP BY ALL),
    best AS (
      SELECT asked, item, sum(score) AS total FROM strongest GROUP BY asked, item
      QUALIFY row_number() OVER (PARTITION BY asked ORDER BY total DESC, item) <= 100)
    SELECT 'q', text, doc_id, total
    FROM best JOIN items USING (item) JOIN (SELECT DISTINCT text FROM rollups) ON asked = hash(text);

  CREATE TABLE interests AS
    SELECT shopper, item, bool_or(bought) AS bought, max(time) AS latest,
           max(strength * decay(time, {half_life})) AS score, max(strength * decay(time, {trending})) AS heat
    FROM votes GROUP BY shopper, item;
  DROP TABLE votes;

  INSERT INTO entries
    SELECT 't', '', doc_id, total
    FROM (SELECT item, sum(heat) AS total FROM interests GROUP BY item ORDER BY total DESC, item LIMIT 1000)
    JOIN items USING (item);

  CREATE TABLE recent AS
    SELECT shopper, item, score, decay(latest, {half_life}) AS freshness,
           row_number() OVER (PARTITION BY shopper ORDER BY latest DESC, item) AS place
    FROM interests WHERE shopper <> 0 QUALIFY place <= 50;
  CREATE TABLE baskets AS
    SELECT shopper, item, decay(latest, {half_life}) AS freshness,
           row_number() OVER (PARTITION BY shopper ORDER BY latest DESC, item) AS place
    FROM interests WHERE shopper <> 0 AND bought QUALIFY place <= 20;
  DROP TABLE interests;

  INSERT INTO entries
    SELECT 'u', user_id, doc_id, score FROM recent JOIN items USING (item)
    JOIN (SELECT DISTINCT shopper, user_id FROM rollups WHERE user_id IS NOT NULL) USING (shopper);

  -- A shopper gives a pair once. Dividing by the items' own popularity keeps best sellers from going with all.
  -- For an item that many know, what only one of them did is chance.
  CREATE MACRO together(letter, source, reach) AS TABLE
    WITH pairs AS (
      SELECT least(a.item, b.item) AS one, greatest(a.item, b.item) AS other, sum(b.freshness) AS shared,
             count(*) > 1 AS is_repeated
      FROM (SELECT shopper, item, place + step AS place FROM query_table(source), range(1, reach + 1) steps(step)) a
      JOIN query_table(source) b USING (shopper, place) GROUP BY one, other),
    totals AS (SELECT item, sqrt(sum(freshness) + 5) AS size, count(*) < 10 AS is_rare FROM query_table(source) GROUP BY item),
    scored AS (
      SELECT unnest([one, other]) AS subject, unnest([other, one]) AS item, shared / x.size / y.size AS score,
             is_repeated OR unnest([x.is_rare, y.is_rare]) AS counts
      FROM pairs JOIN totals x ON x.item = one JOIN totals y ON y.item = other
      WHERE is_repeated OR x.is_rare OR y.is_rare),
    best AS (FROM scored WHERE counts QUALIFY row_number() OVER (PARTITION BY subject ORDER BY score DESC, item) <= 30)
    SELECT letter, s.doc_id, i.doc_id, score FROM best JOIN items i USING (item) JOIN items s ON s.item = subject;
  INSERT INTO entries FROM together('v', 'recent', 5);
  INSERT INTO entries FROM together('b', 'baskets', 19);

  -- All who name no shopper count as one, so no query becomes public by being repeated.
  INSERT INTO entries
    SELECT 'p', text, '', sum(decay(latest, {half_life})) AS total
    FROM (SELECT text, shopper, max(time) AS latest FROM rollups
          WHERE text IS NOT NULL AND NOT found_nothing GROUP BY ALL)
    GROUP BY text HAVING count(*) >= {min_shoppers} ORDER BY total DESC, text LIMIT 20000;

  SET preserve_insertion_order = true;
  COPY (SELECT list || lower(hex(key)) || ' ' || lower(hex(id)) || ' ' || printf('%.6g', score)
        FROM (FROM entries ORDER BY list, key, score DESC, id))
  TO {target} (FORMAT csv, HEADER false, USE_TMP_FILE false))";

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

/// A parameter is in `params`, unless the site's schema gave it a column before the signal came.
std::string parameter(const Signals& signals, const std::string& name) {
  std::string in_params = fmt::format("json_extract_string(params, '$.{}')", name);
  if (std::ranges::count(signals.columns, name, &parquet::Column::name) == 0) return in_params;
  return fmt::format("coalesce({}::VARCHAR, {})", name, in_params);
}

std::string events_sql(const Signals& signals) {
  return fmt::format(kEvents, arg("signals", signals.select), arg("hits", parameter(signals, "hits")),
                     arg("experiment", parameter(signals, "experiment")),
                     arg("variant", parameter(signals, "variant")));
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

std::string roll_up_sql(const Signals& signals, const std::filesystem::path& target) {
  return fmt::format(kRollUp, arg("events", events_sql(signals)), arg("target", literal(target.string())));
}

std::string learn_sql(std::span<const std::filesystem::path> rollups, const Settings& settings, Micros now,
                      const std::filesystem::path& target) {
  std::vector<std::string> types;
  std::vector<double> weights;
  for (const auto& [type, weight] : settings.weights) {
    types.push_back(type);
    weights.push_back(weight);
  }
  return fmt::format(kLearn, arg("rollups", duckdb::read_files_sql(rollups)), arg("now", now),
                     arg("types", list_of(types) + "::VARCHAR[]"),
                     arg("weights", fmt::format("[{}]", fmt::join(weights, ", "))),
                     arg("purchases", list_of(settings.purchase_types)),
                     arg("half_life", settings.half_life_days),
                     arg("trending", settings.trending_half_life_days), arg("cap", settings.repeat_cap),
                     arg("max_boost", settings.max_boost), arg("min_shoppers", settings.min_shoppers),
                     arg("attribution", kAttribution), arg("target", literal(target.string())));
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

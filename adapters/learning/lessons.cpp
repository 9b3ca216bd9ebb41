#include "adapters/learning/lessons.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

#include "adapters/duckdb/database.hpp"
#include "adapters/learning/sql_text.hpp"
#include "core/base/archive.hpp"
#include "core/signals/signal.hpp"

// Each result is a sum over shoppers of what each of them gives, which follows from their own signals alone.
// So a lesson takes away what the shoppers with new signals gave before, adds what they give now, and ranks
// again only the lists whose sums it changed. Scores are as they stand at the epoch: all fade alike, so time
// changes no sum and no order.
//
// Only what can spill to disk is used: no list or string aggregates, and not the optimiser's heaps for the
// top rows of each group.

namespace skua::learning {
namespace {

using duckdb::literal;
using fmt::arg;

/// Texts go by numbers, which depend on the order of arrival. `tie` does not, and settles the order of
/// equals.
///
/// An event's `unit` is its shopper. Those of nobody known are parted by item, or else by query, and have
/// negative units. `lesson` is the one that wrote the row. `due` is a time that had not come then.
constexpr std::string_view kOpen = R"(
  SET preserve_insertion_order = false;
  SET disabled_optimizers = 'top_n_window_elimination';
  ATTACH {memory} AS kept (STORAGE_VERSION 'v1.4.0'); USE kept;
  CREATE TABLE IF NOT EXISTS items (item INT, name VARCHAR, tie UBIGINT);
  CREATE TABLE IF NOT EXISTS queries (asked INT, name VARCHAR, tie UBIGINT);
  CREATE TABLE IF NOT EXISTS shoppers (shopper INT, key UBIGINT, name VARCHAR);
  CREATE TABLE IF NOT EXISTS events (
    id UBIGINT, lesson INT, link UBIGINT, lacks_shopper BOOL, lacks_query BOOL, is_search BOOL, due BIGINT,
    unit INT, item INT, asked INT, suggests BOOL, weight FLOAT, bought BOOL, times INT, time BIGINT);
  CREATE TEMP MACRO worth(moment, half_life) AS pow(2, greatest((moment - {epoch}) / 86400e6 / half_life, -500));
  CREATE TEMP MACRO rounded(score) AS round(ln(greatest(score, 1e-300)), 9);
  CREATE TEMP MACRO unit_of(shopper, item, asked) AS coalesce(shopper, -2 * item, 1 - 2 * asked, 0);
  CREATE TEMP VIEW given AS
    SELECT hash(id, epoch_us(timestamp_tdt)) AS key, epoch_us(timestamp_tdt) AS sent, {shopper} AS who,
           type, query, doc_id, user_id, fusion_query_id, coalesce(count_i, 1) AS times, {hits} AS hits,
           CASE WHEN contains(params, '"{surplus}"') THEN json_exists(params, '$.{surplus}') ELSE false END AS is_surplus
    FROM ({signals}))";

constexpr std::string_view kAllAreNew = "CREATE TEMP VIEW fresh AS FROM given";
constexpr std::string_view kFindNew = R"(
  CREATE TEMP TABLE unseen AS
    SELECT key FROM given ANTI JOIN (SELECT id AS key FROM events WHERE time >= {since}) USING (key);
  CREATE TEMP TABLE fresh AS FROM given SEMI JOIN unseen USING (key))";

/// A name longer than 1 KiB is left out, or one page's signals would swell what every search reads.
constexpr std::string_view kTakeIn = R"(
  INSERT INTO items
    SELECT (SELECT count(*) FROM items) + row_number() OVER (), name, hash(name)
    FROM (SELECT DISTINCT doc_id AS name FROM fresh) ANTI JOIN items USING (name) WHERE strlen(name) BETWEEN 1 AND 1024;
  CREATE TEMP TABLE spellings AS
    SELECT query, query_key(query) AS name FROM (SELECT DISTINCT query FROM fresh WHERE strlen(query) <= 1024);
  INSERT INTO queries
    SELECT (SELECT count(*) FROM queries) + row_number() OVER (), name, hash(name)
    FROM (SELECT DISTINCT name FROM spellings) ANTI JOIN queries USING (name) WHERE name <> '';
  INSERT INTO shoppers
    SELECT (SELECT count(*) FROM shoppers) + row_number() OVER (), key, name
    FROM (SELECT DISTINCT who AS key, CASE WHEN strlen(user_id) BETWEEN 1 AND 1024 THEN user_id END AS name FROM fresh)
    ANTI JOIN shoppers USING (key) WHERE key <> 0;
  CREATE TEMP TABLE kinds AS
    SELECT type, kind IN ('response', 'search', 'query') AS is_search, weight, list_contains({purchases}, kind) AS bought
    FROM (SELECT type, type_key(type) AS kind FROM (SELECT DISTINCT type FROM fresh))
    LEFT JOIN (SELECT unnest({types}) AS kind, unnest({weights}) AS weight) USING (kind);

  INSERT INTO events
    SELECT key, {lesson},
           CASE WHEN fusion_query_id <> '' AND (is_search OR asked IS NULL OR shopper IS NULL) THEN hash(fusion_query_id) END,
           shopper IS NULL, asked IS NULL, is_search, CASE WHEN sent > {now} THEN sent END,
           unit_of(shopper, item, asked), item, asked,
           counts AND asked IS NOT NULL AND (shopper IS NOT NULL OR item IS NULL AND is_search)
             AND CASE WHEN is_search THEN try_cast(hits AS DOUBLE) IS DISTINCT FROM 0 ELSE true END,
           CASE WHEN counts AND item IS NOT NULL THEN coalesce(weight, 0) ELSE 0 END, bought, times, least(sent, {now})
    FROM (SELECT n.*, item, asked, shopper, k.* EXCLUDE (type), times > 0 AND NOT is_surplus AS counts
          FROM fresh n LEFT JOIN kinds k USING (type) LEFT JOIN items i ON i.name = doc_id
          LEFT JOIN (FROM spellings JOIN queries USING (name)) q USING (query) LEFT JOIN shoppers s ON s.key = who))";

/// A signal takes the query or the shopper that it lacks from its search, whichever of the two came first.
/// One from the future counts as of now.
constexpr std::string_view kRevise = R"(
  CREATE TEMP VIEW needy AS SELECT rowid AS place, * FROM events WHERE link IS NOT NULL AND NOT is_search AND weight > 0;
  CREATE TEMP TABLE outdated AS
    SELECT rowid AS place, * FROM events WHERE due > 0 AND lesson < {lesson}
    UNION ALL FROM needy WHERE lesson = {lesson}
    UNION ALL FROM needy SEMI JOIN (SELECT link FROM events WHERE lesson = {lesson} AND is_search) USING (link)
              WHERE lesson < {lesson} AND due IS NULL;
  CREATE TEMP TABLE revised AS
    WITH searches AS (
      SELECT link, arg_min(asked, id) AS query, arg_min(CASE WHEN unit > 0 THEN unit END, id) AS shopper
      FROM events SEMI JOIN (FROM outdated WHERE NOT is_search AND weight > 0) USING (link) WHERE is_search GROUP BY link)
    SELECT o.* EXCLUDE (place) REPLACE (
             {lesson} AS lesson, CASE WHEN due > {now} THEN due END AS due,
             CASE WHEN due IS NULL THEN time ELSE least(due, {now}) END AS time,
             CASE WHEN lacks_shopper THEN unit_of(shopper, item, asked) ELSE unit END AS unit,
             CASE WHEN lacks_query THEN query ELSE asked END AS asked)
    FROM outdated o LEFT JOIN searches s ON s.link = CASE WHEN NOT is_search AND weight > 0 THEN o.link END)";
constexpr std::string_view kStoreRevised = R"(
  DELETE FROM events WHERE rowid IN (SELECT place FROM outdated);
  INSERT INTO events FROM revised)";

/// `basis` has the events of the units in question: as they are, with the sign 1, and as they were, with -1.
constexpr std::string_view kWholeBasis = "CREATE TEMP VIEW basis AS SELECT 1::TINYINT AS sign, * FROM events";
constexpr std::string_view kChangedBasis = R"(
  CREATE TEMP TABLE units AS
    SELECT unit FROM events WHERE lesson = {lesson} UNION SELECT unit FROM outdated UNION SELECT unit FROM revised;
  CREATE TEMP TABLE former AS
    SELECT rowid AS place, unit, item, asked, suggests, weight, bought, times, time
    FROM events SEMI JOIN units USING (unit) WHERE lesson < {lesson};
  CREATE TEMP VIEW basis AS
    SELECT -1::TINYINT AS sign, * EXCLUDE (place) FROM former
    UNION ALL SELECT 1::TINYINT, * EXCLUDE (place) FROM former ANTI JOIN outdated USING (place)
    UNION ALL SELECT 1::TINYINT, unit, item, asked, suggests, weight, bought, times, time FROM events WHERE lesson = {lesson})";

/// What each shopper did with each item. Repeats add less and less, and so do signals from nobody known.
constexpr std::string_view kVotes = R"(
  CREATE TEMP TABLE votes AS
    SELECT sign, unit, item, asked, bought, latest AS time,
           weight * CASE WHEN unit < 0 THEN 1 + ln(repeats) ELSE {cap} * repeats / (repeats + {cap} - 1) END AS strength
    FROM (SELECT sign, unit, item, asked, weight, bought, max(time) AS latest,
                 sum(times * worth(time, {half_life})) / worth(latest, {half_life}) AS repeats
          FROM basis WHERE weight > 0 GROUP BY sign, unit, item, asked, weight, bought))";

// Each of the next four gives terms of a table of sums: (sign, key, item, score).

/// A signal with no query counts for the one by which that shopper last came to the item.
constexpr std::string_view kChosen = R"(
  WITH last_asked AS (
    SELECT sign, unit, item, arg_max(asked, time::HUGEINT * 4294967296 + tie % 4294967296) AS asked, max(time) AS time
    FROM votes SEMI JOIN (FROM votes WHERE asked IS NULL AND unit > 0) USING (sign, unit, item) JOIN queries USING (asked)
    GROUP BY ALL)
  SELECT sign, asked AS key, item, max(strength * worth(time, {half_life})) AS score
  FROM (SELECT sign, unit, asked, item, strength, time FROM votes WHERE asked IS NOT NULL
        UNION ALL
        SELECT sign, unit, l.asked, item, strength, v.time FROM votes v JOIN last_asked l USING (sign, unit, item)
        WHERE v.asked IS NULL AND v.time - l.time BETWEEN 0 AND {attribution})
  GROUP BY sign, unit, asked, item)";

/// All who name no shopper count as one, so no query becomes public by being repeated.
constexpr std::string_view kPopular = R"(
  SELECT sign, 0 AS key, asked AS item, worth(max(time), {half_life}) AS score FROM basis WHERE suggests
  GROUP BY sign, unit, asked)";

constexpr std::string_view kTotals = R"(
  SELECT sign, ascii('t') AS key, item, heat AS score FROM interests
  UNION ALL SELECT sign, ascii('v'), item, freshness FROM recent
  UNION ALL SELECT sign, ascii('b'), item, freshness FROM baskets)";

/// A shopper gives a pair once.
constexpr std::string_view kPairs = R"(
  SELECT sign, least(a.item, b.item) AS key, greatest(a.item, b.item) AS item, b.freshness AS score
  FROM (SELECT sign, unit, item, place + step AS place FROM {source}, range(1, {reach} + 1) steps(step)) a
  JOIN {source} b USING (sign, unit, place))";

constexpr std::string_view kInterests = R"(
  CREATE TEMP TABLE interests AS
    SELECT sign, unit, item, bool_or(bought) AS bought, max(time) AS latest,
           max(strength * worth(time, {half_life})) AS score, max(strength * worth(time, {trending})) AS heat
    FROM votes GROUP BY sign, unit, item;
  DROP TABLE votes;
  CREATE TEMP TABLE recent AS
    SELECT sign, unit, item, score, worth(latest, {half_life}) AS freshness,
           row_number() OVER (PARTITION BY sign, unit ORDER BY latest DESC, tie) AS place
    FROM interests JOIN items USING (item) WHERE unit > 0 QUALIFY place <= 50;
  CREATE TEMP TABLE baskets AS
    SELECT sign, unit, item, worth(latest, {half_life}) AS freshness,
           row_number() OVER (PARTITION BY sign, unit ORDER BY latest DESC, tie) AS place
    FROM interests JOIN items USING (item) WHERE unit > 0 AND bought QUALIFY place <= 20)";

/// A table of sums has a row for each key and item, with the count of its shoppers. NAME_changes has what a
/// lesson added to earlier sums, and NAME_after the rows that it wrote.
constexpr std::string_view kFirstSums = R"(
  CREATE TABLE {name} AS SELECT key, item, sum(score) AS score, count(*)::INT AS n FROM ({terms}) GROUP BY key, item;
  CREATE TEMP VIEW {name}_changes AS FROM {name} LIMIT 0;
  CREATE TEMP VIEW {name}_after AS FROM {name})";
constexpr std::string_view kChangeSums = R"(
  CREATE TEMP TABLE {name}_changes AS
    SELECT key, item, sum(sign * score) AS score, sum(sign)::INT AS n FROM ({terms}) t GROUP BY key, item
    HAVING sum(sign) <> 0 OR abs(sum(sign * t.score)) > 1e-14 * max(t.score);
  CREATE TEMP TABLE {name}_before AS SELECT rowid AS place, * FROM {name} SEMI JOIN {name}_changes USING (key, item);
  DELETE FROM {name} WHERE rowid IN (SELECT place FROM {name}_before);
  CREATE TEMP TABLE {name}_after AS
    SELECT key, item, sum(score) AS score, sum(n)::INT AS n FROM (FROM {name}_changes UNION ALL BY NAME FROM {name}_before)
    GROUP BY key, item HAVING sum(n) > 0;
  INSERT INTO {name} FROM {name}_after)";

// The lists. `subjects` has the keys to write, and `entries` what each of them has now.

constexpr std::string_view kLists = R"(
  CREATE TEMP TABLE subjects (list VARCHAR, key INT);
  CREATE TEMP TABLE entries (list VARCHAR, key INT, item INT, score DOUBLE);
  INSERT INTO subjects SELECT DISTINCT 'q', key FROM chosen{changes};
  INSERT INTO entries
    SELECT 'q', key, item, score FROM chosen SEMI JOIN subjects USING (key) JOIN items USING (item)
    QUALIFY row_number() OVER (PARTITION BY key ORDER BY rounded(score) DESC, tie) <= 100)";

/// For an item that ten know, what only one of them did is chance. That goes for most pairs, so the others
/// are also in NAME_listed, once for each of their items. It may still have those of an item that was rare
/// once.
constexpr std::string_view kPartners = R"(
  CREATE TABLE IF NOT EXISTS {name}_listed AS FROM {name} LIMIT 0;
  CREATE OR REPLACE TEMP MACRO both_ways(pairs) AS TABLE
    SELECT key, item, score, n FROM query_table(pairs) UNION ALL SELECT item, key, score, n FROM query_table(pairs);
  CREATE OR REPLACE TEMP TABLE concerned AS
    SELECT key, t.score, coalesce(t.n, 0) < 10 AS is_rare, is_rare AND coalesce(t.n, 0) - coalesce(c.n, 0) >= 10 AS has_sunk
    FROM (SELECT key FROM both_ways('{name}_changes') UNION SELECT item FROM totals{changes} WHERE key = ascii('{letter}'))
    LEFT JOIN (SELECT item AS key, n, score FROM totals WHERE totals.key = ascii('{letter}')) t USING (key)
    LEFT JOIN (SELECT item AS key, n FROM totals_changes WHERE totals_changes.key = ascii('{letter}')) c USING (key);
  CREATE OR REPLACE TEMP TABLE sunk AS SELECT key FROM concerned WHERE has_sunk;
  CREATE OR REPLACE TEMP TABLE rare AS SELECT key FROM concerned WHERE is_rare AND NOT has_sunk;
  DELETE FROM {name}_listed l USING both_ways('{name}_changes') c WHERE l.key = c.key AND l.item = c.item;
  DELETE FROM {name}_listed WHERE n = 1 AND key IN (FROM sunk);
  INSERT INTO {name}_listed
    FROM both_ways('{name}_after') WHERE n > 1 OR key IN (FROM rare)
    UNION ALL SELECT key, item, score, n FROM {name} SEMI JOIN sunk USING (key) WHERE n = 1
    UNION ALL SELECT item, p.key, score, n FROM {name} p SEMI JOIN sunk ON sunk.key = item WHERE n = 1;

  INSERT INTO subjects SELECT unnest(['{letter}', upper('{letter}')]), key FROM concerned;
  INSERT INTO entries SELECT upper('{letter}'), key, key, score FROM concerned WHERE score IS NOT NULL;
  INSERT INTO entries
    SELECT '{letter}', key, item, l.score FROM {name}_listed l JOIN concerned USING (key) JOIN items USING (item)
    WHERE n > 1 OR is_rare QUALIFY row_number() OVER (PARTITION BY key ORDER BY rounded(l.score) DESC, tie) <= 50)";

/// See Learned for the lines.
constexpr std::string_view kWrite = R"(
  INSERT INTO subjects SELECT DISTINCT 'u', unit FROM recent;
  INSERT INTO entries SELECT 'u', unit, item, score FROM recent WHERE sign = 1;
  CREATE TEMP VIEW lines AS
    SELECT list, CASE list WHEN 'q' THEN q.name WHEN 'u' THEN s.name ELSE k.name END AS subject,
           CASE WHEN list = lower(list) THEN coalesce(i.name, '') ELSE '' END AS id, score
    FROM (FROM entries UNION ALL SELECT list, key, NULL, NULL FROM subjects ANTI JOIN entries USING (list, key) WHERE {lesson} > 1) e
    LEFT JOIN items i USING (item) LEFT JOIN items k ON k.item = CASE WHEN list NOT IN ('q', 'u') THEN e.key END
    LEFT JOIN queries q ON q.asked = CASE WHEN list = 'q' THEN e.key END
    LEFT JOIN shoppers s ON s.shopper = CASE WHEN list = 'u' THEN e.key END WHERE subject IS NOT NULL
    UNION ALL (SELECT 't', '', name, score FROM totals JOIN items USING (item) WHERE key = ascii('t')
               ORDER BY rounded(score) DESC, tie LIMIT 1000)
    UNION ALL (SELECT 'p', '', name, score FROM popular JOIN queries ON asked = item WHERE n >= {min_shoppers}
               ORDER BY rounded(score) DESC, tie LIMIT 20000)
    UNION ALL SELECT unnest(['p', 't']), '', '', NULL;
  SET preserve_insertion_order = true;
  COPY (SELECT list || hex(subject) || ' ' || hex(id) || coalesce(' ' || printf('%.7g', abs(score)), '')
        FROM (FROM lines ORDER BY list, subject, CASE WHEN list <> 'p' THEN rounded(score) END DESC, id))
  TO {target} (FORMAT csv, HEADER false, USE_TMP_FILE false))";

class Classroom {
 public:
  Classroom(duckdb::Database& database, const Lesson& lesson) : database_(database), lesson_(lesson) {
    Settings settings;
    settings.update(JsonDocument(lesson.settings).root());
    std::vector<std::string> types;
    std::vector<double> weights;
    for (const auto& [type, weight] : settings.weights) {
      types.push_back(type);
      weights.push_back(weight);
    }
    define(arg("memory", literal(lesson.memory)), arg("target", literal(lesson.target)),
           arg("signals", lesson.select), arg("shopper", kShopperSql), arg("surplus", signals::kSurplus),
           arg("hits", parameter_sql({lesson.select, lesson.columns}, "hits")), arg("lesson", lesson.number),
           arg("changes", is_first() ? "" : "_changes"), arg("epoch", lesson.epoch), arg("now", lesson.now),
           arg("since", lesson.since), arg("attribution", kAttribution));
    define(arg("types", list_of(types) + "::VARCHAR[]"),
           arg("weights", fmt::format("[{}]::DOUBLE[]", fmt::join(weights, ", "))),
           arg("purchases", list_of(settings.purchase_types) + "::VARCHAR[]"),
           arg("half_life", settings.half_life_days), arg("trending", settings.trending_half_life_days),
           arg("cap", settings.repeat_cap), arg("min_shoppers", settings.min_shoppers));
  }

  Lesson::Result teach() {
    run(kOpen);
    run(is_first() ? kAllAreNew : kFindNew);
    if (!is_first() && !only_adds()) return Lesson::Result::Refused;
    run(kTakeIn);
    run(kRevise);
    run(is_first() ? kWholeBasis : kChangedBasis);
    run(kStoreRevised);
    run(kVotes);
    add_up("chosen", text(kChosen));
    add_up("popular", text(kPopular));
    run(kInterests);
    add_up("totals", text(kTotals));
    run("DROP TABLE interests");
    add_up("viewed", text(kPairs, arg("source", "recent"), arg("reach", 5)));
    add_up("bought", text(kPairs, arg("source", "baskets"), arg("reach", 19)));
    run(kLists);
    run(kPartners, arg("name", "viewed"), arg("letter", 'v'));
    run(kPartners, arg("name", "bought"), arg("letter", 'b'));
    run(kWrite);
    run("CHECKPOINT kept");
    return holds("EXISTS (FROM events WHERE due > 0)") ? Lesson::Result::AwaitsTime : Lesson::Result::Done;
  }

 private:
  bool is_first() const { return lesson_.number == 1; }

  /// Each signal of the table is an event or is fresh, so the count shows whether any event has left it. A
  /// memory that is not the last lesson's, as after a restore, shows too.
  bool only_adds() {
    return holds(fmt::format(
        "count(*) = {} AND count(*) + (SELECT count(*) FROM fresh) = {} AND max(lesson) < {} FROM events",
        lesson_.known, lesson_.total, lesson_.number));
  }

  void add_up(std::string_view name, const std::string& terms) {
    run(is_first() ? kFirstSums : kChangeSums, arg("name", name), arg("terms", terms));
  }

  void define(const auto&... named) { ((values_[named.name] = fmt::to_string(named.value)), ...); }
  /// What is named here stays defined.
  std::string text(std::string_view sql, const auto&... named) {
    define(named...);
    fmt::dynamic_format_arg_store<fmt::format_context> arguments;
    for (const auto& [name, value] : values_) arguments.push_back(arg(name.c_str(), value));
    return fmt::vformat(sql, arguments);
  }
  void run(std::string_view sql, const auto&... named) { database_.query(text(sql, named...)); }
  bool holds(const std::string& condition) { return database_.query("SELECT " + condition)[0][0] == "true"; }

  duckdb::Database& database_;
  const Lesson& lesson_;
  std::map<std::string, std::string> values_;
};

}  // namespace

std::string run_lesson(duckdb::Database& database, std::string_view input) {
  define_functions(database);
  const auto lesson = decode<Lesson>(input);
  return encode(Classroom(database, lesson).teach());
}

}  // namespace skua::learning

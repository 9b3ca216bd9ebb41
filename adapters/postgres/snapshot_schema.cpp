#include "adapters/postgres/snapshot_schema.hpp"

#include <fmt/format.h>
#include "core/base/sql_name.hpp"
#include "core/site/lineage.hpp"

namespace skua::postgres {
namespace {

constexpr int kFormat = 1;
constexpr size_t kIdsAtOnce = 10'000;
/// Rows that were refused together are tried again in this many groups.
constexpr size_t kGroups = 8;

/// Changes when a table is dropped, truncated or restored, and when a column is dropped.
constexpr std::string_view kFingerprint = R"(
  (SELECT string_agg(relname || ':' || relfilenode || ':' ||
                     (SELECT count(*) FROM pg_attribute WHERE attrelid = c.oid AND attisdropped), ' ' ORDER BY relname)
   FROM pg_class c WHERE c.oid IN (SELECT to_regclass(name) FROM unnest(string_to_array($1, ' ')) name)))";

/// Rows for one COPY, all as wide as the widest.
struct Lines {
  std::string text;
  size_t fields = 0;
};

/// Takes rows from the front, up to a bounded number of fields in all.
Lines take_lines(std::span<const Row>& rows) {
  constexpr size_t kMostFields = size_t{4} << 20;
  Lines lines;
  size_t count = 0;
  for (; count < rows.size() && count * std::max(lines.fields, rows[count].fields) <= kMostFields; ++count)
    lines.fields = std::max(lines.fields, rows[count].fields);
  for (const Row& row : rows.first(count)) {
    lines.text.append(row.line);
    for (size_t field = row.fields; field < lines.fields; ++field) lines.text.append("\t\\N");
    lines.text.push_back('\n');
  }
  rows = rows.subspan(count);
  return lines;
}

Lines take_keys(std::span<const Row>& rows, size_t keys) {
  Lines lines{{}, keys};
  for (const Row& row : std::exchange(rows, {})) lines.text.append(row.key()).push_back('\n');
  return lines;
}

/// Whether the first `keys` columns of `t` and `s` are equal.
std::string same_keys(const Table& table, size_t keys) {
  return fmt::format("({}) = ({})", table.list(keys, "t."), table.list(keys, "s."));
}

/// Takes NULLs for equal. IS DISTINCT FROM would become a chain as deep as the table is wide.
std::string rows_differ(const Table& table, std::string_view other) {
  return fmt::format("record_ne(ROW({}), ROW({}))", table.list(std::string::npos, "t."),
                     table.list(std::string::npos, other));
}

}  // namespace

void drop_stages(Connection& db, const std::string& pattern) {
  for (const auto& row : db.run("SELECT name FROM pg_prepared_statements WHERE name ~ $1", {pattern}))
    db.run("DEALLOCATE " + row[0]);
  for (const auto& row : db.run("SELECT relname FROM pg_class WHERE relkind = 'r' AND "
                                "relnamespace = pg_my_temp_schema() AND relname ~ $1",
                                {pattern})) {
    db.run("DROP TABLE pg_temp." + row[0]);
  }
}

Mirror::Copy SnapshotSchema::open(const Schemas& schemas) {
  const std::string cursors = name_ + "._cursor";
  Rows stored;
  if (!db_.value("SELECT to_regclass($1)", {cursors}).empty())
    stored = db_.run(fmt::format("SELECT format, log, sequence, commits, fingerprint FROM {}", cursors));
  if (!stored.empty() && std::stoi(stored[0][0]) > kFormat) {
    throw Problem(Fault::Unavailable, "postgres", fmt::format("a newer Skua wrote the schema {}", name_));
  }
  // Another log's snapshot of this number has nothing in common with this one.
  if (!stored.empty() && !are_related_logs(stored[0][1], site_.log_id)) {
    db_.run(fmt::format("DROP SCHEMA {} CASCADE", name_));
    stored.clear();
  }
  if (db_.value("SELECT to_regnamespace($1)", {name_}).empty()) db_.run("CREATE SCHEMA " + name_);
  // In a database that publishes all its tables, one with no replica identity can be neither updated nor
  // deleted from.
  const auto make = [&](const std::string& table, const char* columns) {
    if (db_.value("SELECT to_regclass($1)", {table}).empty())
      db_.run(fmt::format("CREATE TABLE {0} ({1}); ALTER TABLE {0} REPLICA IDENTITY FULL", table, columns));
  };
  make(cursors,
       "format integer NOT NULL, log text NOT NULL, sequence bigint, commits bigint NOT NULL, fingerprint "
       "text");
  make(name_ + "._set_aside", R"(
    table_name text NOT NULL, reason text NOT NULL, id text COLLATE "C" NOT NULL,
    region text COLLATE "C" NOT NULL, sku text COLLATE "C" NOT NULL, lang text COLLATE "C" NOT NULL,
    time timestamptz NOT NULL DEFAULT now())");
  db_.run(fmt::format("CREATE INDEX IF NOT EXISTS _set_aside_id ON {}._set_aside USING hash (id)", name_));

  Mirror::Copy copy{{}, true};
  for (const SchemaPtr& schema : schemas.values) {
    if (schema) define(schema);
  }
  for (const auto& [key, table] : tables_)
    copy.is_empty &= db_.run(fmt::format("SELECT FROM {} LIMIT 1", path(table))).empty();
  const std::string print = fingerprint();
  if (!stored.empty()) commits_ = std::stoull(stored[0][3]);
  if (stored.size() == 1 && stored[0][1] == site_.log_id && stored[0][4] == print) {
    if (!stored[0][2].empty()) copy.cursor = std::stoull(stored[0][2]);
  } else {
    db_.run("DELETE FROM " + cursors);
    db_.run(fmt::format("INSERT INTO {} VALUES ({}, $1, NULL, {}, $2)", cursors, kFormat, ++commits_),
            {site_.log_id, print});
  }
  set_aside_ = std::stoull(db_.value(fmt::format("SELECT count(*) FROM {}._set_aside", name_)));
  copy.is_empty &= set_aside_ == 0;
  return copy;
}

void SnapshotSchema::define(const SchemaPtr& schema) {
  shape(schema, Holds::Items);
  shape(schema, Holds::Overrides);
}

void SnapshotSchema::shape(const SchemaPtr& schema, Holds holds) {
  std::vector<Column> present;
  for (std::vector<std::string>& row :
       db_.run("SELECT CASE WHEN NOT attisdropped THEN attname END, format_type(atttypid, atttypmod) "
               "FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0",
               {name_ + "." + table_name(schema->item_type(), holds)})) {
    present.push_back({std::move(row[0]), std::move(row[1])});
  }
  const Table& table = tables_[{schema->item_type(), holds}] = lay_out(schema, holds, present);
  std::vector<std::string> added;
  for (size_t place = 0; place < table.columns.size(); ++place) {
    if (std::ranges::count(present, table.columns[place]) == 0)
      added.push_back(identifier(table.columns[place].name) + " " + table.type_of(place));
  }
  if (present.empty()) {
    db_.run(fmt::format("CREATE TABLE {} ({}, PRIMARY KEY ({}))", path(table), fmt::join(added, ", "),
                        table.list(table.keys)));
  } else if (!added.empty()) {
    db_.run(fmt::format("ALTER TABLE {} ADD {}", path(table), fmt::join(added, ", ADD ")));
  }
  staged_.erase(table.name);
}

std::string SnapshotSchema::fingerprint() {
  std::string names = name_ + "._set_aside";
  for (const auto& [key, table] : tables_) names += " " + path(table);
  return db_.value(fmt::format("SELECT {}", kFingerprint), {names});
}

bool SnapshotSchema::is_intact() {
  return !db_.run(fmt::format("SELECT FROM {}._cursor WHERE log = $1 AND commits = {} AND fingerprint = $2",
                              name_, commits_),
                  {site_.log_id, fingerprint()})
              .empty();
}

void SnapshotSchema::drop_old_stages() {
  const std::string pattern = stage_suffix() + "$";
  const Rows old = db_.run(
      "SELECT FROM pg_class WHERE relkind = 'r' AND relnamespace = pg_my_temp_schema() AND relname ~ $1 AND "
      "age(relfrozenxid) > current_setting('vacuum_freeze_min_age')::integer",
      {pattern});
  if (old.empty()) return;
  staged_.clear();
  drop_stages(db_, pattern);
}

std::string SnapshotSchema::stage(const Table& table) {
  std::string name = table.name + stage_suffix();
  if (staged_.insert(table.name).second) {
    drop_stages(db_, fmt::format("^{}$", name));
    std::vector<std::string> assignments;
    for (const Column& column : std::span(table.columns).subspan(table.keys))
      assignments.push_back(fmt::format("{0} = excluded.{0}", identifier(column.name)));
    // To plan the upsert of a wide table takes far longer than to run it for one row.
    db_.run(fmt::format(
        "CREATE TEMP TABLE {0} ON COMMIT DELETE ROWS AS SELECT {1} FROM {2} LIMIT 0; PREPARE {0} (bool) AS "
        "INSERT INTO {2} AS t ({1}) SELECT * FROM {0} ON CONFLICT ({3}) DO UPDATE SET {4} WHERE $1 OR {5}",
        name, table.list(), path(table), table.list(table.keys), fmt::join(assignments, ", "),
        rows_differ(table, "excluded.")));
  }
  return name;
}

Rows SnapshotSchema::with_staged(const Step& step, bool only_keys, const std::string& sql) {
  Rows results;
  for (std::span<const Row> rows = step.rows; !rows.empty();) {
    const Lines lines = only_keys ? take_keys(rows, step.keys) : take_lines(rows);
    const std::string columns =
        lines.fields == step.table.columns.size() ? "" : fmt::format("({})", step.table.list(lines.fields));
    const std::string statements =
        fmt::format("DELETE FROM {0}; COPY {0} {1} FROM STDIN; {2}", stage(step.table), columns, sql);
    std::ranges::move(db_.copy(statements, lines.text), std::back_inserter(results));
  }
  return results;
}

void SnapshotSchema::apply(const Step& step) {
  const Table& table = step.table;
  if (step.verb == Step::Verb::Upsert || step.verb == Step::Verb::Merge) {
    with_staged(step, false, fmt::format("EXECUTE {} ({})", stage(table), step.verb == Step::Verb::Upsert));
  } else if (step.verb == Step::Verb::Remove) {
    with_staged(step, true,
                fmt::format("DELETE FROM {} t USING {} s WHERE {}", path(table), stage(table),
                            same_keys(table, step.keys)));
  } else {
    for (std::span<const Row> rows = step.rows; !rows.empty();) {
      const Lines lines = take_lines(rows);
      db_.copy(fmt::format("COPY {} ({}) FROM STDIN", path(table), table.list(lines.fields)), lines.text);
    }
  }
}

void SnapshotSchema::apply_what_lands(const Step& step, std::string& refused) {
  db_.run("SAVEPOINT attempt");
  try {
    apply(step);
    db_.run("RELEASE attempt");
    return;
  } catch (const Refusal& refusal) {
    if (!refusal.blames_row()) throw;
    db_.run("ROLLBACK TO attempt; RELEASE attempt");
    if (step.rows.size() == 1) {
      put_text_field(refused.append(step.table.name).append("\t"), refusal.what());
      refused.append("\t").append(step.rows[0].key()).append(step.keys == 1 ? "\t\t\t\n" : "\n");
      return;
    }
  }
  const size_t size = (step.rows.size() + kGroups - 1) / kGroups;
  for (size_t first = 0; first < step.rows.size(); first += size) {
    const auto group = step.rows.subspan(first, std::min(size, step.rows.size() - first));
    apply_what_lands({step.table, step.verb, step.keys, group}, refused);
  }
}

void SnapshotSchema::commit(const std::vector<Step>& steps, std::optional<Sequence> cursor, bool row_by_row) {
  uint64_t set_aside = set_aside_;
  db_.transaction([&] {
    if (row_by_row) db_.run("SET CONSTRAINTS ALL IMMEDIATE");
    std::string refused;
    for (const Step& step : steps) {
      if (set_aside_ > 0) {
        const std::string forget =
            fmt::format("DELETE FROM {}._set_aside t USING {} s WHERE table_name = '{}' AND {} RETURNING 1",
                        name_, stage(step.table), step.table.name, same_keys(step.table, step.keys));
        set_aside -= std::min<uint64_t>(set_aside, with_staged(step, true, forget).size());
      }
      if (row_by_row) {
        apply_what_lands(step, refused);
      } else {
        apply(step);
      }
    }
    if (!refused.empty()) {
      db_.copy(
          fmt::format("COPY {}._set_aside (table_name, reason, id, region, sku, lang) FROM STDIN", name_),
          refused);
      set_aside += std::ranges::count(refused, '\n');
    }
    const Rows moved = db_.run(fmt::format(
        "UPDATE {}._cursor SET sequence = {}, commits = commits + 1 WHERE commits = {} RETURNING 1", name_,
        cursor ? std::to_string(*cursor) : "NULL", commits_));
    if (moved.empty())
      throw Problem(Fault::Unavailable, "postgres", fmt::format("the cursor in {} was changed", name_));
  });
  ++commits_;
  set_aside_ = set_aside;
}

void SnapshotSchema::write(const MirrorBatch& batch, std::optional<Sequence> cursor) {
  if (batch.changes.empty()) return commit({}, cursor, false);
  const Table& items = table(batch.type, Holds::Items);
  const Table& overrides = table(batch.type, Holds::Overrides);
  RowChanges rows;
  RowWriter writer(items, overrides, *site_.names, *batch.categories);
  for (const ItemChange& change : batch.changes) writer.add(change, rows);

  using enum Step::Verb;
  const auto attempt = [&](const std::vector<Step>& steps, bool row_by_row) {
    std::vector<Step> needed;
    std::ranges::copy_if(steps, std::back_inserter(needed),
                         [](const Step& step) { return !step.rows.empty(); });
    for (const Step& step : needed) stage(step.table);
    try {
      commit(needed, cursor, row_by_row);
      return true;
    } catch (const Refusal& refusal) {
      if (row_by_row || !refusal.blames_row()) throw;
      return false;
    }
  };
  const std::vector<Step> inserts{{items, Insert, 1, rows.items},
                                  {overrides, Insert, overrides.keys, rows.overrides}};
  const std::vector<Step> changes{{overrides, Remove, 1, rows.cleared},
                                  {overrides, Remove, overrides.keys, rows.removed_overrides},
                                  {items, Remove, 1, rows.removed_items},
                                  {items, rows.may_repeat_items ? Merge : Upsert, 1, rows.items},
                                  {overrides, Upsert, overrides.keys, rows.overrides}};
  if (!attempt(batch.all_new ? inserts : changes, false)) attempt(changes, true);
}

std::vector<std::optional<Mismatch>> SnapshotSchema::compare(const MirrorBatch& batch) {
  const Table& items = table(batch.type, Holds::Items);
  const Table& overrides = table(batch.type, Holds::Overrides);
  RowChanges rows;
  RowWriter writer(items, overrides, *site_.names, *batch.categories);
  absl::flat_hash_map<std::string, size_t> places;
  std::vector<int64_t> row_counts;
  for (const ItemChange& change : batch.changes) {
    const size_t before = rows.items.size() + rows.overrides.size();
    writer.add({change.id, nullptr, change.after}, rows);
    places[stored_key(change.id)] = row_counts.size();
    row_counts.push_back(static_cast<int64_t>(rows.items.size() + rows.overrides.size() - before));
  }

  std::vector<std::optional<Mismatch>> mismatches(row_counts.size());
  for (const auto& [table, expected] :
       {std::pair(&overrides, &rows.overrides), std::pair(&items, &rows.items)}) {
    const std::string sql =
        fmt::format("SELECT s.id, t.id IS NULL FROM {} s LEFT JOIN {} t ON {} WHERE {}", stage(*table),
                    path(*table), same_keys(*table, table->keys), rows_differ(*table, "s."));
    for (const auto& row : with_staged({*table, Step::Verb::Upsert, table->keys, *expected}, false, sql)) {
      mismatches[places.at(row[0])] =
          table == &items && row[1] == "t" ? Mismatch::Missing : Mismatch::Different;
    }
  }
  const std::string count_rows = fmt::format(
      "SELECT id, (SELECT count(*) FROM {} WHERE id = s.id) + (SELECT count(*) FROM {} WHERE id = s.id), "
      "(SELECT count(*) FROM {}._set_aside WHERE id = s.id AND table_name IN ('{}', '{}')) FROM {} s",
      path(items), path(overrides), name_, items.name, overrides.name, stage(items));
  for (const auto& row : with_staged({items, Step::Verb::Remove, 1, rows.cleared}, true, count_rows)) {
    const size_t place = places.at(row[0]);
    if (row[2] != "0") {
      mismatches[place] = Mismatch::SetAside;
    } else if (!mismatches[place] && std::stoll(row[1]) != row_counts[place]) {
      mismatches[place] = exists(batch.changes[place].after) ? Mismatch::Different : Mismatch::Extra;
    }
  }
  return mismatches;
}

std::vector<std::string> SnapshotSchema::ids(ItemType type, const std::optional<std::string>& after) {
  const Table& items = table(type, Holds::Items);
  const Table& overrides = table(type, Holds::Overrides);
  const std::string_view follows = after ? "id > $1" : "id >= $1";
  // A full page of overrides may hold few ids, and the ids past its last must wait for the next page.
  const std::string sql = fmt::format(
      "WITH o AS (SELECT id FROM {1} WHERE {5} ORDER BY id LIMIT {6}) "
      "SELECT id FROM ((SELECT id FROM {0} WHERE {5} ORDER BY id LIMIT {6}) UNION TABLE o "
      "UNION SELECT id FROM {2}._set_aside WHERE {5} AND table_name IN ('{3}', '{4}')) ids "
      "WHERE (SELECT count(*) < {6} FROM o) OR id <= (SELECT max(id) FROM o) ORDER BY id LIMIT {6}",
      path(items), path(overrides), name_, items.name, overrides.name, follows, kIdsAtOnce);
  std::vector<std::string> ids;
  for (const auto& row : db_.run(sql, {stored_key(after.value_or(""))})) ids.push_back(original_key(row[0]));
  return ids;
}

std::vector<SetAside> SnapshotSchema::set_aside(uint64_t first, size_t count) {
  constexpr std::array kKeys{"id", "region", "sku", "lang"};
  std::vector<SetAside> rows;
  for (const auto& row :
       db_.run(fmt::format("SELECT {}, table_name, reason, (extract(epoch FROM time) * 1000000)::bigint "
                           "FROM {}._set_aside ORDER BY 5, 1, 2, 3, 4 OFFSET {} LIMIT {}",
                           fmt::join(kKeys, ", "), name_, first, count))) {
    SetAside& added = rows.emplace_back(SetAside{0, row[4], {}, row[5], std::stoll(row[6])});
    for (size_t i = 0; i < kKeys.size(); ++i) {
      if (!row[i].empty()) added.key.emplace_back(kKeys.at(i), original_key(row[i]));
    }
  }
  return rows;
}

}  // namespace skua::postgres

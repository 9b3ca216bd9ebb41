#include "adapters/postgres/mirror.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "adapters/postgres/snapshot_schema.hpp"
#include "core/base/sql_name.hpp"
#include "core/site/snapshot.hpp"

namespace skua::postgres {
namespace {

// While a change of definitions waits for a reader's lock, all later readers wait behind it. So it gives way
// soon, and only now and then waits longer, in order not to starve.
constexpr int kFirstLockMillis = 200;
constexpr int kLastLockMillis = 3200;

/// Stages are never analysed, and a plan made for their guessed size might read a whole table for one row.
constexpr const char* kSessionSettings =
    "SET enable_hashjoin = off; SET enable_mergejoin = off;"
    "SET jit = off; SET lock_timeout = '10s'; SET temp_buffers = '32MB'; SET tcp_keepalives_idle = 30;"
    "SET default_transaction_isolation = 'read committed'; SET plan_cache_mode = force_generic_plan";

constexpr const char* kLockNotAvailable = "55P03";

struct View {
  std::string name;
  Table table;
  /// From `FROM` on. The table's alias is `t`.
  std::string source;

  std::string signature() const { return fmt::format("Skua {:016x}", digest(table.list() + source).low); }
};

class Database final : public Mirror {
 public:
  Database(const std::string& url, MirroredSite site)
      : site_(std::move(site)), db_(url, "skua " + site_.log_id, site_.should_stop) {
    const std::string encoding = db_.value("SHOW server_encoding");
    if (encoding != "UTF8" && encoding != "SQL_ASCII") {
      throw Problem(Fault::Unavailable, "postgres", fmt::format("the database is in {}, not UTF8", encoding));
    }
    db_.run(kSessionSettings);
    claim_site();
  }

  bool is_connected() const override { return db_.is_open(); }

  Copy open(SnapshotNo snapshot, const Schemas& schemas) override {
    snapshots_.erase(snapshot);
    SnapshotSchema& schema =
        snapshots_.try_emplace(snapshot, db_, site_, views_ + "_" + snapshot_id(snapshot)).first->second;
    Copy copy;
    redefine([&] { copy = schema.open(schemas); });
    return copy;
  }

  void define(SnapshotNo snapshot, const SchemaPtr& schema) override {
    SnapshotSchema& tables = snapshots_.at(snapshot);
    if (schema && !tables.defines(schema)) redefine([&] { tables.define(schema); });
  }

  bool is_intact(SnapshotNo snapshot) override {
    SnapshotSchema& schema = snapshots_.at(snapshot);
    schema.drop_old_stages();
    return schema.is_intact();
  }

  void write(const MirrorBatch& batch, std::optional<Sequence> cursor) override {
    define(batch.snapshot, batch.schema);
    snapshots_.at(batch.snapshot).write(batch, cursor);
  }

  std::vector<std::optional<Mismatch>> compare(const MirrorBatch& batch) override {
    return snapshots_.at(batch.snapshot).compare(batch);
  }

  std::vector<std::string> ids(SnapshotNo snapshot, ItemType type,
                               const std::optional<std::string>& after) override {
    return snapshots_.at(snapshot).ids(type, after);
  }

  void publish(const ByType<SnapshotNo>& active) override {
    std::map<std::string, std::string> signatures;
    for (const auto& row : db_.run("SELECT relname, obj_description(oid, 'pg_class') FROM pg_class "
                                   "WHERE relnamespace = to_regnamespace($1) AND relkind = 'v'",
                                   {views_})) {
      signatures[row[0]] = row[1];
    }
    std::vector<View> views;
    for (const ItemType type : kItemTypes) {
      for (const Holds holds : {Holds::Items, Holds::Overrides}) {
        View view = view_of(active, type, holds);
        if (signatures[view.name] != view.signature()) views.push_back(std::move(view));
      }
    }
    if (views.empty()) return;
    redefine([&] {
      if (db_.value("SELECT to_regnamespace($1)", {views_}).empty()) db_.run("CREATE SCHEMA " + views_);
      for (const View& view : views) replace(view);
    });
  }

  void keep_only(const std::set<SnapshotNo>& snapshots) override {
    for (const auto& row :
         db_.run("SELECT nspname, substring(nspname FROM $1) FROM pg_namespace n WHERE nspname ~ $1 AND "
                 "EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = '_cursor')",
                 {fmt::format("^{}_s([0-9]+)$", views_)})) {
      SnapshotNo number = 0;
      if (!absl::SimpleAtoi(row[1], &number) || snapshots.contains(number)) continue;
      snapshots_.erase(number);
      redefine([&] { db_.run(fmt::format("DROP SCHEMA {} CASCADE", row[0])); });
      drop_stages(db_, fmt::format("_s{}$", number));
    }
  }

  uint64_t count_set_aside(SnapshotNo snapshot) const override {
    return snapshots_.at(snapshot).count_set_aside();
  }

  std::vector<SetAside> set_aside(SnapshotNo snapshot, uint64_t first, size_t count) override {
    std::vector<SetAside> rows = snapshots_.at(snapshot).set_aside(first, count);
    for (SetAside& row : rows) row.snapshot = snapshot;
    return rows;
  }

 private:
  /// Keeps a second server out. A session that this one left behind, as when it was killed, is ended.
  void claim_site() {
    const uint64_t key = digest(views_).low >> 33;
    db_.run(fmt::format(
        "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = "
        "'advisory' AND classid = 0 AND objid = {} AND datname = current_database() AND application_name = "
        "current_setting('application_name') AND usename = session_user",
        key));
    try {
      db_.run(fmt::format("SET LOCAL lock_timeout = '1s'; SELECT pg_advisory_lock({})", key));
    } catch (const Refusal& refusal) {
      if (refusal.state() != kLockNotAvailable) throw;
      throw Problem(Fault::Unavailable, "postgres", fmt::format("another Skua server is writing {}", views_));
    }
  }

  void redefine(const std::function<void()>& work) {
    try {
      db_.transaction([&] {
        db_.run(fmt::format("SET LOCAL lock_timeout = {}", lock_millis_));
        work();
      });
      lock_millis_ = kFirstLockMillis;
    } catch (const Refusal& refusal) {
      if (refusal.state() != kLockNotAvailable) throw;
      lock_millis_ = lock_millis_ < kLastLockMillis ? lock_millis_ * 2 : kFirstLockMillis;
      throw Problem(Fault::Unavailable, "postgres",
                    "another session holds a lock on a table or view to change");
    }
  }

  /// With no active snapshot for it, a view is empty and has the canonical columns.
  View view_of(const ByType<SnapshotNo>& active, ItemType type, Holds holds) const {
    View view{table_name(type, holds), {}, {}};
    if (active[type] == 0) {
      view.table = lay_out(std::make_shared<Schema>(type), holds, {});
      std::vector<std::string> nulls;
      nulls.reserve(view.table.columns.size());
      for (size_t place = 0; place < view.table.columns.size(); ++place)
        nulls.push_back("NULL::" + view.table.type_of(place));
      view.source =
          fmt::format("FROM (SELECT {} WHERE false) t ({})", fmt::join(nulls, ", "), view.table.list());
      return view;
    }
    const SnapshotSchema& schema = snapshots_.at(active[type]);
    view.table = schema.table(type, holds);
    view.source = fmt::format("FROM {} t", schema.path(view.table));
    if (holds == Holds::Items) return view;
    view.source += " WHERE t.region = ''";
    if (const SnapshotNo places = active[ItemType::Region]; places != 0) {
      const SnapshotSchema& regions = snapshots_.at(places);
      view.source += fmt::format(" OR t.region IN (SELECT id FROM {})",
                                 regions.path(regions.table(ItemType::Region, Holds::Items)));
    }
    return view;
  }

  /// A view that is replaced in place keeps its grants and what depends on it, but PostgreSQL then lets it
  /// only gain columns at its end.
  void replace(const View& view) {
    const std::string path = views_ + "." + view.name;
    const std::vector<Column>& wanted = view.table.columns;
    std::vector<Column> old;
    for (const auto& row : db_.run("SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute "
                                   "WHERE attrelid = to_regclass($1) AND attnum > 0 ORDER BY attnum",
                                   {path})) {
      old.push_back({row[0], row[1]});
    }
    const auto is_wanted = [&](const Column& column) { return std::ranges::count(wanted, column) > 0; };
    Rows grants;
    if (!std::ranges::all_of(old, is_wanted) && !has_dependents(path)) {
      grants = db_.run(
          "SELECT format('GRANT %s ON %s TO %s%s', privilege_type, $1::text, CASE grantee WHEN 0 THEN "
          "'PUBLIC' "
          "ELSE grantee::regrole::text END, CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END) "
          "FROM pg_class, aclexplode(relacl) WHERE oid = to_regclass($1) AND grantee <> relowner",
          {path});
      db_.run("DROP VIEW " + path);
      old.clear();
    }
    std::vector<std::string> columns;
    for (const Column& column : old) {
      const std::string name = identifier(column.name);
      if (std::ranges::count(wanted, column.name, &Column::name) == 0) {
        columns.push_back(fmt::format("NULL::{} AS {}", column.type, name));
      } else if (is_wanted(column)) {
        columns.push_back("t." + name);
      } else {
        throw Problem(
            Fault::Unavailable, "postgres",
            fmt::format("the column {} of {} has a new type; drop what depends on that view", name, path));
      }
    }
    for (const Column& column : wanted) {
      if (std::ranges::count(old, column) == 0) columns.push_back("t." + identifier(column.name));
    }
    db_.run(fmt::format("CREATE OR REPLACE VIEW {0} AS SELECT {1} {2}; COMMENT ON VIEW {0} IS '{3}'", path,
                        fmt::join(columns, ", "), view.source, view.signature()));
    for (const auto& grant : grants) db_.run(grant[0]);
  }

  bool has_dependents(const std::string& view) {
    return !db_.run(
                   "SELECT FROM pg_depend WHERE refobjid = to_regclass($1) AND deptype = 'n' AND "
                   "objid NOT IN (SELECT oid FROM pg_rewrite WHERE ev_class = to_regclass($1)) LIMIT 1",
                   {view})
                .empty();
  }

  const MirroredSite site_;
  /// The schema of the views. A site's name is letters and digits, so it needs no quotes.
  const std::string views_ = "skua_" + site_.name;
  Connection db_;
  std::map<SnapshotNo, SnapshotSchema> snapshots_;
  int lock_millis_ = kFirstLockMillis;
};

}  // namespace

ConnectMirror mirror_at(std::string url) {
  check_url(url);
  return [url = std::move(url)](const MirroredSite& site) { return std::make_unique<Database>(url, site); };
}

}  // namespace skua::postgres

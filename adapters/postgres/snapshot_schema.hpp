#pragma once

#include <map>
#include <span>

#include "adapters/postgres/connection.hpp"
#include "adapters/postgres/rows.hpp"

namespace skua::postgres {

/// Drops the session's temporary tables and prepared statements whose names match.
void drop_stages(Connection& db, const std::string& pattern);

/// The schema that holds one snapshot: its tables, its cursor, and the rows set aside. Its calls are those of
/// a Mirror. The caller wraps those that change definitions in a transaction.
class SnapshotSchema {
 public:
  SnapshotSchema(Connection& db, const MirroredSite& site, std::string name)
      : db_(db), site_(site), name_(std::move(name)) {}

  Mirror::Copy open(const Schemas& schemas);
  bool defines(const SchemaPtr& schema) const {
    return table(schema->item_type(), Holds::Items).schema == schema;
  }
  void define(const SchemaPtr& schema);
  bool is_intact();
  /// Autovacuum cannot reach a temporary table, so one that is kept for months would drive the whole server
  /// towards the wraparound of its transaction ids. Call it now and then.
  void drop_old_stages();

  void write(const MirrorBatch& batch, std::optional<Sequence> cursor);
  std::vector<std::optional<Mismatch>> compare(const MirrorBatch& batch);
  std::vector<std::string> ids(ItemType type, const std::optional<std::string>& after);

  uint64_t count_set_aside() const { return set_aside_; }
  std::vector<SetAside> set_aside(uint64_t first, size_t count);

  const Table& table(ItemType type, Holds holds) const { return tables_.at({type, holds}); }
  /// Its name for SQL.
  std::string path(const Table& table) const { return name_ + "." + table.name; }

 private:
  /// One statement's worth of rows, which match on their first `keys` columns.
  struct Step {
    /// Merge is an Upsert that takes the time to leave equal rows alone.
    enum class Verb : uint8_t { Remove, Upsert, Merge, Insert };

    const Table& table;
    Verb verb;
    size_t keys;
    std::span<const Row> rows;
  };

  void shape(const SchemaPtr& schema, Holds holds);
  std::string fingerprint();
  /// The site's name is left out, so that a stage's stays within 63 bytes.
  std::string stage_suffix() const { return name_.substr(name_.rfind('_')); }
  /// Names a temporary table with the same columns, and the prepared upsert from it. Call it first outside a
  /// transaction.
  std::string stage(const Table& table);

  /// Fills the stage with the step's rows, or only their keys, and runs `sql`.
  Rows with_staged(const Step& step, bool only_keys, const std::string& sql);
  void apply(const Step& step);
  /// Appends the rows that are refused, with their reasons, as lines of the table `_set_aside`.
  void apply_what_lands(const Step& step, std::string& refused);
  void commit(const std::vector<Step>& steps, std::optional<Sequence> cursor, bool row_by_row);

  Connection& db_;
  const MirroredSite& site_;
  std::string name_;
  std::map<std::pair<ItemType, Holds>, Table> tables_;
  std::set<std::string> staged_;
  /// Counts the commits. It is compared and set with each, so a restored database is noticed.
  uint64_t commits_ = 0;
  uint64_t set_aside_ = 0;
};

}  // namespace skua::postgres

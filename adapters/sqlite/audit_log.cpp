#include "adapters/sqlite/audit_log.hpp"

#include <mutex>

#include "adapters/sqlite/database.hpp"

namespace skua::sqlite {
namespace {

// `ordinal` counts a site's own entries, so that one site cannot push out another's.
constexpr Format kAuditFormat{.id = 0x534b4155,
                              .version = 1,
                              .page_bytes = 4096,
                              .pragmas = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL",
                              .tables = R"(
      CREATE TABLE entries (number INTEGER PRIMARY KEY, time INTEGER, site BLOB, who BLOB, client BLOB, peer BLOB,
                            via BLOB, method BLOB, target BLOB, status INTEGER, outcome BLOB, ordinal INTEGER);
      CREATE INDEX by_site ON entries (site, number);
      CREATE INDEX by_ordinal ON entries (site, ordinal))"};

class SqliteAuditLog final : public AuditLog {
 public:
  explicit SqliteAuditLog(const std::filesystem::path& file)
      : database_(file, kAuditFormat, Database::Open::Create) {}

  int64_t begin(const AuditEntry& entry, size_t keep) override {
    const std::lock_guard lock(mutex_);
    int64_t number = 0;
    database_.transaction([&] {
      const int64_t ordinal =
          database_.integer("SELECT max(ordinal) FROM entries WHERE site = ?", entry.site) + 1;
      database_.run("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, 0, NULL, ?)", entry.time,
                    entry.site, entry.who, entry.client_id, entry.peer, entry.via, entry.method, entry.target,
                    ordinal);
      number = database_.integer("SELECT last_insert_rowid()");
      database_.run("DELETE FROM entries WHERE site = ? AND ordinal <= ?", entry.site,
                    ordinal - static_cast<int64_t>(keep));
    });
    return number;
  }

  void finish(int64_t number, unsigned status, const std::string& outcome) override {
    const std::lock_guard lock(mutex_);
    database_.run("UPDATE entries SET status = ?, outcome = ? WHERE number = ?", status, outcome, number);
  }

  std::vector<AuditEntry> read(const std::optional<std::string>& site, int64_t before,
                               size_t count) override {
    const std::lock_guard lock(mutex_);
    Rows row =
        site ? database_.query("SELECT * FROM entries WHERE site = ? AND number < ? ORDER BY number DESC",
                               *site, before)
             : database_.query("SELECT * FROM entries WHERE number < ? ORDER BY number DESC", before);
    const auto text = [&](int column) { return std::string(row.bytes(column)); };
    std::vector<AuditEntry> entries;
    while (entries.size() < count && row.next()) {
      entries.push_back({row.integer(0), row.integer(1), text(2), text(3), text(4), text(5), text(6), text(7),
                         text(8), static_cast<unsigned>(row.integer(9)), text(10)});
    }
    return entries;
  }

 private:
  std::mutex mutex_;
  Database database_;
};

}  // namespace

std::unique_ptr<AuditLog> open_audit_log(const std::filesystem::path& file) {
  return std::make_unique<SqliteAuditLog>(file);
}

}  // namespace skua::sqlite

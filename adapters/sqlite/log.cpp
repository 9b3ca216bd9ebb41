#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include <atomic>
#include <mutex>

#include "adapters/sqlite/database.hpp"
#include "adapters/sqlite/storage.hpp"
#include "core/base/problem.hpp"

namespace skua::sqlite {
namespace {

// `total` sums the sizes of the records so far. The body is last, so that reading a head stops short of it.
constexpr Format kFormat{
    .id = 0x534b4c47,
    .version = 1,
    .page_bytes = 16384,
    .pragmas = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864",
    .tables = R"(
      CREATE TABLE log (id TEXT NOT NULL, trimmed INTEGER NOT NULL);
      INSERT INTO log VALUES (lower(hex(randomblob(6))), 0);
      CREATE TABLE records (sequence INTEGER PRIMARY KEY, kind INTEGER, snapshot INTEGER, time INTEGER,
                            total INTEGER, head_sum INTEGER, body_sum INTEGER, head BLOB, body BLOB))"};

/// What a record takes besides its head and body.
constexpr size_t kRowBytes = 48;

class SqliteLog final : public Log {
 public:
  SqliteLog(const std::filesystem::path& file, Trimmed trimmed, const std::string& id)
      : writer_(file, kFormat, Database::Open::Create),
        reader_(file, kFormat, Database::Open::Existing),
        wipes_(trimmed == Trimmed::Wiped) {
    overwrite_freed_pages(false);
    if (!id.empty()) writer_.run("UPDATE log SET id = ?1 WHERE id != ?1", id);
    Rows row = writer_.query("SELECT id, trimmed FROM log");
    if (!row.next()) writer_.damaged("it has no id");
    id_ = row.bytes(0);
    trimmed_ = row.integer(1);
    last_ = std::max<Sequence>(trimmed_, writer_.integer("SELECT max(sequence) FROM records"));
    total_ = total_at(writer_, last_);
  }

  const std::string& id() const override { return id_; }
  Sequence last() const override { return last_; }
  Sequence trimmed() const override { return trimmed_; }

  uint64_t fence() override {
    const std::lock_guard lock(writing_);
    return ++epoch_;
  }

  Sequence append(uint64_t epoch, std::span<const LogRecordPtr> records) override {
    const std::lock_guard lock(writing_);
    if (epoch != epoch_) throw Problem(Fault::Unavailable, "fenced", "the site has restarted; try again");
    Sequence sequence = last_;
    size_t total = total_;
    absl::Cleanup failed = [this] { overwrite_failed_commit(); };
    writer_.transaction([&] {
      for (const LogRecordPtr& record : records) {
        total += kRowBytes + record->head.size() + record->body.size();
        writer_.run("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", ++sequence,
                    static_cast<int>(record->kind), record->snapshot, record->time, total,
                    Database::checksum(record->head), Database::checksum(record->body), record->head,
                    record->body);
      }
    });
    std::move(failed).Cancel();
    total_ = total;
    return last_.exchange(sequence) + 1;
  }

  std::vector<LogRecord> read(const LogQuery& query) override {
    std::vector<LogRecord> records;
    if (query.after >= last_) return records;
    const std::lock_guard lock(reading_);
    Rows row = reader_.query(
        "SELECT sequence, kind, snapshot, time, head, head_sum, iif(?4, body, NULL), body_sum FROM records "
        "WHERE sequence > ?1 AND sequence <= ?2 AND (?3 = 0 OR snapshot = ?3)",
        query.after, last_.load(), query.snapshot.value_or(0), query.with_body);
    for (size_t bytes = 0; records.size() < query.max_records && bytes <= query.max_bytes && row.next();) {
      LogRecord& record = records.emplace_back();
      record.sequence = row.integer(0);
      record.kind = static_cast<RecordKind>(row.integer(1));
      record.snapshot = row.integer(2);
      record.time = row.integer(3);
      record.head = reader_.verified(row.bytes(4), row.integer(5));
      if (query.with_body) record.body = reader_.verified(row.bytes(6), row.integer(7));
      bytes += record.head.size() + record.body.size();
    }
    return records;
  }

  Sequence last_expired(Micros before, size_t max_bytes) override {
    const std::lock_guard lock(reading_);
    Sequence expired = trimmed_;
    Sequence kept = last_ + 1;
    const auto floor = static_cast<int64_t>(total_at(reader_, kept - 1) - max_bytes);
    while (expired + 1 < kept) {
      const Sequence middle = expired + (kept - expired) / 2;
      const bool is_expired = reader_.integer("SELECT time < ? OR total < ? FROM records WHERE sequence = ?",
                                              before, floor, middle) != 0;
      (is_expired ? expired : kept) = middle;
    }
    return expired;
  }

  void trim(Sequence through) override {
    // Appends wait for each step, so steps are small. They take turns through `reading_`, which a step holds
    // only while it finds its end.
    constexpr size_t kStepBytes = size_t{4} << 20;
    // No `redact` reaches a free page, so none may keep a rejected signal. Deleting moves the next records
    // too.
    constexpr Sequence kRecordsInNearPages = 1000;
    while (trimmed_ < through) {
      Sequence end = trimmed_ + 1;
      {
        const std::lock_guard lock(reading_);
        const Sequence beyond =
            reader_.integer("SELECT sequence FROM records WHERE sequence > ? AND total > ?", end,
                            total_at(reader_, end) + kStepBytes);
        end = beyond == 0 ? through : std::min(through, beyond - 1);
      }
      const bool is_personal =
          !sequences_of(RecordKind::Outcome, trimmed_, end + kRecordsInNearPages).empty();
      const std::lock_guard lock(writing_);
      overwrite_freed_pages(is_personal);
      // Readers must learn of the gap before they can meet it.
      const Sequence before = trimmed_.exchange(end);
      try {
        writer_.transaction([&] {
          writer_.run("DELETE FROM records WHERE sequence <= ?", end);
          writer_.run("UPDATE log SET trimmed = ?", end);
        });
      } catch (const Problem&) {
        trimmed_ = before;
        throw;
      }
      if (end > last_) last_ = end;
      // Appends soon overwrite the old pages in the journal, but none may come.
      if (wipes_ && end == last_) is_wipe_owed_ = true;
    }
    if (!is_wipe_owed_) return;
    const std::lock_guard lock(writing_);
    is_wipe_owed_ = !writer_.try_checkpoint();
  }

  void redact(RecordKind kind, const std::function<bool(std::string& head)>& edit) override {
    constexpr Sequence kStep = 4096;
    for (Sequence after = trimmed_, last = last_; after < last; after += kStep) {
      for (const Sequence sequence : sequences_of(kind, after, after + kStep)) {
        auto records = read({.after = sequence - 1, .with_body = false, .max_records = 1});
        if (!records.empty() && edit(records.front().head)) replace_head(records.front());
      }
    }
    std::unique_lock lock(writing_);
    writer_.checkpoint(lock);
  }

 private:
  /// If only its fsync failed, it lies whole in the write-ahead log, where recovery would find it after all
  /// that was done in the belief that it failed. The next commit takes its place, so this makes one.
  void overwrite_failed_commit() {
    static const std::string kRewriteHeader = fmt::format("PRAGMA application_id = {}", kFormat.id);
    try {
      writer_.run(kRewriteHeader.c_str());
    } catch (const Problem&) {
      // Its write has done the job, even if its own fsync failed.
      return;
    }
  }

  std::vector<Sequence> sequences_of(RecordKind kind, Sequence after, Sequence through) {
    const std::lock_guard lock(reading_);
    std::vector<Sequence> sequences;
    Rows row = reader_.query("SELECT sequence FROM records WHERE sequence > ? AND sequence <= ? AND kind = ?",
                             after, through, static_cast<int>(kind));
    while (row.next()) sequences.push_back(row.integer(0));
    return sequences;
  }

  void replace_head(const LogRecord& record) {
    const std::lock_guard lock(writing_);
    overwrite_freed_pages(true);
    writer_.run("UPDATE records SET head = ?, head_sum = ? WHERE sequence = ?", record.head,
                Database::checksum(record.head), record.sequence);
  }

  void overwrite_freed_pages(bool is_needed) {
    writer_.run(is_needed || wipes_ ? "PRAGMA secure_delete = ON" : "PRAGMA secure_delete = FAST");
  }

  static size_t total_at(Database& database, Sequence sequence) {
    return database.integer("SELECT total FROM records WHERE sequence = ?", sequence);
  }

  std::mutex writing_;
  Database writer_;
  uint64_t epoch_ = 0;
  size_t total_ = 0;
  std::mutex reading_;
  Database reader_;
  bool wipes_;
  std::atomic<bool> is_wipe_owed_ = false;
  std::string id_;
  std::atomic<Sequence> last_ = 0;
  std::atomic<Sequence> trimmed_ = 0;
};

}  // namespace

std::shared_ptr<Log> open_log(const std::filesystem::path& file, Trimmed trimmed, const std::string& id) {
  return std::make_shared<SqliteLog>(file, trimmed, id);
}

}  // namespace skua::sqlite

#include <absl/cleanup/cleanup.h>

#include <mutex>
#include <utility>

#include "adapters/sqlite/failures.hpp"
#include "adapters/sqlite/storage.hpp"
#include "core/base/problem.hpp"
#include "core/site/lineage.hpp"

namespace skua::sqlite {
namespace {

constexpr std::string_view kTables = R"(
      CREATE TABLE ledger (log_id BLOB, followed INTEGER, next_tick INTEGER);
      INSERT INTO ledger VALUES (x'', 0, 1);
      CREATE TABLE names (sequence INTEGER PRIMARY KEY, names BLOB);
      CREATE TABLE documents (key BLOB PRIMARY KEY, value BLOB);
      CREATE TABLE sources (source BLOB PRIMARY KEY, position BLOB);
      CREATE TABLE snapshots (snapshot INTEGER PRIMARY KEY, last_write INTEGER);
      CREATE TABLE deltas (first_tick INTEGER PRIMARY KEY, entries INTEGER, sequence INTEGER);
      CREATE TABLE batches (batch INTEGER PRIMARY KEY, sequence INTEGER, time INTEGER, failed INTEGER,
                            client BLOB, key BLOB, receipt BLOB);
      CREATE INDEX failed_batches ON batches (batch) WHERE failed;
      CREATE INDEX keyed_batches ON batches (client, key) WHERE key != x'';)";

/// How long a tracking id still tells what became of its failed records, once none is left.
constexpr Micros kSettledAge = 30 * kDay;

// Commits are not synced: after a power cut, the log still has what they held. `release` syncs.
// What is deleted is overwritten, as it may be a shopper's rejected signal.
Database open_database(const std::filesystem::path& file) {
  const std::string tables = std::string(kTables) + SqliteFailures::kTables;
  return {
      file,
      {.id = 0x534b4c44,
       .version = 1,
       .page_bytes = 4096,
       .pragmas =
           "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 16777216; "
           "PRAGMA secure_delete = ON",
       .tables = tables.c_str(),
       .can_shrink = true},
      Database::Open::Create};
}

class SqliteLedger final : public Ledger {
 public:
  SqliteLedger(const std::filesystem::path& file, std::shared_ptr<Log> log)
      : log_(std::move(log)), database_(open_database(file)) {
    followed_ = database_.integer("SELECT followed FROM ledger");
    if (followed_ < log_->trimmed()) database_.damaged("it is older than the log reaches");
    if (followed_ > log_->last() ||
        (followed_ > 0 &&
         database_.integer("SELECT instr(log_id, ?) = 1 FROM ledger", first_log_id(log_->id())) == 0)) {
      database_.damaged("the log beside it is missing, older, or another site's");
    }
  }

  Recovered recover() override {
    const auto lock = caught_up();
    Recovered recovered;
    for (Rows row = database_.query("SELECT names FROM names ORDER BY sequence"); row.next();) {
      recovered.names += row.bytes(0);
    }
    for (Rows row = database_.query("SELECT key, value FROM documents"); row.next();) {
      recovered.documents.emplace(row.bytes(0), row.bytes(1));
    }
    recovered.next_tick = database_.integer("SELECT next_tick FROM ledger");
    recovered.through = followed_;
    return recovered;
  }

  Sequence last_write(SnapshotNo snapshot) override {
    const auto lock = caught_up();
    return database_.integer("SELECT last_write FROM snapshots WHERE snapshot = ?", snapshot);
  }

  std::optional<Sequence> record_of(Tick tick) override {
    const auto lock = caught_up();
    const Sequence sequence = database_.integer(
        "SELECT iif(?1 < first_tick + entries, sequence, 0) FROM deltas WHERE first_tick <= ?1 "
        "ORDER BY first_tick DESC LIMIT 1",
        tick);
    return sequence == 0 ? std::nullopt : std::optional(sequence);
  }

  std::optional<Receipt> receipt(Tick batch) override {
    const auto lock = caught_up();
    return stored_receipt(batch);
  }

  std::optional<Receipt> receipt(std::string_view client, std::string_view idempotency_key) override {
    const auto lock = caught_up();
    return stored_receipt(database_.integer(
        "SELECT batch FROM batches WHERE client = ? AND key = ? AND key != x''", client, idempotency_key));
  }

  std::vector<Receipt> failed(Tick after, size_t count) override {
    const auto lock = caught_up();
    std::vector<Receipt> receipts;
    Rows row = database_.query(
        "SELECT receipt FROM batches INDEXED BY failed_batches WHERE failed AND batch > ? ORDER BY batch "
        "LIMIT ?",
        after, count);
    while (row.next()) receipts.push_back(decode<Receipt>(row.bytes(0)));
    return receipts;
  }

  Failures& failures() override { return failures_; }

  std::string position_of(std::string_view source) override {
    const auto lock = caught_up();
    Rows row = database_.query("SELECT position FROM sources WHERE source = ?", source);
    return row.next() ? std::string(row.bytes(0)) : "";
  }

  Sequence follow() override {
    const auto lock = committed();
    return followed_;
  }

  void release(Sequence through, Micros now) override {
    auto lock = committed();
    // Ticks rise nearly in step with sequences, so this bounds the scans. A straggler goes the next time.
    Tick kept =
        database_.integer("SELECT batch FROM batches WHERE sequence > ? ORDER BY batch LIMIT 1", through);
    if (kept == 0) kept = database_.integer("SELECT next_tick FROM ledger");
    database_.transaction([&] {
      failures_.release(now - kSettledAge);
      database_.run("DELETE FROM deltas WHERE first_tick < ? AND sequence <= ?", kept, through);
      database_.run("DELETE FROM batches WHERE batch < ? AND NOT failed AND (key = x'' OR time < ?)", kept,
                    now - kDay);
    });
    database_.checkpoint(lock);
  }

 private:
  /// Takes the lock, and follows the log to its end.
  std::unique_lock<std::mutex> committed() {
    std::unique_lock lock(mutex_);
    commit_new_records();
    return lock;
  }

  /// The same, only for reading. So that reads go on while the disk is full, what cannot be committed stays
  /// in memory, as an open transaction.
  std::unique_lock<std::mutex> caught_up() {
    std::unique_lock lock(mutex_);
    if (committed_through_ && followed_ == log_->last()) return lock;
    try {
      commit_new_records();
    } catch (const Problem& problem) {
      if (problem.fault() != Fault::DiskFull) throw;
      committed_through_ = followed_;
      absl::Cleanup failed = [this] { drop_uncommitted(); };
      database_.run("PRAGMA cache_spill = OFF");
      database_.run("BEGIN");
      follow_with([this](const auto& records) { add(records); });
      std::move(failed).Cancel();
    }
    return lock;
  }

  void drop_uncommitted() {
    database_.roll_back();
    followed_ = *std::exchange(committed_through_, std::nullopt);
  }

  void commit_new_records() {
    if (committed_through_) {
      drop_uncommitted();
      database_.run("PRAGMA cache_spill = ON");
    }
    follow_with([this](const auto& records) { database_.transaction([&] { add(records); }); });
  }

  void follow_with(const auto& take) {
    for (const Sequence last = log_->last(); followed_ < last;) {
      const std::vector<LogRecord> records = log_->read({.after = followed_, .with_body = false});
      if (records.empty() || records.back().sequence != followed_ + records.size()) {
        database_.damaged("the log beside it lacks records");
      }
      take(records);
      followed_ = records.back().sequence;
    }
  }

  void add(const std::vector<LogRecord>& records) {
    Tick next_tick = 0;
    std::map<SnapshotNo, Sequence> last_writes;
    for (const LogRecord& record : records) {
      if (record.kind == RecordKind::Names) {
        database_.run("INSERT INTO names VALUES (?, ?)", record.sequence, record.head);
      } else if (record.kind == RecordKind::Documents) {
        add(decode<Documents>(record.head));
      } else if (record.kind == RecordKind::Write || record.kind == RecordKind::Outcome) {
        auto head = decode<WriteHead>(record.head);
        next_tick = std::max(next_tick, head.first_tick + head.entries + 1);
        add(record, std::move(head));
        if (record.kind == RecordKind::Write) last_writes[record.snapshot] = record.sequence;
      } else if (record.kind == RecordKind::Discard) {
        failures_.add(decode<Discard>(record.head), record.time);
      } else if (record.kind == RecordKind::ReplayEnd) {
        failures_.add(decode<ReplayEnd>(record.head), record.time);
      }
    }
    for (const auto& [snapshot, sequence] : last_writes) {
      database_.run("REPLACE INTO snapshots VALUES (?, ?)", snapshot, sequence);
    }
    database_.run("UPDATE ledger SET log_id = ?, followed = ?, next_tick = max(next_tick, ?)", log_->id(),
                  records.back().sequence, next_tick);
  }

  void add(const Documents& change) {
    for (const auto& [key, value] : change) {
      if (value.empty()) {
        database_.run("DELETE FROM documents WHERE key = ?", key);
        failures_.drop_document(key);
      } else {
        database_.run("REPLACE INTO documents VALUES (?, ?)", key, value);
      }
    }
  }

  void add(const LogRecord& record, WriteHead head) {
    if (head.deltas > 0) {
      database_.run("INSERT INTO deltas VALUES (?, ?, ?)", head.first_tick, head.entries, record.sequence);
    }
    const BatchInfo& batch = head.batch;
    if (batch.id == 0) return;
    const FailedRecords rejected = unpack(head.packed_rejections);
    for (const FailedRecord& failed : rejected.records) head.rejections.push_back(failed.error());
    if (head.replay.replay != 0) return failures_.add_step(record, head, rejected);
    if (!batch.source.empty())
      database_.run("REPLACE INTO sources VALUES (?, ?)", batch.source, batch.source_position);
    Receipt receipt = stored_receipt(batch.id).value_or(Receipt());
    receipt.add(Receipt::of(head, record.snapshot, record.sequence));
    database_.run("REPLACE INTO batches VALUES (?, ?, ?, ?, ?, ?, ?)", batch.id, record.sequence, record.time,
                  receipt.counts.rejected > 0, batch.client, batch.idempotency_key, encode(receipt));
    if (!rejected.records.empty()) failures_.add_part(record, head, rejected);
  }

  std::optional<Receipt> stored_receipt(Tick batch) {
    Rows row = database_.query("SELECT receipt FROM batches WHERE batch = ?", batch);
    return row.next() ? std::optional(decode<Receipt>(row.bytes(0))) : std::nullopt;
  }

  std::shared_ptr<Log> log_;
  std::mutex mutex_;
  Database database_;
  SqliteFailures failures_{database_, [this] { return caught_up(); }, [this] { return committed(); }};
  Sequence followed_ = 0;
  /// Set while what follows it is in an open transaction.
  std::optional<Sequence> committed_through_;
};

}  // namespace

std::shared_ptr<Ledger> open_ledger(const std::filesystem::path& file, std::shared_ptr<Log> log) {
  return std::make_shared<SqliteLedger>(file, std::move(log));
}

}  // namespace skua::sqlite

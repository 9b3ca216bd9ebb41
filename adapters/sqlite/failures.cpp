#include "adapters/sqlite/failures.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace skua::sqlite {
namespace {

constexpr int64_t kMost = std::numeric_limits<int64_t>::max();

template <class T>
std::vector<T> column_of(Rows row) {
  std::vector<T> numbers;
  while (row.next()) numbers.push_back(row.integer(0));
  return numbers;
}

}  // namespace

// A part's bytes have a table of their own, so that a change to its standing does not copy them.
const char* const SqliteFailures::kTables = R"(
  CREATE TABLE failures (batch INTEGER PRIMARY KEY, arrived INTEGER, client BLOB, type BLOB, tick INTEGER,
                         failed INTEGER, touched INTEGER DEFAULT 0, discarded INTEGER DEFAULT 0,
                         changed INTEGER DEFAULT 0, unchanged INTEGER DEFAULT 0, stale INTEGER DEFAULT 0,
                         replay INTEGER DEFAULT 0);
  CREATE INDEX failures_by_tick ON failures (tick) WHERE failed > 0;
  CREATE INDEX settled_failures ON failures (touched) WHERE failed = 0;
  CREATE TABLE parts (part INTEGER PRIMARY KEY, batch INTEGER, revision INTEGER, failed INTEGER, object BLOB,
                      start INTEGER, size INTEGER, standing BLOB);
  CREATE INDEX parts_by_batch ON parts (batch);
  CREATE INDEX parts_by_object ON parts (object, batch, size);
  CREATE TABLE part_bytes (part INTEGER PRIMARY KEY, packed BLOB);
  CREATE TABLE causes (part INTEGER, property BLOB, code BLOB, batch INTEGER, records INTEGER,
                       PRIMARY KEY (part, property, code)) WITHOUT ROWID;
  CREATE INDEX causes_by_batch ON causes (batch, part);
  CREATE TABLE objects (object BLOB PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE replays (document BLOB PRIMARY KEY, progress BLOB))";

Rows SqliteFailures::select(std::string_view sql, const FailureFilter& filter, int64_t first,
                            int64_t second) {
  std::string condition = "arrived >= ?2 AND arrived < ?3 AND ?4 IN (x'', client) AND ?5 IN (x'', type)";
  if (filter.batches.size() == 1) condition += " AND batch = CAST(?1 AS INTEGER)";
  if (filter.batches.size() > 1)
    condition += " AND batch IN (SELECT value FROM json_each('[' || CAST(?1 AS TEXT) || ']'))";
  if (filter.names_property) condition += " AND property = ?6";
  if (!filter.code.empty()) condition += " AND code = ?7";
  if (filter.through != kMost) condition += " AND part <= ?8";
  if (filter.without_signals) condition += fmt::format(" AND type != CAST('{}' AS BLOB)", kSignalsType);
  batch_list_ = fmt::format("{}", fmt::join(filter.batches, ","));
  const std::string& statement = *statements_.insert(fmt::format(fmt::runtime(sql), condition)).first;
  return database_.query(statement.c_str(), batch_list_, filter.from, filter.to, filter.client, filter.type,
                         filter.property, filter.code, filter.through, first, second);
}

std::vector<Tick> SqliteFailures::batches(const FailureFilter& filter, Status status, Tick after,
                                          size_t count) {
  const auto lock = caught_up_();
  const std::string sql = fmt::format(
      "SELECT DISTINCT batch FROM failures {} WHERE {{}} AND batch > ?9 AND failed {} ORDER BY batch LIMIT "
      "?10",
      filter.has_cause() ? "CROSS JOIN causes USING (batch)" : "",
      status == Status::Failed    ? "> 0"
      : status == Status::Settled ? "= 0"
                                  : ">= 0");
  return column_of<Tick>(select(sql, filter, static_cast<int64_t>(after), static_cast<int64_t>(count)));
}

std::optional<Fate> SqliteFailures::fate(Tick batch) {
  const auto lock = caught_up_();
  Rows row = database_.query(
      "SELECT failed, (SELECT sum(failed) FROM parts INDEXED BY parts_by_batch WHERE batch = ?1 AND "
      "object != x''), discarded, changed, unchanged, stale, replay FROM failures WHERE batch = ?1",
      batch);
  if (!row.next()) return {};
  const auto number = [&](int column) { return static_cast<uint64_t>(row.integer(column)); };
  return Fate{number(0),
              number(1),
              number(2),
              {number(3) + number(4) + number(5), number(3), number(4), number(5), 0},
              static_cast<uint32_t>(number(6))};
}

std::vector<Cause> SqliteFailures::causes(const FailureFilter& filter, size_t skip, size_t count) {
  const auto lock = caught_up_();
  std::vector<Cause> causes;
  Rows row = select(
      "SELECT property, code, sum(records), count(DISTINCT batch), min(arrived), max(arrived) FROM causes "
      "JOIN failures USING (batch) WHERE {} GROUP BY property, code "
      "ORDER BY 3 DESC, property = x'', 1, 2 LIMIT ?9, ?10",
      filter, static_cast<int64_t>(skip), static_cast<int64_t>(count));
  while (row.next()) {
    causes.push_back({std::string(row.bytes(0)), std::string(row.bytes(1)),
                      static_cast<uint64_t>(row.integer(2)), static_cast<uint64_t>(row.integer(3)),
                      row.integer(4), row.integer(5)});
  }
  return causes;
}

Failures::Totals SqliteFailures::totals(const FailureFilter& filter) {
  const auto lock = caught_up_();
  Rows row = select(
      "SELECT count(DISTINCT batch), sum(records) FROM causes JOIN failures USING (batch) WHERE {} LIMIT ?9, "
      "?10",
      filter, 0, 1);
  row.next();
  return {static_cast<uint64_t>(row.integer(0)), static_cast<uint64_t>(row.integer(1))};
}

std::vector<Sequence> SqliteFailures::parts(const FailureFilter& filter, Sequence first, size_t count) {
  const auto lock = caught_up_();
  return matching_parts(filter, first, count);
}

std::vector<Sequence> SqliteFailures::matching_parts(const FailureFilter& filter, Sequence first,
                                                     size_t count) {
  return column_of<Sequence>(
      select("SELECT DISTINCT part FROM causes CROSS JOIN failures USING (batch) WHERE {} AND part >= ?9 "
             "ORDER BY part LIMIT ?10",
             filter, static_cast<int64_t>(first), static_cast<int64_t>(count)));
}

std::optional<StoredPart> SqliteFailures::part(Sequence number) {
  const auto lock = caught_up_();
  Rows row = database_.query(
      "SELECT batch, revision, standing, packed, object, start, size FROM parts LEFT JOIN part_bytes "
      "USING (part) WHERE part = ?",
      number);
  if (!row.next()) return {};
  const auto whole = [&](int column) { return static_cast<uint64_t>(row.integer(column)); };
  const auto text = [&](int column) { return std::string(row.bytes(column)); };
  return StoredPart{whole(0), whole(1), text(2), text(3), text(4), whole(5), whole(6)};
}

uint64_t SqliteFailures::revision(Sequence part) {
  const auto lock = caught_up_();
  return database_.integer("SELECT revision FROM parts WHERE part = ?", part);
}

Tick SqliteFailures::oldest() {
  const auto lock = caught_up_();
  return database_.integer("SELECT coalesce((SELECT min(tick) FROM failures WHERE failed > 0), ?)", kMost);
}

ReplayProgress SqliteFailures::progress(uint32_t replay) {
  const auto lock = caught_up_();
  return stored_progress(replay);
}

Tick SqliteFailures::next_to_move(Micros before, uint64_t max_bytes) {
  const auto lock = caught_up_();
  return database_.integer(
      "SELECT batch FROM failures WHERE batch = (SELECT min(batch) FROM parts WHERE object = x'') AND "
      "(arrived < ? OR (SELECT sum(size) FROM parts WHERE object = x'') > ?)",
      before, max_bytes);
}

void SqliteFailures::expect(const std::string& object) {
  const auto lock = committed_();
  database_.run("REPLACE INTO objects VALUES (?)", object);
}

void SqliteFailures::moved(const std::string& object, std::span<const Place> places) {
  const auto lock = committed_();
  database_.transaction([&] {
    const auto is_as_moved = [&](const Place& place) {
      return database_.integer("SELECT size = ? FROM parts WHERE part = ?", place.size, place.part) != 0;
    };
    if (!std::ranges::all_of(places, is_as_moved)) return;
    for (const Place& place : places) {
      database_.run("UPDATE parts SET object = ?, start = ? WHERE part = ?", object, place.offset,
                    place.part);
      database_.run("DELETE FROM part_bytes WHERE part = ?", place.part);
    }
  });
}

void SqliteFailures::rewrite(Sequence part, std::string_view packed) {
  auto lock = committed_();
  database_.transaction([&] { store_bytes(part, packed); });
  database_.checkpoint(lock);
}

void SqliteFailures::store_bytes(Sequence part, std::string_view packed) {
  database_.run("REPLACE INTO part_bytes SELECT part, ? FROM parts WHERE part = ?", packed, part);
  database_.run("UPDATE parts SET object = x'', start = 0, size = ? WHERE part = ?", packed.size(), part);
}

std::vector<std::string> SqliteFailures::litter() {
  const auto lock = caught_up_();
  std::vector<std::string> objects;
  Rows row = database_.query(
      "SELECT object FROM objects WHERE NOT EXISTS (SELECT 1 FROM parts WHERE parts.object = "
      "objects.object)");
  while (row.next()) objects.emplace_back(row.bytes(0));
  return objects;
}

void SqliteFailures::forget(const std::string& object) {
  const auto lock = committed_();
  database_.run("DELETE FROM objects WHERE object = ?", object);
}

bool SqliteFailures::shrink() {
  auto lock = committed_();
  for (Rows page = database_.query("PRAGMA incremental_vacuum(2048)"); page.next();) {
  }
  if (database_.integer("PRAGMA freelist_count") > 0) return true;
  database_.checkpoint(lock);
  return false;
}

void SqliteFailures::add_part(const LogRecord& record, const WriteHead& head, const FailedRecords& rejected) {
  const BatchInfo& batch = head.batch;
  const std::vector<FailedRecord> standing = standing_of(rejected.records);
  const Tick tick =
      batch.is_signals ? kMost : std::ranges::min(rejected.records, {}, &FailedRecord::received).received;
  database_.run(
      "INSERT INTO failures (batch, arrived, client, type, tick, failed) VALUES (?, ?, ?, ?, ?, ?) "
      "ON CONFLICT DO UPDATE SET failed = failed + excluded.failed, tick = min(tick, excluded.tick)",
      batch.id, batch.arrived, batch.client.empty() ? kAdminClient : batch.client,
      batch.is_signals ? kSignalsType : name_of(head.type), tick, standing.size());
  database_.run("INSERT INTO parts VALUES (?, ?, 1, ?, x'', 0, ?, ?)", record.sequence, batch.id,
                standing.size(), head.packed_rejections.size(), pack(standing));
  database_.run("INSERT INTO part_bytes VALUES (?, ?)", record.sequence, head.packed_rejections);
  count_causes(batch.id, record.sequence, standing);
}

void SqliteFailures::add_step(const LogRecord& record, const WriteHead& head, const FailedRecords& rejected) {
  const ReplayStep& step = head.replay;
  ReplayProgress progress = stored_progress(step.replay);
  // A worker that outlived its scheduler may repeat a step. That writes nothing new, and must count nothing.
  if (std::pair(step.part, step.positions.back()) <= std::pair(progress.part, progress.position)) return;
  progress.part = step.part;
  progress.position = step.positions.back();
  progress.sum.add(Receipt::of(head, record.snapshot, record.sequence));
  progress.error_parts.resize(progress.sum.errors.size(), step.part);
  save(step.replay, progress);
  if (step.is_dry_run) return;

  settle(step.part, record.time, [&](std::span<const FailedRecord> standing) {
    return standing_after(standing, step.positions, rejected.records);
  });
  database_.run(
      "UPDATE failures SET changed = changed + ?, unchanged = unchanged + ?, stale = stale + ?, replay = ? "
      "WHERE batch = ?",
      head.counts.changed, head.counts.unchanged, head.counts.stale, step.replay, head.batch.id);
}

void SqliteFailures::add(const Discard& discard, Micros time) {
  const auto kept = [&](std::span<const FailedRecord> standing) {
    if (discard.part != 0) return standing_after(standing, discard.positions, {});
    std::vector<FailedRecord> rest;
    std::ranges::remove_copy_if(standing, std::back_inserter(rest), [&](const FailedRecord& record) {
      return discard.filter.takes(record.property, record.code);
    });
    return rest;
  };
  for (const Sequence part :
       discard.part != 0 ? std::vector{discard.part} : matching_parts(discard.filter, 0, kMost)) {
    const auto [batch, gone] = settle(part, time, kept);
    database_.run("UPDATE failures SET discarded = discarded + ? WHERE batch = ?", gone, batch);
  }
  if (discard.part != 0) erase_bytes(discard.part, discard.positions);
}

void SqliteFailures::erase_bytes(Sequence part, std::span<const uint64_t> positions) {
  FailedRecords stored;
  if (Rows row = database_.query("SELECT packed FROM part_bytes WHERE part = ?", part); row.next())
    stored = unpack(row.bytes(0));
  const auto is_erased = [&](const FailedRecord& record) {
    return std::ranges::binary_search(positions, record.position);
  };
  if (std::erase_if(stored.records, is_erased) > 0) store_bytes(part, pack(stored.records));
}

void SqliteFailures::add(const ReplayEnd& end, Micros time) {
  ReplayProgress progress = stored_progress(end.replay);
  progress.ended = time;
  progress.error = end.error;
  save(end.replay, progress);
}

void SqliteFailures::drop_document(std::string_view key) {
  database_.run("DELETE FROM replays WHERE document = ?", key);
}

void SqliteFailures::release(Micros before) {
  database_.run(
      "UPDATE batches SET failed = 0 WHERE batch IN (SELECT batch FROM failures WHERE failed = 0 AND touched "
      "< ?)",
      before);
  database_.run("DELETE FROM failures WHERE failed = 0 AND touched < ?", before);
}

ReplayProgress SqliteFailures::stored_progress(uint32_t replay) {
  const std::string key = Replay::key_of(replay);
  Rows row = database_.query("SELECT progress FROM replays WHERE document = ?", key);
  return row.next() ? decode<ReplayProgress>(row.bytes(0)) : ReplayProgress();
}

void SqliteFailures::save(uint32_t replay, const ReplayProgress& progress) {
  database_.run("REPLACE INTO replays VALUES (?, ?)", Replay::key_of(replay), encode(progress));
}

void SqliteFailures::count_causes(Tick batch, Sequence part, std::span<const FailedRecord> standing) {
  std::map<std::pair<std::string_view, std::string_view>, uint64_t> causes;
  for (const FailedRecord& record : standing) ++causes[{record.property, record.code}];
  for (const auto& [cause, records] : causes)
    database_.run("INSERT INTO causes VALUES (?, ?, ?, ?, ?)", part, cause.first, cause.second, batch,
                  records);
}

std::pair<Tick, uint64_t> SqliteFailures::settle(Sequence part, Micros time, const Change& change) {
  Tick batch = 0;
  FailedRecords before;
  if (Rows row = database_.query("SELECT batch, standing FROM parts WHERE part = ?", part); row.next()) {
    batch = row.integer(0);
    before = unpack(row.bytes(1));
  }
  const std::vector<FailedRecord> after = change(before.records);
  const uint64_t gone = before.records.size() - after.size();
  database_.run("DELETE FROM causes WHERE part = ?", part);
  count_causes(batch, part, after);
  if (after.empty()) {
    database_.run("DELETE FROM parts WHERE part = ?", part);
    database_.run("DELETE FROM part_bytes WHERE part = ?", part);
  } else {
    database_.run("UPDATE parts SET revision = revision + 1, failed = ?, standing = ? WHERE part = ?",
                  after.size(), pack(after), part);
  }
  database_.run("UPDATE failures SET failed = failed - ?, touched = ? WHERE batch = ?", gone, time, batch);
  if (gone > 0 &&
      database_.integer("SELECT type = ? FROM failures WHERE batch = ?", kSignalsType, batch) != 0)
    forget_signals(batch, part, before.records, after);
  return {batch, gone};
}

void SqliteFailures::forget_signals(Tick batch, Sequence part, std::span<const FailedRecord> before,
                                    std::span<const FailedRecord> after) {
  const auto forget_if_settled = [&](Rejection& error) {
    const auto is_in = [&](std::span<const FailedRecord> standing) {
      return std::ranges::binary_search(standing, error.position, {}, &FailedRecord::position);
    };
    if (!is_in(before) || is_in(after)) return;
    error.id.clear();
    error.message = kForgottenSignal;
  };
  std::optional<Receipt> receipt;
  if (Rows row = database_.query("SELECT receipt FROM batches WHERE batch = ?", batch); row.next())
    receipt = decode<Receipt>(row.bytes(0));
  if (receipt) {
    std::ranges::for_each(receipt->errors, forget_if_settled);
    database_.run("UPDATE batches SET receipt = ? WHERE batch = ?", encode(*receipt), batch);
  }
  std::map<std::string, ReplayProgress> replays;
  for (Rows row = database_.query("SELECT document, progress FROM replays"); row.next();) {
    auto progress = decode<ReplayProgress>(row.bytes(1));
    if (std::ranges::count(progress.error_parts, part) > 0)
      replays.emplace(row.bytes(0), std::move(progress));
  }
  for (auto& [key, progress] : replays) {
    for (size_t i = 0; i < progress.error_parts.size(); ++i) {
      if (progress.error_parts[i] == part) forget_if_settled(progress.sum.errors[i]);
    }
    database_.run("REPLACE INTO replays VALUES (?, ?)", key, encode(progress));
  }
}

}  // namespace skua::sqlite

#include "core/signals/consumer.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <limits>

#include "core/base/problem.hpp"

namespace skua::signals {
namespace {

constexpr uint64_t kRowsInFile = 1'000'000;
constexpr uint64_t kBytesInFile = uint64_t{256} << 20;
constexpr size_t kBytesAtOnce = size_t{1} << 20;
constexpr size_t kErasuresKept = 1000;

std::vector<LogRecord> read_from(Log& log, Sequence after, bool with_body) {
  std::vector<LogRecord> records =
      log.read({.after = after, .with_body = with_body, .max_bytes = kBytesAtOnce});
  if (records.empty() || records.front().sequence != after + 1)
    throw Problem(Fault::Damaged, "damaged", "the signals' log lacks records");
  return records;
}

}  // namespace

Sequence resume_after(Log& log, const Position& position) {
  if (position.sequence <= log.trimmed()) return position.sequence;
  const auto records = log.read({.after = position.sequence - 1, .with_body = false, .max_records = 1});
  if (!records.empty() && records.front().time == position.time) return position.sequence;
  return log.last_expired(position.time + 1, std::numeric_limits<int64_t>::max());
}

void Consumer::catch_up(Sequence through, const Stop& stop) {
  if (through <= log_.trimmed()) return;
  const auto turn = lake_.take_turn(stop);
  Sequence done = std::max(log_.trimmed(), resume_after(log_, lake_.position(log_.id())));
  for (log_.trim(done); done < through; log_.trim(done)) done = step(done, through, stop);
}

uint64_t Consumer::erased_by(Sequence erasure) {
  const std::lock_guard lock(counting_);
  const auto found = erased_.find(erasure);
  return found == erased_.end() ? 0 : found->second;
}

Sequence Consumer::step(Sequence after, Sequence through, const Stop& stop) {
  Position last{log_.id(), after};
  std::vector<IdHash> ids;
  for (uint64_t rows = 0, bytes = 0;;) {
    for (const LogRecord& record : read_from(log_, last.sequence, false)) {
      const Head head = Head::of(record);
      const bool is_erasure = head.kind == Head::Kind::Erasure;
      if (is_erasure && rows > 0) return write_file(after, last, std::move(ids), stop);
      last = {log_.id(), record.sequence, record.time};
      if (is_erasure) {
        const uint64_t erased = lake_.erase(head.column, head.text, last, stop);
        const std::lock_guard lock(counting_);
        erased_[last.sequence] = erased;
        if (erased_.size() > kErasuresKept) erased_.erase(erased_.begin());
        return last.sequence;
      }
      ids.insert(ids.end(), head.ids.begin(), head.ids.end());
      rows += head.rows;
      bytes += head.body_bytes;
      if (last.sequence == through || rows >= kRowsInFile || bytes >= kBytesInFile)
        return write_file(after, last, std::move(ids), stop);
    }
  }
}

Sequence Consumer::write_file(Sequence after, const Position& last, std::vector<IdHash> ids,
                              const Stop& stop) {
  // Only the ids that occur more than once, each with whether the table has it yet.
  absl::flat_hash_map<IdHash, bool> repeated;
  std::ranges::sort(ids);
  for (size_t i = 1; i < ids.size(); ++i) {
    if (ids[i] == ids[i - 1]) repeated[ids[i]] = false;
  }
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  const std::vector<IdHash> known = lake_.known(ids);
  for (const IdHash id : known) repeated[id] = true;
  const auto is_repeat = [&](IdHash id) {
    const auto found = repeated.find(id);
    return found != repeated.end() && std::exchange(found->second, true);
  };

  Addition addition(writer_);
  std::ranges::set_difference(ids, known, std::back_inserter(addition.ids));
  while (after < last.sequence) {
    for (const LogRecord& record : read_from(log_, after, true)) {
      if (record.sequence > last.sequence) break;
      after = record.sequence;
      const Head head = Head::of(record);
      size_t next_id = 0;
      for (ByteReader in(record.body); !in.done();) {
        StoredRow row;
        Decoder{in}(row);
        if (!row.has_id || !is_repeat(head.ids.at(next_id++))) addition.add(row.day, row.cells);
      }
    }
  }
  lake_.add(addition, columns_(), last, stop);
  return last.sequence;
}

}  // namespace skua::signals

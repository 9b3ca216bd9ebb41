#include "adapters/cluster/replicated_log.hpp"

#include <fmt/format.h>

#include "core/base/archive.hpp"

namespace skua::cluster {
namespace {

/// The head of a record that changes earlier ones.
struct Redaction {
  RecordKind kind = RecordKind::Outcome;
  /// Each new head, by the hash of the old.
  std::map<std::string, std::string> heads;

  static std::string key_of(std::string_view head) { return encode(digest(head)); }
  static void fields(auto& self, auto& archive) { archive(self.kind, self.heads); }
};

Problem not_the_writer() {
  return {Fault::Unavailable, "fenced", "this node is no longer the site's writer; try again"};
}

}  // namespace

ReplicatedLog::ReplicatedLog(std::shared_ptr<SharedLog> shared, std::shared_ptr<Log> copy, Listener listener,
                             Gaps gaps)
    : shared_(std::move(shared)),
      copy_(std::move(copy)),
      listener_(std::move(listener)),
      gaps_(gaps),
      copy_epoch_(copy_->fence()) {}

void ReplicatedLog::lead(Sequence base) {
  resign();
  // An append that is under way ends first.
  fence();
  const uint64_t shared_epoch = shared_->fence();
  if (shared_->last() == 0 && base > 0) shared_->start_after(shared_epoch, base);
  const Sequence end = shared_->last();
  if (end < last()) {
    throw Problem(
        Fault::Damaged, "damaged",
        fmt::format("Kafka has the log up to record {}, but this node has it up to {}", end, last()));
  }
  while (last() < end) {
    if (follow(0)) continue;
    if (gaps_ == Gaps::Refused)
      throw Problem(Fault::Unavailable, "kafka", "the end of the log cannot be read");
    copy_->trim(end);
  }
  const std::lock_guard lock(writing_);
  shared_epoch_ = shared_epoch;
  ++epoch_;
  is_leading_ = true;
}

void ReplicatedLog::look_for_rival() {
  const std::vector<LogRecord> records = shared_->follow(last(), 0);
  const std::lock_guard lock(writing_);
  if (!records.empty() && records.back().sequence > last()) resign();
}

std::optional<Micros> ReplicatedLog::follow(Micros patience) {
  std::vector<LogRecord> fetched = shared_->follow(last(), patience);
  if (fetched.empty()) return std::nullopt;
  const Micros time = fetched.back().time;
  const std::lock_guard lock(writing_);
  if (const Sequence before = fetched.front().sequence - 1; before > last()) {
    if (gaps_ == Gaps::Refused) {
      throw Problem(Fault::Expired, "overtaken",
                    fmt::format("Kafka no longer has the records from {} to {}", last() + 1, before));
    }
    copy_->trim(before);
  }
  std::vector<LogRecordPtr> records;
  for (LogRecord& record : fetched) {
    // This node's last append may have ended meanwhile.
    if (record.sequence > last()) records.push_back(std::make_shared<LogRecord>(std::move(record)));
  }
  keep(records);
  return time;
}

void ReplicatedLog::add(LogRecord record) {
  const LogRecordPtr shared = std::make_shared<LogRecord>(std::move(record));
  const std::lock_guard lock(writing_);
  commit({&shared, 1});
}

void ReplicatedLog::release(Sequence through) {
  // A follower notices a gap by the record after it.
  if (gaps_ == Gaps::Refused) through = std::min(through, std::max<Sequence>(last(), 1) - 1);
  if (through <= released_) return;
  // The shared log keeps its last append.
  if (through == last()) renew();
  shared_->trim(through);
  released_ = through;
}

void ReplicatedLog::renew() {
  const std::lock_guard lock(writing_);
  commit({});
  // The next release drops the empty appends before this one.
  released_ = 0;
}

uint64_t ReplicatedLog::fence() {
  const std::lock_guard lock(writing_);
  return ++epoch_;
}

Sequence ReplicatedLog::append(uint64_t epoch, std::span<const LogRecordPtr> records) {
  const std::lock_guard lock(writing_);
  if (epoch != epoch_) throw not_the_writer();
  return commit(records);
}

void ReplicatedLog::redact(RecordKind kind, const std::function<bool(std::string& head)>& edit) {
  Redaction redaction{kind, {}};
  copy_->redact(kind, [&](const std::string& head) {
    if (std::string edited = head; edit(edited)) redaction.heads[Redaction::key_of(head)] = std::move(edited);
    return false;
  });
  if (!redaction.heads.empty()) add({0, RecordKind::Redaction, 0, system_time(), encode(redaction), {}});
}

Sequence ReplicatedLog::commit(std::span<const LogRecordPtr> records) {
  if (!is_leading_) throw not_the_writer();
  try {
    const Sequence first = shared_->append(shared_epoch_, records);
    if (first != last() + 1) throw not_the_writer();
    keep(records);
    return first;
  } catch (const Problem& problem) {
    resign();
    throw Problem(problem.fault(), problem.code(),
                  fmt::format("{} (the write may or may not have been stored)", problem.what()));
  }
}

void ReplicatedLog::keep(std::span<const LogRecordPtr> records) {
  size_t kept = 0;
  const auto keep_before = [&](size_t end) {
    if (end > kept) copy_->append(copy_epoch_, records.subspan(kept, end - kept));
    kept = end;
  };
  for (size_t at = 0; at < records.size(); ++at) {
    if (listener_) listener_(*records[at], last() + 1 + at - kept);
    if (records[at]->kind != RecordKind::Redaction) continue;
    keep_before(at);
    const auto redaction = decode<Redaction>(records[at]->head);
    copy_->redact(redaction.kind, [&](std::string& head) {
      const auto edited = redaction.heads.find(Redaction::key_of(head));
      if (edited != redaction.heads.end()) head = edited->second;
      return edited != redaction.heads.end();
    });
  }
  keep_before(records.size());
}

}  // namespace skua::cluster

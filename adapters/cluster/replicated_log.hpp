#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "core/base/problem.hpp"
#include "core/ports/cluster.hpp"

namespace skua::cluster {

/// A Log whose commit point is a shared log, and whose reads are served by a copy on this node, so they work
/// while the shared one is down. `trim` shortens the copy alone.
///
/// It takes appends from `lead` until `resign`, or until one fails: that one may have been stored, and only
/// reading on can tell. `lead`, `follow` and `look_for_rival` are for one thread.
class ReplicatedLog final : public Log {
 public:
  /// Hears of each record before the copy has it, and again after a crash between the two.
  using Listener = std::function<void(const LogRecord&, Sequence)>;
  /// What to do if the shared log has dropped records that the copy lacks. Refusing is a Problem (Expired).
  enum class Gaps : uint8_t { Refused, Skipped };

  ReplicatedLog(std::shared_ptr<SharedLog> shared, std::shared_ptr<Log> copy, Listener listener = {},
                Gaps gaps = Gaps::Refused);

  /// Shuts out every other writer, and reads to the end. `base` is the last record that the log had before it
  /// was shared.
  void lead(Sequence base = 0);
  void resign() { is_leading_ = false; }
  bool is_leading() const { return is_leading_; }
  /// Resigns if another node has appended, which a writer that appends nothing would never notice.
  void look_for_rival();

  /// Copies some records, and waits up to `patience` for the first. Returns the last one's time, if any came.
  std::optional<Micros> follow(Micros patience);
  /// Appends a record that builds on no other, in whatever epoch.
  void add(LogRecord record);
  /// Nothing is appended or copied while this is held.
  std::unique_lock<std::mutex> pause() { return std::unique_lock(writing_); }
  /// Lets the shared log drop the records up to `through`.
  void release(Sequence through);
  /// Appends nothing, which tells where the log ends, and that its writer is still there.
  void renew();
  Sequence last_known() const { return std::max(shared_->last(), last()); }

  const std::string& id() const override { return copy_->id(); }
  /// Among the writers of this process. An epoch ends at the next `lead` too.
  uint64_t fence() override;
  Sequence append(uint64_t epoch, std::span<const LogRecordPtr> records) override;
  std::vector<LogRecord> read(const LogQuery& query) override { return copy_->read(query); }
  Sequence last() const override { return copy_->last(); }
  Sequence trimmed() const override { return copy_->trimmed(); }
  Sequence last_expired(Micros before, size_t max_bytes) override {
    return copy_->last_expired(before, max_bytes);
  }
  void trim(Sequence through) override { copy_->trim(std::min(through, last())); }
  /// It changes every node's copy. The shared log keeps the old bytes until they are released.
  void redact(RecordKind kind, const std::function<bool(std::string& head)>& edit) override;

 private:
  // These need `writing_`.
  Sequence commit(std::span<const LogRecordPtr> records);
  void keep(std::span<const LogRecordPtr> records);

  std::shared_ptr<SharedLog> shared_;
  std::shared_ptr<Log> copy_;
  Listener listener_;
  Gaps gaps_;
  uint64_t copy_epoch_;
  std::atomic<bool> is_leading_ = false;
  std::atomic<Sequence> released_ = 0;

  std::mutex writing_;
  uint64_t shared_epoch_ = 0;
  uint64_t epoch_ = 0;
};

}  // namespace skua::cluster

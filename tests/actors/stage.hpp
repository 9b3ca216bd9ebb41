#pragma once

#include <gtest/gtest.h>

#include "actors/actors.hpp"
#include "support/temp_dir.hpp"

namespace skua::actors {

/// A real log whose next appends can be made to fail.
class FaultyLog final : public Log {
 public:
  explicit FaultyLog(std::shared_ptr<Log> log) : log_(std::move(log)) {}

  /// Each runs before or after an append, and may throw.
  Task before_append = [] {};
  Task after_append = [] {};
  int appends = 0;

  Sequence append(uint64_t epoch, std::span<const LogRecordPtr> records) override {
    before_append();
    const Sequence first = log_->append(epoch, records);
    ++appends;
    after_append();
    return first;
  }

  const std::string& id() const override { return log_->id(); }
  uint64_t fence() override { return log_->fence(); }
  std::vector<LogRecord> read(const LogQuery& query) override { return log_->read(query); }
  Sequence last() const override { return log_->last(); }
  Sequence trimmed() const override { return log_->trimmed(); }
  Sequence last_expired(Micros before, size_t bytes) override { return log_->last_expired(before, bytes); }
  void trim(Sequence through) override { log_->trim(through); }
  void redact(RecordKind kind, const std::function<bool(std::string&)>& edit) override {
    log_->redact(kind, edit);
  }

 private:
  std::shared_ptr<Log> log_;
};

/// The answer to a message, once it has come.
template <class T>
using Answer = std::shared_ptr<std::optional<Result<T>>>;

/// The whole tree under CAF's deterministic scheduler, with a clock that only the test moves. The sites
/// `shop` and `other` are there, and `shop` has the active product snapshot 1.
class Stage : public testing::Test {
 public:
  ~Stage() override;

 protected:
  Stage();

  /// Runs one message, or all until none is left.
  bool step();
  void run();
  void advance(Micros time);
  /// Stops every actor, and starts afresh from the files. `downtime` passes in between.
  void restart(Micros downtime = 0);
  void crash(std::string_view actor) const;
  Roster::Entry actor(const std::string& name) const;

  SitePtr site(std::string_view name = "shop") const { return environment.registry.sites.find(name).value(); }
  LiveSnapshotPtr live(SnapshotNo snapshot = 1) const { return site()->snapshots.find(snapshot).value(); }

  template <class Message>
  static auto send(const auto& address, Message message) {
    auto answer = catch_answer(message.reply);
    address.send(std::move(message));
    return answer;
  }

  /// Sends a message, runs the actors, and gives the answer or throws it.
  auto ask(const auto& address, auto message) {
    const auto answer = send(address, std::move(message));
    run();
    return answer->value().take();
  }

  SnapshotNo add_snapshot(SnapshotState state);
  /// A PUT of products, sent as a live write.
  Write put(const std::string& body, SnapshotNo snapshot = 1) const;
  /// A product's effective price in the store, or "none".
  std::string price(std::string_view id, SnapshotNo snapshot = 1) const;

  test::TempDir folder;
  Micros now = 1'798'761'600 * kSecond;
  Environment environment{{}, [this] { return now; }, {}};
  std::shared_ptr<FaultyLog> log;

 private:
  template <class T>
  static Answer<T> catch_answer(Reply<T>& reply) {
    const auto answer = std::make_shared<std::optional<Result<T>>>();
    reply = Reply<T>([answer](Result<T> result) { answer->emplace(std::move(result)); });
    return answer;
  }

  void start();

  struct System;
  std::unique_ptr<System> system_;
};

}  // namespace skua::actors

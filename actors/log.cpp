#include <spdlog/spdlog.h>

#include "actors/actors.hpp"

namespace skua::actors {
namespace {

class LogWriter final : public LogActor {
 public:
  LogWriter(Self& self, SitePtr site, uint64_t epoch, size_t logged_names)
      : self_(self), site_(std::move(site)), epoch_(epoch), logged_names_(logged_names) {}

  void on(Append message) override {
    // The appends that are already in the mailbox come before this task, and join the group.
    if (group_.empty()) self_.soon([this] { commit(std::exchange(group_, {})); });
    group_.push_back(std::move(message));
  }

 private:
  void commit(const std::vector<Append>& group) {
    std::vector<LogRecordPtr> records;
    for (const Append& append : group)
      records.insert(records.end(), append.records.begin(), append.records.end());
    Sequence next = 0;
    try {
      if (!records.empty()) next = write(records);
    } catch (const Problem& problem) {
      if (!std::exchange(failing_, true)) spdlog::error("{} cannot append: {}", self_.name(), problem.what());
      if (problem.fault() == Fault::DiskFull) raise_disk_full(problem);
      for (const Append& append : group) append.reply(append.records.empty() ? Result<Sequence>(0) : problem);
      return;
    }
    for (const Append& append : group) append.reply(std::exchange(next, next + append.records.size()));
    if (!records.empty()) site_->logged.reach(next - 1, self_.now());
  }

  /// Returns the first record's sequence. Names that are new go ahead of it, since it may use their numbers.
  Sequence write(std::vector<LogRecordPtr>& records) {
    size_t logged = logged_names_;
    std::string names = site_->names->encode_after(logged);
    const bool has_names = !names.empty();
    if (has_names) {
      records.insert(records.begin(), std::make_shared<LogRecord>(LogRecord{
                                          0, RecordKind::Names, 0, self_.now(), std::move(names), {}}));
    }
    const Sequence first = site_->storage.log->append(epoch_, records);
    logged_names_ = logged;
    if (std::exchange(may_be_full_, false)) alerts().send(Clear{site_->name, disk_full()});
    if (std::exchange(failing_, false)) spdlog::info("{} appends again", self_.name());
    return has_names ? first + 1 : first;
  }

  static Topic disk_full() { return {alert_kind::kDiskFull, "log"}; }
  const Address<AlertsActor>& alerts() const { return self_.environment().registry.alerts; }

  void raise_disk_full(const Problem& problem) {
    may_be_full_ = true;
    alerts().send(
        Raise{site_->name, {disk_full(), "the disk is full, and writes are refused", problem.what()}});
  }

  Self& self_;
  SitePtr site_;
  uint64_t epoch_;
  size_t logged_names_;
  std::vector<Append> group_;
  bool failing_ = false;
  /// An alert may stand from before a restart.
  bool may_be_full_ = true;
};

}  // namespace

Self::Factory<LogActor> log_actor(SitePtr site, uint64_t epoch, size_t logged_names) {
  return [=, site = std::move(site)](Self& self) {
    return std::make_unique<LogWriter>(self, site, epoch, logged_names);
  };
}

}  // namespace skua::actors

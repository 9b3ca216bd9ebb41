#include "actors/signals.hpp"

#include <spdlog/spdlog.h>

#include "core/signals/calendar.hpp"
#include "protocol/site_signals.hpp"

namespace skua::actors {
namespace {

using namespace signals;

/// Searches become durable this often.
constexpr Micros kSearchesEvery = 500 * kMillisecond;
/// Searches alone wait this long for a file, so that a shop that posts nothing pays almost nothing.
constexpr Micros kSearchesWait = 5 * kMinute;
/// With this much in the log, a file is written at once.
constexpr size_t kBytesWorthAFile = size_t{128} << 20;
constexpr size_t kRawFilesWorthCompacting = 300;

bool holds_more_than(Log& log, size_t bytes) { return log.last_expired(0, bytes) > log.trimmed(); }

class SignalLog final : public LogActor {
 public:
  SignalLog(Self& self, SitePtr site)
      : self_(self), site_(std::move(site)), log_(*site_->storage.signal_log), epoch_(log_.fence()) {
    self_.every(kSearchesEvery, [this] { commit(); });
  }

  SignalLog(const SignalLog&) = delete;
  SignalLog& operator=(const SignalLog&) = delete;
  ~SignalLog() override {
    try {
      const LogRecordPtr searches = site_->signals->searches.take(site_->signals->clock());
      if (searches) log_.append(epoch_, {&searches, 1});
    } catch (const std::exception& error) {
      spdlog::warn("{}: the last searches were not recorded: {}", site_->name, error.what());
    }
  }

  void on(Append message) override {
    // The appends that are already in the mailbox come before this task, and join the group.
    if (group_.empty()) self_.soon([this] { commit(); });
    group_.push_back(std::move(message));
  }

 private:
  void commit() {
    const std::vector<Append> group = std::exchange(group_, {});
    std::vector<LogRecordPtr> records;
    if (LogRecordPtr searches = site_->signals->searches.take(self_.now()))
      records.push_back(std::move(searches));
    Sequence next = records.size();
    for (const Append& append : group)
      records.insert(records.end(), append.records.begin(), append.records.end());
    try {
      next += records.empty() ? 0 : write(records);
    } catch (const Problem& problem) {
      if (!std::exchange(is_failing_, true))
        spdlog::error("{} cannot append: {}", self_.name(), problem.what());
      for (const Append& append : group) append.reply(problem);
      return;
    }
    for (const Append& append : group) append.reply(std::exchange(next, next + append.records.size()));
  }

  Sequence write(const std::vector<LogRecordPtr>& records) {
    const size_t room = self_.environment().live.get().signals.buffer_bytes;
    // Looking takes a dozen queries, so it is done only after a part of the room has been used.
    if (unchecked_bytes_ >= room / 64 && holds_more_than(log_, room)) {
      throw Problem(
          Fault::Overloaded, "signals_backlog",
          "signals come faster than they reach storage, and signals.buffer_bytes is used up; try again");
    }
    if (unchecked_bytes_ >= room / 64) unchecked_bytes_ = 0;
    const Sequence first = log_.append(epoch_, records);
    for (const LogRecordPtr& record : records) unchecked_bytes_ += record->head.size() + record->body.size();
    if (std::exchange(is_failing_, false)) spdlog::info("{} appends again", self_.name());
    return first;
  }

  Self& self_;
  SitePtr site_;
  Log& log_;
  uint64_t epoch_;
  std::vector<Append> group_;
  size_t unchecked_bytes_ = std::numeric_limits<size_t>::max();
  bool is_failing_ = false;
};

/// Decides when the consumer writes a file, and reports when it cannot.
class ConsumerActor final : public WorkerActor {
 public:
  ConsumerActor(Self& self, SitePtr site) : self_(self), site_(std::move(site)), shared_(*site_->signals) {
    if (log().last() > log().trimmed()) shared_.posted_since = self_.now();
    self_.soon([this] { look(); });
  }

  void on(Perform message) override { message.work(self_); }

 private:
  Log& log() const { return *site_->storage.signal_log; }
  const config::Settings& settings() const { return self_.environment().live.get(); }
  const Address<AlertsActor>& alerts() const { return self_.environment().registry.alerts; }
  static Topic topic() { return {"signals_stalled", "consumer"}; }

  void look() {
    constexpr Micros kRetryAfter = 2 * kSecond;
    Micros pause = std::min(settings().signals.write_every, kSecond);
    try {
      work();
      if (std::exchange(failing_since_, 0) != 0 || !has_worked_) alerts().send(Clear{site_->name, topic()});
      has_worked_ = true;
    } catch (const Problem& problem) {
      if (shared_.is_ending()) return;
      report(problem);
      pause = kRetryAfter;
    }
    self_.after(pause, [this] { look(); });
  }

  void work() {
    // Reading the manifest deletes what a crash left, so that other readers too see each signal once.
    if (!has_worked_ || failing_since_ != 0) shared_.lakes.signals->position(log().id());
    if (log().last() == log().trimmed()) return void(idle_at_ = self_.now());
    if (!is_due()) return;
    shared_.posted_since = 0;
    idle_at_ = self_.now();
    shared_.consumer.catch_up(log().last(), shared_.is_ending);
    compact_if_crowded(*site_, *shared_.lakes.signals);
  }

  bool is_due() const {
    const config::SignalSettings& wanted = settings().signals;
    // A clock that was set back must not put it off.
    const auto has_passed = [&](Micros since, Micros length) {
      return std::abs(self_.now() - since) >= length;
    };
    const Micros posted = shared_.posted_since;
    return failing_since_ != 0 || (posted != 0 && has_passed(posted, wanted.write_every)) ||
           has_passed(idle_at_, std::max(wanted.write_every, kSearchesWait)) ||
           holds_more_than(log(), std::min(kBytesWorthAFile, wanted.buffer_bytes / 2));
  }

  void report(const Problem& problem) {
    if (failing_since_ == 0) {
      failing_since_ = self_.now();
      spdlog::warn("{}: signals wait in their log: {}", site_->name, problem.what());
    }
    if (self_.now() - failing_since_ < settings().alerts.down_after) return;
    alerts().send(Raise{site_->name, {topic(), "signals do not reach storage", problem.what()}});
  }

  Self& self_;
  SitePtr site_;
  SiteSignals& shared_;
  /// When the log last held nothing that was not on its way to a file.
  Micros idle_at_ = self_.now();
  Micros failing_since_ = 0;
  bool has_worked_ = false;
};

std::string tidy(std::string_view name, Lake& lake, Micros retention, Micros now, const Stop& stop) {
  const Compacted done = lake.compact(stop);
  std::string text = fmt::format("{}: {} new rows, from {} files into {}.", name, done.rows, done.files_read,
                                 done.files_written);
  if (const uint64_t expired = retention == 0 ? 0 : lake.expire(day_of(now - retention), stop))
    text += fmt::format(" {} rows expired.", expired);
  return text;
}

}  // namespace

void start_signals(Self& self, const SitePtr& site) {
  self.supervise<LogActor>({site->name + "/signals/log"}, site->signals->log,
                           [site](Self& child) { return std::make_unique<SignalLog>(child, site); });
  self.supervise<WorkerActor>({site->name + "/signals/consumer", Thread::Own, OnCrash::KeepTrying}, {},
                              [site](Self& child) { return std::make_unique<ConsumerActor>(child, site); });
}

void compact_signals(Self& self, const JobCall& call) {
  SiteSignals& shared = *call.site->signals;
  const Stop stop = [&] { return call.stop.stop_requested() || shared.is_ending(); };
  const config::SignalSettings settings = self.environment().live.get().signals;
  shared.write_signals(stop);
  const std::string summary = tidy("Signals", *shared.lakes.signals, settings.retention, self.now(), stop);
  table_of(*call.site, Which::Catalog);
  call.reply(JobResult{summary + " " +
                       tidy("Catalog", *shared.lakes.catalog, settings.catalog_retention, self.now(), stop)});
}

void compact_if_crowded(const Site& site, Lake& lake) {
  const auto jobs = site.jobs.get();
  const auto raw = static_cast<size_t>(std::ranges::count_if(lake.table({}).files, &TableFile::is_raw));
  if (!jobs || raw < kRawFilesWorthCompacting) return;
  const JobStatus& job = jobs->at(kSignalsCompact);
  if (job.timing.every != 0 && !job.record.is_running() && job.record.failures == 0)
    site.scheduler.send(RunJob{kSignalsCompact});
}

}  // namespace skua::actors

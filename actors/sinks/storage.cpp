#include <spdlog/spdlog.h>

#include "actors/signals.hpp"
#include "actors/sinks/lanes.hpp"
#include "protocol/site_signals.hpp"
#include "protocol/storage_check.hpp"

namespace skua::actors {
namespace {

/// A file is written once the log has been still for a look, or its oldest change has waited long.
constexpr Micros kLookEvery = kSecond;
constexpr Micros kLongestWait = 30 * kSecond;
/// It must stay on show until an alert has seen it.
constexpr Micros kGapShown = 30 * kSecond;

/// It reads the log, since it keeps every delta and not only each item's last state.
class StorageSink final : public SinkActor {
 public:
  StorageSink(const StorageSink&) = delete;
  StorageSink& operator=(const StorageSink&) = delete;
  StorageSink(Self& self, SitePtr site, const std::shared_ptr<std::atomic<uint64_t>>& restarts)
      : self_(self),
        site_(std::move(site)),
        shared_(*site_->signals),
        stop_([this, run = restarts->load(), restarts] { return shared_.is_ending() || *restarts != run; }) {
    self_.every(kLookEvery, [this] { look(); });
    start();
  }

  void on(Reconsider /*message*/) override { reconsider(); }

  void on(VerifySink message) override {
    message.reply.with([&] { return check(false); });
  }

  void on(ResyncSink message) override {
    message.reply.with([&] {
      if (is_paused()) throw sink_is_paused(kStorageSink);
      return check(true);
    });
  }

  void on(ListSetAside message) override { message.reply(std::vector<SetAside>()); }

 private:
  Log& log() const { return *site_->storage.log; }
  bool is_paused() const { return site_->sinks.is_paused(kStorageSink); }
  bool is_down() const { return !site_->sinks.find(kStorageSink)->error.empty(); }

  void start() {
    try {
      const signals::Position stored = shared_.lakes.catalog->position(log().id());
      // After a restore there is something to write, even with no new record.
      if (stored.log == log().id()) written_ = signals::resume_after(log(), stored);
    } catch (const Problem& problem) {
      report(problem);
    }
    reconsider();
  }

  void reconsider() {
    lanes_.match();
    if (shared_.is_history_awaited.exchange(false)) is_awaited_ = true;
    if (is_awaited_ && !is_down()) write();
    settle();
  }

  void report(const Problem& problem) {
    if (!is_down()) spdlog::warn("{} is down: {}", self_.name(), problem.what());
    site_->sinks.set_error(kStorageSink, problem.what(), self_.now());
  }

  void settle() { lanes_.settle(written_); }

  void show_if_overtaken() {
    site_->sinks.set_overtaken(kStorageSink, self_.now() - shared_.overtaken_at < kGapShown);
  }

  void look() {
    const config::Settings& settings = self_.environment().live.get();
    const Micros now = self_.now();
    const Sequence last = log().last();
    const bool is_still = std::exchange(seen_, last) == last;
    show_if_overtaken();
    if (last == written_ && !is_down()) return void(caught_up_at_ = now);
    const bool is_due =
        is_down() || (is_still && std::abs(now - wrote_at_) >= settings.signals.write_every) ||
        std::abs(now - caught_up_at_) >= std::min(kLongestWait, settings.alerts.catch_up_within / 2) ||
        log().last_expired(now - settings.log_max_age / 4, settings.log_max_bytes / 4) > written_;
    if (is_due) return write();
    if (!is_paused()) site_->sinks.set_moved(kStorageSink, now);
  }

  void write() {
    if (is_paused() || stop_()) return;
    is_awaited_ = false;
    caught_up_at_ = self_.now();
    try {
      const Sequence last = log().last();
      do {
        written_ = shared_.write_history(stop_);
        site_->sinks.set_moved(kStorageSink, self_.now());
        show_if_overtaken();
        settle();
      } while (written_ < last && !is_paused());
      wrote_at_ = self_.now();
      site_->sinks.set_error(kStorageSink, {}, self_.now());
      compact_if_crowded(*site_, *shared_.lakes.catalog);
    } catch (const Problem& problem) {
      // The log was trimmed while it was read, or the state that stands in for it is not there yet.
      if (stop_() || problem.fault() == Fault::Expired || problem.code() == "loading") return;
      report(problem);
    }
  }

  Findings check(bool mends) const {
    const bool expires = self_.environment().live.get().signals.catalog_retention != 0;
    return check_storage(*site_, {.is_paused = is_paused(), .is_partial = expires, .mends = mends}, stop_);
  }

  Self& self_;
  SitePtr site_;
  SiteSignals& shared_;
  signals::Stop stop_;
  StreamLanes lanes_{self_, site_, kStorageSink, [this] { settle(); }};
  /// The last record that the table has, and the log's last at the look before.
  Sequence written_ = 0;
  Sequence seen_ = 0;
  Micros wrote_at_ = 0;
  Micros caught_up_at_ = self_.now();
  bool is_awaited_ = false;
};

}  // namespace

Self::Factory<SinkActor> storage_sink(SitePtr site, std::shared_ptr<std::atomic<uint64_t>> restarts) {
  return [site = std::move(site), restarts = std::move(restarts)](Self& self) {
    return std::make_unique<StorageSink>(self, site, restarts);
  };
}

}  // namespace skua::actors

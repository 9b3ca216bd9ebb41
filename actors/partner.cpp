#include <spdlog/spdlog.h>

#include <semaphore>

#include "actors/feeds.hpp"
#include "core/base/priority.hpp"
#include "core/feeds/publisher.hpp"
#include "core/jobs/retry.hpp"

namespace skua::actors {
namespace {

using feeds::Check;

/// Reconciling takes memory for each product, so few partners do it at once. It holds a turn while it lasts.
std::shared_ptr<void> try_reconciling_turn() {
  static std::counting_semaphore<> turns(2);
  if (!turns.try_acquire()) return nullptr;
  return {&turns, [](std::counting_semaphore<>* taken) { taken->release(); }};
}

/// After this a partner goes on without a turn, since those that have them may hang.
constexpr Micros kLongestWait = 10 * kMinute;

/// It blocks on storage and on long computations, in a thread of its own, so no other partner waits for it.
class PartnerKeeper final : public FeedsActor {
 public:
  PartnerKeeper(Self& self, SitePtr site, feeds::PartnerPtr partner)
      : self_(self),
        site_(std::move(site)),
        partner_(std::move(partner)),
        desk_(site_->feeds->desk(*partner_)),
        publisher_(desk_, site_->feeds->cutter, self.environment().clock,
                   [this](Check check, bool passed, std::string message) {
                     report(check, passed, std::move(message));
                   }) {
    run_as(Background::Feeds);
  }

  void on(RunFeeds message) override { take(message, self_.now()); }

 private:
  /// Its deltas go on while it waits for a turn.
  void take(const RunFeeds& message, Micros arrived) {
    const bool needs_turn = message.task == FeedTask::Reconcile && self_.now() < arrived + kLongestWait;
    const std::shared_ptr<void> turn = needs_turn ? try_reconciling_turn() : nullptr;
    if (needs_turn && !turn) return self_.after(100 * kMillisecond, [=, this] { take(message, arrived); });
    message.reply.with([&] { return attempt(message.task, message.cut); });
  }

  void report(Check check, bool passed, std::string message) const {
    report_check(self_.environment(), *site_, *partner_, check, passed, std::move(message));
  }

  bool should_stop() const {
    return self_.environment().registry.stopping || !site_->running || desk_->is_closed();
  }

  std::string attempt(FeedTask task, const feeds::CutPtr& cut) {
    try {
      std::string done = perform(task, cut);
      failures_.erase(task);
      if (task == FeedTask::Snapshot) failures_.erase(FeedTask::Update);
      if (failures_.empty()) report(Check::Run, true, done);
      desk_->save();
      return done;
    } catch (const Problem& problem) {
      if (should_stop()) throw;
      spdlog::warn("{} failed: {}", self_.name(), problem.what());
      report(problem.code() == feeds::kMalformed ? Check::Files : Check::Run, false, problem.what());
      retry_later(task);
      throw;
    }
  }

  /// The job as a whole succeeds if any partner does, so the scheduler would not try again.
  void retry_later(FeedTask task) {
    const uint32_t failures = ++failures_[task];
    self_.after(retry_pause(failures), [this, task, failures] {
      const auto latest = failures_.find(task);
      if (latest != failures_.end() && latest->second == failures) on(RunFeeds{task});
    });
  }

  std::string perform(FeedTask task, feeds::CutPtr cut) {
    Feeds& shared = *site_->feeds;
    feeds::Visit visit(shared.warehouse, [this] { return should_stop(); });
    const feeds::PartnerPtr latest = shared.find(partner_->name);
    if (!latest || latest->id != partner_->id) return "removed";
    partner_ = latest;
    if (!cut && task != FeedTask::Check) cut = shared.cutter.take();
    const config::FeedSettings& settings = self_.environment().live.get().feeds;
    const feeds::Run run{visit, {partner_, std::move(cut)}, settings.keep, settings.anomaly_percent};
    switch (task) {
      case FeedTask::Snapshot: return publisher_.snapshot(run);
      case FeedTask::Check: return publisher_.check(run);
      case FeedTask::Reconcile: return publisher_.reconcile(run);
      default: return publisher_.update(run);
    }
  }

  Self& self_;
  SitePtr site_;
  feeds::PartnerPtr partner_;
  feeds::DeskPtr desk_;
  feeds::Publisher publisher_;
  /// In a row.
  std::map<FeedTask, uint32_t> failures_;
};

}  // namespace

Self::Factory<FeedsActor> partner_actor(SitePtr site, feeds::PartnerPtr partner) {
  return [site = std::move(site), partner = std::move(partner)](Self& self) {
    return std::make_unique<PartnerKeeper>(self, site, partner);
  };
}

}  // namespace skua::actors

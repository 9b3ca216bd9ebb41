#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <semaphore>

#include "actors/feeds.hpp"
#include "core/feeds/publisher.hpp"
#include "core/jobs/retry.hpp"

namespace skua::actors {
namespace {

using feeds::Check;

/// So that searches and writes come first. The threads that it starts inherit it.
constexpr int kNiceness = 5;

/// Reconciling takes memory for each product, so few partners do it at once. One that hangs holds up no other
/// for long.
class ReconcilingTurn {
 public:
  explicit ReconcilingTurn(const feeds::Visit& visit) {
    constexpr int kMostSeconds = 600;
    for (int waited = 0; waited < kMostSeconds && !is_held_ && !visit.should_stop()(); ++waited)
      is_held_ = turns().try_acquire_for(std::chrono::seconds(1));
  }
  ReconcilingTurn(const ReconcilingTurn&) = delete;
  ReconcilingTurn& operator=(const ReconcilingTurn&) = delete;
  ~ReconcilingTurn() {
    if (is_held_) turns().release();
  }

 private:
  static std::counting_semaphore<>& turns() {
    static std::counting_semaphore<> turns(2);
    return turns;
  }

  bool is_held_ = false;
};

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
    setpriority(PRIO_PROCESS, gettid(), kNiceness);
  }

  void on(RunFeeds message) override {
    message.reply.with([&] { return attempt(message.task, message.cut); });
  }

 private:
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
    std::optional<ReconcilingTurn> turn;
    if (task == FeedTask::Reconcile) turn.emplace(visit);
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

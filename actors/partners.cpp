#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "actors/feeds.hpp"
#include "core/alerts/vigil.hpp"

namespace skua::actors {
namespace {

using feeds::Check;

struct AlertWords {
  Check check;
  const char* kind;
  const char* summary;
};

constexpr std::array kAlerts{
    AlertWords{Check::Run, "feed_failed", "the feeds of the partner {} cannot be made"},
    AlertWords{Check::Files, "feed_malformed", "a file for the partner {} was malformed"},
    AlertWords{Check::Anomaly, "feed_anomaly", "the snapshot of the partner {} is unlike the last"},
    AlertWords{Check::Realtime, "feed_differs", "the deltas of the partner {} differ from the realtime API"},
    AlertWords{Check::Reconcile, "feed_mismatch", "the files of the partner {} did not match the catalog"},
    AlertWords{Check::Late, "feed_late", "the feeds of the partner {} are late"}};

/// One job on its way through the partners.
struct Round {
  Reply<std::string> reply;
  std::set<std::string> awaited;
  std::map<std::string, std::string> notes = {};
  bool has_success = false;

  void end() {
    constexpr size_t kMostNotes = 30;
    for (const std::string& name : awaited) notes[name] = "still at work";
    std::vector<std::string> lines;
    for (const auto& [name, note] : notes) {
      if (lines.size() < kMostNotes) lines.push_back(fmt::format("The partner {}: {}.", name, note));
    }
    if (notes.size() > kMostNotes) lines.push_back(fmt::format("{} more.", notes.size() - kMostNotes));
    const std::string message = fmt::format("{}", fmt::join(lines, " "));
    has_success || notes.empty() || !awaited.empty()
        ? reply(message)
        : reply(Problem(Fault::Unavailable, "feeds_failed", message));
  }
};

/// It never waits for a partner.
class Partners final : public FeedsActor {
 public:
  Partners(Self& self, SitePtr site) : self_(self), site_(std::move(site)), shared_(*site_->feeds) {
    follow();
    self_.every(kSecond, [this] { tick(); });
  }

  Partners(const Partners&) = delete;
  Partners& operator=(const Partners&) = delete;
  ~Partners() override { save(); }

  void on(RunFeeds message) override {
    follow();
    if (message.task == FeedTask::Follow) return message.reply(std::string());
    if (!message.partner.empty()) {
      const auto member = members_.find(message.partner);
      return member != members_.end() ? member->second.address.send(std::move(message))
                                      : message.reply(std::string());
    }
    const auto round = std::make_shared<Round>(Round{std::move(message.reply), {}});
    for (auto& [name, member] : members_) {
      if (message.task == FeedTask::Check) watch_lateness(member, true);
      hand_out(message, member, round);
    }
    if (round->awaited.empty()) return round->end();
    self_.after(message.patience, [waiting = std::weak_ptr(round)] {
      if (const auto late = waiting.lock()) late->end();
    });
  }

 private:
  struct Member {
    feeds::PartnerPtr partner;
    Address<FeedsActor> address = {};
    /// The jobs that it has not finished. It gets each only once, so its mailbox stays short.
    std::set<FeedTask> busy = {};
    std::optional<bool> is_late = {};
  };

  std::string actor_of(const std::string& name) const { return self_.name() + "/" + name; }

  void follow() {
    const auto partners = shared_.partners();
    if (std::exchange(followed_, partners) == partners) return;
    std::erase_if(members_, [&](const auto& entry) {
      const auto wanted = partners->find(entry.first);
      if (wanted != partners->end() && wanted->second->id == entry.second.partner->id) return false;
      self_.dismiss(actor_of(entry.first));
      shared_.forget(*entry.second.partner);
      for (const AlertWords& alert : kAlerts)
        self_.environment().registry.alerts.send(Clear{site_->name, {alert.kind, entry.first}});
      return true;
    });
    for (const auto& [name, partner] : *partners) {
      const auto [member, is_new] = members_.try_emplace(name, Member{partner});
      if (!is_new) continue;
      self_.supervise({actor_of(name), Thread::Own, OnCrash::KeepTrying}, member->second.address,
                      partner_actor(site_, partner));
    }
    if (members_.empty()) shared_.cutter.rest();
  }

  void hand_out(const RunFeeds& job, Member& member, const std::shared_ptr<Round>& round) {
    const std::string& name = member.partner->name;
    const auto entry = self_.environment().registry.roster.find(actor_of(name));
    if (const bool is_paused = entry && entry->run.vitals->is_paused;
        is_paused || member.busy.contains(job.task)) {
      round->notes[name] = is_paused ? "paused, and left out" : "still at work on an earlier run";
      round->has_success = true;
      return;
    }
    member.busy.insert(job.task);
    round->awaited.insert(name);
    const auto on_end = [this, round, name, task = job.task](Result<std::string> result) {
      if (const auto done = members_.find(name); done != members_.end()) done->second.busy.erase(task);
      round->has_success = round->has_success || result.problem() == nullptr;
      round->notes[name] =
          result.problem() != nullptr ? fmt::format("failed: {}", result.problem()->what()) : result.take();
      round->awaited.erase(name);
      if (round->awaited.empty()) round->end();
    };
    member.address.send(RunFeeds{job.task, name, job.cut, job.patience, self_.then<std::string>(on_end)});
  }

  void tick() {
    follow();
    for (auto& [name, member] : members_) watch_lateness(member, false);
    save();
  }

  /// It needs neither a job nor the partner's actor, since either may be what is stuck.
  void watch_lateness(Member& member, bool always_reports) {
    const feeds::PublicationPtr publication = shared_.desk(*member.partner)->publication();
    std::vector<std::string> faults;
    const auto look = [&](const char* job, std::string_view what, Micros last) {
      const JobTiming& timing = self_.environment().live.get().jobs.at(job);
      // What fell due while the server was down gets the usual time from the start.
      const Micros due =
          std::max(std::max(last, member.partner->created) + timing.every, vigil_.since(self_.now()));
      if (timing.every == 0 || self_.now() <= due + timing.patience()) return;
      faults.push_back(last == 0 ? fmt::format("there has been no {}", what)
                                 : fmt::format("the last {} was at {}", what, format_time(last)));
    };
    look(kFeedsDelta, "delta run", publication->updated);
    look(kFeedsSnapshot, "snapshot", publication->edition ? publication->edition->taken : 0);
    const bool is_late = !faults.empty();
    if (std::exchange(member.is_late, is_late) == is_late && !always_reports) return;
    report_check(self_.environment(), *site_, *member.partner, Check::Late, !is_late,
                 is_late ? fmt::format("{}", fmt::join(faults, ", and ")) : "on time");
  }

  void save() const {
    try {
      for (const auto& [name, member] : members_) shared_.desk(*member.partner)->save();
    } catch (const Problem& problem) {
      spdlog::warn("{} cannot store what partners have fetched: {}", self_.name(), problem.what());
    }
  }

  Self& self_;
  SitePtr site_;
  Feeds& shared_;
  Vigil vigil_{self_.now()};
  std::shared_ptr<const feeds::Partners> followed_;
  std::map<std::string, Member> members_;
};

/// Gives the partners their share of a job, and answers with what they did.
void run_for_partners(Self& self, const JobCall& call, FeedTask task, const Reply<std::string>& reply) {
  Feeds& shared = *call.site->feeds;
  if (shared.partners()->empty()) return reply(std::string());
  const Micros every = self.environment().live.get().jobs.at(call.name).every;
  // A job never overlaps itself, so it must not wait for one partner until the others' next run is due.
  const Micros patience = every == 0 ? kHour : std::clamp(every, 5 * kSecond, kHour);
  const bool needs_cut = task == FeedTask::Update || task == FeedTask::Snapshot;
  shared.actor.send(RunFeeds{task, {}, needs_cut ? shared.cutter.take() : nullptr, patience, reply});
}

Jobs::mapped_type job_of(FeedTask task) {
  return [task](Self& self, const JobCall& call) {
    run_for_partners(self, call, task, self.then<std::string>([call](Result<std::string> done) {
      call.reply.with([&] {
        std::string message = done.take();
        return JobResult{message.empty() ? "There are no partners." : std::move(message)};
      });
    }));
  };
}

/// The feeds' part comes first, and what it finds is an alert. Its failure never keeps the rest from running.
Jobs::mapped_type with_feeds(FeedTask task, Jobs::mapped_type rest) {
  return [task, rest = std::move(rest)](Self& self, const JobCall& call) {
    run_for_partners(self, call, task, self.then<std::string>([&self, call, rest](Result<std::string> done) {
      const std::string note = done.problem() != nullptr ? done.problem()->what() : done.take();
      JobCall inner = call;
      inner.reply = Reply<JobResult>([call, note](Result<JobResult> result) {
        call.reply.with([&] {
          JobResult whole = result.take();
          if (!note.empty()) whole.message += (whole.message.empty() ? "" : " ") + note;
          return whole;
        });
      });
      rest(self, inner);
    }));
  };
}

void expire(Self& self, const JobCall& call) {
  const Environment& environment = self.environment();
  // A URL that was signed just before its file was replaced must still work.
  const size_t removed = call.site->feeds->sweep(self.now(), environment.settings.storage.url_age + kSecond);
  call.reply(JobResult{fmt::format("{} old files removed.", removed)});
}

}  // namespace

void start_partners(Self& self, const SitePtr& site) {
  site->feeds->forget_desks();
  self.supervise<FeedsActor>({site->name + "/partners", Thread::Own, OnCrash::KeepTrying}, site->feeds->actor,
                             [site](Self& own) { return std::make_unique<Partners>(own, site); });
}

void report_check(const Environment& environment, const Site& site, const feeds::Partner& partner,
                  Check check, bool passed, std::string message) {
  if (const feeds::PartnerPtr latest = site.feeds->find(partner.name); !latest || latest->id != partner.id)
    return;
  const AlertWords& alert = *std::ranges::find(kAlerts, check, &AlertWords::check);
  const Topic topic{alert.kind, partner.name};
  if (passed) {
    environment.registry.alerts.send(Clear{site.name, topic});
  } else {
    environment.registry.alerts.send(
        Raise{site.name,
              {topic, fmt::format(fmt::runtime(alert.summary), partner.name), "Found: " + message + "."}});
  }
  site.feeds->desk(partner)->note(check, {environment.clock(), passed, std::move(message)});
}

void add_feed_jobs(Jobs& jobs) {
  jobs[kFeedsSnapshot] = job_of(FeedTask::Snapshot);
  jobs[kFeedsDelta] = job_of(FeedTask::Update);
  jobs[kFeedsExpire] = expire;
  jobs[kQualityCheck] = with_feeds(FeedTask::Check, jobs.at(kQualityCheck));
  jobs[kQualityReconcile] = with_feeds(FeedTask::Reconcile, jobs.at(kQualityReconcile));
}

}  // namespace skua::actors

#include <spdlog/spdlog.h>

#include "actors/jobs.hpp"
#include "core/jobs/site_job.hpp"

namespace skua::actors {
namespace {

/// Each run has a worker of its own, so no job waits for another, and a job never overlaps itself.
class Scheduler final : public SchedulerActor {
 public:
  Scheduler(Self& self, SitePtr site) : self_(self), site_(std::move(site)), up_since_(self.now()) {
    for (const auto& [name, work] : self_.environment().jobs) load(name);
    wake();
  }

  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler() override {
    for (auto& [name, job] : jobs_) job.stop.request_stop();
  }

  void on(RunJob message) override {
    follow_documents();
    const auto found = jobs_.find(message.job);
    if (found == jobs_.end() || found->second.is_removed)
      return message.reply(unknown_job(message.job, *site_->jobs.get()));
    found->second.asking.push_back(std::move(message.reply));
    start_due();
  }

  void on(AwaitScheduler message) override {
    start_due();
    message.reply(Done());
  }

 private:
  struct Job {
    JobRecord record;
    /// Who waits for the next run, and who for the present one.
    std::vector<Reply<JobRun>> asking;
    std::vector<Reply<JobRun>> waiting;
    std::stop_source stop;

    /// Empty for a job that every site has.
    std::optional<SiteJob> own;
    /// The revision whose work is done.
    int64_t settled = 0;
    bool has_more = false;
    /// It stays until its run has ended, so that a new job of its name cannot overlap it.
    bool is_removed = false;
  };

  static std::string key_of(const std::string& name) { return "jobs/" + name; }
  static std::string settled_key_of(const std::string& name) { return "settled/" + name; }
  const JobTiming& timing(const std::string& name) const {
    const std::optional<SiteJob>& own = jobs_.at(name).own;
    return own ? own->timing : self_.environment().live.get().jobs.at(name);
  }

  Job& load(const std::string& name) {
    const std::string stored = site_->storage.notebook->read(key_of(name));
    Job& job = jobs_[name];
    if (stored.empty()) {
      job.record.period_start = self_.now();
    } else {
      job.record = decode<JobRecord>(stored);
      job.record.recover(self_.now());
    }
    if (encode(job.record) != stored) save(name);
    const std::string settled = site_->storage.notebook->read(settled_key_of(name));
    if (!settled.empty()) job.settled = decode<int64_t>(settled);
    return job;
  }

  void follow_documents() {
    const auto documents = site_->view.get()->settings();
    if (std::exchange(documents_, documents) == documents) return;
    for (auto& [name, job] : jobs_) job.is_removed = job.own && !documents->contains(SiteJob::key_of(name));
    for (auto entry = documents->lower_bound(SiteJob::kKey);
         entry != documents->end() && entry->first.starts_with(SiteJob::kKey); ++entry) {
      const std::string name = entry->first.substr(SiteJob::kKey.size());
      Job& job = jobs_.contains(name) ? jobs_.at(name) : load(name);
      const auto wanted = decode<SiteJob>(entry->second);
      if (job.own && job.own->revision != wanted.revision) {
        job.stop.request_stop();
        job.has_more = false;
        // What failed before says nothing of the new revision.
        job.record.failures = 0;
      }
      job.own = wanted;
    }
    drop_removed();
    publish();
  }

  void drop_removed() {
    for (auto entry = jobs_.begin(); entry != jobs_.end();) {
      auto& [name, job] = *entry;
      if (job.is_removed) job.stop.request_stop();
      if (!job.is_removed || job.record.is_running()) {
        ++entry;
        continue;
      }
      for (const std::string& key : {key_of(name), settled_key_of(name)}) store(name, key, {});
      entry = jobs_.erase(entry);
    }
  }

  std::optional<Trigger> trigger(const std::string& name, const Job& job) const {
    if (!job.asking.empty()) return Trigger::Request;
    if (job.own && job.own->revision != job.settled && job.record.failures == 0)
      return job.has_more ? Trigger::Remainder : Trigger::Request;
    return job.record.trigger(timing(name), up_since_, self_.now());
  }

  void wake() {
    start_due();
    // A timer follows neither the wall clock nor the config, so none is long.
    Micros pause = kSecond;
    const Micros now = self_.now();
    for (const auto& [name, job] : jobs_) {
      const Micros left = job.asking.empty() ? job.record.due(timing(name)).value_or(now + pause) - now : 0;
      // The end of a run starts the next, if that is due by then.
      if (left > 0 || !job.record.is_running()) pause = std::min(pause, left);
    }
    self_.after(std::max(pause, 20 * kMillisecond), [this] { wake(); });
  }

  void start_due() {
    follow_documents();
    for (auto& [name, job] : jobs_) {
      job.record.follow_clock(self_.now());
      if (job.record.is_running() || !site_->has_recovered()) continue;
      if (self_.environment().registry.stopping && job.asking.empty()) continue;
      if (const std::optional<Trigger> why = trigger(name, job)) start(name, job, *why);
    }
    publish();
  }

  void start(const std::string& name, Job& job, Trigger why) {
    job.record.begin(why, timing(name), self_.now());
    job.waiting = std::exchange(job.asking, {});
    save(name);
    const Address<WorkerActor> worker;
    self_.supervise<WorkerActor>({self_.name() + "/" + name}, worker, Worker::start);
    job.stop = {};
    const auto on_end = [this, name, revision = job.own ? job.own->revision : 0](Result<JobResult> result) {
      finish(name, revision, std::move(result));
    };
    const JobCall call{site_, job.record.memo, self_.then<JobResult>(on_end), name, job.stop.get_token()};
    worker.send(Perform{[own = job.own, call](Self& self) {
      try {
        const Environment& environment = self.environment();
        (own ? environment.site_jobs.at(own->kind) : environment.jobs.at(call.name))(self, call);
      } catch (const std::exception& error) {
        call.reply(Problem(Fault::Internal, "job_failed", error.what()));
      }
    }});
  }

  void finish(const std::string& name, int64_t revision, Result<JobResult> result) {
    self_.dismiss(self_.name() + "/" + name);
    Job& job = jobs_.at(name);
    if (result.problem() == nullptr) {
      JobResult done = result.take();
      job.has_more = done.has_more && !job.stop.stop_requested();
      const int64_t settled = done.has_more ? 0 : revision;
      if (std::exchange(job.settled, settled) != settled) store(name, settled_key_of(name), encode(settled));
      result = std::move(done);
    }
    job.record.end(std::move(result), self_.now());
    save(name);
    const JobRun& run = job.record.history.front();
    spdlog::log(run.state == RunState::Succeeded ? spdlog::level::debug : spdlog::level::warn,
                "{}: the job {} {}: {}", site_->name, name, name_of(run.state), run.message);
    publish();
    for (const Reply<JobRun>& reply : std::exchange(job.waiting, {})) reply(run);
    drop_removed();
    start_due();
  }

  /// On a full disk jobs go on, and the record is stored whole with the next run that can be.
  void save(const std::string& name) { store(name, key_of(name), encode(jobs_.at(name).record)); }

  void store(const std::string& name, const std::string& key, const std::string& note) {
    try {
      site_->storage.notebook->write(key, note);
    } catch (const Problem& problem) {
      spdlog::warn("{}: the record of the job {} cannot be stored: {}", site_->name, name, problem.what());
    }
  }

  void publish() {
    auto statuses = std::make_shared<JobStatuses>();
    for (const auto& [name, job] : jobs_) {
      if (!job.is_removed) statuses->emplace(name, JobStatus{timing(name), job.record});
    }
    site_->jobs.set(std::move(statuses));
  }

  Self& self_;
  SitePtr site_;
  Micros up_since_;
  std::map<std::string, Job> jobs_;
  std::shared_ptr<const Documents> documents_;
};

}  // namespace

Self::Factory<SchedulerActor> scheduler_actor(SitePtr site) {
  return [site = std::move(site)](Self& self) { return std::make_unique<Scheduler>(self, site); };
}

}  // namespace skua::actors

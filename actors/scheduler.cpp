#include <spdlog/spdlog.h>

#include "actors/jobs.hpp"
#include "core/base/archive.hpp"

namespace skua::actors {
namespace {

/// Each run has a worker of its own, so no job waits for another, and a job never overlaps itself.
class Scheduler final : public SchedulerActor {
 public:
  Scheduler(Self& self, SitePtr site) : self_(self), site_(std::move(site)), up_since_(self.now()) {
    for (const auto& [name, work] : self_.environment().jobs) {
      const std::string stored = site_->storage.notebook->read(key_of(name));
      JobRecord& record = jobs_[name].record;
      if (stored.empty()) {
        record.period_start = up_since_;
      } else {
        record = decode<JobRecord>(stored);
        record.recover(up_since_);
      }
      if (encode(record) != stored) save(name);
    }
    wake();
  }

  void on(RunJob message) override {
    const auto found = jobs_.find(message.job);
    if (found == jobs_.end()) return message.reply(unknown_job(message.job));
    found->second.asking.push_back(std::move(message.reply));
    start_due();
  }

  void on(AwaitScheduler message) override { message.reply(Done()); }

 private:
  struct Job {
    JobRecord record;
    /// Who waits for the next run, and who for the present one.
    std::vector<Reply<JobRun>> asking;
    std::vector<Reply<JobRun>> waiting;
  };

  static std::string key_of(const std::string& name) { return "jobs/" + name; }
  const JobTiming& timing(const std::string& name) const {
    return self_.environment().live.get().jobs.at(name);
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
    for (auto& [name, job] : jobs_) {
      job.record.follow_clock(self_.now());
      if (job.record.is_running() || !site_->has_recovered()) continue;
      const std::optional<Trigger> why =
          job.asking.empty() ? job.record.trigger(timing(name), up_since_, self_.now()) : Trigger::Request;
      if (why) start(name, job, *why);
    }
    publish();
  }

  void start(const std::string& name, Job& job, Trigger why) {
    job.record.begin(why, timing(name), self_.now());
    job.waiting = std::exchange(job.asking, {});
    save(name);
    const Address<WorkerActor> worker;
    self_.supervise<WorkerActor>({self_.name() + "/" + name}, worker, Worker::start);
    const JobCall call{site_, job.record.memo, self_.then<JobResult>([this, name](Result<JobResult> result) {
                         finish(name, std::move(result));
                       })};
    worker.send(Perform{[name, call](Self& self) {
      try {
        self.environment().jobs.at(name)(self, call);
      } catch (const std::exception& error) {
        call.reply(Problem(Fault::Internal, "job_failed", error.what()));
      }
    }});
  }

  void finish(const std::string& name, Result<JobResult> result) {
    self_.dismiss(self_.name() + "/" + name);
    Job& job = jobs_.at(name);
    job.record.end(std::move(result), self_.now());
    save(name);
    const JobRun& run = job.record.history.front();
    spdlog::log(run.state == RunState::Succeeded ? spdlog::level::debug : spdlog::level::warn,
                "{}: the job {} {}: {}", site_->name, name, name_of(run.state), run.message);
    publish();
    for (const Reply<JobRun>& reply : std::exchange(job.waiting, {})) reply(run);
    start_due();
  }

  /// On a full disk jobs go on, and the record is stored whole with the next run that can be.
  void save(const std::string& name) {
    try {
      site_->storage.notebook->write(key_of(name), encode(jobs_.at(name).record));
    } catch (const Problem& problem) {
      spdlog::warn("{}: the record of the job {} cannot be stored: {}", site_->name, name, problem.what());
    }
  }

  void publish() {
    auto statuses = std::make_shared<JobStatuses>();
    for (const auto& [name, job] : jobs_) statuses->emplace(name, JobStatus{timing(name), job.record});
    site_->jobs.set(std::move(statuses));
  }

  Self& self_;
  SitePtr site_;
  Micros up_since_;
  std::map<std::string, Job> jobs_;
};

}  // namespace

Self::Factory<SchedulerActor> scheduler_actor(SitePtr site) {
  return [site = std::move(site)](Self& self) { return std::make_unique<Scheduler>(self, site); };
}

}  // namespace skua::actors

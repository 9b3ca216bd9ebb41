#pragma once

#include "actors/runtime.hpp"

// How to start the scheduler and the alerts actor, and the jobs that there are.

namespace skua::actors {

/// Runs each site's jobs, which are those of the environment and those in its documents.
Self::Factory<SchedulerActor> scheduler_actor(SitePtr site);

using Notebooks = Directory<std::string, std::shared_ptr<Notebook>>;
/// Watches each site that is, or will be, in `notebooks`.
Self::Factory<AlertsActor> alerts_actor(std::shared_ptr<const Notebooks> notebooks);

/// One for each name in default_job_timings().
Jobs standard_jobs();

/// Moves a site's old failed records to object storage.
void archive_batches(Self& self, const JobCall& call);

/// Tells the alerts actor that an actor has crashed too often.
void report_spent_budget(const Registry& registry, const std::string& actor, const std::string& cause);

/// Does work that may block, so that its supervisor never has to.
class Worker final : public WorkerActor {
 public:
  explicit Worker(Self& self) : self_(self) {}
  static std::unique_ptr<WorkerActor> start(Self& self) { return std::make_unique<Worker>(self); }

  void on(Perform message) override { message.work(self_); }

 private:
  Self& self_;
};

}  // namespace skua::actors

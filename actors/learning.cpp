#include "actors/learning.hpp"

#include <fmt/format.h>

#include "protocol/learning.hpp"

namespace skua::actors {
namespace {

void aggregate(Self& self, const JobCall& call) {
  const Registry& registry = self.environment().registry;
  call.reply(JobResult{registry.analyst->aggregate(sources_of(registry, call.site, call.stop), self.now())});
}

void run_sql(Self& self, const JobCall& call) {
  const Registry& registry = self.environment().registry;
  Analyst::Sources sources = sources_of(registry, call.site, call.stop);
  // Taken out, since a job that read its own table would keep what an erasure has to remove.
  const auto job = sources.jobs.extract(call.name.substr(call.name.find('.') + 1));
  if (job.empty()) return call.reply(JobResult{"The job was deleted."});
  call.reply(
      JobResult{fmt::format("The table has {} rows.", registry.analyst->run_job(sources, job.mapped()))});
}

}  // namespace

void add_learning_jobs(Environment& environment) {
  environment.jobs[kSignalsAggregate] = aggregate;
  environment.site_jobs[learning::SqlJob::kKind] = run_sql;
}

}  // namespace skua::actors

#include "core/batches/archive.hpp"

#include <fmt/format.h>

#include "actors/jobs.hpp"

namespace skua::actors {

void archive_batches(Self& self, const JobCall& call) {
  const Environment& environment = self.environment();
  const config::Settings& settings = environment.live.get();
  const SiteStorage& storage = call.site->storage;
  // With the batch's number, the folder is named by its tracking id.
  ArchiveRules rules{fmt::format("batches/{}/{}-", call.site->name, storage.log->id()),
                     self.now() - settings.batches_local_age, settings.batches_local_bytes};
  // Where a part is kept is in no log record, so in a cluster each node keeps every part itself.
  if (storage.replica) rules = {rules.prefix, 0, std::numeric_limits<int64_t>::max()};
  const auto should_stop = [&] { return call.stop.stop_requested() || environment.registry.stopping; };
  call.reply(JobResult{
      archive_failures(storage.ledger->failures(), *environment.registry.objects, rules, should_stop), {}});
}

}  // namespace skua::actors

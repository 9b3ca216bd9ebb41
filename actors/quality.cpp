#include <fmt/format.h>

#include "actors/jobs.hpp"
#include "core/alerts/rejection_trend.hpp"

// The quality jobs. What they find is an alert, and a job fails only if it could not look.

namespace skua::actors {
namespace {

std::string sinks_summary(const Site& site) {
  std::string text;
  for (const SinkStatus& sink : site.sinks.all()) {
    text += fmt::format(" The sink {} is {}", sink.name, name_of(sink.state));
    if (sink.lag.items > 0) text += fmt::format(", {} items behind", sink.lag.items);
    if (sink.set_aside > 0) text += fmt::format(", with {} rows set aside", sink.set_aside);
    text += '.';
  }
  return text;
}

JobResult check_rejections(Environment& environment, const JobCall& call) {
  constexpr size_t kBatchesAtOnce = 100;
  const Site& site = *call.site;
  RejectionTrend trend(call.memo);
  for (std::vector<Receipt> page;
       !(page = site.storage.ledger->failed(trend.cursor(), kBatchesAtOnce)).empty();) {
    for (const Receipt& receipt : page) trend.add(receipt);
  }
  const Registry& registry = environment.registry;
  const auto book = registry.alert_books.find(site.name).value();
  if (std::optional<Trouble> rise = trend.rise(environment.live.get().alerts, *book)) {
    registry.alerts.send(Raise{site.name, std::move(*rise)});
  } else {
    registry.alerts.send(Clear{site.name, RejectionTrend::topic()});
  }
  return {trend.summary() + sinks_summary(site), trend.memo(environment.clock())};
}

void check(Self& self, const JobCall& call) {
  // The alerts are brought up to date first, so that a burst is not also reported as a trend.
  self.environment().registry.alerts.send(
      Inspect{call.site->name, self.then<Done>([&self, call](Result<Done> inspected) {
                call.reply.with([&] {
                  inspected.take();
                  return check_rejections(self.environment(), call);
                });
              })});
}

}  // namespace

Jobs standard_jobs() { return {{kQualityCheck, check}}; }

}  // namespace skua::actors

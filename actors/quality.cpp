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

/// Rows that are set aside have an alert of their own.
std::optional<Trouble> trouble_in(const std::string& sink, const Findings& findings) {
  const auto first = std::ranges::find_if(
      findings.differences, [](const Difference& found) { return found.mismatch != Mismatch::SetAside; });
  if (first == findings.differences.end()) return std::nullopt;
  return Trouble{
      {alert_kind::kSinkDiffers, sink},
      fmt::format("the sink {} differs from the store", sink),
      fmt::format("Items that differ: {}, such as the {} {} ({}). A resync of the sink mends them.",
                  findings.differing, name_of(first->type), quoted(first->id), name_of(first->mismatch))};
}

/// Verifies one sink after another. One that cannot be verified fails the run, but only after the rest.
class Reconciliation : public std::enable_shared_from_this<Reconciliation> {
 public:
  Reconciliation(Self& self, JobCall call) : self_(self), call_(std::move(call)) {
    for (const SinkStatus& sink : call_.site->sinks.all()) left_.push_back(sink.name);
    const auto book = registry().alert_books.find(call_.site->name);
    for (const std::string& sink :
         book ? (*book)->firing(alert_kind::kSinkDiffers) : std::vector<std::string>()) {
      if (!call_.site->sinks.find(sink)) clear(sink);
    }
  }

  void go_on() {
    if (left_.empty()) {
      const std::string message = fmt::format("{}", fmt::join(notes_, " "));
      return has_failed_ ? call_.reply(Problem(Fault::Unavailable, "unverified", message))
                         : call_.reply(JobResult{message});
    }
    // What a paused sink has yet to get would count as differences.
    if (call_.site->sinks.is_paused(left_.front())) return take(sink_is_paused(left_.front()));
    call_.site->sink_control.send(
        VerifySink{left_.front(), self_.then<Findings>([run = shared_from_this()](Result<Findings> found) {
                     run->take(std::move(found));
                   })});
  }

 private:
  static constexpr Micros kStartPatience = 30 * kSecond;

  const Registry& registry() const { return self_.environment().registry; }
  void clear(const std::string& sink) const {
    registry().alerts.send(Clear{call_.site->name, {alert_kind::kSinkDiffers, sink}});
  }

  void take(Result<Findings> found) {
    const std::string sink = left_.front();
    const Problem* problem = found.problem();
    const SinkState state = call_.site->sinks.find(sink)->state;
    if (problem == nullptr) {
      report(sink, found.take());
    } else if (state == SinkState::Paused) {
      notes_.push_back(fmt::format("The sink {} is paused, and was left out.", sink));
    } else if (state == SinkState::Running && problem->code() == "sink_down" &&
               self_.now() < started_ + kStartPatience) {
      // It has not connected yet, as when the run catches up on downtime.
      return self_.after(kSecond, [run = shared_from_this()] { run->go_on(); });
    } else {
      has_failed_ = true;
      notes_.push_back(fmt::format("Not verified: {}.", problem->what()));
    }
    left_.pop_front();
    go_on();
  }

  void report(const std::string& sink, const Findings& findings) {
    notes_.push_back(
        fmt::format("The sink {}: {} compared, {} differ.", sink, findings.compared, findings.differing));
    std::optional<Trouble> trouble = trouble_in(sink, findings);
    trouble ? registry().alerts.send(Raise{call_.site->name, std::move(*trouble)}) : clear(sink);
  }

  Self& self_;
  JobCall call_;
  Micros started_ = self_.now();
  std::deque<std::string> left_;
  std::vector<std::string> notes_;
  bool has_failed_ = false;
};

void reconcile(Self& self, const JobCall& call) { std::make_shared<Reconciliation>(self, call)->go_on(); }

}  // namespace

Jobs standard_jobs() {
  return {{kBatchesArchive, archive_batches}, {kQualityCheck, check}, {kQualityReconcile, reconcile}};
}

}  // namespace skua::actors

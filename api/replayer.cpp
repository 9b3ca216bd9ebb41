#include "api/replayer.hpp"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include <deque>
#include <thread>

#include "api/replay_step.hpp"
#include "core/base/cores.hpp"
#include "protocol/site_signals.hpp"

namespace skua::api {
namespace {

using Steady = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// The scheduler takes a longer run for a stuck one.
constexpr auto kRunTime = 30min;
/// How soon a replay that is waiting notices a request, or the server's end.
constexpr auto kNap = 20ms;
/// Beside live writes, a step is followed by a rest of this many times its length.
constexpr int kRestFactor = 9;
constexpr auto kLongestRest = 2s;
/// How many steps a second a limited replay takes at most.
constexpr uint64_t kStepsPerSecond = 10;
constexpr size_t kPartsListed = 1024;
constexpr size_t kMostAhead = 4;

/// One replay, from where the log has it.
class Run {
 public:
  Run(const Router& router, Service& service, const SitePtr& site, Replay wanted,
      const ReplayProgress& progress)
      : replay(std::move(wanted)),
        failures_(site->storage.ledger->failures()),
        settling_(site->signals->settling),
        fresh_maker_(router, service, site),
        maker_(router, service, site),
        writer_(service, site),
        unlisted_(progress.part),
        resumes_(progress.part),
        after_(progress.position) {}

  /// Takes the next step, and gives the time that it cost. Nothing at the end.
  std::optional<Steady::duration> step() {
    if (parts_.empty() && !list_parts()) return {};
    const Sequence part = parts_.front();
    const Made made = make(part);
    const ReadyStep& ready = made.step;
    const Steady::time_point began = Steady::now();
    if (ready.slice && !write(part, ready)) return made.took;
    if (replay.rate != 0)
      due = std::max(due, began - kNap) + std::chrono::nanoseconds(1s) * ready.records.size() / replay.rate;
    if (ready.ends_part) {
      parts_.pop_front();
    } else {
      resumes_ = part;
      after_ = ready.records.back().position;
    }
    return made.took + (Steady::now() - began);
  }

  /// What is made ahead goes by the definitions of its time, so none outlasts a wait.
  void forget_ahead() { ahead_.clear(); }

  Replay replay;
  Steady::time_point due;

 private:
  struct Made {
    ReadyStep step;
    Steady::duration took;
  };

  static Made timed(StepMaker& maker, const Replay& replay, Sequence part, uint64_t after, size_t count) {
    const Steady::time_point began = Steady::now();
    ReadyStep step = maker.make(replay, part, after, count);
    return {std::move(step), Steady::now() - began};
  }

  /// A discard, an erasure, another replay or an activation may have overtaken a step that was made ahead.
  bool write(Sequence part, const ReadyStep& step) {
    std::unique_lock erasures(settling_, std::defer_lock);
    if (step.slice->batch.is_signals) erasures.lock();
    return failures_.revision(part) == step.revision && writer_.write(step);
  }

  bool list_parts() {
    const std::vector<Sequence> parts = failures_.parts(replay.filter, unlisted_, kPartsListed);
    parts_.assign(parts.begin(), parts.end());
    if (!parts.empty()) unlisted_ = parts.back() + 1;
    return !parts.empty();
  }

  /// With no limit, the next few parts are read and parsed while this one is written.
  Made make(Sequence part) {
    constexpr size_t kWhole = std::numeric_limits<size_t>::max();
    if (replay.rate != 0) forget_ahead();
    const size_t depth = replay.rate != 0 ? 1 : std::min({usable_cores() + 1, kMostAhead + 1, parts_.size()});
    for (size_t i = 1; i < depth; ++i) {
      if (ahead_.contains(parts_[i])) continue;
      ahead_[parts_[i]] =
          std::async(std::launch::async, [maker = fresh_maker_, replay = replay, next = parts_[i]]() mutable {
            return timed(maker, replay, next, 0, kWhole);
          });
    }
    if (const auto ready = ahead_.extract(part)) return ready.mapped().get();
    const size_t count = replay.rate == 0 ? kWhole : std::max<uint64_t>(replay.rate / kStepsPerSecond, 1);
    return timed(maker_, replay, part, part == resumes_ ? after_ : 0, count);
  }

  Failures& failures_;
  std::mutex& settling_;
  const StepMaker fresh_maker_;
  StepMaker maker_;
  StepWriter writer_;
  std::deque<Sequence> parts_;
  Sequence unlisted_;
  /// The part that has been begun, and the last position taken in it.
  Sequence resumes_;
  uint64_t after_;
  std::map<Sequence, std::future<Made>> ahead_;
};

class Replayer {
 public:
  Replayer(const Router& router, Service& service, SitePtr site)
      : router_(router), service_(service), site_(std::move(site)) {}

  JobResult run(const std::stop_token& stop) {
    // A step whose answer was lost in a crash may still be on its way to the log.
    site_->log.ask(Append());
    const Steady::time_point end = Steady::now() + kRunTime;
    for (follow_requests(); !runs_.empty(); follow_requests()) {
      if (stop.stop_requested() || service_.registry.stopping || !site_->running || Steady::now() > end)
        break;
      Run& next = std::ranges::min_element(runs_, {}, [](const auto& run) { return run.second.due; })->second;
      const Steady::duration wait = std::max(next.due, rest_until_) - Steady::now();
      if (wait > 0s) {
        std::this_thread::sleep_for(std::min<Steady::duration>(wait, kNap));
      } else {
        take_turn(next);
      }
    }
    return {fmt::format("Replays ended: {}. Still running: {}.", ended_, runs_.size()), {}, !runs_.empty()};
  }

 private:
  void follow_requests() {
    const auto documents = site_->view.get()->settings();
    if (std::exchange(documents_, documents) == documents) return;
    for (const auto& [number, replay] : replays_in(*documents)) {
      const ReplayProgress progress = site_->storage.ledger->failures().progress(number);
      if (state_of(replay, progress) != ReplayState::Running) {
        runs_.erase(number);
      } else {
        runs_.try_emplace(number, router_, service_, site_, replay, progress).first->second.replay = replay;
      }
    }
  }

  void take_turn(Run& run) {
    const uint32_t number = run.replay.number;
    // In this order: a pause either is seen here, or waits for the step.
    site_->replaying = number;
    const absl::Cleanup idle = [this] { site_->replaying = 0; };
    if (site_->view.get()->settings() != documents_) return;

    bool is_busy = service_.gate.writes() > 0;
    std::optional<WriteGate::Pass> pass;
    try {
      pass.emplace(service_.gate);
    } catch (const Problem&) {
      run.forget_ahead();
      rest_until_ = Steady::now() + kNap;
      return;
    }
    try {
      const std::optional<Steady::duration> took = run.step();
      if (!took) return end(number, {});
      is_busy |= service_.gate.writes() > 1;
      if (is_busy)
        rest_until_ = Steady::now() + std::min<Steady::duration>(*took * kRestFactor, kLongestRest);
      if (run.replay.rate == 0) run.due = Steady::now();
    } catch (const Problem& problem) {
      if (problem.fault() != Fault::Damaged) throw;
      end(number, problem.what());
    }
  }

  void end(uint32_t number, std::string error) {
    site_->log.ask(Append{
        {ledger_record(RecordKind::ReplayEnd, ReplayEnd{number, std::move(error)}, service_.clock())}});
    runs_.erase(number);
    ++ended_;
  }

  const Router& router_;
  Service& service_;
  SitePtr site_;
  std::shared_ptr<const Documents> documents_;
  std::map<uint32_t, Run> runs_;
  Steady::time_point rest_until_;
  size_t ended_ = 0;
};

}  // namespace

JobResult run_replays(const Router& router, Service& service, const SitePtr& site,
                      const std::stop_token& stop) {
  return Replayer(router, service, site).run(stop);
}

}  // namespace skua::api

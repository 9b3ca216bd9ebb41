#pragma once

#include "core/feeds/desk.hpp"
#include "core/feeds/journal.hpp"

namespace skua::feeds {

/// One run for one partner.
struct Run {
  Visit& visit;
  Baseline wanted;
  Micros keep = 0;
  int64_t anomaly_percent = 0;
};

/// Makes and checks one partner's files, one run at a time. A run that throws has published only whole steps,
/// and the next takes up from there. Each returns a few words on what it did.
class Publisher {
 public:
  using Report = std::function<void(Check, bool passed, std::string message)>;

  Publisher(DeskPtr desk, Cutter& cutter, Clock clock, Report report)
      : desk_(std::move(desk)), cutter_(cutter), clock_(std::move(clock)), report_(std::move(report)) {}

  /// Adds the deltas up to the cut. It also takes a snapshot if there is none for this entitlement and
  /// format, or the last has a property that the partner no longer sees.
  std::string update(Run run);
  std::string snapshot(Run run);
  /// Checks the deltas that are new since the last check against the realtime API. It needs no cut.
  std::string check(Run run);
  /// Checks every file, and snapshot plus deltas against the catalog, and mends what is wrong.
  std::string reconcile(Run run);

 private:
  struct Written {
    uint64_t lines = 0;
    std::vector<std::string> examples;
  };

  void keep_order(Run& run) const;
  std::optional<Ids> changed_since(const Position& position, const Baseline& now) const;
  Written catch_up(const Run& run);
  /// Publishes the lines that `write` gives, as the deltas that lead to the run's cut.
  Written add_deltas(const Run& run, Publication next, const std::function<void(JournalWriter&)>& write);
  std::string add_edition(const Run& run);
  std::string mend(const Run& run);
  void publish(const Run& run, Publication next);

  DeskPtr desk_;
  Cutter& cutter_;
  Clock clock_;
  Report report_;
  /// Empty after a restart, when only the files tell what the partner has.
  std::optional<Baseline> baseline_;
  /// The parts that were written up to then have been checked.
  Micros checked_ = 0;
};

}  // namespace skua::feeds

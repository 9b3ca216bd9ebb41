#pragma once

#include <set>

#include "api/call.hpp"
#include "core/batches/failures.hpp"
#include "core/site/carry.hpp"

namespace skua::api {

/// Some of a part's failed records, mapped and parsed for where they are to go.
struct ReadyStep {
  /// nullptr if there is nothing to take.
  std::shared_ptr<Slice> slice;
  std::vector<RawRecord> records;
  /// Of the part, as it was read.
  uint64_t revision = 0;
  bool ends_part = true;
  /// nullptr for signals, and with a refusal.
  LiveSnapshotPtr live;
  /// If that snapshot is not active and the records are not its own: the one that knows what went since.
  LiveSnapshotPtr witness;
  /// Why none of them can be written, such as a snapshot that has gone.
  std::optional<Problem> refusal;
};

/// Makes a replay's steps ready. It changes nothing, so several may work ahead, each on a thread of its own.
class StepMaker {
 public:
  StepMaker(const Router& router, Service& service, SitePtr site)
      : router_(router), service_(service), site_(std::move(site)) {}

  /// Takes up to `count` of the part's records that the replay chooses, from past the position `after`.
  ReadyStep make(const Replay& replay, Sequence part, uint64_t after, size_t count);

 private:
  void address(ReadyStep& step, const Replay& replay, const Receipt& first) const;

  const Router& router_;
  Service& service_;
  SitePtr site_;
  /// The last part read, since a slow replay takes one in many steps.
  Sequence part_ = 0;
  FailedRecords records_;
};

/// Does a replay's steps, each in one log record with its progress.
class StepWriter {
 public:
  StepWriter(Service& service, SitePtr site) : service_(service), site_(std::move(site)) {}

  /// Returns false, having done nothing, if its snapshot has changed state and the step must be made again.
  bool write(const ReadyStep& step);

 private:
  struct Sandbox;
  void learn_from_witness(const ReadyStep& step, const Store& store,
                          const std::function<void(Carriage)>& take);
  WriteHead rehearse(const ReadyStep& step);
  WriteHead take_signals(const ReadyStep& step) const;

  Service& service_;
  SitePtr site_;
  /// A dry run's private copies of the snapshots, so that each record sees what those before it would do.
  std::map<LiveSnapshotPtr, std::shared_ptr<Sandbox>> sandboxes_;
  /// The snapshots that have had their witness's stamps.
  std::set<LiveSnapshotPtr> informed_;
};

}  // namespace skua::api

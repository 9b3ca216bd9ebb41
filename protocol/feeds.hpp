#pragma once

#include "core/feeds/desk.hpp"
#include "protocol/site.hpp"

// A site's `partners` actor runs one actor for each partner, and hands each its share of a job.

namespace skua::protocol {

enum class FeedTask : uint8_t {
  /// Only starts and stops actors, to match the site's documents.
  Follow,
  Update,
  Snapshot,
  Check,
  Reconcile,
};

/// Answers with what was done. For all partners, it fails only if it failed for each, and it does not wait
/// for one that is paused or that takes longer than `patience`.
struct RunFeeds {
  FeedTask task = FeedTask::Follow;
  /// Empty for all.
  std::string partner = {};
  /// Partners that get the same cut can share files. Without one, each takes its own.
  feeds::CutPtr cut = {};
  Micros patience = kHour;
  Reply<std::string> reply = {};
};
using FeedsActor = Interface<RunFeeds>;

/// What a site's partners share. It lasts as long as the Site, through restarts of their actors. Thread-safe.
class Feeds {
 public:
  Feeds(Site& site, const Registry& registry, const Clock& clock);

  Address<FeedsActor> actor;
  feeds::Cutter cutter;
  feeds::Warehouse warehouse;

  /// Those in the site's documents now.
  std::shared_ptr<const feeds::Partners> partners();
  /// nullptr if there is none.
  feeds::PartnerPtr find(std::string_view name);
  feeds::DeskPtr desk(const feeds::Partner& partner);
  /// Erases what is kept about a partner that was removed. Its files go with the next sweeps.
  void forget(const feeds::Partner& partner);
  /// Has each desk read from the notebook again, which another node may have written.
  void forget_desks();
  /// Returns how many files it has removed.
  size_t sweep(Micros now, Micros grace);

 private:
  Site& site_;
  std::mutex mutex_;
  std::shared_ptr<const Documents> documents_;
  std::shared_ptr<const feeds::Partners> partners_;
  /// By the partner's id.
  std::map<std::string, feeds::DeskPtr> desks_;
};

}  // namespace skua::protocol

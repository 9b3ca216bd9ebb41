#pragma once

#include "actors/runtime.hpp"

namespace skua::actors {

/// What a sink has of one snapshot's delta actor.
struct FeedLane {
  SnapshotNo number;
  LiveSnapshotPtr live;
  std::shared_ptr<const Feed> feed;
  /// What the delta actor has handed over, and has not landed.
  std::optional<Backlog::Part> part = {};
};

/// A sink's lane for each snapshot that has a delta actor, by the snapshot's number.
template <std::derived_from<FeedLane> Lane>
class Lanes {
 public:
  /// `received` is called when a lane has got a part, which has up to `most_items`.
  Lanes(Self& self, SitePtr site, std::string_view sink, size_t most_items, Task received)
      : self_(self),
        site_(std::move(site)),
        sink_(sink),
        most_items_(most_items),
        received_(std::move(received)) {}

  /// Takes up the delta actors that are new, and lets go of those that have ended.
  void match() {
    const auto snapshots = site_->snapshots.all();
    std::erase_if(lanes_, [&](const auto& lane) {
      const auto found = snapshots.find(lane.first);
      return found == snapshots.end() || found->second->feed.get() != lane.second.feed;
    });
    for (const auto& [number, live] : snapshots) {
      const auto feed = live->feed.get();
      if (!feed) continue;
      if (const auto [lane, is_new] = lanes_.try_emplace(number, Lane{FeedLane{number, live, feed}}); is_new)
        pull(lane->second, Pull::Want::Again);
    }
  }

  /// Says that the lane's part has landed, and asks for the next.
  void pull_next(Lane& lane) {
    lane.part.reset();
    pull(lane, Pull::Want::Next);
  }

  auto begin() { return lanes_.begin(); }
  auto end() { return lanes_.end(); }
  auto begin() const { return lanes_.begin(); }
  auto end() const { return lanes_.end(); }
  auto find(SnapshotNo number) { return lanes_.find(number); }
  size_t size() const { return lanes_.size(); }

 private:
  void pull(const Lane& asking, Pull::Want want) {
    const auto receive = [this, number = asking.number,
                          asked = std::weak_ptr(asking.feed)](Result<Backlog::Part> part) {
      const auto lane = lanes_.find(number);
      if (part.problem() != nullptr || lane == lanes_.end() || lane->second.feed != asked.lock()) return;
      lane->second.part = part.take();
      received_();
    };
    asking.feed->delta.send(Pull{sink_, want, most_items_, self_.then<Backlog::Part>(receive)});
  }

  Self& self_;
  SitePtr site_;
  std::string sink_;
  size_t most_items_;
  Task received_;
  std::map<SnapshotNo, Lane> lanes_;
};

/// For a sink that reads the site's stream from the log. It pulls from the delta actors all the same, as they
/// report its lag, and tells each snapshot how far the sink has got.
class StreamLanes {
 public:
  /// `changed` is called when a snapshot has had a write.
  StreamLanes(Self& self, const SitePtr& site, std::string_view sink, Task changed)
      : self_(self),
        site_(site),
        sink_(sink),
        lanes_(self, site, sink, std::numeric_limits<ItemNo>::max(), std::move(changed)) {}

  void match() { lanes_.match(); }
  /// Says that the sink has the stream up to this record. A snapshot that is not active has nothing to wait
  /// for.
  void settle(Sequence written);

 private:
  Self& self_;
  SitePtr site_;
  std::string sink_;
  Lanes<FeedLane> lanes_;
};

}  // namespace skua::actors

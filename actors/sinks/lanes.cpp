#include "actors/sinks/lanes.hpp"

namespace skua::actors {

void StreamLanes::match() {
  const auto snapshots = site_->snapshots.all();
  std::erase_if(lanes_, [&](const auto& lane) {
    const auto found = snapshots.find(lane.first);
    return found == snapshots.end() || found->second->feed.get() != lane.second.feed;
  });
  for (const auto& [number, live] : snapshots) {
    const auto feed = live->feed.get();
    if (feed && lanes_.try_emplace(number, Lane{live, feed}).second) pull(number, Pull::Want::Again);
  }
}

void StreamLanes::pull(SnapshotNo number, Pull::Want want) {
  const std::shared_ptr<const Feed>& feed = lanes_.at(number).feed;
  const auto receive = [this, number, asked = std::weak_ptr(feed)](Result<Backlog::Part> part) {
    const auto lane = lanes_.find(number);
    if (part.problem() != nullptr || lane == lanes_.end() || lane->second.feed != asked.lock()) return;
    lane->second.held = part.take().through.value_or(0);
    changed_();
  };
  feed->delta.send(Pull{sink_, want, std::numeric_limits<ItemNo>::max(), self_.then<Backlog::Part>(receive)});
}

void StreamLanes::settle(Sequence written) {
  const SiteViewPtr view = site_->view.get();
  for (auto& [number, lane] : lanes_) {
    const auto snapshot = view->snapshots().find(number);
    const bool is_active =
        snapshot != view->snapshots().end() && snapshot->second.state == SnapshotState::Active;
    const Sequence through =
        is_active ? written : std::max(lane.feed->store->sequence(), lane.held.value_or(0));
    lane.live->progress_of(sink_).reach(through, self_.now());
    if (!lane.held || *lane.held > through) continue;
    lane.held.reset();
    pull(number, Pull::Want::Next);
  }
}

}  // namespace skua::actors

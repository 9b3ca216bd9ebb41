#include "actors/sinks/lanes.hpp"

namespace skua::actors {

void StreamLanes::settle(Sequence written) {
  const SiteViewPtr view = site_->view.get();
  for (auto& [number, lane] : lanes_) {
    const auto snapshot = view->snapshots().find(number);
    const bool is_active =
        snapshot != view->snapshots().end() && snapshot->second.state == SnapshotState::Active;
    const Sequence held = lane.part ? lane.part->through.value_or(0) : 0;
    const Sequence through = is_active ? written : std::max(lane.feed->store->sequence(), held);
    lane.live->progress_of(sink_).reach(through, self_.now());
    if (lane.part && held <= through) lanes_.pull_next(lane);
  }
}

}  // namespace skua::actors

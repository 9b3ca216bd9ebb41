#include "core/batches/replay.hpp"

namespace skua {

std::string_view name_of(ReplayState state) {
  constexpr std::array<std::string_view, 5> kNames{"running", "paused", "cancelled", "done", "failed"};
  return kNames.at(static_cast<size_t>(state));
}

std::map<uint32_t, Replay> replays_in(const Documents& documents) {
  std::map<uint32_t, Replay> replays;
  for (auto entry = documents.lower_bound(Replay::kKey);
       entry != documents.end() && entry->first.starts_with(Replay::kKey); ++entry) {
    auto replay = decode<Replay>(entry->second);
    const uint32_t number = replay.number;
    replays.emplace(number, std::move(replay));
  }
  return replays;
}

ReplayState state_of(const Replay& replay, const ReplayProgress& progress) {
  if (progress.ended == 0) return replay.wanted;
  return progress.error.empty() ? ReplayState::Done : ReplayState::Failed;
}

}  // namespace skua

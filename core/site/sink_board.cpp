#include "core/site/sink_board.hpp"

#include <array>

namespace skua {

std::string_view name_of(SinkState state) {
  constexpr std::array<std::string_view, 3> kNames{"running", "paused", "down"};
  return kNames.at(static_cast<size_t>(state));
}

SinkStatus SinkBoard::status_of(const Entry& entry) {
  SinkStatus status = entry.status;
  if (!status.error.empty()) status.state = SinkState::Down;
  if (entry.paused) status.state = SinkState::Paused;
  for (const auto& [snapshot, lag] : entry.lags) {
    status.lag.items += lag.items;
    if (status.lag.since == 0 || lag.since < status.lag.since) status.lag.since = lag.since;
  }
  return status;
}

std::vector<SinkStatus> SinkBoard::all() const {
  const std::lock_guard lock(mutex_);
  std::vector<SinkStatus> statuses;
  statuses.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) statuses.push_back(status_of(entry));
  return statuses;
}

std::optional<SinkStatus> SinkBoard::find(std::string_view sink) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(sink);
  return found == entries_.end() ? std::nullopt : std::optional(status_of(found->second));
}

bool SinkBoard::is_paused(std::string_view sink) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(sink);
  return found != entries_.end() && found->second.paused;
}

void SinkBoard::update(std::string_view sink, auto&& change) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_[std::string(sink)];
  entry.status.name = sink;
  change(entry);
}

void SinkBoard::enlist(std::string_view sink) {
  update(sink, [](const Entry& /*entry*/) {});
}

void SinkBoard::set_paused(std::string_view sink, bool paused) {
  update(sink, [&](Entry& entry) { entry.paused = paused; });
}

void SinkBoard::set_error(std::string_view sink, std::string error, Micros now) {
  update(sink, [&](Entry& entry) {
    if (error.empty() != entry.status.error.empty()) entry.status.down_since = error.empty() ? 0 : now;
    entry.status.error = std::move(error);
  });
}

void SinkBoard::set_lag(std::string_view sink, SnapshotNo snapshot, Lag lag) {
  update(sink, [&](Entry& entry) {
    if (lag.since == 0) {
      entry.lags.erase(snapshot);
    } else {
      entry.lags[snapshot] = lag;
    }
  });
}

void SinkBoard::set_moved(std::string_view sink, Micros now) {
  update(sink, [&](Entry& entry) { entry.status.moved = now; });
}

void SinkBoard::set_overtaken(std::string_view sink, bool overtaken) {
  update(sink, [&](Entry& entry) { entry.status.overtaken = overtaken; });
}

void SinkBoard::add_delivered(std::string_view sink, uint64_t items) {
  update(sink, [&](Entry& entry) { entry.status.delivered += items; });
}

void SinkBoard::set_aside(std::string_view sink, uint64_t rows) {
  update(sink, [&](Entry& entry) { entry.status.set_aside = rows; });
}

}  // namespace skua

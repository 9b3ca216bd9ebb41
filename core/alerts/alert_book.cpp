#include "core/alerts/alert_book.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace skua {
namespace {

Micros settling_time(const Alert& alert) {
  Micros time = AlertBook::kSettling;
  for (uint32_t i = 0; i < alert.relapses && time < AlertBook::kRelapseWindow; ++i) time *= 3;
  return std::min(time, AlertBook::kRelapseWindow);
}

}  // namespace

bool Alert::is_owed(Channel channel) const {
  const auto found = told.find(channel);
  return found == told.end() || found->second < news;
}

Notice Alert::notice(std::string_view site) const {
  const std::string reference = fmt::format("Site {}, alert {}, {}.", site, id, trouble.topic.kind);
  if (!is_firing()) {
    return {fmt::format("[Skua {}] Resolved: {}", site, trouble.summary),
            fmt::format("Recovered at {}. It began at {}.\nIt was: {}\n{}\n", whole_time(resolved),
                        whole_time(started), trouble.message, reference)};
  }
  return {fmt::format("[Skua {}] {}: {}", site, news == 1 ? "Alert" : "Reminder", trouble.summary),
          fmt::format("{}\nSince {}.\n{}\n", trouble.message, whole_time(started), reference)};
}

Alert* AlertBook::latest(const Topic& topic) {
  const auto found =
      std::ranges::find_if(alerts_, [&](const auto& entry) { return entry.second.trouble.topic == topic; });
  return found == alerts_.end() ? nullptr : &found->second;
}

void AlertBook::raise(Trouble trouble, Micros now) {
  trouble.summary = plain_line(trouble.summary);
  trouble.message = plain_line(trouble.message);
  Alert* last = latest(trouble.topic);
  if (last != nullptr && last->is_firing()) {
    last->trouble = std::move(trouble);
    if (std::exchange(last->clear_since, 0) != 0) ++version_;
    return;
  }
  Alert alert;
  alert.id = alerts_.empty() ? 1 : alerts_.begin()->first + 1;
  alert.trouble = std::move(trouble);
  alert.started = alert.news_time = now;
  if (last != nullptr && now < last->resolved + kRelapseWindow) alert.relapses = last->relapses + 1;
  alerts_.emplace(alert.id, std::move(alert));
  ++version_;
}

void AlertBook::clear(const Topic& topic, Micros now) {
  Alert* alert = latest(topic);
  if (alert == nullptr || alert->clear_since != 0) return;
  alert->clear_since = now;
  ++version_;
}

std::vector<std::string> AlertBook::firing(std::string_view kind) const {
  std::vector<std::string> subjects;
  for (const auto& [id, alert] : alerts_) {
    const Topic& topic = alert.trouble.topic;
    if (alert.is_firing() && topic.kind == kind) subjects.push_back(topic.subject);
  }
  return subjects;
}

void AlertBook::settle(const AlertSettings& settings, Micros now) {
  for (auto& [id, alert] : alerts_) {
    const bool is_clear = alert.clear_since != 0;
    const Micros due =
        is_clear ? alert.clear_since + settling_time(alert) : alert.news_time + settings.remind_every;
    if (!alert.is_firing() || now < due) continue;
    ++alert.news;
    alert.news_time = now;
    alert.resolved = alert.clear_since;
    // A channel that is set up later hears of what fires then, and not of the past.
    for (const Channel channel : kChannels) {
      if (is_clear && !settings.has(channel)) alert.told[channel] = alert.news;
    }
    ++version_;
  }
  size_t resolved = 0;
  std::erase_if(alerts_,
                [&](const auto& entry) { return !entry.second.is_firing() && ++resolved > kResolvedKept; });
}

const Alert* AlertBook::owed(Channel channel) const {
  const auto found = std::find_if(alerts_.rbegin(), alerts_.rend(),
                                  [&](const auto& entry) { return entry.second.is_owed(channel); });
  return found == alerts_.rend() ? nullptr : &found->second;
}

void AlertBook::delivered(Channel channel, uint64_t id, uint32_t news) {
  const auto found = alerts_.find(id);
  if (found == alerts_.end()) return;
  found->second.told[channel] = news;
  ++version_;
}

}  // namespace skua

#include "config/live.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace skua::config {
namespace {

/// The keys, and sections of keys, that are only ever read through LiveSettings.
constexpr auto kLiveKeys = std::to_array<std::string_view>({"log_level",
                                                            "token_age",
                                                            "log.",
                                                            "batches.",
                                                            "browsers.",
                                                            "alerts.",
                                                            "jobs.",
                                                            "sockets.",
                                                            "audit.",
                                                            "feeds.",
                                                            "signals.",
                                                            "dataflows.",
                                                            "limits.body_bytes",
                                                            "limits.record_bytes",
                                                            "limits.nesting",
                                                            "limits.id_bytes",
                                                            "limits.properties",
                                                            "limits.search_time",
                                                            "tls.",
                                                            "metrics."});

bool is_live(std::string_view key) {
  return std::ranges::any_of(kLiveKeys, [&](std::string_view live) {
    return live.ends_with('.') ? key.starts_with(live) : key == live;
  });
}

std::vector<std::string> changed_keys(const Settings& before, const Settings& after, bool live) {
  std::vector<std::pair<std::string, std::string>> different;
  std::ranges::set_symmetric_difference(before.given, after.given, std::back_inserter(different));
  std::set<std::string> keys;
  for (const auto& [key, text] : different) {
    if (is_live(key) == live) keys.insert(key);
  }
  return {keys.begin(), keys.end()};
}

}  // namespace

Reloaded LiveSettings::replace(Settings fresh) {
  const std::lock_guard lock(mutex_);
  Reloaded outcome{changed_keys(get(), fresh, true), changed_keys(first_, fresh, false)};
  if (!outcome.applied.empty()) current_ = &versions_.emplace_back(std::move(fresh));
  return outcome;
}

}  // namespace skua::config

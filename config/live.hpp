#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "config/settings.hpp"

namespace skua::config {

/// The keys in which a config file differs, by their dotted paths.
struct Reloaded {
  /// From the last reading. They are now in force.
  std::vector<std::string> applied;
  /// From the reading at the start.
  std::vector<std::string> needs_restart;

  bool operator==(const Reloaded&) const = default;
};

/// The settings as they were last read, for the keys that take effect without a restart. Thread-safe.
class LiveSettings {
 public:
  /// `first` must outlive this.
  explicit LiveSettings(const Settings& first) : first_(first), current_(&first) {}

  /// Takes no lock. What it gives never changes, and lasts as long as this object.
  const Settings& get() const { return *current_.load(); }

  Reloaded replace(Settings fresh);

 private:
  const Settings& first_;
  std::atomic<const Settings*> current_;
  std::mutex mutex_;
  /// Readers may hold any of these. There is one for each reload that changed something.
  std::deque<Settings> versions_;
};

}  // namespace skua::config

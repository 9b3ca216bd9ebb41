#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/base/time.hpp"
#include "core/catalog/ids.hpp"

namespace skua {

/// Down: its outside service cannot be reached or refuses the work, and is tried again for ever.
enum class SinkState : uint8_t { Running, Paused, Down };

std::string_view name_of(SinkState state);

/// How far a sink is behind the store.
struct Lag {
  uint64_t items = 0;
  /// When the oldest change that it lacks was made. 0 if it lacks none.
  Micros since = 0;

  bool operator==(const Lag&) const = default;
};

/// One sink of a site, over all of the snapshots that it follows.
struct SinkStatus {
  std::string name;
  SinkState state = SinkState::Running;
  /// Why it is down, and since when. The text holds no password.
  std::string error;
  Micros down_since = 0;
  Lag lag;
  /// When it last got on with its work.
  Micros moved = 0;
  /// The log was trimmed past its cursor, and the resync that follows has not ended, or only just.
  bool overtaken = false;
  /// The rows that its service refused, and that have not landed since.
  uint64_t set_aside = 0;
  /// The items that have landed in it since the site started.
  uint64_t delivered = 0;
};

/// What a site's sinks and delta actors report, for operators and alerts. Thread-safe.
class SinkBoard {
 public:
  /// By name.
  std::vector<SinkStatus> all() const;
  std::optional<SinkStatus> find(std::string_view sink) const;
  bool is_paused(std::string_view sink) const;

  // Each of these lists the sink if it is new.

  void enlist(std::string_view sink);
  void set_paused(std::string_view sink, bool paused);
  /// An empty error says that it is up.
  void set_error(std::string_view sink, std::string error, Micros now);
  void set_lag(std::string_view sink, SnapshotNo snapshot, Lag lag);
  void set_moved(std::string_view sink, Micros now);
  void set_overtaken(std::string_view sink, bool overtaken);
  void set_aside(std::string_view sink, uint64_t rows);
  void add_delivered(std::string_view sink, uint64_t items);

 private:
  struct Entry {
    SinkStatus status;
    bool paused = false;
    std::map<SnapshotNo, Lag> lags;
  };

  void update(std::string_view sink, auto&& change);
  static SinkStatus status_of(const Entry& entry);

  mutable std::mutex mutex_;
  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace skua

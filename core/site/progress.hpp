#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "core/base/time.hpp"
#include "core/catalog/ids.hpp"

namespace skua {

/// How far in the log one service, such as View or Find, has got with one snapshot. Thread-safe.
class Progress {
 public:
  /// The first call says that the service has started.
  void reach(Sequence sequence, Micros now);

  /// Whether it has started, and has the records up to this one. Waits up to `patience` for that.
  bool has(Sequence sequence, Micros patience = 0) const;
  /// When it got a record. Empty if that is yet to come, or was before its start or too many steps ago.
  /// `is_new` says that the service cannot have had the record before, so that its start is when it got it.
  std::optional<Micros> time_of(Sequence sequence, bool is_new = false) const;

 private:
  static constexpr size_t kStepsKept = 100'000;

  mutable std::mutex mutex_;
  mutable std::condition_variable advanced_;
  /// The first step only marks where knowledge begins.
  std::deque<std::pair<Sequence, Micros>> steps_;
};

/// A Progress for each name that is asked for. Thread-safe.
class ProgressByName {
 public:
  Progress& of(std::string_view name) {
    const std::lock_guard lock(mutex_);
    return by_name_[std::string(name)];
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Progress> by_name_;
};

}  // namespace skua

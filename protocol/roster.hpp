#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/base/time.hpp"

namespace skua::protocol {

/// What one run of an actor shares with operators.
struct Vitals {
  using Steady = std::chrono::steady_clock;

  /// The messages that it has been sent and has not finished, and when the oldest of them was sent.
  std::atomic<size_t> queue = 0;
  std::atomic<Steady::time_point> oldest = Steady::time_point();
  /// It keeps its messages, answers and timers for later.
  std::atomic<bool> is_paused = false;

  Micros waited() const {
    return std::chrono::duration_cast<std::chrono::microseconds>(Steady::now() - oldest.load()).count();
  }
};

/// What supervisors report of their children, for operators. Thread-safe.
class Roster {
 public:
  /// Failed: its restarts are spent, and it is tried again at long intervals.
  enum class State : uint8_t { Running, Restarting, Failed, Stopped };

  /// One run of an actor.
  struct Run {
    std::shared_ptr<Vitals> vitals = std::make_shared<Vitals>();
    std::function<void()> crash = {};
    /// Makes it take up what it kept during a pause.
    std::function<void()> wake = {};
  };

  struct Entry {
    std::string name;
    std::string parent;
    State state = State::Running;
    int restarts = 0;
    /// Why it last crashed.
    std::string cause;
    Run run;
  };

  void started(const std::string& name, const std::string& parent, Run run);
  /// Its children stop with it, and keep their counts for when they start again.
  void crashed(const std::string& name, State state, std::string cause);
  void remove(const std::string& name);

  std::optional<Entry> find(std::string_view name) const;
  /// The children that have not stopped, by name.
  std::vector<Entry> children_of(std::string_view parent) const;
  /// How often a site's actors have crashed, also those that are gone. An empty name gives the server's own.
  uint64_t crashes_in(std::string_view site) const;
  /// Ends an actor as a crash would. False if none of that name is running.
  bool crash(std::string_view name) const;
  /// Pauses or resumes an actor, until it restarts. False if none of that name is running.
  bool pause(std::string_view name, bool is_paused);
  /// Resumes every actor for good, so that the requests that wait for them can end.
  void end_pauses();

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Entry, std::less<>> entries_;
  std::map<std::string, uint64_t, std::less<>> crashes_;
  bool may_pause_ = true;
};

/// The root's name. It cannot be a site's. Every other name starts with its site's, and adds to its parent's.
inline constexpr std::string_view kSupervisorName = "/";

}  // namespace skua::protocol

#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace skua::protocol {

/// What supervisors report of their children, for operators. Thread-safe.
class Roster {
 public:
  /// Failed: its restarts are spent, and it is tried again at long intervals.
  enum class State : uint8_t { Running, Restarting, Failed, Stopped };

  struct Entry {
    std::string name;
    std::string parent;
    State state = State::Running;
    int restarts = 0;
    /// Why it last crashed.
    std::string cause;
    std::function<void()> crash;
  };

  void started(const std::string& name, const std::string& parent, std::function<void()> crash);
  /// Its children stop with it, and keep their counts for when they start again.
  void crashed(const std::string& name, State state, std::string cause);
  void remove(const std::string& name);

  /// The children that have not stopped, by name.
  std::vector<Entry> children_of(std::string_view parent) const;
  /// Ends an actor as a crash would. False if none of that name is running.
  bool crash(std::string_view name) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Entry, std::less<>> entries_;
};

/// The root's name. It cannot be a site's. Every other name starts with its site's, and adds to its parent's.
inline constexpr std::string_view kSupervisorName = "/";

}  // namespace skua::protocol

#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <string>

#include "core/base/time.hpp"

namespace skua::api {

/// Lets a few pieces of work run at once, so that their memory is bounded and each still ends soon. The
/// others wait in order, or are shed. A free turn goes to the site that has the fewest, and a site with none
/// never waits. Thread-safe.
class Turnstile {
  using Steady = std::chrono::steady_clock;

  struct Waiter {
    std::condition_variable woken;
    bool is_admitted = false;
  };
  struct Line {
    size_t running = 0;
    std::list<Waiter*> waiting;
    /// A moving average of how long its turns last.
    Steady::duration usual{};
  };

 public:
  /// `at_once` 0 is four for each core, and at least eight.
  Turnstile(size_t at_once, Micros patience);

  class Turn {
   public:
    /// Throws a Problem (Overloaded) if it has waited for `patience`, or at once if it is likely to.
    Turn(Turnstile& turnstile, const std::string& site)
        : turnstile_(turnstile), line_(turnstile.enter(site)) {}
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { turnstile_.leave(line_, Steady::now() - began_); }

   private:
    Turnstile& turnstile_;
    Line& line_;
    Steady::time_point began_ = Steady::now();
  };

  size_t waiting() const;

 private:
  Line& enter(const std::string& site);
  void leave(Line& line, Steady::duration lasted);

  size_t at_once_;
  Steady::duration patience_;
  mutable std::mutex mutex_;
  std::map<std::string, Line> lines_;
  size_t running_ = 0;
  size_t waiting_ = 0;
};

}  // namespace skua::api

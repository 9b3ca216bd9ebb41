#pragma once

#include <deque>

#include "actors/runtime.hpp"

namespace skua::actors {

/// Runs an actor's jobs one at a time, where a job waits for other actors on its way.
class Turns {
 public:
  /// A job's turn lasts until the last copy of this goes, so each of its continuations holds one.
  using Turn = Reply<Done>;

  explicit Turns(Self& self) : self_(self) {}

  void add(std::function<void(Turn)> job) {
    waiting_.push_back(std::move(job));
    if (!busy_) next();
  }

 private:
  void next() {
    busy_ = !waiting_.empty();
    if (!busy_) return;
    const std::function<void(Turn)> job = std::move(waiting_.front());
    waiting_.pop_front();
    job(self_.then<Done>([this](const Result<Done>& /*ended*/) { next(); }));
  }

  Self& self_;
  std::deque<std::function<void(Turn)>> waiting_;
  bool busy_ = false;
};

}  // namespace skua::actors

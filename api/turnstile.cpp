#include "api/turnstile.hpp"

#include <algorithm>
#include <thread>

#include "core/base/problem.hpp"

namespace skua::api {
namespace {

/// About how many turns the average remembers.
constexpr int kTurnsAveraged = 16;

Problem too_busy() {
  return {Fault::Overloaded, "overloaded", "the server has more such requests than it can answer; try again"};
}

}  // namespace

Turnstile::Turnstile(size_t at_once, Micros patience)
    : at_once_(at_once != 0 ? at_once : 4 * std::max(2U, std::thread::hardware_concurrency())),
      patience_(std::chrono::microseconds(patience)) {}

size_t Turnstile::waiting() const {
  const std::lock_guard lock(mutex_);
  return waiting_;
}

Turnstile::Line& Turnstile::enter(const std::string& site) {
  std::unique_lock lock(mutex_);
  Line& line = lines_[site];
  if (running_ < at_once_ || line.running == 0) {
    ++running_;
    ++line.running;
    return line;
  }
  if (line.usual * line.waiting.size() / line.running > patience_) throw too_busy();
  Waiter waiter;
  const auto place = line.waiting.insert(line.waiting.end(), &waiter);
  ++waiting_;
  if (waiter.woken.wait_for(lock, patience_, [&] { return waiter.is_admitted; })) return line;
  line.waiting.erase(place);
  --waiting_;
  throw too_busy();
}

void Turnstile::leave(Line& line, Steady::duration lasted) {
  const std::lock_guard lock(mutex_);
  line.usual += (lasted - line.usual) / kTurnsAveraged;
  --line.running;
  --running_;
  if (waiting_ == 0) return;
  Line* next = nullptr;
  for (auto& [site, other] : lines_) {
    if (!other.waiting.empty() && (next == nullptr || other.running < next->running)) next = &other;
  }
  if (next == nullptr || (running_ >= at_once_ && next->running > 0)) return;
  ++running_;
  ++next->running;
  --waiting_;
  next->waiting.front()->is_admitted = true;
  next->waiting.front()->woken.notify_one();
  next->waiting.pop_front();
}

}  // namespace skua::api

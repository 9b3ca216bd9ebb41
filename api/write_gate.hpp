#pragma once

#include <atomic>

#include "core/base/problem.hpp"

namespace skua::api {

/// Counts the writes under way, and refuses new ones during a drain. Thread-safe.
class WriteGate {
 public:
  /// One write. Throws a Problem (Unavailable) if the gate is shut.
  class Pass {
   public:
    explicit Pass(WriteGate& gate) : gate_(gate) {
      // Counted first, so that whoever shuts the gate and then sees no writes has missed none.
      ++gate_.writes_;
      if (!gate_.is_shut_) return;
      --gate_.writes_;
      throw Problem(Fault::Unavailable, "draining", "the server is being drained, and takes no writes");
    }
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;
    ~Pass() { --gate_.writes_; }

   private:
    WriteGate& gate_;
  };

  void shut(bool is_shut) { is_shut_ = is_shut; }
  bool is_shut() const { return is_shut_; }
  size_t writes() const { return writes_; }

 private:
  std::atomic<bool> is_shut_ = false;
  std::atomic<size_t> writes_ = 0;
};

}  // namespace skua::api

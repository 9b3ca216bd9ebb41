#pragma once

#include <atomic>
#include <memory>

#include "api/http.hpp"

namespace skua::api {

/// Bounds the bytes of the bodies that are in memory at once. Mailboxes have no bound of their own,
/// so this is the server's backpressure. Thread-safe.
class Bodies {
 public:
  explicit Bodies(size_t max_bytes) : max_bytes_(max_bytes) {}

  /// Reads a body, and expands it if it is gzip or zstd. It counts `weight` times, until its last owner lets
  /// go.
  /// Throws a Problem: TooLarge if it has more than `limit` bytes, and Overloaded if there is no room now.
  std::shared_ptr<const std::string> read(Request& request, size_t limit, size_t weight = 1);
  /// The same, but it expands nothing.
  std::shared_ptr<const std::string> read_as_sent(Request& request, size_t limit);
  /// Counts a long reply for as long as it lasts. Throws a Problem (Overloaded) if there is no room now.
  void hold(Response& reply) const;

 private:
  class Body;

  std::shared_ptr<Body> receive(Request& request, size_t limit) const;

  size_t max_bytes_;
  /// Shared, since an actor may be the last to hold a body.
  std::shared_ptr<std::atomic<size_t>> held_ = std::make_shared<std::atomic<size_t>>(0);
};

}  // namespace skua::api

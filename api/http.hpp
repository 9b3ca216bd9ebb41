#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/problem.hpp"

// HTTP as the routes see it. Beast stays in server.cpp and socket_hub.cpp.

namespace skua::api {

class Socket;
/// Runs on the connection's thread for as long as its WebSocket is open. It must not throw.
using Conversation = std::function<void(Socket&)>;

/// A request whose head has been read. Its body is read only on demand, so a refusal costs no memory.
class Request {
 public:
  virtual ~Request() = default;

  virtual std::string_view method() const = 0;
  /// The path and query, as they were sent.
  virtual std::string_view target() const = 0;
  /// Empty if there is none.
  virtual std::string_view header(std::string_view name) const = 0;
  /// The peer's IP address.
  virtual const std::string& peer() const = 0;
  /// How it came, for the audit log.
  virtual std::string_view via() const { return "http"; }

  /// Call it once. `expect(bytes)` hears of the body's size as soon as that is known or grows, and throws to
  /// refuse it.
  virtual std::string read_body(const std::function<void(size_t)>& expect) = 0;
};

struct Response {
  std::string body;
  unsigned status = 200;
  std::string_view content_type = "application/json";
  std::vector<std::pair<std::string_view, std::string>> headers = {};
  /// For a body too large to hold: gives its parts, and then an empty one.
  std::function<std::string()> stream = {};
  /// Ends the connection after it.
  bool close = false;
  /// In place of all the above: accepts the request's WebSocket handshake.
  Conversation conversation = {};
  /// See Bodies::hold.
  std::shared_ptr<const void> room = {};
};

/// The RFC 9457 document for a problem. `status` replaces the one that its fault implies.
Response problem_response(const Problem& problem, unsigned status = 0);

}  // namespace skua::api

#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/time.hpp"

namespace skua::api {

/// A message that many sockets may be sending at once.
using SharedText = std::shared_ptr<const std::string>;

/// An open WebSocket, as the routes see it. Beast stays in socket_hub.cpp.
class Socket {
 public:
  /// Ended: the peer has gone, or the server is stopping.
  enum class Event : uint8_t { Message, Nothing, Ended };

  virtual ~Socket() = default;

  // For the connection's thread.

  /// Waits for the next message to begin, and drops what is unread of the one before.
  virtual Event wait(Micros patience) = 0;
  /// That message, if it is short enough to have come in one piece.
  virtual std::optional<std::string_view> peek() const = 0;
  /// Takes that message, as Request::read_body takes a body.
  virtual std::string read(const std::function<void(size_t)>& expect) = 0;
  /// Waits until all that was pushed has been sent. False if the socket ended first.
  virtual bool flush() = 0;
  /// Sends what was pushed, and then the close frame. Only the first call counts.
  virtual void close(uint16_t code, std::string_view reason) = 0;

  // For any thread. None of them blocks.

  virtual void push(SharedText text) = 0;
  /// The bytes that were pushed, and that the peer's connection has had no room for yet.
  virtual size_t unsent() const = 0;
  /// Ready once each socket has had its turn to send what was pushed before this call.
  virtual std::future<void> turn_of_all() = 0;
  /// Makes the present or the next `wait` return.
  virtual void wake() = 0;
};

}  // namespace skua::api

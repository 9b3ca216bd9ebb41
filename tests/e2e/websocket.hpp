#pragma once

#include <optional>

#include "e2e/harness.hpp"

struct ssl_st;

namespace skua::e2e {

/// A WebSocket client, written from RFC 6455 so that it shares no code with the server. It reads only when it
/// is asked to, and throws if nothing comes for a minute.
class WebSocket {
 public:
  enum Opcode : uint8_t { Continuation = 0, Text = 1, Binary = 2, Close = 8, Ping = 9, Pong = 10 };
  struct Frame {
    Opcode opcode = Text;
    std::string payload;
  };

  /// An empty token sends no Authorization.
  WebSocket(const Client& server, std::string_view target, std::string_view token = kAdminToken);
  WebSocket(const WebSocket&) = delete;
  WebSocket& operator=(const WebSocket&) = delete;
  ~WebSocket();

  /// Of the handshake: 101 if it was accepted.
  int status() const { return status_; }

  void send(std::string_view payload, Opcode opcode = Text, bool is_last = true) const;
  /// Empty if the connection has ended.
  std::optional<Frame> frame();
  /// The next message. It answers pings on the way. Empty if the socket has been closed.
  std::optional<Doc> next();
  /// Sends a message, and gives the next one.
  Doc ask(std::string_view message);
  /// Reads pages until it has at least this many deltas.
  Doc deltas(size_t count);
  /// Reads to the end. Gives the close frame's code, or 0 if there was none.
  int close_code();

 private:
  std::optional<std::string> take(size_t bytes) const;
  void write(std::string_view bytes) const;

  int descriptor_;
  /// For an https server.
  std::shared_ptr<ssl_st> tls_;
  int status_ = 0;
  int close_code_ = 0;
};

}  // namespace skua::e2e

#pragma once

#include <memory>

#include "api/http.hpp"
#include "api/tls.hpp"
#include "config/live.hpp"

namespace skua::api {

/// One thread that reads, writes, pings and times out every WebSocket, and never blocks on any of them.
class SocketHub {
 public:
  explicit SocketHub(const config::LiveSettings& settings);
  /// Every `serve` must have returned.
  ~SocketHub();

  /// Takes over a connection, answers the handshake in `request`, and holds the conversation on this thread.
  void serve(int descriptor, bool is_v6, TlsSession tls, const Request& request,
             const Conversation& conversation);
  /// Ends each conversation at its next wait, and those that are yet to start.
  void stop();

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace skua::api

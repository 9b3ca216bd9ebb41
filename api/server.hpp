#pragma once

#include <memory>

#include "api/http.hpp"
#include "config/live.hpp"

namespace skua::api {

class Certificate;

/// An HTTP/1.1 server with a thread for each connection, so a handler may block.
class Server {
 public:
  /// It must not throw.
  using Handler = std::function<Response(Request&)>;

  /// Listens on HOST:PORT, where port 0 is any free one. Throws a Problem if it cannot. With a certificate,
  /// which must outlive it, it speaks only TLS.
  Server(const std::string& listen, size_t max_connections, const config::LiveSettings& settings,
         const Certificate* certificate, Handler handler);
  /// Takes no more requests, waits for the replies to those under way, and closes each WebSocket.
  ~Server();

  /// Where a client on this machine reaches it.
  std::string url() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace skua::api

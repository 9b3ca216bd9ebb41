#pragma once

#include <memory>

#include "api/http.hpp"

namespace skua::api {

/// An HTTP/1.1 server with a thread for each connection, so a handler may block.
class Server {
 public:
  /// It must not throw.
  using Handler = std::function<Response(Request&)>;

  /// Listens on HOST:PORT, where port 0 is any free one. Throws a Problem if it cannot.
  Server(const std::string& listen, size_t max_connections, Handler handler);
  /// Takes no more requests, and waits for the replies to those under way.
  ~Server();

  /// Where a client on this machine reaches it.
  std::string url() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace skua::api

#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "e2e/client.hpp"

namespace skua::e2e {

/// Gives a connection to the server's port on loopback. A read from it waits for at most a minute.
inline int connect_to(const Client& server) {
  const int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const timeval patience{60, 0};
  const int on = 1;
  setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(std::stoi(server.url().substr(server.url().rfind(':') + 1)));
  if (connect(descriptor, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0) return descriptor;
  close(descriptor);
  throw NoReply("cannot connect to " + server.url());
}

/// A connection that sends and reads only what it is told to.
class RawClient {
 public:
  explicit RawClient(const Client& server, std::string_view first = {}) : descriptor_(connect_to(server)) {
    // Or the kernel would read megabytes on its behalf.
    const int bytes = 128 << 10;
    setsockopt(descriptor_, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof bytes);
    send(first);
  }
  RawClient(const RawClient&) = delete;
  RawClient& operator=(const RawClient&) = delete;
  ~RawClient() { close(descriptor_); }

  /// A server that has hung up is noticed by the next read.
  void send(std::string_view bytes) const { ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL); }

  /// That many bytes, or fewer if the connection ends first.
  std::string receive(size_t bytes) const {
    std::string text(bytes, '\0');
    const ssize_t got = recv(descriptor_, text.data(), bytes, MSG_WAITALL);
    if (got < 0 && errno == EAGAIN) throw NoReply("the server has been silent for a minute");
    text.resize(std::max<ssize_t>(got, 0));
    return text;
  }

  /// Of the reply that starts next. 0 if there is none.
  int status() const {
    const std::string start = receive(std::string_view("HTTP/1.1 200").size());
    return start.empty() ? 0 : std::stoi(start.substr(start.find(' ')));
  }

  /// Says that nothing more will be sent.
  const RawClient& finish() const {
    shutdown(descriptor_, SHUT_WR);
    return *this;
  }

  bool is_cut_off() const {
    pollfd state{descriptor_, POLLRDHUP, 0};
    return poll(&state, 1, 0) > 0;
  }

 private:
  int descriptor_;
};

}  // namespace skua::e2e

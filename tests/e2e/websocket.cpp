#include "e2e/websocket.hpp"

#include <fmt/format.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "e2e/raw_client.hpp"

namespace skua::e2e {
namespace {

uint64_t big_endian(std::string_view bytes) {
  uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<uint8_t>(byte);
  return number;
}

}  // namespace

WebSocket::WebSocket(const Client& server, std::string_view target, std::string_view token)
    : descriptor_(connect_to(server)) {
  if (server.url().starts_with("https")) {
    std::signal(SIGPIPE, SIG_IGN);
    const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    tls_.reset(SSL_new(context.get()), SSL_free);
    SSL_set_fd(tls_.get(), descriptor_);
    if (SSL_connect(tls_.get()) != 1) throw NoReply("no TLS at " + server.url());
  }
  write(fmt::format(
      "GET {} HTTP/1.1\r\nHost: localhost\r\nConnection: keep-alive, Upgrade\r\nUpgrade: websocket\r\n"
      "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: c2l4dGVlbiBieXRlcyEhIQ==\r\n{}\r\n",
      target, token.empty() ? "" : fmt::format("Authorization: Bearer {}\r\n", token)));
  std::string head;
  while (!head.ends_with("\r\n\r\n")) head += take(1).value();
  status_ = std::stoi(head.substr(head.find(' ')));
}

WebSocket::~WebSocket() { close(descriptor_); }

void WebSocket::write(std::string_view bytes) const {
  // A server that has hung up is noticed by the next read.
  std::ignore = tls_ ? SSL_write(tls_.get(), bytes.data(), bytes.size())
                     : ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

std::optional<std::string> WebSocket::take(size_t bytes) const {
  std::string taken(bytes, '\0');
  for (size_t done = 0; done < bytes;) {
    const ssize_t got = tls_ ? SSL_read(tls_.get(), &taken[done], bytes - done)
                             : recv(descriptor_, &taken[done], bytes - done, 0);
    if (got < 0 && errno == EAGAIN) throw NoReply("the socket has been silent for a minute");
    if (got <= 0) return std::nullopt;
    done += got;
  }
  return taken;
}

void WebSocket::send(std::string_view payload, Opcode opcode, bool is_last) const {
  constexpr std::string_view kMask = "mask";
  const size_t size = payload.size();
  const int length_bytes = size < 126 ? 0 : size < 65'536 ? 2 : 8;
  std::string frame{static_cast<char>((is_last ? 0x80 : 0) | opcode),
                    static_cast<char>(0x80 | (length_bytes == 0   ? size
                                              : length_bytes == 2 ? 126
                                                                  : 127))};
  for (int byte = length_bytes - 1; byte >= 0; --byte) frame += static_cast<char>(size >> (8 * byte));
  frame += kMask;
  for (size_t i = 0; i < size; ++i) frame += static_cast<char>(payload[i] ^ kMask[i % 4]);
  write(frame);
}

std::optional<WebSocket::Frame> WebSocket::frame() {
  const std::optional<std::string> head = take(2);
  if (!head) return std::nullopt;
  size_t size = (*head)[1] & 0x7f;
  if (size >= 126) size = big_endian(take(size == 126 ? 2 : 8).value_or(""));
  std::optional<std::string> payload = take(size);
  if (!payload) return std::nullopt;
  return Frame{static_cast<Opcode>((*head)[0] & 0x0f), std::move(*payload)};
}

std::optional<Doc> WebSocket::next() {
  while (const std::optional<Frame> got = frame()) {
    if (got->opcode == Text) return Doc(got->payload);
    if (got->opcode == Ping) send(got->payload, Pong);
    if (got->opcode != Close) continue;
    close_code_ = static_cast<int>(big_endian(got->payload.substr(0, 2)));
    send(got->payload, Close);
  }
  return std::nullopt;
}

Doc WebSocket::ask(std::string_view message) {
  send(message);
  return next().value();
}

Doc WebSocket::deltas(size_t count) {
  std::vector<Doc> all;
  while (all.size() < count) std::ranges::copy(next().value()["deltas"].children(), std::back_inserter(all));
  return Doc(all);
}

int WebSocket::close_code() {
  while (next()) {
  }
  return close_code_;
}

}  // namespace skua::e2e

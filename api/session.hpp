#pragma once

#include "api/call.hpp"
#include "api/socket.hpp"

namespace skua::api {

/// A request that the server makes of itself, for a WebSocket's message or a signal. So whatever way it
/// comes, a request meets the same checks, limits and handler.
class InnerRequest final : public Request {
 public:
  struct Parts {
    std::string_view via = {};
    std::string peer = {};
    std::string token = {};
    std::string method;
    std::string target;
    std::string idempotency_key = {};
    std::string body = {};
    /// If set, the body is this socket's present message.
    Socket* socket = nullptr;
  };

  explicit InnerRequest(Parts parts) : parts_(std::move(parts)), authorization_("Bearer " + parts_.token) {}

  std::string_view method() const override { return parts_.method; }
  std::string_view target() const override { return parts_.target; }
  std::string_view header(std::string_view name) const override;
  const std::string& peer() const override { return parts_.peer; }
  std::string_view via() const override { return parts_.via; }
  std::string read_body(const std::function<void(size_t)>& expect) override;

 private:
  Parts parts_;
  std::string authorization_;
};

inline constexpr std::string_view kViaSocket = "websocket";

/// A WebSocket whose peer has shown a token. For the connection's thread.
class Session {
 public:
  /// The call is the handshake's, and `needed` are the scopes of its route.
  Session(const Call& call, Scopes needed);

  /// Accepts the handshake. If `talk` throws a Problem, that is the socket's last message.
  Response accept(std::function<void(Session&)> talk) const;

  Socket& socket() const { return *socket_; }
  Service& service() const { return service_; }

  /// As Socket::wait, for at most a second. It takes fresh tokens and answers pings by itself.
  /// Throws a Problem once the token has expired or has been revoked.
  Socket::Event wait(Micros patience = kSecond);
  /// Waits for as long as it takes. False if the socket ended first.
  bool await_message();

  /// Runs a request as the peer. It fills in `via`, `peer` and `token`.
  Response ask(InnerRequest::Parts parts) const;
  /// Waits until the peer's connection has taken it. False if the socket ended first.
  bool send(std::string text) const;

 private:
  void check(std::string_view token) const;

  const Router& router_;
  Service& service_;
  std::string peer_;
  std::string token_;
  std::string client_id_;
  Scopes needed_;
  Socket* socket_ = nullptr;
};

/// Waits for the token in a socket's first message. Empty if the socket ends first. Throws a Problem
/// (Unauthenticated) if none comes in time.
std::optional<std::string> await_token(Socket& socket, Micros patience);

/// Sends a problem document and closes the socket, with 4000 plus its status as the code.
void end_with(Socket& socket, Response problem);

}  // namespace skua::api

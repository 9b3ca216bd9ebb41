#include "api/session.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/format.h>

#include "api/router.hpp"
#include "core/base/text.hpp"

namespace skua::api {
namespace {

/// A longer message is not looked at for a token or a ping.
constexpr size_t kMaxNoteBytes = size_t{8} << 10;
constexpr unsigned kFirstPrivateCloseCode = 4000;

bool is_any_of(std::string_view name, std::initializer_list<absl::string_view> names) {
  return std::ranges::any_of(names, [&](auto other) { return absl::EqualsIgnoreCase(as_absl(name), other); });
}

std::string bare_token(std::string_view text) {
  return std::string(absl::StripAsciiWhitespace(as_absl(bearer_in(text).value_or(text))));
}

/// An object with a token and nothing but labels besides. Only a first message may have an `id`, so that an
/// item is never taken for one.
std::optional<std::string> token_in(const Json& message, bool is_first) {
  std::optional<std::string> token;
  for (const Json& member : message) {
    const std::string_view name = member.key;
    if (member.is_string() &&
        is_any_of(name, {"token", "access_token", "accessToken", "authorization", "bearer", "auth"})) {
      token = bare_token(member.text);
    } else if (member.is_object() && (is_first || name == "auth")) {
      token = token_in(member, is_first);
      if (!token) return std::nullopt;
    } else if (!(is_first && name == "id") &&
               !(member.is_string() && is_any_of(name, {"type", "action", "op", "event"}))) {
      return std::nullopt;
    }
  }
  return token;
}

/// What a message says to the session itself, if anything.
struct Note {
  std::optional<std::string> token = {};
  bool is_ping = false;
};

Note read_note(const Socket& socket, bool is_first = false) {
  const std::string_view text = socket.peek().value_or("");
  if (text.size() > kMaxNoteBytes) return {};
  if (bearer_in(text)) return {bare_token(text)};
  if (!absl::StartsWith(absl::StripLeadingAsciiWhitespace(as_absl(text)), "{"))
    return {.is_ping = text == "ping"};
  try {
    const JsonDocument document(text);
    const Json& message = document.root();
    return {token_in(message, is_first), message.size() == 1 && message.string_or("type", "") == "ping"};
  } catch (const Problem&) {
    return {};
  }
}

}  // namespace

std::string_view InnerRequest::header(std::string_view name) const {
  if (name == "Authorization") return authorization_;
  return name == "Idempotency-Key" ? parts_.idempotency_key : std::string_view();
}

std::string InnerRequest::read_body(const std::function<void(size_t)>& expect) {
  if (parts_.socket != nullptr) return parts_.socket->read(expect);
  expect(parts_.body.size());
  return std::move(parts_.body);
}

Session::Session(const Call& call, Scopes needed)
    : router_(call.router),
      service_(call.service),
      peer_(call.request.peer()),
      token_(bearer_in(call.request.header("Authorization")).value_or("")),
      client_id_(call.caller.id()),
      needed_(needed) {}

Response Session::accept(std::function<void(Session&)> talk) const {
  return {.body = {}, .conversation = [session = *this, talk = std::move(talk)](Socket& socket) mutable {
            session.socket_ = &socket;
            try {
              talk(session);
            } catch (const std::exception& error) {
              end_with(socket, failure_response(error));
            }
          }};
}

void Session::check(std::string_view token) const {
  const Caller caller = service_.caller_with(token);
  if (caller.id() != client_id_ || !caller.may(needed_)) {
    throw Problem(Fault::Forbidden, "forbidden",
                  "a fresh token must be the same client's, with the scope needed");
  }
}

Socket::Event Session::wait(Micros patience) {
  const Socket::Event event = socket_->wait(std::min(patience, kSecond));
  Note note = event == Socket::Event::Message ? read_note(*socket_) : Note();
  if (note.token) token_ = *note.token;
  check(token_);
  if (note.is_ping) send(R"({"type":"pong"})");
  return note.token || note.is_ping ? Socket::Event::Nothing : event;
}

bool Session::await_message() {
  for (;;) {
    if (const Socket::Event event = wait(); event != Socket::Event::Nothing)
      return event == Socket::Event::Message;
  }
}

Response Session::ask(InnerRequest::Parts parts) const {
  parts.via = kViaSocket;
  parts.peer = peer_;
  parts.token = token_;
  InnerRequest request(std::move(parts));
  return router_.handle(request);
}

bool Session::send(std::string text) const {
  socket_->push(std::make_shared<const std::string>(std::move(text)));
  return socket_->flush();
}

std::optional<std::string> await_token(Socket& socket, Micros patience) {
  const Socket::Event event = socket.wait(patience);
  if (event == Socket::Event::Ended) return std::nullopt;
  if (event == Socket::Event::Message) {
    if (std::optional<std::string> token = read_note(socket, true).token) return token;
    const std::string_view text = socket.peek().value_or("{");
    if (text.find_first_of("{[") == std::string_view::npos) return bare_token(text);
  }
  throw Problem(
      Fault::Unauthenticated, "unauthenticated",
      fmt::format(R"(with no Authorization header, the first message must be {{"token": "..."}} and )"
                  "nothing else, within {} ms",
                  patience / kMillisecond));
}

void end_with(Socket& socket, Response problem) {
  const JsonDocument document(problem.body);
  socket.push(std::make_shared<const std::string>(std::move(problem.body)));
  socket.close(kFirstPrivateCloseCode + problem.status, document.root().at("code").text);
}

}  // namespace skua::api

#pragma once

#include <absl/functional/any_invocable.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>

#include "api/tls.hpp"

namespace skua::api {

/// A TCP socket, with TLS or without, as one of Asio's streams. With one type for both, Beast's templates are
/// instantiated once, and a plain socket pays one branch.
template <class Tcp>
class Wire {
 public:
  using executor_type = typename Tcp::executor_type;  // NOLINT(readability-identifier-naming): Asio's name.
  using ErrorCode = boost::system::error_code;

  explicit Wire(Tcp socket, TlsSession session = {}) : tls(std::move(session)), socket_(std::move(socket)) {}

  executor_type get_executor() { return socket_.get_executor(); }
  Tcp& next_layer() { return socket_; }

  size_t read_some(const auto& buffers, ErrorCode& error) {
    return tls ? blocking(room_in(buffers), error) : socket_.read_some(buffers, error);
  }
  size_t write_some(const auto& buffers, ErrorCode& error) {
    return tls ? blocking(gathered(buffers), error) : socket_.write_some(buffers, error);
  }
  size_t read_some(const auto& buffers) {
    return or_throw([&](ErrorCode& error) { return read_some(buffers, error); });
  }
  size_t write_some(const auto& buffers) {
    return or_throw([&](ErrorCode& error) { return write_some(buffers, error); });
  }

  // With TLS these need a socket that does not block, and an executor with one thread.

  template <class Handler>
  void async_read_some(const auto& buffers, Handler&& handler) {
    if (!tls) return socket_.async_read_some(buffers, std::forward<Handler>(handler));
    const std::span<char> room = room_in(buffers);
    pump(room, std::forward<Handler>(handler));
  }
  template <class Handler>
  void async_write_some(const auto& buffers, Handler&& handler) {
    if (!tls) return socket_.async_write_some(buffers, std::forward<Handler>(handler));
    const std::span<const char> bytes = gathered(buffers);
    pump(bytes, std::forward<Handler>(handler));
  }

  TlsSession tls;

 private:
  using Outcome = TlsSession::Outcome;

  static size_t or_throw(auto&& work) {
    ErrorCode error;
    const size_t bytes = work(error);
    if (error) throw boost::system::system_error(error);
    return bytes;
  }

  static std::span<char> room_in(const auto& buffers) {
    const auto end = boost::asio::buffer_sequence_end(buffers);
    for (auto next = boost::asio::buffer_sequence_begin(buffers); next != end; ++next) {
      const boost::asio::mutable_buffer room = *next;
      if (room.size() > 0) return {static_cast<char*>(room.data()), room.size()};
    }
    return {};
  }

  /// A head and a short body go out as one record.
  std::span<const char> gathered(const auto& buffers) {
    record_.resize(std::min(boost::asio::buffer_size(buffers), TlsSession::kRecordBytes));
    boost::asio::buffer_copy(boost::asio::buffer(record_), buffers);
    return record_;
  }

  TlsSession::Step step(std::span<char> room) { return tls.read(room); }
  TlsSession::Step step(std::span<const char> bytes) { return tls.write(bytes); }

  static bool must_wait(Outcome outcome) {
    return outcome == Outcome::WantsRead || outcome == Outcome::WantsWrite;
  }

  static ErrorCode error_of(Outcome outcome) {
    if (outcome == Outcome::Moved) return {};
    return outcome == Outcome::Ended ? ErrorCode(boost::asio::error::eof)
                                     : boost::asio::error::connection_reset;
  }

  size_t blocking(auto bytes, ErrorCode& error) {
    TlsSession::Step made = step(bytes);
    // Only a signal interrupts it.
    while (must_wait(made.outcome)) made = step(bytes);
    error = error_of(made.outcome);
    return made.bytes;
  }

  void pump(auto bytes, absl::AnyInvocable<void(ErrorCode, size_t)> done) {
    // OpenSSL holds the socket's number, which may be another's once it is closed.
    const TlsSession::Step made = socket_.is_open() ? step(bytes) : TlsSession::Step{Outcome::Broken};
    if (!must_wait(made.outcome)) {
      return boost::asio::post(get_executor(), [made, done = std::move(done)]() mutable {
        done(error_of(made.outcome), made.bytes);
      });
    }
    socket_.async_wait(made.outcome == Outcome::WantsRead ? Tcp::wait_read : Tcp::wait_write,
                       [this, bytes, done = std::move(done)](const ErrorCode& error) mutable {
                         error ? done(error, 0) : pump(bytes, std::move(done));
                       });
  }

  Tcp socket_;
  std::string record_;
};

}  // namespace skua::api

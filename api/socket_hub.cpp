#include "api/socket_hub.hpp"

#include <netinet/tcp.h>
#include <spdlog/spdlog.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>
#include <condition_variable>
#include <deque>
#include <set>
#include <thread>

#include "api/socket.hpp"
#include "api/wire.hpp"

namespace skua::api {

/// Beast finds this by its argument, and calls it after the closing handshake.
template <class Tcp, class Handler>
void async_teardown(boost::beast::role_type role, Wire<Tcp>& wire, Handler&& handler) {
  if (wire.next_layer().is_open()) wire.tls.finish();
  boost::beast::websocket::async_teardown(role, wire.next_layer(), std::forward<Handler>(handler));
}

namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace websocket = beast::websocket;
using asio::ip::tcp;
using boost::system::error_code;
using Steady = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// A socket reads this far ahead of its conversation. Beyond that, TCP holds the peer back.
constexpr size_t kPieceBytes = size_t{64} << 10;
/// How much the kernel takes beyond what is in flight. Left alone, it holds megabytes for each stalled peer.
constexpr int kKernelBytes = 128 << 10;
/// For the last messages and the closing handshake.
constexpr auto kClosePatience = 2s;
constexpr auto kWatchEvery = 100ms;
constexpr int kPingsUnanswered = 3;
constexpr Steady::time_point kNever = Steady::time_point::max();

Steady::duration lasting(Micros time) { return std::chrono::microseconds(time); }

using HubSocket = tcp::socket::rebind_executor<asio::io_context::executor_type>::other;

class WebSocket final : public Socket, public std::enable_shared_from_this<WebSocket> {
 public:
  WebSocket(asio::io_context& context, const config::LiveSettings& settings, int descriptor, bool is_v6,
            TlsSession tls)
      : settings_(settings),
        stream_(HubSocket(context.get_executor(), is_v6 ? tcp::v6() : tcp::v4(), descriptor),
                std::move(tls)) {
    setsockopt(descriptor, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &kKernelBytes, sizeof kKernelBytes);
    stream_.auto_fragment(false);
    // Whoever reads a message sets its limit.
    stream_.read_message_max(0);
    stream_.control_callback([this](auto /*kind*/, auto /*payload*/) { unanswered_pings_ = 0; });
    stream_.set_option(websocket::stream_base::decorator(
        [](websocket::response_type& response) { response.set(beast::http::field::server, "Skua"); }));
  }

  /// False if the handshake is malformed, which the peer has then been told.
  bool accept(const Request& request) {
    peer_ = request.peer();
    websocket::request_type head(beast::http::verb::get, "/", 11);
    for (const char* name : {"Host", "Connection", "Upgrade", "Sec-WebSocket-Key", "Sec-WebSocket-Version"}) {
      if (!request.header(name).empty()) head.set(name, request.header(name));
    }
    error_code error;
    stream_.accept(head, error);
    if (!error) std::ignore = beast::get_lowest_layer(stream_).native_non_blocking(true, error);
    return !error;
  }

  Event wait(Micros patience) override {
    const Steady::time_point deadline = Steady::now() + lasting(patience);
    std::unique_lock lock(mutex_);
    do {
      changed_.wait_until(lock, deadline, [this] { return arrived_ || woken_ || ended_ || stopping_; });
      if (stopping_ || (ended_ && !arrived_)) return Event::Ended;
      if (!arrived_) {
        woken_ = false;
        return Event::Nothing;
      }
    } while (!take_piece());
    return Event::Message;
  }

  std::optional<std::string_view> peek() const override {
    return taken_.is_last ? std::optional<std::string_view>(taken_.bytes) : std::nullopt;
  }

  std::string read(const std::function<void(size_t)>& expect) override {
    std::string message;
    for (;;) {
      expect(message.size() + taken_.bytes.size());
      message += taken_.bytes;
      if (taken_.is_last) return message;
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, lasting(settings_.get().stall_time),
                        [this] { return arrived_ || ended_ || stopping_; });
      if (!arrived_) throw Problem(Fault::Unavailable, "cut_short", "the rest of the message did not come");
      take_piece();
    }
  }

  bool flush() override {
    std::unique_lock lock(mutex_);
    is_flushing_ = true;
    changed_.wait(lock, [this] { return unsent_ == 0 || ended_ || stopping_; });
    is_flushing_ = false;
    return !ended_ && !stopping_;
  }

  void close(uint16_t code, std::string_view reason) override {
    on_hub([this, why = websocket::close_reason(static_cast<websocket::close_code>(code), reason)] {
      if (closing_) return;
      closing_ = why;
      close_by_ = Steady::now() + kClosePatience;
      if (outbox_.empty()) write_next();
    });
  }

  void push(SharedText text) override {
    unsent_ += text->size();
    on_hub([this, text = std::move(text)]() mutable {
      if (closing_) return;
      outbox_.push_back(std::move(text));
      if (outbox_.size() == 1) write_next();
    });
  }

  size_t unsent() const override { return unsent_; }

  std::future<void> turn_of_all() override {
    std::promise<void> promise;
    std::future<void> future = promise.get_future();
    on_hub([promise = std::move(promise)]() mutable { promise.set_value(); });
    return future;
  }

  void wake() override { raise(woken_); }
  void stop() { raise(stopping_); }

  void await_end() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return ended_; });
  }

  // For the hub's thread.

  void read_next() {
    if (closing_) return;
    is_reading_ = true;
    stream_.async_read_some(
        inbox_, kPieceBytes - inbox_.size(),
        [self = shared_from_this()](const error_code& error, size_t /*bytes*/) { self->on_read(error); });
  }

  void watch(Steady::time_point now) {
    if (now > close_by_) return cut();
    if (now > write_by_) return give_up("has stopped reading");
    if (closing_ || now < pinged_ + lasting(settings_.get().sockets.ping_every)) return;
    pinged_ = now;
    // While the conversation has yet to take a piece, the peer's answer cannot be seen.
    if (is_reading_ && unanswered_pings_++ == kPingsUnanswered) return give_up("answers no pings");
    if (std::exchange(is_pinging_, true)) return;
    stream_.async_ping(
        {}, [self = shared_from_this()](const error_code& /*error*/) { self->is_pinging_ = false; });
  }

 private:
  struct Piece {
    std::string bytes;
    bool is_last = true;
  };

  void on_hub(auto task) {
    asio::post(stream_.get_executor(),
               [self = shared_from_this(), task = std::move(task)]() mutable { task(); });
  }

  void raise(bool& flag) {
    const std::lock_guard lock(mutex_);
    flag = true;
    changed_.notify_one();
  }

  /// Needs the mutex. Returns whether the piece begins a message.
  bool take_piece() {
    const bool is_first = taken_.is_last;
    taken_ = *std::exchange(arrived_, std::nullopt);
    on_hub([this] { read_next(); });
    return is_first;
  }

  void on_read(const error_code& error) {
    is_reading_ = false;
    if (closing_) return;
    if (error) return cut();
    unanswered_pings_ = 0;
    if (!stream_.is_message_done() && inbox_.size() < kPieceBytes) return read_next();
    Piece piece{{static_cast<const char*>(inbox_.data().data()), inbox_.size()}, stream_.is_message_done()};
    inbox_.clear();
    const std::lock_guard lock(mutex_);
    arrived_ = std::move(piece);
    changed_.notify_one();
  }

  void write_next() {
    if (!outbox_.empty()) {
      const SharedText& text = outbox_.front();
      write_by_ = Steady::now() + lasting(settings_.get().sockets.stalled_after) * (1 + (text->size() >> 20));
      stream_.async_write(asio::buffer(*text),
                          [self = shared_from_this()](const error_code& error, size_t /*bytes*/) {
                            self->on_written(error);
                          });
    } else if (closing_) {
      stream_.async_close(*closing_,
                          [self = shared_from_this()](const error_code& /*error*/) { self->cut(); });
    }
  }

  void on_written(const error_code& error) {
    if (error) return cut();
    unsent_ -= outbox_.front()->size();
    outbox_.pop_front();
    write_by_ = kNever;
    write_next();
    const std::lock_guard lock(mutex_);
    if (is_flushing_) changed_.notify_one();
  }

  void give_up(std::string_view fault) {
    spdlog::info("closed a WebSocket of {}, which {}", peer_, fault);
    cut();
  }

  void cut() {
    write_by_ = kNever;
    error_code ignored;
    std::ignore = beast::get_lowest_layer(stream_).close(ignored);
    if (!closing_) closing_.emplace();
    raise(ended_);
  }

  const config::LiveSettings& settings_;

  // The hub's thread has these, once the handshake is done.
  websocket::stream<Wire<HubSocket>, false> stream_;
  std::string peer_;
  beast::flat_buffer inbox_;
  /// The first is being written.
  std::deque<SharedText> outbox_;
  std::optional<websocket::close_reason> closing_;
  Steady::time_point write_by_ = kNever;
  Steady::time_point close_by_ = kNever;
  Steady::time_point pinged_ = Steady::now();
  int unanswered_pings_ = 0;
  bool is_reading_ = false;
  bool is_pinging_ = false;

  // The connection's thread has this.
  Piece taken_;

  std::atomic<size_t> unsent_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Piece> arrived_;
  bool is_flushing_ = false;
  bool woken_ = false;
  bool stopping_ = false;
  bool ended_ = false;
};

}  // namespace

class SocketHub::Loop {
 public:
  explicit Loop(const config::LiveSettings& settings) : settings_(settings) {}
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() { context_.stop(); }

  void serve(int descriptor, bool is_v6, TlsSession tls, const Request& request,
             const Conversation& conversation) {
    const auto socket = std::make_shared<WebSocket>(context_, settings_, descriptor, is_v6, std::move(tls));
    if (!socket->accept(request)) return;
    asio::post(context_, [this, socket] {
      sockets_.insert(socket);
      if (is_stopping_) socket->stop();
      if (!std::exchange(is_watching_, true)) watch();
      socket->read_next();
    });
    conversation(*socket);
    socket->close(websocket::close_code::going_away, "stopping");
    socket->await_end();
    asio::post(context_, [this, socket] { sockets_.erase(socket); });
  }

  void stop() {
    asio::post(context_, [this] {
      is_stopping_ = true;
      for (const auto& socket : sockets_) socket->stop();
    });
  }

 private:
  void watch() {
    timer_.expires_after(kWatchEvery);
    timer_.async_wait([this](const error_code& /*error*/) {
      const Steady::time_point now = Steady::now();
      for (const auto& socket : sockets_) socket->watch(now);
      is_watching_ = !sockets_.empty();
      if (is_watching_) watch();
    });
  }

  const config::LiveSettings& settings_;
  asio::io_context context_{1};
  asio::executor_work_guard<asio::io_context::executor_type> work_{context_.get_executor()};
  asio::steady_timer timer_{context_};
  std::set<std::shared_ptr<WebSocket>> sockets_;
  bool is_watching_ = false;
  bool is_stopping_ = false;
  std::jthread thread_{[this] { context_.run(); }};
};

SocketHub::SocketHub(const config::LiveSettings& settings) : loop_(std::make_unique<Loop>(settings)) {}

SocketHub::~SocketHub() = default;

void SocketHub::serve(int descriptor, bool is_v6, TlsSession tls, const Request& request,
                      const Conversation& conversation) {
  loop_->serve(descriptor, is_v6, std::move(tls), request, conversation);
}

void SocketHub::stop() { loop_->stop(); }

}  // namespace skua::api

#include "api/server.hpp"

#include <netinet/tcp.h>
#include <spdlog/spdlog.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <list>
#include <mutex>
#include <thread>

#include "api/socket_hub.hpp"
#include "api/wire.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace skua::api {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using Steady = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// For discarding a refused body, and for the request of a connection that is one too many.
constexpr Micros kDiscardPatience = 5 * kSecond;
/// Each step of a body or reply is this long, and has its own deadline. So a peer that trickles is cut off,
/// and a slow one is not.
constexpr size_t kStepBytes = size_t{64} << 10;

struct Patience {
  /// For a TLS handshake, and for the next request's whole head.
  Micros idle = 0;
  Micros step = 0;
};

bool is_protocol_error(const error_code& error) {
  return error.category() == make_error_code(http::error::bad_method).category() &&
         error != http::error::end_of_stream && error != http::error::partial_message;
}

class Connection final : public Request {
 public:
  Connection(tcp::socket socket, SocketHub& hub, Patience patience)
      : wire_(std::move(socket)), hub_(hub), patience_(patience) {
    error_code ignored;
    std::ignore = socket_.set_option(tcp::no_delay(true), ignored);
    // Left alone, the kernel takes megabytes, and no more until a third has gone. A steady reader would
    // seem to have stalled.
    const int unsent_bytes = kStepBytes;
    setsockopt(socket_.native_handle(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &unsent_bytes, sizeof unsent_bytes);
    peer_ = socket_.remote_endpoint(ignored).address().to_string();
  }

  std::string_view method() const override { return parser_->get().method_string(); }
  std::string_view target() const override { return parser_->get().target(); }
  std::string_view header(std::string_view name) const override { return parser_->get()[name]; }
  const std::string& peer() const override { return peer_; }

  std::string read_body(const std::function<void(size_t)>& expect) override {
    const size_t announced = parser_->content_length().value_or(0);
    expect(announced);
    error_code error;
    allow(patience_.step);
    if (!parser_->is_done() && boost::beast::iequals(header("Expect"), "100-continue")) {
      asio::write(wire_, asio::buffer(std::string_view("HTTP/1.1 100 Continue\r\n\r\n")), error);
    }
    std::string& body = parser_->get().body();
    parser_->eager(true);
    for (size_t step_began = 0; !error && !parser_->is_done();) {
      buffer_.reserve(kStepBytes);
      http::read_some(wire_, buffer_, *parser_, error);
      if (body.size() >= step_began + kStepBytes) {
        step_began = body.size();
        allow(patience_.step);
      }
      if (parser_->chunked()) expect(body.size());
    }
    allow_any_time();
    if (error) throw Problem(Fault::Invalid, "bad_request", "the body cannot be read: " + error.message());
    return std::move(body);
  }

  /// Answers requests until either side ends the connection.
  void serve(const Server::Handler& handler, const Certificate* certificate) {
    try {
      if (certificate != nullptr && speaks_tls()) wire_.tls = certificate->accept(socket_.native_handle());
      while (exchange(certificate == nullptr || wire_.tls ? handler : refuse_plain)) {
      }
      if (!socket_.is_open()) return;
      allow(kDiscardPatience);
      wire_.tls.finish();
      if (!parser_->is_done()) discard_input();
    } catch (const std::exception& error) {
      spdlog::debug("the connection from {} ended: {}", peer_, error.what());
    }
  }

  // For the listener's thread. They wake the connection's own from a read or a write.

  void stop_reading() { shut_down(SHUT_RD); }
  void cut_if_overdue() {
    if (deadline_.load() < Steady::now()) shut_down(SHUT_RDWR);
  }

 private:
  void shut_down(int how) {
    const std::lock_guard lock(handing_over_);
    if (socket_.is_open()) ::shutdown(socket_.native_handle(), how);
  }

  bool speaks_tls() {
    constexpr char kHandshakeRecord = 22;
    char first = 0;
    allow(patience_.idle);
    socket_.receive(asio::buffer(&first, 1), tcp::socket::message_peek);
    return first == kHandshakeRecord;
  }

  static Response refuse_plain(Request& /*request*/) {
    Response response =
        problem_response({Fault::Invalid, "needs_tls", "this server speaks TLS: use https:// or wss://"});
    response.close = true;
    return response;
  }

  void hand_over(const Conversation& conversation) {
    // Nothing times the handshake's reply, which must find room behind replies that were never read.
    allow(patience_.step);
    socket_.wait(tcp::socket::wait_write);
    const bool is_v6 = socket_.local_endpoint().address().is_v6();
    buffer_.clear();
    buffer_.shrink_to_fit();
    std::unique_lock lock(handing_over_);
    const int descriptor = socket_.release();
    lock.unlock();
    hub_.serve(descriptor, is_v6, std::move(wire_.tls), *this, conversation);
  }

  void allow(Micros patience) { deadline_ = Steady::now() + std::chrono::microseconds(patience); }
  void allow_any_time() { deadline_ = Steady::time_point::max(); }

  /// Returns whether another may follow.
  bool exchange(const Server::Handler& handler) {
    parser_.emplace();
    parser_->header_limit(kMaxHeadBytes);
    parser_->body_limit(std::numeric_limits<uint64_t>::max());
    allow(patience_.idle);
    error_code error;
    try {
      http::read_header(wire_, buffer_, *parser_, error);
    } catch (const std::length_error&) {
      error = http::error::header_limit;  // Beast holds no field above 64 KiB.
    }
    if (error && !is_protocol_error(error)) throw boost::system::system_error(error);
    allow_any_time();
    Response response = error ? refusal(error) : handler(*this);
    if (response.conversation) {
      hand_over(response.conversation);
      return false;
    }
    const bool keep_alive = !error && !response.close && parser_->is_done() && parser_->keep_alive();
    respond(std::move(response), keep_alive);
    return keep_alive;
  }

  static Response refusal(const error_code& error) {
    if (error != http::error::header_limit && error != http::error::buffer_overflow) {
      return problem_response(
          {Fault::Invalid, "bad_request", "this is not an HTTP request: " + error.message()});
    }
    return problem_response(
        {Fault::TooLarge, "head_too_large",
         fmt::format("the address and headers may have {} bytes in all, and one header 65,000",
                     kMaxHeadBytes)});
  }

  void respond(Response response, bool keep_alive) {
    http::response<http::string_body> message;
    message.result(response.status);
    message.set(http::field::content_type, response.content_type);
    message.set("X-Content-Type-Options", "nosniff");
    for (const auto& [name, value] : response.headers) message.set(name, value);
    if (!keep_alive || parser_->get().version() < 11) {
      message.set(http::field::connection, keep_alive ? "keep-alive" : "close");
    }
    // A stream's route may know its length, and then sets that header.
    const bool is_chunked = response.stream && !message.has_content_length();
    if (is_chunked) {
      message.chunked(true);
    } else if (!response.stream && response.status != 204 && response.status != 304) {
      message.content_length(response.body.size());
      message.body() = std::move(response.body);
    }
    const bool head_only = parser_->get().method() == http::verb::head;
    http::response_serializer<http::string_body> serializer(message);
    serializer.split(head_only || response.stream);
    serializer.limit(kStepBytes);
    while (serializer.split() ? !serializer.is_header_done() : !serializer.is_done()) {
      allow(patience_.step);
      http::write_some(wire_, serializer);
    }
    if (head_only || !response.stream) return;
    for (std::string part; !(part = response.stream()).empty();) {
      is_chunked ? write_in_steps(http::make_chunk(asio::buffer(part))) : write_in_steps(asio::buffer(part));
    }
    if (is_chunked) write_in_steps(http::make_chunk_last());
  }

  /// Making the next part may take any time.
  void write_in_steps(const auto& buffers) {
    asio::write(wire_, buffers, [&](const error_code& error, size_t /*written*/) {
      allow(patience_.step);
      return error ? 0 : kStepBytes;
    });
    allow_any_time();
  }

  /// Closing a socket with unread input resets it, and a client that is still sending would lose the reply.
  void discard_input() {
    socket_.shutdown(tcp::socket::shutdown_send);
    buffer_.clear();
    error_code error;
    while (!error) socket_.read_some(buffer_.prepare(kStepBytes), error);
  }

  Wire<tcp::socket> wire_;
  tcp::socket& socket_ = wire_.next_layer();
  std::mutex handing_over_;
  SocketHub& hub_;
  Patience patience_;
  std::string peer_;
  boost::beast::flat_buffer buffer_{kMaxHeadBytes + kStepBytes};
  std::optional<http::request_parser<http::string_body>> parser_;
  std::atomic<Steady::time_point> deadline_ = Steady::time_point::max();
};

tcp::endpoint resolve(asio::io_context& context, const std::string& listen) {
  const size_t colon = listen.rfind(':');
  std::string host = listen.substr(0, colon);
  const std::string port = colon == std::string::npos ? "" : listen.substr(colon + 1);
  if (host.empty() || port.empty() || port.size() > 5 ||
      port.find_first_not_of("0123456789") != std::string::npos || std::stoi(port) > 65'535) {
    throw invalid("listen",
                  fmt::format("cannot listen on {}: give HOST:PORT, such as 127.0.0.1:7582", quoted(listen)));
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return *tcp::resolver(context).resolve(host, port, tcp::resolver::numeric_service).begin();
}

unsigned status_of(Fault fault) {
  switch (fault) {
    case Fault::Invalid: return 400;
    case Fault::Unauthenticated: return 401;
    case Fault::Forbidden: return 403;
    case Fault::NotFound: return 404;
    case Fault::Conflict: return 409;
    case Fault::Expired: return 410;
    case Fault::TooLarge: return 413;
    case Fault::Unsupported: return 415;
    case Fault::KeyReused: return 422;
    case Fault::Overloaded: return 429;
    case Fault::Unavailable: return 503;
    case Fault::DiskFull: return 507;
    default: return 500;
  }
}

}  // namespace

Response problem_response(const Problem& problem, unsigned status) {
  if (status == 0) status = status_of(problem.fault());
  JsonWriter out;
  out.begin_object().member("type", "about:blank");
  out.member("title", std::string_view(http::obsolete_reason(http::int_to_status(status))));
  out.member("status", status).member("code", problem.code());
  if (!problem.field().empty()) out.member("field", repair_utf8(problem.field().substr(0, kMaxNameBytes)));
  out.member("detail", repair_utf8(problem.what())).end_object();
  Response response{out.take(), status, "application/problem+json"};
  if (status == 429 || status == 503) response.headers.emplace_back("Retry-After", "1");
  if (status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  return response;
}

/// Accepts connections, times them out and joins their threads, all on one thread of its own.
class Server::Listener {
 public:
  Listener(const std::string& listen, size_t max_connections, const config::LiveSettings& settings,
           const Certificate* certificate, Handler handler)
      : max_connections_(max_connections),
        patience_{settings.get().idle_time, settings.get().stall_time},
        certificate_(certificate),
        handler_(std::move(handler)),
        hub_(settings) {
    try {
      acceptor_ = tcp::acceptor(context_, resolve(context_, listen));
    } catch (const boost::system::system_error& error) {
      throw Problem(Fault::Unavailable, "listen",
                    fmt::format("cannot listen on {}: {}", listen, error.code().message()));
    }
    endpoint_ = acceptor_.local_endpoint();
    accept();
    watch();
    thread_ = std::jthread([this] { context_.run(); });
  }

  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() {
    asio::post(context_, [this] {
      acceptor_.close();
      hub_.stop();
      for (Served& session : sessions_) session.connection.stop_reading();
      stop_if_done();
    });
  }

  const tcp::endpoint& endpoint() const { return endpoint_; }
  std::string_view scheme() const { return certificate_ != nullptr ? "https" : "http"; }

 private:
  /// This many connections beyond the limit are told why they are refused. Further ones are just closed.
  static constexpr size_t kRefusals = 256;

  struct Served {
    Served(tcp::socket socket, SocketHub& hub, Patience patience)
        : connection(std::move(socket), hub, patience) {}
    Connection connection;
    std::jthread thread;
  };

  void accept() {
    acceptor_.async_accept(blocking_, [this](const error_code& error, tcp::socket socket) {
      if (!acceptor_.is_open()) return;
      try {
        if (error) throw boost::system::system_error(error);
        if (sessions_.size() < max_connections_ + kRefusals) start(std::move(socket));
      } catch (const std::exception& failure) {
        spdlog::warn("cannot take a connection: {}", failure.what());
        std::this_thread::sleep_for(100ms);
      }
      accept();
    });
  }

  void start(tcp::socket socket) {
    const bool is_refused = sessions_.size() >= max_connections_;
    std::list<Served> added;
    const auto session = added.emplace(added.end(), std::move(socket), hub_,
                                       is_refused ? Patience{kDiscardPatience, kDiscardPatience} : patience_);
    session->thread = std::jthread([this, session, is_refused] {
      session->connection.serve(is_refused ? refuse : handler_, certificate_);
      asio::post(context_, [this, session] {
        sessions_.erase(session);
        stop_if_done();
      });
    });
    sessions_.splice(sessions_.end(), added);
  }

  static Response refuse(Request& /*request*/) {
    Response response =
        problem_response({Fault::Unavailable, "too_many_connections", "the server has too many connections"});
    response.close = true;
    return response;
  }

  void watch() {
    timer_.expires_after(1s);
    timer_.async_wait([this](const error_code& /*error*/) {
      for (Served& session : sessions_) session.connection.cut_if_overdue();
      watch();
    });
  }

  void stop_if_done() {
    if (!acceptor_.is_open() && sessions_.empty()) context_.stop();
  }

  size_t max_connections_;
  Patience patience_;
  const Certificate* certificate_;
  Handler handler_;
  SocketHub hub_;
  /// The sockets' own context never runs, so their traffic does not wake the listener. It outlives
  /// `context_`, where a pending accept holds one of them.
  asio::io_context blocking_;
  asio::io_context context_;
  tcp::acceptor acceptor_{context_};
  asio::steady_timer timer_{context_};
  tcp::endpoint endpoint_;
  std::list<Served> sessions_;
  std::jthread thread_;
};

Server::Server(const std::string& listen, size_t max_connections, const config::LiveSettings& settings,
               const Certificate* certificate, Handler handler)
    : listener_(
          std::make_unique<Listener>(listen, max_connections, settings, certificate, std::move(handler))) {}

Server::~Server() = default;

std::string Server::url() const {
  const asio::ip::address address = listener_->endpoint().address();
  std::string host = address.is_unspecified() ? (address.is_v6() ? "::1" : "127.0.0.1") : address.to_string();
  return fmt::format(fmt::runtime(address.is_v6() ? "{}://[{}]:{}" : "{}://{}:{}"), listener_->scheme(), host,
                     listener_->endpoint().port());
}

}  // namespace skua::api

#include "adapters/cluster/peers.hpp"

#include <fmt/format.h>

#include <chrono>

#include "adapters/curl.hpp"
#include "core/base/problem.hpp"

namespace skua::cluster {
namespace {

constexpr long kConnectMillis = 2000;
constexpr int kPollMillis = 100;
/// A request may rightly take long, so after this much silence the node is asked whether it still runs.
constexpr std::chrono::seconds kProbeAfter(2);
/// Longer than a process must stand still to refuse the requests that waited in its sockets.
constexpr long kProbeMillis = 6000;

/// One request, whose reply is read only as fast as it is taken.
class Transfer {
 public:
  Transfer(PeerRequest request, std::string ca_file)
      : should_stop_(std::move(request.should_stop)), ca_file_(std::move(ca_file)) {
    health_url_ = request.url.substr(0, request.url.find('/', request.url.find("://") + 3)) + "/health";
    // Empty ones keep libcurl from adding its own.
    std::vector<std::string> lines{"Expect:", "Accept:", "Content-Type:"};
    for (const auto& [name, value] : request.headers) lines.push_back(fmt::format("{}: {}", name, value));
    lines_ = curl::list_of(lines);
    aim(handle_.get(), request.url);
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_CONNECTTIMEOUT_MS, kConnectMillis);
    // Only this tells of a machine that has restarted, and forgotten the connection.
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_TCP_KEEPIDLE, 5L);
    set(CURLOPT_TCP_KEEPINTVL, 2L);
    set(CURLOPT_HTTPHEADER, lines_.get());
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    if (request.method == "HEAD") set(CURLOPT_NOBODY, 1L);
    if (!request.body.empty()) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      set(CURLOPT_POSTFIELDS, static_cast<const void*>(request.body.begin()));
      set(CURLOPT_UPLOAD_BUFFERSIZE, 512L << 10);
    }
    set(CURLOPT_WRITEDATA, &received_);
    set(
        CURLOPT_WRITEFUNCTION, +[](const char* bytes, size_t /*one*/, size_t size, void* received) {
          static_cast<std::string*>(received)->append(bytes, size);
          return size;
        });
    curl_multi_add_handle(connections_.get(), handle_.get());
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { curl_multi_remove_handle(connections_.get(), handle_.get()); }

  /// The body's next bytes, and none at its end.
  std::string next() {
    for (heard_at_ = Steady::now(); received_.empty() && !has_ended_;) step();
    return std::exchange(received_, {});
  }

  bool was_sent() const { return number(CURLINFO_REQUEST_SIZE) > 0; }
  unsigned status() const { return static_cast<unsigned>(number(CURLINFO_RESPONSE_CODE)); }

  Headers headers() const {
    Headers headers;
    for (curl_header* header = nullptr;
         (header = curl_easy_nextheader(handle_.get(), CURLH_HEADER, -1, header)) != nullptr;)
      headers.emplace_back(header->name, header->value);
    return headers;
  }

  bool is_json() const {
    const char* type = nullptr;
    curl_easy_getinfo(handle_.get(), CURLINFO_CONTENT_TYPE, &type);
    return type != nullptr && (std::string_view(type) == "application/json" || status() >= 400);
  }

 private:
  using Steady = std::chrono::steady_clock;

  static std::shared_ptr<CURLM> connections_of_thread() {
    thread_local const std::shared_ptr<CURLM> connections(curl_multi_init(), curl_multi_cleanup);
    return connections;
  }

  void aim(CURL* handle, const std::string& url) const {
    curl::aim(handle, url);
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    if (!ca_file_.empty()) curl_easy_setopt(handle, CURLOPT_CAINFO, ca_file_.c_str());
  }

  void set(CURLoption option, auto value) { curl_easy_setopt(handle_.get(), option, value); }
  long number(CURLINFO which) const {
    long value = 0;
    curl_easy_getinfo(handle_.get(), which, &value);
    return value;
  }

  [[noreturn]] static void fail(std::string_view cause) {
    throw Problem(
        Fault::Unavailable, "writer_lost",
        fmt::format("the site's writer did not answer ({}), and may or may not have done this", cause));
  }

  bool should_stop() const { return should_stop_ && should_stop_(); }

  /// A frozen process keeps its connections open, and there may be no other node to replace it.
  bool is_peer_frozen() const {
    const curl::Handle probe(curl_easy_init(), curl_easy_cleanup);
    aim(probe.get(), health_url_);
    curl_easy_setopt(probe.get(), CURLOPT_NOBODY, 1L);
    curl_easy_setopt(probe.get(), CURLOPT_TIMEOUT_MS, kProbeMillis);
    curl_easy_setopt(probe.get(), CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(probe.get(), CURLOPT_XFERINFODATA, this);
    curl_easy_setopt(
        probe.get(), CURLOPT_XFERINFOFUNCTION,
        +[](void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
          return static_cast<const Transfer*>(self)->should_stop() ? 1 : 0;
        });
    return curl_easy_perform(probe.get()) == CURLE_OPERATION_TIMEDOUT;
  }

  void step() {
    int count = 0;
    curl_multi_perform(connections_.get(), &count);
    if (const CURLMsg* end = curl_multi_info_read(connections_.get(), &count)) {
      has_ended_ = true;
      if (end->data.result != CURLE_OK) fail(curl_easy_strerror(end->data.result));
    } else if (received_.empty()) {
      curl_multi_poll(connections_.get(), nullptr, 0, kPollMillis, &count);
      if (count == 0 && should_stop()) fail("it was given up on");
      if (count == 0 && Steady::now() - heard_at_ < kProbeAfter) return;
      if (count == 0 && is_peer_frozen()) fail("it has stood still for too long");
      heard_at_ = Steady::now();
    }
  }

  std::function<bool()> should_stop_;
  std::string ca_file_;
  std::string health_url_;
  Steady::time_point heard_at_;
  std::shared_ptr<CURLM> connections_ = connections_of_thread();
  curl::List lines_{nullptr, curl_slist_free_all};
  curl::Handle handle_{curl_easy_init(), curl_easy_cleanup};
  std::string received_;
  bool has_ended_ = false;
};

}  // namespace

std::optional<PeerReply> send_to_peer(PeerRequest request, const std::string& ca_file) {
  const auto transfer = std::make_shared<Transfer>(std::move(request), ca_file);
  PeerReply reply;
  try {
    reply.body = transfer->next();
  } catch (const Problem&) {
    if (transfer->was_sent()) throw;
    return std::nullopt;
  }
  reply.status = transfer->status();
  reply.headers = transfer->headers();
  if (transfer->is_json()) {
    for (std::string part; !(part = transfer->next()).empty();) reply.body += part;
  } else if (!reply.body.empty()) {
    reply.more = [transfer] { return transfer->next(); };
  }
  return reply;
}

}  // namespace skua::cluster

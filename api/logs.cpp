#include "api/logs.hpp"

#include <absl/strings/ascii.h>
#include <poll.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/ansicolor_sink.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "api/metrics.hpp"
#include "api/routes.hpp"
#include "core/base/text.hpp"

namespace skua::api {
namespace {

thread_local Trace* thread_trace = nullptr;
std::atomic<uint64_t> dropped_lines = 0;

}  // namespace

void Trace::fields(auto&& take) const {
  if (!tracking_id_.empty()) take("trackingId", tracking_id_);
  if (call_.site) take("site", call_.site->name);
  take("method", method_label(call_.route));
  take("route", route_label(call_.route));
  if (call_.caller.client) take("clientId", call_.caller.id());
  take("via", call_.request.via());
  if (status_ == 0) return;
  take("status", status_);
  take("millis", static_cast<double>(took_.count()) / kMillisecond);
  if (!counts_) return;
  take("received", counts_->received);
  take("changed", counts_->changed);
  take("rejected", counts_->rejected);
}

namespace {

/// The rest of a line, after its time and level.
class LineEnd final : public spdlog::custom_flag_formatter {
 public:
  explicit LineEnd(bool as_json) : as_json_(as_json) {}

  void format(const spdlog::details::log_msg& line, const std::tm& /*time*/,
              spdlog::memory_buf_t& out) override {
    const std::string_view message(line.payload.data(), line.payload.size());
    if (!as_json_) {
      // A name with a line's end in it must not pass for a line of its own, nor steer the terminal.
      for (const char c : message) {
        absl::ascii_iscntrl(c) ? void(fmt::format_to(fmt::appender(out), "\\x{:02x}", c)) : out.push_back(c);
      }
      if (thread_trace == nullptr) return;
      return thread_trace->fields([&](std::string_view name, const auto& value) {
        fmt::format_to(fmt::appender(out), " {}={}", name, value);
      });
    }
    json_.begin_object().member("message", repair_utf8(message));
    if (thread_trace != nullptr)
      thread_trace->fields([&](std::string_view name, const auto& value) { json_.member(name, value); });
    // The pattern has opened the object.
    out.append(std::string_view(json_.end_object().take()).substr(1));
  }

  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<LineEnd>(as_json_);
  }

 private:
  bool as_json_;
  JsonWriter json_;
};

class ImpatientSink final : public spdlog::sinks::ansicolor_stderr_sink_mt {
 public:
  void log(const spdlog::details::log_msg& line) override {
    constexpr int kPatienceMillis = 200;
    const std::lock_guard lock(turn_);
    pollfd reader{STDERR_FILENO, POLLOUT, 0};
    is_stalled_ = poll(&reader, 1, is_stalled_ ? 0 : kPatienceMillis) == 0;
    is_stalled_ ? void(++dropped_lines) : ansicolor_stderr_sink::log(line);
  }

 private:
  std::mutex turn_;
  bool is_stalled_ = false;
};

}  // namespace

void start_logging(std::string_view format) {
  const bool as_json = format == "json" || (format == "auto" && isatty(STDERR_FILENO) == 0);
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<LineEnd>('*', as_json)
      .set_pattern(as_json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%*)"
                           : "%Y-%m-%dT%H:%M:%S.%eZ %^%l%$ %*");
  const auto logger = std::make_shared<spdlog::logger>("skua", std::make_shared<ImpatientSink>());
  logger->set_formatter(std::move(formatter));
  spdlog::set_default_logger(logger);
}

uint64_t dropped_log_lines() { return dropped_lines; }

Trace::Trace(const Call& call) : call_(call), outer_(std::exchange(thread_trace, this)) {}

Trace::~Trace() { thread_trace = outer_; }

void Trace::note_batch(std::string tracking_id, std::optional<Counts> counts) {
  if (thread_trace == nullptr) return;
  thread_trace->tracking_id_ = std::move(tracking_id);
  thread_trace->counts_ = counts;
}

std::chrono::duration<double> Trace::end(unsigned status) {
  const auto took = std::chrono::steady_clock::now() - began_;
  status_ = status;
  took_ = std::chrono::duration_cast<std::chrono::microseconds>(took);
  // A web page posts a batch for every click.
  const bool is_news =
      !tracking_id_.empty() && (!is_page_key(call_.caller) || (counts_ && counts_->rejected > 0));
  spdlog::log(is_news ? spdlog::level::info : spdlog::level::debug,
              counts_ ? "stored a batch" : "answered a request");
  return took;
}

}  // namespace skua::api

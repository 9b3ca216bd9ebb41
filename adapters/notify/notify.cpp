#include "adapters/notify/notify.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <system_error>

#include "adapters/curl.hpp"
#include "core/alerts/put_off.hpp"
#include "core/base/problem.hpp"
#include "core/base/secrets.hpp"
#include "core/base/text.hpp"

namespace skua {
namespace {

using curl::List;
using curl::list_of;

Problem undelivered(const std::string& why) { return {Fault::Unavailable, "undelivered", why}; }

/// Ends an exchange at a deadline or a stop. libcurl's own timeout and abort are not enough: it then waits up
/// to two minutes for the answer to SMTP's QUIT. It may close its sockets at any time, so these are
/// duplicates.
class Breaker {
 public:
  Breaker(Micros timeout, std::stop_token stop)
      : deadline_(std::chrono::steady_clock::now() + std::chrono::microseconds(timeout)),
        stop_(std::move(stop)) {}
  Breaker(const Breaker&) = delete;
  Breaker& operator=(const Breaker&) = delete;
  ~Breaker() {
    for (const int socket : sockets_) close(socket);
  }

  static int on_socket(void* self, curl_socket_t socket, curlsocktype /*purpose*/) {
    static_cast<Breaker*>(self)->sockets_.push_back(dup(socket));
    return CURL_SOCKOPT_OK;
  }

  /// libcurl calls it at least once a second.
  static int on_progress(void* self, curl_off_t /*unused*/, curl_off_t /*unused*/, curl_off_t /*unused*/,
                         curl_off_t /*unused*/) {
    const Breaker& breaker = *static_cast<const Breaker*>(self);
    if (!breaker.stop_.stop_requested() && std::chrono::steady_clock::now() < breaker.deadline_) return 0;
    for (const int socket : breaker.sockets_) shutdown(socket, SHUT_RDWR);
    return 1;
  }

 private:
  std::chrono::steady_clock::time_point deadline_;
  std::stop_token stop_;
  std::vector<int> sockets_;
};

/// One exchange with a server. Its errors are made only of fixed texts and numbers: libcurl's detailed ones,
/// and a server's replies, may repeat the URL or the login.
class Transfer {
 public:
  Transfer(const std::string& address, const char* protocols, Micros timeout, std::stop_token stop)
      : url(address), breaker_(timeout, std::move(stop)) {
    if (!curl_) throw std::bad_alloc();
    if (!url.fault().empty()) throw undelivered(fmt::format("the URL is not valid: {}", url.fault()));
    curl::aim(curl_.get(), address, protocols);
    set(CURLOPT_TIMEOUT_MS, long{timeout / kMillisecond});
    set(CURLOPT_WRITEFUNCTION, discard);
    // So that the connection is closed while the breaker is still called.
    set(CURLOPT_FORBID_REUSE, 1L);
    set(CURLOPT_SOCKOPTFUNCTION, Breaker::on_socket);
    set(CURLOPT_SOCKOPTDATA, &breaker_);
    set(CURLOPT_XFERINFOFUNCTION, Breaker::on_progress);
    set(CURLOPT_XFERINFODATA, &breaker_);
    set(CURLOPT_NOPROGRESS, 0L);
  }

  void set(CURLoption option, auto value) {
    const CURLcode code = curl_easy_setopt(curl_.get(), option, value);
    if (code != CURLE_OK) throw undelivered(curl_easy_strerror(code));
  }

  /// Gives the server's last status code.
  long perform() {
    const CURLcode code = curl_easy_perform(curl_.get());
    long status = 0;
    long system_error = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl_.get(), CURLINFO_OS_ERRNO, &system_error);
    if (code == CURLE_OK) return status;
    if (code == CURLE_ABORTED_BY_CALLBACK) throw undelivered(curl_easy_strerror(CURLE_OPERATION_TIMEDOUT));
    std::string why = code == CURLE_USE_SSL_FAILED ? "the server does not offer TLS, so nothing was sent"
                                                   : curl_easy_strerror(code);
    if (code == CURLE_COULDNT_CONNECT && system_error != 0)
      why += ": " + std::generic_category().message(static_cast<int>(system_error));
    if (status >= 400) why += fmt::format(": the server answered {}", status);
    throw undelivered(why);
  }

  /// What the reply's Retry-After asks for. 0 if it has none.
  std::chrono::seconds retry_after() const {
    curl_off_t seconds = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RETRY_AFTER, &seconds);
    return std::chrono::seconds(seconds);
  }

  const curl::Url url;

 private:
  static size_t discard(char* /*bytes*/, size_t /*one*/, size_t count, void* /*data*/) { return count; }

  Breaker breaker_;
  curl::Handle curl_{curl_easy_init(), curl_easy_cleanup};
};

/// Slack takes one message a second, and may drop those of a burst. Its 429 says how long to stay away.
class SlackPoster {
 public:
  void post(const AlertSettings& settings, const Notice& notice, const std::stop_token& stop) {
    using std::chrono::seconds;
    std::unique_lock lock(mutex_);
    if (std::exchange(webhook_, settings.slack_webhook) != settings.slack_webhook) next_ = {};
    if (const auto left = std::chrono::ceil<seconds>(next_ - Steady::now()); left > seconds(1))
      throw undelivered(fmt::format("the webhook has asked for a pause of {} s more", left.count()));
    std::condition_variable_any().wait_until(lock, stop, next_, [] { return false; });

    const std::string body = slack_payload(notice);
    const List headers = list_of({"Content-Type: application/json"});
    Transfer transfer(webhook_, "http,https", settings.timeout, stop);
    transfer.set(CURLOPT_HTTPHEADER, headers.get());
    transfer.set(CURLOPT_POSTFIELDS, body.c_str());
    const long status = transfer.perform();
    next_ = Steady::now() + std::clamp<seconds>(transfer.retry_after(), seconds(1), std::chrono::hours(1));
    if (status / 100 != 2) throw undelivered(fmt::format("the webhook answered {}", status));
  }

 private:
  using Steady = std::chrono::steady_clock;

  std::mutex mutex_;
  std::string webhook_;
  Steady::time_point next_;
};

/// The codes that a mail server gave to each recipient and to the message. libcurl tells of them only in its
/// trace.
struct SmtpAnswers {
  std::map<std::string, int> recipients;
  int message = 0;
  /// Where the next code goes, if anywhere.
  int* awaited = nullptr;

  static int on_trace(CURL* /*handle*/, curl_infotype kind, char* bytes, size_t count, void* data) {
    constexpr std::string_view kRecipient = "RCPT TO:<";
    constexpr int kSendTheMessage = 354;
    SmtpAnswers& self = *static_cast<SmtpAnswers*>(data);
    std::string_view line(bytes, count);
    if (kind == CURLINFO_HEADER_OUT) {
      self.awaited = nullptr;
      if (!line.starts_with(kRecipient)) return 0;
      line.remove_prefix(kRecipient.size());
      self.awaited = &self.recipients[std::string(line.substr(0, line.find('>')))];
    } else if (int code = 0;
               kind == CURLINFO_HEADER_IN && absl::SimpleAtoi(as_absl(line.substr(0, 3)), &code)) {
      if (code == kSendTheMessage) {
        self.awaited = &self.message;
      } else if (self.awaited != nullptr) {
        *self.awaited = code;
      }
    }
    return 0;
  }
};

size_t read_from(char* buffer, size_t /*one*/, size_t room, void* data) {
  std::string_view& rest = *static_cast<std::string_view*>(data);
  const size_t size = rest.copy(buffer, room);
  rest.remove_prefix(size);
  return size;
}

std::string envelope(const std::string& text) { return parse_mail_address(text).value().address; }

void submit(const AlertSettings& settings, std::string_view unsent, const std::vector<std::string>& addresses,
            SmtpAnswers& answers, const std::stop_token& stop) {
  const SmtpSettings& smtp = settings.smtp;
  const List recipients = list_of(addresses);
  Transfer transfer(smtp.url, "smtp,smtps", settings.timeout, stop);
  const bool has_login = !(smtp.username + smtp.password + transfer.url.part(CURLUPART_USER) +
                           transfer.url.part(CURLUPART_PASSWORD))
                              .empty();
  constexpr std::array<long, 3> kLevels{CURLUSESSL_NONE, CURLUSESSL_TRY, CURLUSESSL_ALL};
  transfer.set(CURLOPT_USE_SSL,
               kLevels.at(static_cast<size_t>(start_tls(smtp, transfer.url.is_loopback(), has_login))));
  if (!smtp.ca_file.empty()) transfer.set(CURLOPT_CAINFO, smtp.ca_file.c_str());
  if (!smtp.username.empty()) {
    transfer.set(CURLOPT_USERNAME, smtp.username.c_str());
    transfer.set(CURLOPT_PASSWORD, smtp.password.c_str());
  }
  transfer.set(CURLOPT_MAIL_FROM, envelope(smtp.from).c_str());
  transfer.set(CURLOPT_MAIL_RCPT, recipients.get());
  // One address that no longer exists must not keep an alert from the others.
  transfer.set(CURLOPT_MAIL_RCPT_ALLLOWFAILS, 1L);
  transfer.set(CURLOPT_UPLOAD, 1L);
  transfer.set(CURLOPT_READFUNCTION, read_from);
  transfer.set(CURLOPT_READDATA, &unsent);
  transfer.set(CURLOPT_DEBUGFUNCTION, SmtpAnswers::on_trace);
  transfer.set(CURLOPT_DEBUGDATA, &answers);
  transfer.set(CURLOPT_VERBOSE, 1L);
  transfer.perform();
}

void mail(const AlertSettings& settings, const Notice& notice, const std::stop_token& stop) {
  const auto compose = [&](const Notice& said) {
    return mail_message(said, settings.smtp, system_time(), random_hex(16));
  };
  std::vector<std::string> addresses(settings.smtp.to.size());
  std::ranges::transform(settings.smtp.to, addresses.begin(), envelope);
  std::string message = compose(notice);
  SmtpAnswers answers;
  try {
    submit(settings, message, addresses, answers, stop);
  } catch (const Problem&) {
    if (answers.message < 500) throw;
    // The same text would be refused for ever, and hold up all the alerts behind it.
    const std::string why =
        fmt::format("The mail server refused the text of an alert, with the code {}.", answers.message);
    spdlog::warn("{}", why);
    message = compose({"[Skua] An alert could not be mailed", why + " `skua alerts --all` shows it.\n"});
    submit(settings, message, addresses, answers, stop);
  }
  std::vector<std::string> put_off;
  for (const auto& [address, code] : answers.recipients) {
    if (code / 100 == 4) put_off.push_back(address);
    if (code / 100 == 5) spdlog::warn("an alert was not mailed to {}: the server answered {}", address, code);
  }
  if (!put_off.empty()) throw PutOff(std::move(put_off));
}

}  // namespace

Notifier make_notifier() {
  return [slack = std::make_shared<SlackPoster>()](Channel channel, const AlertSettings& settings,
                                                   const Notice& notice, const std::stop_token& stop) {
    channel == Channel::Slack ? slack->post(settings, notice, stop) : mail(settings, notice, stop);
  };
}

}  // namespace skua

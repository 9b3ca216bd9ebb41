#include "cli/client.hpp"

#include <absl/strings/ascii.h>
#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "adapters/curl.hpp"
#include "config/defaults.hpp"
#include "core/base/problem.hpp"
#include "core/base/secrets.hpp"

namespace skua::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kPatience = 60s;
constexpr long kConnectSeconds = 10;
/// Longer than the slowest request takes to answer, which is a copy or an activation of a large snapshot.
constexpr long kSilentSeconds = 900;

std::string from_environment(const char* name) {
  const char* value = std::getenv(name);
  return std::string(absl::StripAsciiWhitespace(value != nullptr ? value : ""));
}

std::string first_word(const std::filesystem::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

/// The user's own data folder or, if no server runs there, that of the package's service, which root can
/// read.
std::filesystem::path local_server_folder() {
  const std::filesystem::path own = config::default_data_folder();
  const std::filesystem::path service = "/var/lib/skua";
  const auto has_server = [](const std::filesystem::path& data) {
    return !first_word(data / config::kAddressFile).empty();
  };
  return from_environment("SKUA_DATA").empty() && !has_server(own) && has_server(service) ? service : own;
}

std::string base_url(std::string url) {
  while (url.ends_with('/')) url.pop_back();
  return url.find("://") == std::string::npos ? "http://" + url : url;
}

struct Receiver {
  CURL* curl;
  std::string& body;
  const std::function<void(std::string&)>& drain;
  /// What `drain` threw, which must not pass through libcurl.
  std::exception_ptr failure = nullptr;
};

size_t append_to(char* bytes, size_t /*one*/, size_t count, void* receiver) {
  auto& [curl, body, drain, failure] = *static_cast<Receiver*>(receiver);
  body.append(bytes, count);
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  try {
    if (drain && status == 200) drain(body);
  } catch (...) {
    failure = std::current_exception();
    return 0;
  }
  return count;
}

}  // namespace

Endpoint find_endpoint() {
  const std::filesystem::path data = local_server_folder();
  const std::string address = first_word(data / config::kAddressFile);
  const std::string local = base_url(address.empty() ? std::string(config::kDefaultListen) : address);
  const std::string url = from_environment("SKUA_URL");
  Endpoint endpoint{url.empty() ? local : base_url(url), from_environment("SKUA_TOKEN"), "SKUA_TOKEN"};
  if (!endpoint.token.empty() || endpoint.url != local) return endpoint;
  if (std::string token = from_environment("SKUA_ADMIN_TOKEN"); !token.empty()) {
    return {local, std::move(token), "SKUA_ADMIN_TOKEN"};
  }
  return {local, first_word(data / config::kTokenFile), data / config::kTokenFile};
}

void set_url(void* curl, const std::string& url) {
  curl::aim(curl, url);
  if (!url.starts_with("https://")) return;
  const std::filesystem::path data = local_server_folder();
  const std::string local = first_word(data / config::kAddressFile);
  if (const std::string authorities = from_environment("SKUA_CA_FILE"); !authorities.empty()) {
    if (!std::ifstream(authorities))
      throw invalid("SKUA_CA_FILE", fmt::format("SKUA_CA_FILE: cannot read {}", authorities));
    curl_easy_setopt(curl, CURLOPT_CAINFO, authorities.c_str());
  }
  if (local.empty() || !(url + "/").starts_with(local + "/")) return;
  if (curl_easy_setopt(curl, CURLOPT_PINNEDPUBLICKEY, (data / config::kPublicKeyFile).c_str()) != CURLE_OK)
    return;
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
}

struct Client::Reply {
  CURLcode outcome = CURLE_OK;
  long status = 0;
  std::chrono::seconds retry_after{};
  std::string body;
  std::array<char, CURL_ERROR_SIZE> detail{};
};

Client::Client(Endpoint endpoint)
    : endpoint_(std::move(endpoint)), curl_(curl_easy_init(), curl_easy_cleanup) {
  if (!curl_) throw std::bad_alloc();
  if (std::ranges::any_of(endpoint_.token, absl::ascii_iscntrl)) {
    throw invalid("token", fmt::format("the token in {} has a line break or another control character",
                                       endpoint_.token_source));
  }
}

Client::Reply Client::attempt(const Request& request, const std::string& key,
                              const std::function<void(std::string&)>& drain) {
  CURL* curl = curl_.get();
  curl_easy_reset(curl);
  std::vector<std::string> lines{"Content-Type: application/json"};
  if (!endpoint_.token.empty()) lines.push_back("Authorization: Bearer " + endpoint_.token);
  if (!key.empty()) lines.push_back("Idempotency-Key: " + key);
  const curl::List headers = curl::list_of(lines);

  Reply reply;
  Receiver receiver{curl, reply.body, drain};
  set_url(curl, endpoint_.url + request.target());
  // An id may be "..".
  curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, std::string(request.method).c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, kSilentSeconds);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_to);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &receiver);
  if (request.method != "GET" && request.method != "DELETE") {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
  }

  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reply.detail.data());
  reply.outcome = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);
  if (receiver.failure) std::rethrow_exception(receiver.failure);
  curl_off_t seconds = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
  reply.retry_after = std::chrono::seconds(std::clamp<curl_off_t>(seconds, 0, 3600));
  return reply;
}

JsonDocument Client::send(const Request& request) {
  const std::string key = request.once_only && request.key.empty() ? random_hex(16) : request.key;
  const bool can_repeat = request.once_only || request.method == "GET";
  std::chrono::milliseconds waited{};
  for (std::chrono::milliseconds pause = 100ms;; pause = std::min<std::chrono::milliseconds>(pause * 2, 5s)) {
    const Reply reply = attempt(request, key);
    const bool answered = reply.outcome == CURLE_OK;
    has_answered_ |= answered;
    if (answered && reply.status == 200) {
      try {
        return JsonDocument(reply.body);
      } catch (const Problem&) {
        refuse(reply);
      }
    }
    // A server that has never answered is down, not restarting.
    const bool may_pass = answered ? reply.status == 429 || reply.status == 503
                                   : has_answered_ && (can_repeat || reply.outcome == CURLE_COULDNT_CONNECT);
    const auto delay = std::max<std::chrono::milliseconds>(pause, reply.retry_after);
    waited += delay;
    if (!may_pass || waited > kPatience) refuse(reply);
    std::this_thread::sleep_for(delay);
  }
}

void Client::download(const Request& request, const std::function<void(std::string_view)>& take) {
  std::string open_line;
  download_bytes(request, [&](std::string_view bytes) {
    const size_t whole = bytes.rfind('\n') + 1;
    if (whole > 0) take(std::exchange(open_line, {}).append(bytes.substr(0, whole)));
    open_line += bytes.substr(whole);
  });
}

void Client::download_bytes(const Request& request, const std::function<void(std::string_view)>& take) {
  const Reply reply = attempt(request, {}, [&](std::string& body) {
    take(body);
    body.clear();
  });
  if (reply.outcome != CURLE_OK && reply.status == 200)
    throw Problem(Fault::Unavailable, "cut_off",
                  "the download was cut off; the server's log may have the cause");
  if (reply.status != 200) refuse(reply);
}

void Client::refuse(const Reply& reply) const {
  if (reply.outcome == CURLE_PEER_FAILED_VERIFICATION || reply.outcome == CURLE_SSL_CACERT_BADFILE ||
      reply.outcome == CURLE_SSL_PINNEDPUBKEYNOTMATCH) {
    throw Problem(Fault::Unavailable, "untrusted",
                  fmt::format("the certificate of {} is not trusted ({}). SKUA_CA_FILE names the certificate "
                              "of a private authority",
                              endpoint_.url, reply.detail.data()));
  }
  if (reply.outcome == CURLE_SSL_CONNECT_ERROR)
    throw Problem(Fault::Unavailable, "unreachable",
                  fmt::format("{} does not speak TLS ({})", endpoint_.url, reply.detail.data()));
  if (reply.outcome != CURLE_OK) {
    throw Problem(Fault::Unavailable, "unreachable",
                  fmt::format("no answer from {} ({}). Start the server with `skua serve`, or set SKUA_URL",
                              endpoint_.url, curl_easy_strerror(reply.outcome)));
  }
  const Fault fault = loader::fault_of(reply.status);
  if (fault == Fault::Unauthenticated) {
    throw Problem(fault, "unauthenticated",
                  endpoint_.token.empty() ? fmt::format("{} needs a token. Set SKUA_TOKEN", endpoint_.url)
                                          : fmt::format("{} does not accept the token in {}", endpoint_.url,
                                                        endpoint_.token_source));
  }
  const auto problem = [&] {
    try {
      return loader::problem_in(reply.status, reply.body);
    } catch (const Problem&) {
      return Problem(fault, "unexpected_reply",
                     fmt::format("{} answered {} with {}, which is not Skua's", endpoint_.url, reply.status,
                                 skua::quoted(reply.body)));
    }
  };
  throw problem();
}

}  // namespace skua::cli

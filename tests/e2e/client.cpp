#include "e2e/client.hpp"

#include <absl/strings/ascii.h>
#include <curl/curl.h>

#include <ostream>
#include <sstream>

namespace skua::e2e {
namespace {

constexpr long kTimeoutSeconds = 120;

/// One handle a thread, so that connections are reused.
CURL* fresh_handle() {
  thread_local const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(),
                                                                                curl_easy_cleanup);
  curl_easy_reset(handle.get());
  return handle.get();
}

size_t append(const char* bytes, size_t /*one*/, size_t size, std::string* body) {
  body->append(bytes, size);
  return size;
}

void read_head(CURL* curl, Reply& reply) {
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  reply.status = static_cast<int>(status);
  for (curl_header* header = nullptr;
       (header = curl_easy_nextheader(curl, CURLH_HEADER, 0, header)) != nullptr;) {
    reply.headers[absl::AsciiStrToLower(header->name)] = header->value;
  }
}

void insist_on_200(const Reply& reply) {
  if (reply.status != 200) throw std::runtime_error((std::ostringstream() << reply).str());
}

}  // namespace

Doc Reply::ok() const {
  insist_on_200(*this);
  return json();
}

std::vector<Doc> Reply::lines() const {
  insist_on_200(*this);
  std::vector<Doc> lines;
  std::istringstream in(body);
  for (std::string line; std::getline(in, line);) lines.emplace_back(line);
  return lines;
}

std::ostream& operator<<(std::ostream& out, const Reply& reply) {
  return out << reply.request.substr(0, 300) << " got " << reply.status << ' ' << reply.body.substr(0, 2000);
}

Client Client::as(std::string token) const {
  Client other = *this;
  other.token_ = std::move(token);
  return other;
}

Reply Client::send(std::string_view method, std::string_view path, std::string_view body,
                   const std::vector<std::string>& headers) const {
  Reply reply;
  reply.request = std::string(method).append(" ").append(path);
  curl_slist* lines = nullptr;
  if (!token_.empty()) lines = curl_slist_append(lines, ("Authorization: Bearer " + token_).c_str());
  for (const std::string& header : headers) lines = curl_slist_append(lines, header.c_str());
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> cleanup(lines, curl_slist_free_all);

  CURL* curl = fresh_handle();
  curl_easy_setopt(curl, CURLOPT_URL, (url() + std::string(path)).c_str());
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, std::string(method).c_str());
  curl_easy_setopt(curl, CURLOPT_NOBODY, method == "HEAD" ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, lines);
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  // Whom to trust is tested through the program's own client.
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
  curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, kTimeoutSeconds);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply.body);
  if (!body.empty() || method == "POST" || method == "PUT" || method == "PATCH") {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.empty() ? "" : body.data());
  }
  const CURLcode code = curl_easy_perform(curl);
  if (code != CURLE_OK) throw NoReply(reply.request.substr(0, 300) + ": " + curl_easy_strerror(code));
  read_head(curl, reply);
  return reply;
}

std::string escape(std::string_view text) {
  if (text.empty()) return {};
  const std::unique_ptr<char, decltype(&curl_free)> escaped(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  return escaped.get();
}

}  // namespace skua::e2e

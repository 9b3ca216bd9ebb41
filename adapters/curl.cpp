#include "adapters/curl.hpp"

#include <absl/strings/match.h>
#include <arpa/inet.h>

namespace skua::curl {

List list_of(const std::vector<std::string>& lines) {
  List list(nullptr, curl_slist_free_all);
  for (const std::string& line : lines) list.reset(curl_slist_append(list.release(), line.c_str()));
  return list;
}

void aim(CURL* handle, const std::string& url, const char* protocols) {
  curl_easy_setopt(handle, CURLOPT_URL, url.c_str());
  curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, protocols);
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  // A proxy that is set for the internet must not get a local server's credentials.
  if (Url(url).is_loopback()) curl_easy_setopt(handle, CURLOPT_NOPROXY, "*");
}

Handle Pool::take() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) idle_.emplace_back(curl_easy_init(), curl_easy_cleanup);
  Handle handle = std::move(idle_.back());
  idle_.pop_back();
  if (!handle) throw std::bad_alloc();
  return handle;
}

void Pool::give_back(Handle handle) {
  constexpr size_t kMostIdle = 16;
  curl_easy_reset(handle.get());
  const std::lock_guard lock(mutex_);
  if (idle_.size() < kMostIdle) idle_.push_back(std::move(handle));
}

std::string Url::part(CURLUPart which, unsigned flags) const {
  char* text = nullptr;
  curl_url_get(url_.get(), which, &text, flags);
  const std::unique_ptr<char, decltype(&curl_free)> owned(text, curl_free);
  return text != nullptr ? text : "";
}

bool Url::is_loopback() const {
  const std::string host = part(CURLUPART_HOST);
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
  return absl::EqualsIgnoreCase(host, "localhost") || host == "[::1]";
}

}  // namespace skua::curl

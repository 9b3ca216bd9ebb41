#include "adapters/curl.hpp"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <arpa/inet.h>

namespace skua::curl {
namespace {

using Text = std::unique_ptr<char, decltype(&curl_free)>;

}  // namespace

List list_of(const std::vector<std::string>& lines) {
  List list(nullptr, curl_slist_free_all);
  for (const std::string& line : lines) list.reset(curl_slist_append(list.release(), line.c_str()));
  return list;
}

std::string escape(std::string_view text) {
  // A size of 0 would make libcurl look for the end itself.
  if (text.empty()) return {};
  const Text escaped(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  if (!escaped) throw std::bad_alloc();
  return escaped.get();
}

std::string escape_path(std::string_view path) { return absl::StrReplaceAll(escape(path), {{"%2F", "/"}}); }

std::string unescape(std::string_view text) {
  if (text.empty()) return {};
  int size = 0;
  const Text plain(curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size), curl_free);
  if (!plain) throw std::bad_alloc();
  return {plain.get(), static_cast<size_t>(size)};
}

std::string Url::part(CURLUPart which, unsigned flags) const {
  char* text = nullptr;
  curl_url_get(url_.get(), which, &text, flags);
  const Text owned(text, curl_free);
  return text != nullptr ? text : "";
}

bool Url::is_loopback() const {
  const std::string host = part(CURLUPART_HOST);
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
  return absl::EqualsIgnoreCase(host, "localhost") || host == "[::1]";
}

}  // namespace skua::curl

#pragma once

#include <curl/curl.h>

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

// Owners of what libcurl allocates.

namespace skua::curl {

using Handle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;
using List = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

List list_of(const std::vector<std::string>& lines);

/// Points a handle at a URL, which must be of one of the protocols. Loopback is never reached through a
/// proxy.
void aim(CURL* handle, const std::string& url, const char* protocols = "http,https");

/// Handles that keep their connections open between requests. Thread-safe.
class Pool {
 public:
  Handle take();
  void give_back(Handle handle);

 private:
  std::mutex mutex_;
  std::vector<Handle> idle_;
};

class Url {
 public:
  explicit Url(const std::string& text) : code_(curl_url_set(url_.get(), CURLUPART_URL, text.c_str(), 0)) {}

  /// Why it is no URL, in words that do not repeat it. Empty if it is one.
  std::string_view fault() const { return code_ == CURLUE_OK ? "" : curl_url_strerror(code_); }
  /// Empty if it has none.
  std::string part(CURLUPart which, unsigned flags = 0) const;
  /// libcurl never asks a resolver for "localhost".
  bool is_loopback() const;

 private:
  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url_{curl_url(), curl_url_cleanup};
  CURLUcode code_;
};

}  // namespace skua::curl

#include "core/base/url.hpp"

#include <absl/strings/str_replace.h>
#include <curl/curl.h>

#include <memory>
#include <new>

namespace skua {
namespace {

using Text = std::unique_ptr<char, decltype(&curl_free)>;

}  // namespace

std::string percent_encode(std::string_view text) {
  // A size of 0 would make libcurl look for the end itself.
  if (text.empty()) return {};
  const Text encoded(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  if (!encoded) throw std::bad_alloc();
  return encoded.get();
}

std::string percent_encode_path(std::string_view path) {
  return absl::StrReplaceAll(percent_encode(path), {{"%2F", "/"}});
}

std::string percent_decode(std::string_view text) {
  if (text.find('%') == std::string_view::npos) return std::string(text);
  int size = 0;
  const Text plain(curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size), curl_free);
  if (!plain) throw std::bad_alloc();
  return {plain.get(), static_cast<size_t>(size)};
}

}  // namespace skua

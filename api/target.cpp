#include "api/target.hpp"

#include <absl/strings/str_split.h>
#include <curl/curl.h>

#include <algorithm>
#include <memory>

#include "core/base/problem.hpp"
#include "core/base/text.hpp"

namespace skua::api {
namespace {

std::string unescape(std::string text) {
  if (text.find('%') != std::string::npos) {
    int size = 0;
    const std::unique_ptr<char, decltype(&curl_free)> plain(
        curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size), curl_free);
    if (!plain) throw std::bad_alloc();
    text.assign(plain.get(), size);
  }
  if (!is_utf8(text)) throw invalid("", quoted(text) + " in the address is not UTF-8");
  return text;
}

std::string escape(const std::string& text) {
  const std::unique_ptr<char, decltype(&curl_free)> escaped(
      curl_easy_escape(nullptr, text.c_str(), static_cast<int>(text.size())), curl_free);
  if (!escaped) throw std::bad_alloc();
  return escaped.get();
}

}  // namespace

std::string target_of(std::string_view path, const Parameters& parameters) {
  std::string target(path);
  for (const auto& [name, value] : parameters.pairs())
    target.append(target.size() == path.size() ? "?" : "&")
        .append(escape(name))
        .append("=")
        .append(escape(value));
  return target;
}

std::vector<std::string> parse_path(std::string_view path) {
  if (path.starts_with('/')) path.remove_prefix(1);
  if (path.ends_with('/')) path.remove_suffix(1);
  std::vector<std::string> parts = absl::StrSplit(as_absl(path), '/');
  for (std::string& part : parts) part = unescape(std::move(part));
  return parts;
}

Parameters parse_query(std::string_view query) {
  std::string spaced(query);
  std::ranges::replace(spaced, '+', ' ');
  Parameters parameters;
  for (const absl::string_view pair : absl::StrSplit(spaced, '&', absl::SkipEmpty())) {
    std::pair<std::string, std::string> parts = absl::StrSplit(pair, absl::MaxSplits('=', 1));
    parameters.add(unescape(std::move(parts.first)), unescape(std::move(parts.second)));
  }
  return parameters;
}

}  // namespace skua::api

#include "api/target.hpp"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "core/base/problem.hpp"
#include "core/base/text.hpp"
#include "core/base/url.hpp"

namespace skua::api {
namespace {

std::string unescape(std::string_view encoded) {
  std::string text = percent_decode(encoded);
  if (!is_utf8(text)) throw invalid("", quoted(text) + " in the address is not UTF-8");
  return text;
}

}  // namespace

std::string target_of(std::string_view path, const Parameters& parameters) {
  std::string target(path);
  for (const auto& [name, value] : parameters.pairs())
    target.append(target.size() == path.size() ? "?" : "&")
        .append(percent_encode(name))
        .append("=")
        .append(percent_encode(value));
  return target;
}

std::vector<std::string> parse_path(std::string_view path) {
  if (path.starts_with('/')) path.remove_prefix(1);
  if (path.ends_with('/')) path.remove_suffix(1);
  std::vector<std::string> parts = absl::StrSplit(as_absl(path), '/');
  for (std::string& part : parts) part = unescape(part);
  return parts;
}

Parameters parse_query(std::string_view query) {
  std::string spaced(query);
  std::ranges::replace(spaced, '+', ' ');
  Parameters parameters;
  for (const absl::string_view pair : absl::StrSplit(spaced, '&', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(pair, absl::MaxSplits('=', 1));
    std::string name = unescape(parts.first);
    std::string value = percent_decode(parts.second);
    // It may be a key or a secret, so it is not repeated.
    if (!is_utf8(value)) throw invalid(name, "the value of " + quoted(name) + " is not UTF-8");
    parameters.add(std::move(name), std::move(value));
  }
  return parameters;
}

}  // namespace skua::api

#include "api/browsers.hpp"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>
#include <fmt/format.h>

#include "core/base/text.hpp"

namespace skua::api {
namespace {

constexpr size_t kMaxCallers = 200'000;

}  // namespace

std::string last_address(std::string_view chain) {
  const std::string_view last = chain.substr(chain.find_last_of(", ") + 1);
  // Some proxies add the port.
  if (last.starts_with('[')) return std::string(last.substr(1, last.find(']') - 1));
  return std::string(last.find(':') == last.rfind(':') ? last.substr(0, last.find(':')) : last);
}

std::string network_of(const config::BrowserSettings& settings, const Request& request) {
  const std::string_view chain =
      settings.address_header.empty() ? "" : request.header(settings.address_header);
  return network_of(chain.empty() ? std::string(request.peer()) : last_address(chain));
}

std::string network_of(const std::string& address) {
  in6_addr six{};
  if (inet_pton(AF_INET6, address.c_str(), &six) != 1 || IN6_IS_ADDR_V4MAPPED(&six)) return address;
  return {reinterpret_cast<const char*>(&six), sizeof six / 2};
}

void allow_origin(const config::BrowserSettings& settings, const Request& request, Response& response) {
  if (settings.origins == "*") {
    response.headers.emplace_back("Access-Control-Allow-Origin", "*");
  } else {
    response.headers.emplace_back("Vary", "Origin");
    const std::string_view origin = request.header("Origin");
    for (const auto allowed : absl::StrSplit(settings.origins, absl::ByAnyChar(", "), absl::SkipEmpty())) {
      if (!absl::EqualsIgnoreCase(allowed, as_absl(origin))) continue;
      response.headers.emplace_back("Access-Control-Allow-Origin", origin);
      break;
    }
  }
  if (response.status >= 400) response.headers.emplace_back("Access-Control-Expose-Headers", "Retry-After");
}

Response preflight(std::string methods) {
  return {.body = {},
          .status = 204,
          .headers = {{"Access-Control-Allow-Methods", std::move(methods)},
                      {"Access-Control-Allow-Headers", "Authorization, Content-Type"},
                      {"Access-Control-Max-Age", "7200"}}};
}

void RateLimit::admit(const config::BrowserSettings& settings, std::string_view client_id,
                      const Request& request, Micros now) {
  const size_t caller = absl::HashOf(client_id, network_of(settings, request));
  if (admits(caller, settings.requests_per_second, settings.burst, now)) return;
  throw Problem(
      Fault::Overloaded, "rate_limited",
      fmt::format("this key may make {} requests a second from one address", settings.requests_per_second));
}

bool RateLimit::admits(size_t caller, int64_t per_second, int64_t burst, Micros now) {
  if (per_second == 0) return true;
  const Micros cost = kSecond / per_second;
  const std::lock_guard lock(mutex_);
  if (rested_.size() >= kMaxCallers) {
    absl::erase_if(rested_, [&](const auto& entry) { return entry.second <= now; });
    if (rested_.size() >= kMaxCallers / 2) rested_.clear();
  }
  Micros& rested = rested_[caller];
  // The upper bound matters only if the clock is set back.
  rested = std::clamp(rested, now, now + cost * burst);
  if (rested + cost > now + cost * burst) return false;
  rested += cost;
  return true;
}

}  // namespace skua::api

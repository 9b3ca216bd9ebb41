#pragma once

#include <absl/container/flat_hash_map.h>

#include <mutex>
#include <string>

#include "api/http.hpp"
#include "config/settings.hpp"

// What makes a key safe to put in a web page.

namespace skua::api {

/// Lets the request's origin read the response, if the settings allow it.
void allow_origin(const config::BrowserSettings& settings, const Request& request, Response& response);

/// The answer to a CORS preflight, for an address that pages may call with these methods.
Response preflight(std::string methods);

/// The one that the proxy added to a header such as X-Forwarded-For. The caller may have made up the others.
std::string last_address(std::string_view chain);
/// An IPv4 address, or the first half of an IPv6 one, since a home or a phone has all of the second.
std::string network_of(const std::string& address);
/// That of whoever made a request.
std::string network_of(const config::BrowserSettings& settings, const Request& request);

/// Limits the requests of each key from each address. Thread-safe.
class RateLimit {
 public:
  /// Counts a request. Throws a Problem (Overloaded) if it is one too many.
  void admit(const config::BrowserSettings& settings, std::string_view client_id, const Request& request,
             Micros now);
  /// Counts a request of any other caller. False if it is one too many.
  bool admits(size_t caller, int64_t per_second, int64_t burst, Micros now);

 private:
  std::mutex mutex_;
  /// For each caller, the time at which it has its whole burst again.
  absl::flat_hash_map<size_t, Micros> rested_;
};

}  // namespace skua::api

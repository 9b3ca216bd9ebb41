#pragma once

#include "api/routes.hpp"

namespace skua::api {

/// The problem document for an exception. One that is not the caller's fault is logged.
Response failure_response(const std::exception& error);

/// In the order in which they are tried. protocol/openapi/ describes each.
Routes all_routes();

/// Finds a request's route, checks its caller, and runs it. Thread-safe.
class Router {
 public:
  explicit Router(Service& service);

  /// Whatever goes wrong becomes a problem document.
  Response handle(Request& received) const;

 private:
  struct Entry {
    Route route;
    std::vector<std::string> parts;
  };

  Response answer(Call& call) const;
  Response dispatch(Call& call) const;
  const Entry* find(std::string_view method, const std::vector<std::string>& path) const;
  Response refuse_unrouted(const Request& request, const std::vector<std::string>& path) const;
  /// For a handshake with no credentials: accepts it, and dispatches it again once the token has come.
  Response await_credentials(const Call& call, const Entry& entry,
                             const std::vector<std::string>& path) const;

  Service& service_;
  std::vector<Entry> entries_;
};

}  // namespace skua::api

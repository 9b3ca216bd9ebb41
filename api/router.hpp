#pragma once

#include "api/routes.hpp"

namespace skua::api {

/// Finds a request's route, checks its caller, and runs it. Thread-safe.
class Router {
 public:
  explicit Router(Service& service);

  /// Whatever goes wrong becomes a problem document.
  Response handle(Request& request) const;

 private:
  struct Entry {
    Route route;
    std::vector<std::string> parts;
  };

  Response answer(Call& call) const;
  Response dispatch(Call& call) const;

  Service& service_;
  std::vector<Entry> entries_;
};

}  // namespace skua::api

#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/base/json.hpp"
#include "core/base/parameters.hpp"
#include "core/base/problem.hpp"

/// Brings files into Skua through its API, for `skua import`, `skua signals import` and dataflows alike.
namespace skua::loader {

struct Request {
  std::string_view method;
  std::string path;
  Parameters query{};
  std::string_view body{};
  /// Gives it an Idempotency-Key, so that it is also sent again if the connection breaks.
  bool once_only = false;
  /// That key. Empty for a random one.
  std::string key{};

  /// The path and the query, escaped.
  std::string target() const;
};

/// The API, over HTTP or from inside the server. For one thread at a time.
class Api {
 public:
  virtual ~Api() = default;

  /// Tries again for a while if the server is overloaded. Throws a Problem, with the server's own code and
  /// words, for any reply but 200.
  virtual JsonDocument send(const Request& request) = 0;

  JsonDocument get(std::string path, Parameters query = {}) {
    return send({"GET", std::move(path), std::move(query)});
  }
  JsonDocument post(std::string path, std::string_view body = {}, Parameters query = {}) {
    return send({"POST", std::move(path), std::move(query), body});
  }

  /// Visits each element of a paged list, which is the member `list` of every page.
  void for_each(const std::string& path, const Parameters& query, std::string_view list,
                const std::function<void(const Json&)>& visit);
};

Fault fault_of(long status);

/// The Problem in a problem document. Throws another if the body is none.
Problem problem_in(long status, std::string_view body);

}  // namespace skua::loader

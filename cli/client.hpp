#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "core/base/json.hpp"
#include "core/base/parameters.hpp"

namespace skua::cli {

struct Endpoint {
  std::string url;
  /// Empty if none was found.
  std::string token;
  /// Where the token came from, for messages.
  std::string token_source;
};

/// SKUA_URL and SKUA_TOKEN, or else the local server's address and admin token. That token is never given to
/// another URL.
Endpoint find_endpoint();

/// A piece of a path, or a query's name or value.
std::string url_escaped(std::string_view text);

struct Request {
  std::string_view method;
  std::string path;
  Parameters query{};
  std::string_view body{};
  /// Gives it an Idempotency-Key, so that it is also sent again if the connection breaks.
  bool once_only = false;
};

/// One connection to the API. For one thread at a time.
class Client {
 public:
  explicit Client(Endpoint endpoint = find_endpoint());

  const Endpoint& endpoint() const { return endpoint_; }

  /// Tries again for about a minute while the server is overloaded or restarting.
  /// Throws a Problem, with the server's own code and words, for any reply but 200.
  JsonDocument send(const Request& request);

  JsonDocument get(std::string path, Parameters query = {}) {
    return send({"GET", std::move(path), std::move(query)});
  }
  JsonDocument post(std::string path, std::string_view body = {}, Parameters query = {}) {
    return send({"POST", std::move(path), std::move(query), body});
  }

  /// Visits each element of a paged list, which is the member `list` of every page.
  void for_each(const std::string& path, const Parameters& query, std::string_view list,
                const std::function<void(const Json&)>& visit);

 private:
  struct Reply;
  Reply attempt(const Request& request, const std::string& key);
  [[noreturn]] void refuse(const Reply& reply) const;

  Endpoint endpoint_;
  std::unique_ptr<void, void (*)(void*)> curl_;
  bool has_answered_ = false;
};

}  // namespace skua::cli

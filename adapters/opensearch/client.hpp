#pragma once

#include <functional>
#include <string>
#include <vector>

#include "adapters/curl.hpp"
#include "config/settings.hpp"
#include "core/base/json.hpp"
#include "core/base/problem.hpp"

namespace skua::opensearch {

/// What the sink reports as its reason for being down.
Problem trouble(const std::string& message);

/// The `error` of a reply, or of one item in a bulk reply.
struct Error {
  Error() = default;
  Error(int http_status, const Json* error);

  /// A 429 that will pass by itself. A full disk gives that status too.
  bool asks_to_slow_down() const { return status == 429 && type != "cluster_block_exception"; }

  int status = 0;
  std::string type;
  /// With its type and causes.
  std::string reason;
};

struct Answer {
  bool is_ok() const { return status / 100 == 2; }
  Error error() const;

  int status = 0;
  /// `{}` if the body is no JSON.
  JsonDocument body;
};

/// Throws a Problem (Invalid) unless the settings can be used. Its text holds no secret.
void check_settings(const config::OpenSearchSettings& settings);

/// HTTP to one cluster. Thread-safe. A path starts with a slash.
class Client {
 public:
  Client(config::OpenSearchSettings settings, std::function<bool()> should_stop);

  /// One try. Throws only if there is no answer.
  Answer send(const char* method, const std::string& path, std::string_view body = {});
  /// Waits out a 429. Throws unless the status is then 2xx, or `allowed`.
  Answer call(const char* method, const std::string& path, std::string_view body = {}, int allowed = 0);

  /// Makes all that the index has searchable.
  void refresh(const std::string& index);

  /// Pauses after that many refusals in a row, twice as long for each. Throws once they are too many.
  void back_off(int refusals, const Error& error) const;

  /// Goes through all that a search finds in an index. Gives a page's hits, and none at the end.
  class Scroll {
   public:
    Scroll(Client& client, const std::string& index, std::string query);
    const Json& next();

   private:
    Client* client_;
    std::string path_;
    std::string request_;
    Answer page_;
  };

 private:
  const config::OpenSearchSettings settings_;
  const std::function<bool()> should_stop_;
  curl::Pool pool_;
};

}  // namespace skua::opensearch

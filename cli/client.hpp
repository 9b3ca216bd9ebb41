#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "loader/api.hpp"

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

/// Points a libcurl handle at a URL. It trusts the system's authorities, or those in SKUA_CA_FILE.
/// The local server is known by its key, so that its certificate need not name 127.0.0.1.
void set_url(void* curl, const std::string& url);

using loader::Request;

/// One connection to the API. For one thread at a time.
class Client : public loader::Api {
 public:
  explicit Client(Endpoint endpoint = find_endpoint());

  const Endpoint& endpoint() const { return endpoint_; }

  /// Tries again for about a minute while the server is overloaded or restarting.
  JsonDocument send(const Request& request) override;

  /// Passes a reply of any size to `take` as it comes, in runs of whole lines. Tries once.
  void download(const Request& request, const std::function<void(std::string_view lines)>& take);
  /// The same, in parts that may end anywhere.
  void download_bytes(const Request& request, const std::function<void(std::string_view)>& take);

 private:
  struct Reply;
  /// `drain` is shown the body of a 200 whenever it grows, and may take from it.
  Reply attempt(const Request& request, const std::string& key,
                const std::function<void(std::string&)>& drain = {});
  [[noreturn]] void refuse(const Reply& reply) const;

  Endpoint endpoint_;
  std::unique_ptr<void, void (*)(void*)> curl_;
  bool has_answered_ = false;
};

}  // namespace skua::cli

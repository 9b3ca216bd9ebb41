#pragma once

#include <iosfwd>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "support/doc.hpp"

namespace skua::e2e {

using test::Doc;
using test::json_string;

struct Reply {
  /// The method and path that were sent, for messages.
  std::string request;
  int status = 0;
  /// By name in lower case.
  std::map<std::string, std::string> headers;
  std::string body;

  Doc json() const { return Doc(body); }
  /// The body. Throws unless the status is 200.
  Doc ok() const;
  Doc operator[](std::string_view key) const { return ok()[key]; }
  /// A body of JSON Lines. Throws unless the status is 200.
  std::vector<Doc> lines() const;

  /// So that `EXPECT_EQ(reply, 404)` prints the whole reply when it fails.
  bool operator==(int expected) const { return status == expected; }
};

std::ostream& operator<<(std::ostream& out, const Reply& reply);

/// The server could not be reached, or hung up.
class NoReply : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Sends requests with a token. Any thread may use one. Copies follow their server when it restarts.
class Client {
 public:
  Client(std::string url, std::string token)
      : url_(std::make_shared<std::string>(std::move(url))), token_(std::move(token)) {}

  const std::string& url() const { return *url_; }
  /// The same server, with another token. An empty one sends no Authorization.
  Client as(std::string token) const;

  /// `headers` are whole lines: `Idempotency-Key: k1`.
  Reply send(std::string_view method, std::string_view path, std::string_view body = {},
             const std::vector<std::string>& headers = {}) const;
  Reply get(std::string_view path) const { return send("GET", path); }
  Reply put(std::string_view path, std::string_view body = {}) const { return send("PUT", path, body); }
  Reply post(std::string_view path, std::string_view body = {}) const { return send("POST", path, body); }
  Reply remove(std::string_view path) const { return send("DELETE", path); }

 protected:
  void set_url(std::string url) { *url_ = std::move(url); }

 private:
  std::shared_ptr<std::string> url_;
  std::string token_;
};

/// The text, percent-encoded for a path segment or a parameter's value.
std::string escape(std::string_view text);

}  // namespace skua::e2e

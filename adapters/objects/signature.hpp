#pragma once

#include <map>
#include <string>

#include "core/base/time.hpp"

// Amazon's Signature Version 4, which Google and MinIO take too. libcurl's own signs no URLs.

namespace skua::objects {

/// By name, and not escaped. A header's name is in lower case.
using Fields = std::map<std::string, std::string>;

struct Identity {
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;
  std::string region;
};

struct Resource {
  /// With its port, unless that is the scheme's own.
  std::string host;
  /// Escaped.
  std::string path;
  Fields query = {};

  /// The path and query, as they are signed and sent.
  std::string target() const;
};

/// `headers`, and those that prove who sends them with this body.
Fields signed_headers(const Identity& identity, std::string_view method, const Resource& resource,
                      Fields headers, std::string_view body, Micros now);

/// The path and query with which anyone may GET it for `lifetime`.
std::string presigned_target(const Identity& identity, Resource resource, Micros now, Micros lifetime);

}  // namespace skua::objects

#pragma once

#include <string>
#include <vector>

#include "core/base/time.hpp"

// Who may call a site, and the credentials that prove it.

namespace skua {

/// A set of scopes. These bits are stored.
using Scopes = uint8_t;
namespace scope {
inline constexpr Scopes kAdmin = 1;
inline constexpr Scopes kIngest = 2;
inline constexpr Scopes kRead = 4;
inline constexpr Scopes kFind = 8;
inline constexpr Scopes kSignals = 16;
/// Only a partner's client has it.
inline constexpr Scopes kFeeds = 32;
}  // namespace scope

/// Throws a Problem (Invalid) that lists the scopes.
Scopes parse_scopes(const std::vector<std::string>& names);
std::vector<std::string_view> scope_names(Scopes scopes);

struct Client {
  static constexpr std::string_view kKey = "client/";

  /// The site's name, a hyphen and a random part.
  std::string id;
  std::string name;
  Scopes scopes = 0;
  /// The private properties that it sees even as an outsider.
  std::vector<std::string> properties;
  /// It has a key that does not expire, in place of a secret that gets tokens.
  bool long_lived = false;
  /// Secrets are long and random, so a fast hash is enough.
  std::string secret_hash;
  Micros created = 0;

  std::string key() const { return std::string(kKey) + id; }
  bool has_secret(std::string_view secret) const;

  static void fields(auto& self, auto& archive) {
    archive(self.id, self.name, self.scopes, self.properties, self.long_lived, self.secret_hash,
            self.created);
  }
};

/// Gives a client its id and secret. Returns the secret, which for a long-lived client is the whole key.
std::string issue_credentials(Client& client, std::string_view site);

/// The client's id at the start of a key or token, and the site's name at the start of any of the three.
inline std::string_view client_in(std::string_view bearer) { return bearer.substr(0, bearer.find('.')); }
inline std::string_view site_in(std::string_view bearer) { return bearer.substr(0, bearer.find('-')); }

/// An access token. It is signed and not stored, so it outlives a restart, and ends with its client
/// or that client's secret.
std::string make_token(const Client& client, Scopes scopes, Micros expires, std::string_view signing_key);

/// What a key or token of this client may do. 0 if it is false or has expired.
Scopes scopes_of(std::string_view bearer, const Client& client, Micros now, std::string_view signing_key);

}  // namespace skua

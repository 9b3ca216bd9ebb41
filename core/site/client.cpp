#include "core/site/client.hpp"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/problem.hpp"
#include "core/base/secrets.hpp"
#include "core/base/text.hpp"

namespace skua {
namespace {

constexpr std::array<std::string_view, 6> kScopeNames{"admin", "ingest", "read", "find", "signals", "feeds"};

}  // namespace

Scopes parse_scopes(const std::vector<std::string>& names) {
  Scopes scopes = 0;
  for (const std::string& name : names) {
    const auto* found = std::ranges::find(kScopeNames, name);
    if (found == kScopeNames.end()) {
      throw invalid("scopes",
                    fmt::format("{} is not a scope: {}", quoted(name), fmt::join(kScopeNames, ", ")));
    }
    scopes |= 1U << (found - kScopeNames.begin());
  }
  return scopes;
}

std::vector<std::string_view> scope_names(Scopes scopes) {
  std::vector<std::string_view> names;
  for (size_t bit = 0; bit < kScopeNames.size(); ++bit) {
    if ((scopes >> bit & 1) != 0) names.push_back(kScopeNames[bit]);
  }
  return names;
}

bool Client::has_secret(std::string_view secret) const {
  return same_secret(sha256_hex(secret), secret_hash);
}

std::string issue_credentials(Client& client, std::string_view site) {
  client.id = fmt::format("{}-{}", site, random_hex(8));
  std::string secret = (client.long_lived ? client.id + "." : "") + random_hex(24);
  client.secret_hash = sha256_hex(secret);
  return secret;
}

std::string make_token(const Client& client, Scopes scopes, Micros expires, std::string_view signing_key) {
  const std::string claims = fmt::format("{}.{}.{}", client.id, scopes, expires);
  return claims + "." + hmac_hex(signing_key, claims + client.secret_hash);
}

Scopes scopes_of(std::string_view bearer, const Client& client, Micros now, std::string_view signing_key) {
  if (client.long_lived) return client.has_secret(bearer) ? client.scopes : 0;
  const std::vector<absl::string_view> parts = absl::StrSplit(as_absl(bearer), '.');
  uint32_t scopes = 0;
  Micros expires = 0;
  const bool valid = parts.size() == 4 && absl::SimpleAtoi(parts[1], &scopes) &&
                     absl::SimpleAtoi(parts[2], &expires) && now < expires &&
                     same_secret(bearer, make_token(client, scopes, expires, signing_key));
  return valid ? scopes & client.scopes : 0;
}

}  // namespace skua

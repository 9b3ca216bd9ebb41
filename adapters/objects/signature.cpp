#include "adapters/objects/signature.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <fmt/chrono.h>

#include "core/base/secrets.hpp"
#include "core/base/url.hpp"

namespace skua::objects {
namespace {

constexpr const char* kAlgorithm = "AWS4-HMAC-SHA256";

std::string query_text(const Fields& query) {
  std::string text;
  for (const auto& [name, value] : query)
    text += fmt::format("{}{}={}", text.empty() ? "" : "&", name, percent_encode(value));
  return text;
}

std::string names_of(const Fields& headers) {
  std::string names;
  for (const auto& [name, value] : headers) names.append(names.empty() ? "" : ";").append(name);
  return names;
}

class Signer {
 public:
  Signer(const Identity& identity, Micros now)
      : identity_(identity),
        time_(fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(time_t{now / kSecond}))),
        scope_(fmt::format("{:.8}/{}/s3/aws4_request", time_, identity.region)) {}

  const std::string& time() const { return time_; }
  std::string credential() const { return identity_.access_key_id + "/" + scope_; }

  std::string sign(std::string_view method, const Resource& resource, const Fields& headers,
                   std::string_view body_hash) const {
    std::string request = fmt::format("{}\n{}\n{}\n", method, resource.path, query_text(resource.query));
    for (const auto& [name, value] : headers) request += fmt::format("{}:{}\n", name, value);
    request += fmt::format("\n{}\n{}", names_of(headers), body_hash);
    std::string key = "AWS4" + identity_.secret_access_key;
    for (const absl::string_view part : absl::StrSplit(scope_, '/'))
      key = absl::HexStringToBytes(hmac_hex(key, {part.data(), part.size()}));
    return hmac_hex(key, fmt::format("{}\n{}\n{}\n{}", kAlgorithm, time_, scope_, sha256_hex(request)));
  }

 private:
  const Identity& identity_;
  std::string time_;
  std::string scope_;
};

}  // namespace

std::string Resource::target() const { return query.empty() ? path : path + "?" + query_text(query); }

Fields signed_headers(const Identity& identity, std::string_view method, const Resource& resource,
                      Fields headers, std::string_view body, Micros now) {
  const Signer signer(identity, now);
  const std::string body_hash = sha256_hex(body);
  headers["host"] = resource.host;
  headers["x-amz-content-sha256"] = body_hash;
  headers["x-amz-date"] = signer.time();
  if (!identity.session_token.empty()) headers["x-amz-security-token"] = identity.session_token;
  headers.emplace("authorization", fmt::format("{} Credential={},SignedHeaders={},Signature={}", kAlgorithm,
                                               signer.credential(), names_of(headers),
                                               signer.sign(method, resource, headers, body_hash)));
  return headers;
}

std::string presigned_target(const Identity& identity, Resource resource, Micros now, Micros lifetime) {
  const Signer signer(identity, now);
  resource.query.insert({{"X-Amz-Algorithm", kAlgorithm},
                         {"X-Amz-Credential", signer.credential()},
                         {"X-Amz-Date", signer.time()},
                         {"X-Amz-Expires", std::to_string(lifetime / kSecond)},
                         {"X-Amz-SignedHeaders", "host"}});
  if (!identity.session_token.empty()) resource.query["X-Amz-Security-Token"] = identity.session_token;
  return resource.target() +
         "&X-Amz-Signature=" + signer.sign("GET", resource, {{"host", resource.host}}, "UNSIGNED-PAYLOAD");
}

}  // namespace skua::objects

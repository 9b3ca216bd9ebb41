#include "api/downloads.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "api/object_response.hpp"
#include "api/target.hpp"
#include "core/base/secrets.hpp"

namespace skua::api {
namespace {

/// Only the key may hold a line's end, and it comes last. No token's claims start as these do.
std::string signature_of(const Call& call, const feeds::Partner& partner, std::string_view key,
                         std::string_view expires) {
  const auto client = call.view->clients().find(partner.client_id);
  const std::string secret = client == call.view->clients().end() ? "" : client->second.secret_hash;
  return hmac_hex(call.service.signing_key, fmt::format("download\n{}\n{}\n{}\n{}\n{}", call.site->name,
                                                        partner.id, secret, expires, key));
}

/// The partner for whom the call's address is signed, if that still holds.
feeds::PartnerPtr signed_for(const Call& call) {
  const auto parameter = [&](std::string_view name) { return call.parameters.one(name).value_or(""); };
  feeds::PartnerPtr partner = find_partner(call, parameter("partner"));
  const std::string_view expires = parameter("expires");
  if (!partner || !std::ranges::all_of(expires, absl::ascii_isdigit) ||
      !same_secret(parameter("signature"), signature_of(call, *partner, call.path("key..."), expires))) {
    throw bad_signature();
  }
  if (partner->suspended) throw Problem(Fault::Forbidden, "suspended", "the partner is suspended");
  return partner;
}

Response download(Call& call) {
  const feeds::PartnerPtr partner = signed_for(call);
  if (call.arrived / kSecond >= call.parameters.integer("expires", 0, 0, std::numeric_limits<int64_t>::max()))
    throw Problem(Fault::Forbidden, "url_expired", "the URL has expired; list the files again for a new one");

  // The body is sent after the call has gone. A download may outlast its URL, but not its partner.
  const auto later = std::make_shared<Call>(call.router, call.service, call.request);
  later->placeholders = call.placeholders;
  later->parameters = call.parameters;
  later->site = call.site;
  const std::string& key = call.path("key...");
  Response response = object_response(call.request, call.service.registry.objects->open(key), [later] {
    if (later->service.registry.stopping)
      throw Problem(Fault::Unavailable, "stopping", "the server is stopping");
    later->refresh_view();
    signed_for(*later);
  });
  const auto length =
      std::ranges::find(response.headers, "Content-Length", [](const auto& header) { return header.first; });
  if (length != response.headers.end() && call.request.method() == "GET")
    count_download(call, *partner, key, std::stoull(length->second));
  return response;
}

}  // namespace

Problem bad_signature() {
  return {Fault::Forbidden, "bad_signature",
          "the URL was changed, or its partner was removed or has a new secret"};
}

std::string origin_of(const Call& call) {
  std::string origin = call.service.settings.public_url;
  if (!origin.empty()) return origin.erase(origin.find_last_not_of('/') + 1);
  const std::string_view host = call.request.header("Host");
  const auto is_allowed = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("-._:[]").find(c) != std::string_view::npos;
  };
  if (host.empty() || !std::ranges::all_of(host, is_allowed))
    throw invalid("Host", "the header Host must name this server, unless its config has public_url");
  const bool is_secure =
      !call.service.settings.tls.cert.empty() || call.request.header("X-Forwarded-Proto") == "https";
  return fmt::format("{}://{}", is_secure ? "https" : "http", host);
}

std::string Signer::url(const std::string& key) const {
  const Micros age = call_.service.settings.storage.url_age;
  // A bucket goes by the real time, whatever the server's clock was set to.
  if (std::optional<std::string> presigned = call_.service.registry.objects->presign(key, system_time(), age))
    return std::move(*presigned);
  const std::string expires = std::to_string((call_.arrived + age + kSecond - 1) / kSecond);
  return origin_of(call_) + target_of(fmt::format("/downloads/v1/{}/{}", call_.site->name, key),
                                      {{"partner", partner_.name},
                                       {"expires", expires},
                                       {"signature", signature_of(call_, partner_, key, expires)}});
}

Routes download_routes() {
  return {{"GET", "/downloads/v1/{site}/{key...}", kAnyone, download,
           Accepts{"partner", "expires", "signature"}}};
}

}  // namespace skua::api

#include "api/console.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <thread>

#include "api/embedded.hpp"
#include "api/router.hpp"
#include "api/session.hpp"
#include "core/base/secrets.hpp"
#include "core/base/text.hpp"

namespace skua::api {
namespace {

constexpr Micros kLinkAge = 15 * kMinute;
constexpr Micros kConsoleSessionAge = 720 * kMinute;
/// No client's token starts so, since a site's name has no dot.
constexpr std::string_view kConsolePrefix = "console.";
constexpr size_t kMaxSignInBytes = 1024;

/// Only pictures may come from elsewhere, and the page asks before it shows any.
constexpr const char* kConsolePolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; connect-src 'self'; "
    "img-src 'self' data: http: https:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

struct ConsoleFile {
  std::string_view name;
  std::string_view type;
  std::string etag = fmt::format("\"{}\"", sha256_hex(embedded_file(name)).substr(0, 16));
};

Response console_file(const Call& call, std::string_view name) {
  static const std::array<ConsoleFile, 6> kFiles{{{"index.html", "text/html; charset=utf-8"},
                                                  {"console.js", "text/javascript; charset=utf-8"},
                                                  {"console.css", "text/css; charset=utf-8"},
                                                  {"inter.woff2", "font/woff2"},
                                                  {"icon.svg", "image/svg+xml"},
                                                  {"licenses.txt", "text/plain; charset=utf-8"}}};
  const auto* file = std::ranges::find(kFiles, name, &ConsoleFile::name);
  if (file == kFiles.end())
    throw Problem(Fault::NotFound, "unknown_address",
                  fmt::format("the console has no file {}", quoted(name)));
  const bool is_cached = call.request.header("If-None-Match").find(file->etag) != std::string_view::npos;
  return {.body = std::string(is_cached ? "" : embedded_file(name)),
          .status = is_cached ? 304U : 200U,
          .content_type = file->type,
          .headers = {{"ETag", file->etag},
                      {"Cache-Control", "no-cache"},
                      {"Content-Security-Policy", kConsolePolicy},
                      {"Cross-Origin-Opener-Policy", "same-origin"},
                      {"Referrer-Policy", "no-referrer"}}};
}

Response console_page(Call& call) { return console_file(call, "index.html"); }
Response console_asset(Call& call) { return console_file(call, call.path("name")); }

/// It ends early if the admin token or the signing key changes.
std::string console_session(const Service& service, Micros expires) {
  const std::string claims = fmt::format("{}{}.", kConsolePrefix, expires);
  return claims + hmac_hex(service.signing_key, claims + service.admin_token);
}

Response expiring_secret(std::string_view name, const std::string& value, Micros expires) {
  JsonWriter out;
  out.begin_object().member(name, value).member("expiresAt", format_time(expires)).end_object();
  return {.body = out.take(), .headers = {{"Cache-Control", "no-store"}}};
}

Response create_console_link(Call& call) {
  refuse_console_session(call, "a link");
  const Micros expires = call.arrived + kLinkAge;
  // A browser sends no fragment, so the code reaches no proxy's log.
  return expiring_secret("path", "/#code=" + call.service.console->codes.issue(call.arrived, expires),
                         expires);
}

Response open_console_session(Call& call) {
  const JsonDocument body(*call.service.bodies.read(call.request, kMaxSignInBytes));
  body.root().allow_only({"code"});
  if (!call.service.console->codes.redeem(body.root().at("code").as_string(), call.arrived)) {
    throw Problem(Fault::Unauthenticated, "unauthenticated",
                  "this link has been used or has expired; `skua console` prints a new one");
  }
  const Micros expires = call.arrived + kConsoleSessionAge;
  return expiring_secret("token", console_session(call.service, expires), expires);
}

/// The import writes through the API with the sender's token, and waits out an overload as a client would.
Upload::Reply answer_for_import(const Call& call, InnerRequest::Parts parts) {
  constexpr std::chrono::milliseconds kPause(200);
  constexpr int kAttempts = 150;
  parts.via = "import";
  parts.peer = call.request.peer();
  parts.token = bearer_in(call.request.header("Authorization")).value_or("");
  for (int attempt = 1;; ++attempt) {
    InnerRequest request(parts);
    Response response = call.router.handle(request);
    const bool may_pass =
        response.status == 429 ||
        (response.status == 503 && JsonDocument(response.body).root().at("code").text != "draining");
    if (!may_pass || attempt == kAttempts || call.service.registry.stopping)
      return {response.status, std::move(response.body)};
    std::this_thread::sleep_for(kPause);
  }
}

Response import_sent_file(Call& call) {
  const config::Settings& settings = call.service.live.get();
  return {call.service.console->import(
      {call.site, call.parameters, call.service.bodies.read(call.request, settings.limits.body_bytes),
       settings.dataflows.file_bytes, [&](std::string method, std::string target, std::string body) {
         return answer_for_import(
             call, {.method = std::move(method), .target = std::move(target), .body = std::move(body)});
       }})};
}

}  // namespace

std::string SignInCodes::issue(Micros now, Micros expires) {
  std::string code = random_hex(16);
  const std::lock_guard lock(mutex_);
  std::erase_if(expiries_, [&](const auto& entry) { return entry.second <= now; });
  expiries_[sha256_hex(code)] = expires;
  return code;
}

bool SignInCodes::redeem(std::string_view code, Micros now) {
  const std::lock_guard lock(mutex_);
  const auto entry = expiries_.extract(sha256_hex(code));
  return entry && now < entry.mapped();
}

bool is_console_session(const Service& service, std::string_view bearer) {
  if (!bearer.starts_with(kConsolePrefix)) return false;
  const std::string_view rest = bearer.substr(kConsolePrefix.size());
  Micros expires = 0;
  return absl::SimpleAtoi(as_absl(rest.substr(0, rest.find('.'))), &expires) && service.clock() < expires &&
         same_secret(bearer, console_session(service, expires));
}

void refuse_console_session(const Call& call, std::string_view what) {
  if (same_secret(bearer_in(call.request.header("Authorization")).value_or(""), call.service.admin_token))
    return;
  throw Problem(Fault::Forbidden, "forbidden",
                fmt::format("{} needs the server's admin token itself, not a session's", what));
}

Routes console_routes() {
  return {
      {"GET", "/", kAnyone, console_page, std::nullopt},
      {"GET", "/console", kAnyone, console_page, std::nullopt},
      {"GET", "/console/{page...}", kAnyone, console_page, std::nullopt},
      {"GET", "/assets/{name}", kAnyone, console_asset},
      {"POST", "/auth/v1/console/links", kServerAdmin, create_console_link},
      {"POST", "/auth/v1/console/sessions", kAnyone, open_console_session},
      {"POST", "/imports/v1/{site}", scope::kAdmin, import_sent_file,
       Accepts{"name", "itemType", "snapshotId", "method", "sync", "force", "dryRun", "mapping", "options"}}};
}

}  // namespace skua::api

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

// Ended sessions are documents of the default site, so they outlast a restart and reach every node. A session
// goes by the time at which it expires.

/// Each is followed by one session's time.
constexpr std::string_view kEndedSession = "console/ended/";
/// Holds a time. No session that expires by then is good.
constexpr std::string_view kEndedThrough = "console/ended-through";

/// 0 if the text starts with no time.
Micros time_at_start(std::string_view text) {
  Micros time = 0;
  return absl::SimpleAtoi(as_absl(text.substr(0, text.find('.'))), &time) ? time : 0;
}

/// 0 if it is no session's token.
Micros expiry_in(std::string_view bearer) {
  return bearer.starts_with(kConsolePrefix) ? time_at_start(bearer.substr(kConsolePrefix.size())) : 0;
}

Micros ended_through(const Documents& documents) {
  const auto found = documents.find(kEndedThrough);
  return found == documents.end() ? 0 : time_at_start(found->second);
}

SitePtr site_of_sessions(const Service& service) {
  if (SitePtr site = service.find_site(kDefaultSite)) return site;
  throw Problem(Fault::Unavailable, "starting", "the server is starting; try again");
}

Micros ended_through(const Service& service) {
  return ended_through(*site_of_sessions(service)->view.get()->settings());
}

bool is_admin_token(const Call& call) {
  return same_secret(bearer_in(call.request.header("Authorization")).value_or(""), call.service.admin_token);
}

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
  const std::string code =
      call.service.console->codes.issue(call.arrived, expires, ended_through(call.service));
  // A browser sends no fragment, so the code reaches no proxy's log.
  return expiring_secret("path", "/#code=" + code, expires);
}

Response open_console_session(Call& call) {
  const JsonDocument body = parse_confidential(*call.service.bodies.read(call.request, kMaxSignInBytes));
  body.root().allow_only({"code"});
  const Micros ended = ended_through(call.service);
  if (!call.service.console->codes.redeem(body.root().at("code").as_string(), call.arrived, ended)) {
    throw Problem(Fault::Unauthenticated, "unauthenticated",
                  "this link has been used or has expired; `skua console` prints a new one");
  }
  // The clock may have been set back since all sessions were ended.
  const Micros expires = std::max(call.arrived + kConsoleSessionAge, ended + 1);
  return expiring_secret("token", console_session(call.service, expires), expires);
}

/// A session ends itself, and the admin token ends them all.
Response end_console_sessions(Call& call) {
  call.site = site_of_sessions(call.service);
  call.refresh_view();
  const Documents& documents = *call.view->settings();
  Documents change;
  for (auto entry = documents.lower_bound(kEndedSession);
       entry != documents.end() && entry->first.starts_with(kEndedSession); ++entry) {
    if (time_at_start(entry->second) <= call.arrived) change[entry->first] = "";
  }
  const bool ends_all = is_admin_token(call);
  if (ends_all) {
    change[std::string(kEndedThrough)] =
        std::to_string(std::max(call.arrived + kConsoleSessionAge, ended_through(documents) + 1));
  } else {
    const Micros expires = expiry_in(*bearer_in(call.request.header("Authorization")));
    change[fmt::format("{}{}", kEndedSession, expires)] = std::to_string(expires);
  }
  call.amend(std::move(change));
  return object_with("ended", ends_all ? "all" : "this");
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

std::string SignInCodes::issue(Micros now, Micros expires, Micros era) {
  std::string code = random_hex(16);
  const std::lock_guard lock(mutex_);
  std::erase_if(issued_, [&](const auto& entry) { return entry.second.expires <= now; });
  issued_[sha256_hex(code)] = {expires, era};
  return code;
}

bool SignInCodes::redeem(std::string_view code, Micros now, Micros era) {
  const std::lock_guard lock(mutex_);
  const auto entry = issued_.extract(sha256_hex(code));
  return entry && now < entry.mapped().expires && era == entry.mapped().era;
}

bool is_console_session(const Service& service, std::string_view bearer) {
  const Micros expires = expiry_in(bearer);
  if (expires == 0 || service.clock() >= expires || !same_secret(bearer, console_session(service, expires)))
    return false;
  const SiteViewPtr view = site_of_sessions(service)->view.get();
  return expires > ended_through(*view->settings()) &&
         !view->settings()->contains(fmt::format("{}{}", kEndedSession, expires));
}

void refuse_console_session(const Call& call, std::string_view what) {
  if (is_admin_token(call)) return;
  throw Problem(Fault::Forbidden, "forbidden",
                fmt::format("{} needs the server's admin token itself, not a session's", what));
}

JsonDocument parse_confidential(std::string_view json) {
  try {
    return JsonDocument(json);
  } catch (const Problem& problem) {
    throw Problem(problem.fault(), problem.code(), "the request is not valid JSON");
  }
}

Routes console_routes() {
  return {
      {"GET", "/", kAnyone, console_page, std::nullopt},
      {"GET", "/console", kAnyone, console_page, std::nullopt},
      {"GET", "/console/{page...}", kAnyone, console_page, std::nullopt},
      {"GET", "/assets/{name}", kAnyone, console_asset},
      {"POST", "/auth/v1/console/links", kServerAdmin, create_console_link},
      {"POST", "/auth/v1/console/sessions", kAnyone, open_console_session},
      {"DELETE", "/auth/v1/console/sessions", kServerAdmin, end_console_sessions},
      {"POST", "/imports/v1/{site}", scope::kAdmin, import_sent_file,
       Accepts{"name", "itemType", "snapshotId", "method", "sync", "force", "dryRun", "mapping", "options"}}};
}

}  // namespace skua::api

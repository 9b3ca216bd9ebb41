#include "api/forwarding.hpp"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <thread>

#include "core/base/secrets.hpp"
#include "core/base/text.hpp"
#include "core/site/deltas.hpp"

namespace skua::api {
namespace {

using Steady = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr std::string_view kMarkHeader = "Skua-Forwarded";
constexpr std::string_view kCursorHeader = "Skua-Cursor";
constexpr unsigned kMisdirected = 421;

/// A request that waits longer might be given up by its client, and then overtake that client's later writes.
constexpr auto kWriterPatience = 4s;
constexpr auto kCursorPatience = 5s;
constexpr auto kGraceAtShutdown = 10s;
constexpr Micros kCursorStep = 20 * kMillisecond;

constexpr auto kPassedHeaders = std::to_array<std::string_view>(
    {"Authorization", "Accept", "Content-Encoding", "Content-Type", "Host", "Idempotency-Key", "If-Match",
     "If-None-Match", "If-Range", "Origin", "Range", "X-Forwarded-For", "X-Forwarded-Proto"});

/// Those of a reply that this node writes by itself.
bool is_own_header(const std::string& name) {
  constexpr auto kOwn = std::to_array<absl::string_view>(
      {"Connection", "Transfer-Encoding", "X-Content-Type-Options", "Vary", "Access-Control-"});
  return std::ranges::any_of(kOwn,
                             [&](absl::string_view own) { return absl::StartsWithIgnoreCase(name, own); });
}

/// A Response only points to its type and its headers' names. The routes have few of them.
std::string_view lasting(const std::string& text) {
  static std::mutex mutex;
  static std::set<std::string> texts;
  const std::lock_guard lock(mutex);
  return *texts.insert(text).first;
}

std::string signature_for(const Service& service, std::string_view method, std::string_view target,
                          std::string_view via, std::string_view peer) {
  return hmac_hex(service.signing_key, fmt::format("forwarded\n{}\n{}\n{}\n{}", method, via, peer, target));
}

/// The router takes targets that are no part of a URL. Cut at a '#', one would name another item.
std::string as_url_path(std::string_view target) {
  std::string path = target.starts_with('/') ? "" : "/";
  for (const unsigned char byte : target) {
    const bool is_plain = byte > ' ' && byte <= '~' && byte != '#';
    path += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return path;
}

bool uses_index(const Route& route) {
  return route.pattern.starts_with("/find/") || route.pattern.starts_with("/recommend/");
}

/// A socket's messages come back through the router, each by itself.
bool follower_serves(const Route& route) {
  if (route.method == kSocket || route.pattern.starts_with("/cluster/")) return true;
  return route.method == "GET" &&
         (uses_index(route) || route.pattern == "/feeds/v1/{site}/realtime" ||
          (route.pattern.starts_with("/streaming-view/") && !route.pattern.ends_with("/history")));
}

/// Empty for a call that concerns this node alone. Alerts are asked for even while their site is down.
std::string site_concerned(const Call& call) {
  if (call.site) return call.site->name;
  // That site keeps the ended sessions.
  if (call.route->method == "DELETE" && call.route->pattern.starts_with("/auth/v1/console/"))
    return std::string(kDefaultSite);
  if (!call.route->pattern.starts_with("/alerts/")) return {};
  call.check_site(call.path("name"));
  return call.path("name");
}

/// Whether what the call would read has the records up to this one. It waits a step for that.
bool has_applied(const Call& call, Site& site, Sequence sequence, bool with_index) {
  const bool writes = site.writes;
  if ((writes ? site.storage.log->last() : site.followed.load()) < sequence &&
      !site.logged.has(sequence, kCursorStep))
    return false;
  const SiteViewPtr view = site.view.get();
  const std::string_view named = call.parameters.one("snapshotId").value_or("");
  return std::ranges::all_of(site.snapshots.all(), [&](const auto& entry) {
    const auto& [number, live] = entry;
    const auto snapshot = view->snapshots().find(number);
    if (snapshot == view->snapshots().end() ||
        (snapshot->second.state != SnapshotState::Active && snapshot_id(number) != named))
      return true;
    // A writer's stores have each write by the time that it is answered.
    return live->stored.has(writes ? 0 : sequence, kCursorStep) &&
           (!with_index || !snapshot->second.reaches_find() ||
            live->indexed.has(live->store.get()->sequence(), kCursorStep));
  });
}

/// nullptr if it does not get there in time.
SitePtr site_with(const Call& call, const std::string& name, const DeltaCursor& cursor, bool with_index) {
  const Sequence sequence = cursor.entry == 0 ? cursor.sequence - 1 : cursor.sequence;
  for (const auto deadline = Steady::now() + kCursorPatience;
       Steady::now() < deadline && !call.service.registry.stopping;) {
    if (SitePtr site = call.service.find_site(name); has_applied(call, *site, sequence, with_index))
      return site;
  }
  return nullptr;
}

/// One request on its way to a writer.
class Errand {
 public:
  Errand(Call& call, std::string site) : call_(call), service_(call.service), site_(std::move(site)) {}

  /// Empty if that node is not there or not the writer, and so has done nothing.
  std::optional<Response> try_at(const std::string& writer) {
    Request& request = call_.request;
    if (!body_) body_ = service_.bodies.read_as_sent(request, service_.live.get().limits.body_bytes);
    PeerRequest passed =
        marked_request(service_, writer, request.method(), request.target(), request.via(), request.peer());
    for (const std::string_view name : kPassedHeaders) pass(name, passed);
    if (const std::string& name = service_.live.get().browsers.address_header;
        !name.empty() && !absl::EqualsIgnoreCase(name, "X-Forwarded-For"))
      pass(name, passed);
    passed.body = *body_;
    // A frozen writer never answers, and keeps its connections open.
    passed.should_stop = [&registry = service_.registry, replica = service_.find_site(site_)->storage.replica,
                          writer, grace = Steady::now() + kGraceAtShutdown] {
      return replica->standing().writer != writer || (registry.stopping && Steady::now() > grace);
    };
    std::optional<PeerReply> reply = service_.registry.node->send(std::move(passed));
    if (!reply || reply->status == kMisdirected) return std::nullopt;
    return response_from(std::move(*reply));
  }

  bool has_read_body() const { return body_ != nullptr; }

 private:
  void pass(std::string_view name, PeerRequest& passed) const {
    const std::string_view value = call_.request.header(name);
    // A socket's key comes from its address, so HTTP has not checked it.
    if (std::ranges::any_of(value,
                            [](unsigned char byte) { return byte != '\t' && std::iscntrl(byte) != 0; }))
      throw invalid(std::string(name), fmt::format("the {} has a control character", name));
    if (!value.empty()) passed.headers.emplace_back(name, value);
  }

  Response response_from(PeerReply reply) const {
    Response response{std::move(reply.body), reply.status};
    if (reply.more || call_.request.method() == "HEAD") {
      response.stream = [first = std::exchange(response.body, {}), more = std::move(reply.more)]() mutable {
        return first.empty() ? more() : std::exchange(first, {});
      };
    }
    for (auto& [name, value] : reply.headers) {
      if (name == kCursorHeader && reply.status < 300) catch_up(value);
      if (name == "Content-Type") {
        response.content_type = lasting(value);
      } else if (!is_own_header(name) && (name != "Content-Length" || response.stream)) {
        response.headers.emplace_back(lasting(name), std::move(value));
      }
    }
    return response;
  }

  /// So that a client which stays with this node reads its own writes. The write stands either way.
  void catch_up(std::string_view cursor) const {
    try {
      site_with(call_, site_, DeltaCursor::parse_ahead(cursor, *service_.find_site(site_)->storage.log),
                call_.parameters.one("wait").has_value());
    } catch (const Problem&) {
      return;
    }
  }

  Call& call_;
  Service& service_;
  std::string site_;
  std::shared_ptr<const std::string> body_;
};

Response as_writer(Call& call, const SitePtr& site, const std::function<Response()>& here) {
  if (call.site) {
    call.site = site;
    call.refresh_view();
  }
  Response response = here();
  const Log& log = *site->storage.log;
  // Signals have a log of their own, which no follower reads.
  if (call.route->method != "GET" && (call.route->scopes & scope::kSignals) == 0)
    response.headers.emplace_back(kCursorHeader, DeltaCursor::after(log.last()).text(log));
  return response;
}

Response on_writer(Call& call, const std::string& name, const std::function<Response()>& here) {
  Node& node = *call.service.registry.node;
  if (call.route->method != "GET" && node.has_just_thawed())
    throw Problem(Fault::Unavailable, "thawing", "this node has just stood still; try again");
  const bool was_forwarded = dynamic_cast<const Forwarded*>(&call.request) != nullptr;
  Errand errand(call, name);
  for (const auto deadline = Steady::now() + kWriterPatience;; std::this_thread::sleep_for(20ms)) {
    const SitePtr site = call.service.find_site(name);
    const bool writes = is_writer(*site);
    if (writes && !errand.has_read_body()) return as_writer(call, site, here);
    if (was_forwarded) return not_the_writer();
    // A body can be read once, so a node that has become the writer meanwhile sends it to itself.
    const std::string writer = site->storage.replica->standing().writer;
    if (writes || (!writer.empty() && writer != node.address())) {
      if (std::optional<Response> response = errand.try_at(writer)) return std::move(*response);
    }
    if (Steady::now() < deadline && !call.service.registry.stopping) continue;
    throw Problem(Fault::Unavailable, "no_writer", "the site's writer cannot be reached just now; try again");
  }
}

}  // namespace

std::optional<Forwarded> Forwarded::of(const Service& service, Request& received) {
  if (service.registry.node == nullptr) return std::nullopt;
  std::vector<std::string> words = absl::StrSplit(as_absl(received.header(kMarkHeader)), ';');
  if (words.size() != 3 || !same_secret(words[2], signature_for(service, received.method(), received.target(),
                                                                words[0], words[1])))
    return std::nullopt;
  return Forwarded(received, std::move(words[0]), std::move(words[1]));
}

PeerRequest marked_request(const Service& service, const std::string& node, std::string_view method,
                           std::string_view target, std::string_view via, std::string_view peer) {
  const std::string path = as_url_path(target);
  return {std::string(method),
          node + path,
          {{std::string(kMarkHeader),
            fmt::format("{};{};{}", via, peer, signature_for(service, method, path, via, peer))}}};
}

bool is_writer(const Site& site) {
  return site.writes && site.running && (!site.storage.replica || site.storage.replica->term() != 0);
}

Response not_the_writer() {
  return problem_response({Fault::Unavailable, "not_the_writer", "this node is not the site's writer"},
                          kMisdirected);
}

Response on_the_right_node(Call& call, const std::function<Response()>& here) {
  const std::string site = site_concerned(call);
  if (!site.empty() && !follower_serves(*call.route)) return on_writer(call, site, here);
  // A subscriber may come from a node that is further on.
  const std::string_view after =
      call.route->method == kSocket ? call.parameters.one("after").value_or("") : "";
  if (call.site && after.starts_with(call.site->storage.log->id())) await_cursor(call, after);
  return here();
}

void await_cursor(Call& call, std::string_view cursor) {
  const Log& log = *call.site->storage.log;
  const DeltaCursor place = DeltaCursor::parse_ahead(cursor, log, "minCursor");
  SitePtr site = site_with(call, call.site->name, place, uses_index(*call.route));
  if (!site)
    throw Problem(Fault::Unavailable, "behind", "this node has not reached that cursor yet; try again");
  call.site = std::move(site);
  call.refresh_view();
}

void await_site(const Service& service, const std::string& name) {
  Registry& registry = service.registry;
  if (registry.node == nullptr || !is_site_name(name)) return;
  if (!registry.sites.find(name)) registry.node->find_sites();
  for (const auto deadline = Steady::now() + kCursorPatience;
       registry.sites.find(name) == std::optional(SitePtr()) && Steady::now() < deadline &&
       !registry.stopping;)
    std::this_thread::sleep_for(10ms);
}

void await_client(const Service& service, std::string_view client_id) {
  if (service.registry.node == nullptr || same_secret(client_id, client_in(service.admin_token))) return;
  for (const auto deadline = Steady::now() + 300ms; Steady::now() < deadline;
       std::this_thread::sleep_for(5ms)) {
    const SitePtr site = service.find_site(site_in(client_id));
    if (!site || site->writes || site->view.get()->clients().contains(client_id)) return;
  }
}

}  // namespace skua::api

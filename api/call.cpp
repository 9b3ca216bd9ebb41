#include "api/call.hpp"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include "api/console.hpp"
#include "api/operations.hpp"
#include "core/base/secrets.hpp"
#include "core/base/text.hpp"

namespace skua::api {
namespace {

/// Room for the definitions of a whole collection.
constexpr size_t kMaxDocumentBytes = size_t{32} << 20;
/// The most that a parsed document takes for each byte of its text.
constexpr size_t kParsedBytesPerByte = 24;
/// Many of these share one fsync, and none waits behind bulk work.
constexpr size_t kSmallBatchBytes = size_t{16} << 10;

}  // namespace

SitePtr Service::find_site(std::string_view name) const {
  const std::optional<SitePtr> site = registry.sites.find(name);
  if (site && !*site) throw Problem(Fault::Unavailable, "starting", "the site is starting; try again");
  return site.value_or(nullptr);
}

Caller Service::caller_with(std::string_view bearer) const {
  if (same_secret(bearer, admin_token) || is_console_session(*this, bearer)) return {nullptr, scope::kAdmin};
  if (const std::string& token = live.get().metrics_token; !token.empty() && same_secret(bearer, token))
    return {nullptr, kMonitor};
  if (const SitePtr site = find_site(site_in(bearer))) {
    const SiteViewPtr view = site->view.get();
    if (const auto found = view->clients().find(client_in(bearer)); found != view->clients().end()) {
      const Scopes scopes = scopes_of(bearer, found->second, clock(), signing_key);
      if (scopes != 0) return {{view, &found->second}, scopes};
    }
  }
  throw Problem(Fault::Unauthenticated, "unauthenticated", "the token is wrong, has expired or was revoked");
}

std::optional<std::string_view> bearer_in(std::string_view authorization) {
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(as_absl(authorization), kScheme)) return std::nullopt;
  return authorization.substr(
      std::min(authorization.find_first_not_of(' ', kScheme.size()), authorization.size()));
}

const std::string& Call::path(std::string_view placeholder) const {
  return std::ranges::find(placeholders, placeholder, &decltype(placeholders)::value_type::first)->second;
}

void Call::check_site(const std::string& name) const {
  if (caller.client && site_in(caller.client->id) != name) {
    throw Problem(Fault::Forbidden, "forbidden", "the token is for another site");
  }
  if (!service.registry.sites.find(name))
    throw Problem(Fault::NotFound, "unknown_site", fmt::format("there is no site {}", quoted(name)));
}

ItemType Call::item_type() const {
  try {
    return parse_item_type(path("itemType"));
  } catch (const Problem& problem) {
    throw Problem(Fault::NotFound, "unknown_item_type", problem.what(), problem.field());
  }
}

const Json& Call::json() {
  const Limits& limits = service.live.get().limits;
  const auto body =
      service.bodies.read(request, std::min(limits.body_bytes, kMaxDocumentBytes), kParsedBytesPerByte);
  document_room_ = body;
  if (body->empty())
    throw Problem(Fault::Invalid, "empty_body", "the body is empty, and must be a JSON object");
  const Json& root = document_.parse(*body, limits.nesting);
  if (!root.is_object())
    throw invalid("", fmt::format("the body must be a JSON object, not {}", root.kind_name()));
  return root;
}

std::optional<Turnstile::Turn> Call::turn_to_write(std::string_view batch) const {
  if (batch.size() <= kSmallBatchBytes) return std::nullopt;
  return std::optional<Turnstile::Turn>(std::in_place, service.batches, site->name);
}

LiveSnapshotPtr Call::open(const Snapshot& snapshot) const {
  LiveSnapshotPtr live = site->snapshots.find(snapshot.number).value_or(nullptr);
  if (!live) live = site->actor.ask(LoadSnapshot{snapshot.number});
  if (snapshot.state == SnapshotState::Archive) live->last_used = service.clock();
  constexpr Micros kGlance = 20 * kMillisecond;
  for (Micros waited = 0; waited < kPatience; waited += kGlance) {
    if (live->stored.has(0, kGlance)) return live;
    const std::string id = snapshot_id(snapshot.number);
    const auto actor = service.registry.roster.find(site->name + "/snapshot/" + id);
    if (actor && actor->state != protocol::Roster::State::Running && !actor->cause.empty())
      throw Problem(Fault::Unavailable, "loading",
                    fmt::format("the snapshot {} cannot be loaded: {}", id, actor->cause));
  }
  throw Problem(Fault::Unavailable, "loading",
                fmt::format("the snapshot {} is still loading; try again", snapshot_id(snapshot.number)));
}

RegionsPtr Call::regions() const {
  static const RegionsPtr kNone = std::make_shared<Regions>();
  const Snapshot* places = view->active(SnapshotType::Place);
  return places != nullptr ? open(*places)->store.get()->regions() : kNone;
}

void Call::amend(Documents change) {
  site->actor.ask(Amend{std::move(change)});
  refresh_view();
}

size_t Call::page_size(size_t fallback) const {
  return parameters.integer("limit", static_cast<int64_t>(fallback), 1, kMaxPageSize);
}

uint64_t Call::page_start() const {
  return parameters.integer("cursor", 0, 0, std::numeric_limits<int64_t>::max());
}

void write_cursor(JsonWriter& out, std::string_view cursor) {
  out.key("cursor");
  cursor.empty() ? out.null() : out.value(cursor);
}

std::string name_in(const Json& body) {
  const std::string_view name = body.at("name").as_string();
  if (name.empty() || name.size() > kMaxNameBytes) {
    throw invalid("name", fmt::format("'name' must have 1 to {} bytes", kMaxNameBytes));
  }
  return std::string(name);
}

void write_time(JsonWriter& out, std::string_view name, Micros time) {
  time == 0 ? out.key(name).null() : out.member(name, format_time(time));
}

}  // namespace skua::api

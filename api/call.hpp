#pragma once

#include "api/body.hpp"
#include "api/browsers.hpp"
#include "api/claims.hpp"
#include "api/http.hpp"
#include "api/merchandising.hpp"
#include "api/turnstile.hpp"
#include "api/write_gate.hpp"
#include "config/live.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/parameters.hpp"
#include "core/ports/audit_log.hpp"
#include "protocol/site.hpp"

namespace skua::api {

using namespace protocol;

/// How long a request waits for a snapshot to load, or for a sink.
inline constexpr Micros kPatience = 30 * kSecond;

class Channels;
class Router;
struct Console;
struct Operations;
struct Route;
struct Caller;

/// What all requests share.
struct Service {
  /// As at the start. Keys that can be reloaded are read from `live`.
  const config::Settings& settings;
  const config::LiveSettings& live;
  Clock clock;
  Registry& registry;
  std::string admin_token;
  std::string signing_key;
  AuditLog& audit;
  /// Reads the config file again. Throws a Problem, and changes nothing, if it is bad.
  std::function<config::Reloaded()> reload;
  std::shared_ptr<Channels> channels;
  WriteGate gate = {};
  /// Set before the router is made.
  std::shared_ptr<Operations> operations = {};
  Bodies bodies{settings.limits.in_flight_bytes};
  Bodies replies{settings.limits.in_flight_bytes};
  /// For searches and pages; for batches.
  Turnstile reads{settings.at_once, settings.queue_time};
  Turnstile batches{settings.at_once, 10 * settings.queue_time};
  Claims idempotency_keys = {};
  /// By site, so that each change to a mapping gets a version of its own.
  Claims mapping_edits = {};
  Claims replay_edits = {};
  RateLimit rate_limit = {};
  MerchandisingCache merchandising = {};
  std::shared_ptr<Console> console = {};

  /// nullptr if there is none. Throws a Problem (Unavailable) while it is starting.
  SitePtr find_site(std::string_view name) const;
  /// Throws a Problem (Unauthenticated) unless the token or key is good now.
  Caller caller_with(std::string_view bearer) const;
};

struct Caller {
  /// nullptr for the server's admin token.
  std::shared_ptr<const Client> client;
  Scopes scopes = 0;

  /// Empty for the server's admin token.
  std::string_view id() const { return client ? std::string_view(client->id) : std::string_view(); }
  /// Whether it has any of these scopes. `admin` stands for all.
  bool may(Scopes any) const { return (scopes & (any | scope::kAdmin)) != 0; }
};

inline constexpr Scopes kPageScopes = scope::kFind | scope::kSignals;

/// Such a key may stand in a web page, so anyone may have it.
inline bool is_page_key(const Caller& caller) {
  return caller.client && caller.client->long_lived && (caller.scopes & ~kPageScopes) == 0;
}

/// A request that has been routed and authorised.
class Call {
 public:
  Call(const Router& routes, Service& shared, Request& received)
      : router(routes), service(shared), request(received), arrived(shared.clock()) {}

  const Router& router;
  Service& service;
  Request& request;
  const Micros arrived;
  /// nullptr if the address has none.
  const Route* route = nullptr;
  /// What the route's `{placeholders}` matched.
  std::vector<std::pair<std::string_view, std::string>> placeholders;
  Parameters parameters;
  Caller caller;
  /// Whether web pages may call the address, and so read its errors too.
  bool is_for_pages = false;
  /// Set if the route has `{site}`. The view is the site's when the request came.
  SitePtr site;
  SiteViewPtr view;
  /// For a WebSocket whose token came later: the log's last record when the socket was opened.
  std::optional<Sequence> log_end_at_handshake;

  const std::string& path(std::string_view placeholder) const;
  /// Throws a Problem unless there is such a site, and the caller's token is for it.
  void check_site(const std::string& name) const;
  ItemType item_type() const;
  /// The snapshot that holds items of a type: `snapshotId`, or else the active one.
  const Snapshot& holder(ItemType type) const { return view->holder(type, parameters.one("snapshotId")); }

  /// A site with no active snapshot for a type has no such items, so a read finds none.
  bool holds_nothing(ItemType type) const {
    return !parameters.one("snapshotId") && view->active(holder_of(type)) == nullptr;
  }

  /// The body of a request that is not a batch, as a JSON object. It lasts as long as the call.
  const Json& json();

  /// Each waits, and throws a Problem (Overloaded) if no turn comes. A small batch needs none.
  Turnstile::Turn turn_to_read() const { return {service.reads, site->name}; }
  std::optional<Turnstile::Turn> turn_to_write(std::string_view batch) const;

  /// Waits until a snapshot is in memory.
  LiveSnapshotPtr open(const Snapshot& snapshot) const;
  /// Those of the active place snapshot.
  RegionsPtr regions() const;

  /// Logs a change to the site's documents, and takes the view that has it.
  void amend(Documents change);
  void refresh_view() { view = site->view.get(); }

  size_t page_size(size_t fallback = 100) const;
  /// `cursor`, where it is a number. 0 if there is none.
  uint64_t page_start() const;

 private:
  JsonDocument document_;
  std::shared_ptr<const void> document_room_;
};

/// What follows `Bearer`. Empty if the text has no such scheme.
std::optional<std::string_view> bearer_in(std::string_view authorization);

/// Writes a `cursor` member, which is null if it is empty.
void write_cursor(JsonWriter& out, std::string_view cursor);

/// Writes a member, which is null for the time 0.
void write_time(JsonWriter& out, std::string_view name, Micros time);

/// A page of a sorted map, as `{NAME: [...], cursor}`. The cursor is the key at which the next page starts.
template <class Map>
Response page_of(const Call& call, std::string_view name, const Map& map, auto&& write) {
  constexpr bool kNumbered = std::is_integral_v<typename Map::key_type>;
  typename Map::const_iterator entry;
  if constexpr (kNumbered) {
    entry = map.lower_bound(call.page_start());
  } else {
    entry = map.lower_bound(call.parameters.one("cursor").value_or(""));
  }
  JsonWriter out;
  out.begin_object().key(name).begin_array();
  for (size_t room = call.page_size(); entry != map.end() && room > 0; --room, ++entry)
    write(out, entry->first, entry->second);
  out.end_array();
  if constexpr (kNumbered) {
    write_cursor(out, entry == map.end() ? "" : std::to_string(entry->first));
  } else {
    write_cursor(out, entry == map.end() ? std::string_view() : entry->first);
  }
  return {out.end_object().take()};
}

/// `{NAME: value}`.
Response object_with(std::string_view name, const auto& value) {
  JsonWriter out;
  return {out.begin_object().member(name, value).end_object().take()};
}

/// A request's `name` member: 1 to kMaxNameBytes bytes.
std::string name_in(const Json& body);

}  // namespace skua::api

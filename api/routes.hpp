#pragma once

#include "api/call.hpp"

namespace skua::api {

/// In place of scopes: no token is needed; only the server's admin token will do.
inline constexpr Scopes kAnyone = 0;
inline constexpr Scopes kServerAdmin = 128;

/// In place of a method: a WebSocket's handshake, which the handler accepts through a Session.
inline constexpr std::string_view kSocket = "a WebSocket";

struct Route {
  std::string_view method;
  /// A part in braces matches anything. `{site}` must be the caller's site.
  std::string_view pattern;
  /// The caller needs one of these.
  Scopes scopes = scope::kAdmin;
  /// Throws a Problem to refuse the request.
  Response (*handle)(Call&) = nullptr;
  /// Any other is refused. With no list at all, the handler checks them.
  std::optional<std::vector<std::string_view>> parameters = std::vector<std::string_view>();
};

using Routes = std::vector<Route>;
using Accepts = std::vector<std::string_view>;

Routes alert_routes();
Routes audit_routes();
Routes auth_routes();
Routes batch_routes();
Routes collection_routes();
Routes control_routes();
Routes dataflow_routes();
Routes delta_routes();
Routes feed_routes();
Routes failure_routes();
Routes find_routes();
Routes ingest_routes();
Routes ingest_socket_routes();
Routes job_routes();
Routes mapping_routes();
Routes mapping_preview_routes();
Routes merchandising_routes();
Routes partner_routes();
Routes rehearsal_routes();
Routes signal_routes();
Routes replay_routes();
Routes sink_routes();
Routes site_routes();
Routes snapshot_routes();
Routes view_routes();

/// The number of the field set that has these properties. Throws a Problem if one is not defined.
FieldSetNo intern_fields(const Call& call, const Schema& schema, const std::vector<std::string>& names);

// What the replies about a batch share: its `counts` member, and one of its errors.

void write_counts(JsonWriter& out, const Counts& counts, std::string_view name = "counts");
void write_error(JsonWriter& out, const Rejection& error);

/// Waits up to kPatience until Find, or each sink, has a snapshot's records up to `through`, but not for one
/// that is paused or down. Returns those that lack them.
std::vector<std::string> await_sinks(const Call& call, LiveSnapshot& live, Sequence through, bool only_find);

}  // namespace skua::api

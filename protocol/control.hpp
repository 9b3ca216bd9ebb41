#pragma once

#include <optional>
#include <string>
#include <variant>

#include "core/base/json.hpp"
#include "core/base/parameters.hpp"

// What an operator can tell a server. The command line builds these, and the control socket reads them from
// JSON. Each is carried out as the request that `request_for` gives, so there is one handler for all three.

namespace skua::protocol::control {

inline constexpr std::string_view kAddress = "/control/v1";

/// The supervision tree, or a list of sinks or jobs. With no site, the whole server's.
struct List {
  enum class Of : uint8_t { Actors, Sinks, Jobs };
  Of of = Of::Actors;
  std::optional<std::string> site = {};
};

/// The last two are for sinks only.
enum class Action : uint8_t { Pause, Resume, Restart, Verify, Resync };
std::string_view name_of(Action action);

/// The name is the one in the tree, which starts with the site's.
struct ActOnActor {
  Action action = Action::Pause;
  std::string actor;
};
struct ActOnSink {
  Action action = Action::Pause;
  std::string site;
  std::string sink;
};
/// Answers when the job is done.
struct RunJob {
  std::string site;
  std::string job;
};
/// With no level, it only asks.
struct SetLogLevel {
  std::optional<std::string> level;
};
struct ReloadConfig {};
/// Refuses new writes, and answers once the sinks have everything or the time is up.
struct BeginDrain {
  std::optional<int64_t> wait_seconds;
};
struct EndDrain {};
/// Only a server started with --ephemeral takes a time or a length of time. With neither, it only asks.
struct SetClock {
  std::optional<std::string> now;
  std::optional<std::string> advance;
};
/// Newest first. With no site, the whole server's.
struct ReadAudit {
  std::optional<std::string> site;
  std::optional<int64_t> limit;
  std::optional<std::string> cursor;
};

/// Any route under kAddress.
struct Request {
  std::string method;
  /// Escaped, and with its query if `query` is empty.
  std::string path;
  Parameters query = {};
  std::string body = {};
};

using Message = std::variant<List, ActOnActor, ActOnSink, RunJob, SetLogLevel, ReloadConfig, BeginDrain,
                             EndDrain, SetClock, ReadAudit, Request>;

/// Reads `{type, ...}` or `{method, path, body}`. Throws a Problem (Invalid) that names the member at fault.
Message parse_message(const Json& message);
/// Throws a Problem (Invalid) if a name in it could be no site's, sink's or job's.
Request request_for(const Message& message);

}  // namespace skua::protocol::control

#include "protocol/control.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/json_writer.hpp"
#include "core/base/problem.hpp"
#include "core/site/site_view.hpp"

namespace skua::protocol::control {
namespace {

constexpr std::array<std::string_view, 5> kActions{"pause", "resume", "restart", "verify", "resync"};
constexpr std::array<std::string_view, 3> kLists{"actors", "sinks", "jobs"};

std::optional<std::string> text_in(const Json& message, std::string_view name) {
  const Json* member = message.optional(name);
  return member != nullptr ? std::optional<std::string>(member->as_string()) : std::nullopt;
}

std::optional<int64_t> number_in(const Json& message, std::string_view name) {
  const Json* member = message.optional(name);
  return member != nullptr ? std::optional(member->as_integer()) : std::nullopt;
}

Message parse_request(const Json& message) {
  message.allow_only({"id", "method", "path", "body"});
  Request request{std::string(message.string_or("method", "GET")),
                  std::string(message.at("path").as_string())};
  if (const Json* body = message.optional("body")) request.body = JsonWriter().value(*body).take();
  if (request.path.starts_with(fmt::format("{}/", kAddress))) return request;
  throw invalid("path", fmt::format("'path' must start with {}/", kAddress));
}

Message parse_action(const Json& message, Action action, const std::string& site) {
  if (message.optional("actor") != nullptr) {
    message.allow_only({"id", "type", "actor"});
    return ActOnActor{action, std::string(message.at("actor").as_string())};
  }
  message.allow_only({"id", "type", "site", "sink"});
  return ActOnSink{action, site, std::string(message.at("sink").as_string())};
}

/// A part of a path, which then needs no escaping.
std::string_view checked(std::string_view what, std::string_view name) {
  const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-'; };
  if (!name.empty() && std::ranges::all_of(name, is_plain)) return name;
  throw invalid(what, fmt::format("{} cannot name a {}", quoted(name), what));
}

std::string path_to(const std::optional<std::string>& site, std::string_view rest) {
  return site ? fmt::format("{}/{}/{}", kAddress, checked("site", *site), rest)
              : fmt::format("{}/{}", kAddress, rest);
}

std::string body_with(std::string_view name, std::string_view text) {
  return JsonWriter().begin_object().member(name, text).end_object().take();
}

struct Translator {
  Request operator()(const List& list) const {
    const bool needs_site = list.of != List::Of::Actors && !list.site;
    return {"GET", path_to(needs_site ? std::string(kDefaultSite) : list.site,
                           kLists.at(static_cast<size_t>(list.of)))};
  }
  Request operator()(const ActOnActor& act) const {
    if (act.action > Action::Restart)
      throw invalid("actor", fmt::format("{} is for a sink, not an actor", name_of(act.action)));
    const std::string site = act.actor.substr(0, act.actor.find('/'));
    return {"POST",
            path_to(site, fmt::format("actors/{}", name_of(act.action))),
            {},
            body_with("name", act.actor)};
  }
  Request operator()(const ActOnSink& act) const {
    return {"POST",
            path_to(act.site, fmt::format("sinks/{}/{}", checked("sink", act.sink), name_of(act.action)))};
  }
  Request operator()(const RunJob& run) const {
    return {"POST", path_to(run.site, fmt::format("jobs/{}/run", checked("job", run.job)))};
  }
  Request operator()(const SetLogLevel& set) const {
    return {set.level ? "PUT" : "GET",
            path_to({}, "log-level"),
            {},
            set.level ? body_with("level", *set.level) : ""};
  }
  Request operator()(const ReloadConfig& /*reload*/) const { return {"POST", path_to({}, "reload")}; }
  Request operator()(const BeginDrain& drain) const {
    Request request{"POST", path_to({}, "drain")};
    if (drain.wait_seconds) request.query.add("wait", std::to_string(*drain.wait_seconds));
    return request;
  }
  Request operator()(const EndDrain& /*end*/) const { return {"DELETE", path_to({}, "drain")}; }
  Request operator()(const SetClock& set) const {
    if (!set.now && !set.advance) return {"GET", path_to({}, "clock")};
    JsonWriter body;
    body.begin_object();
    if (set.now) body.member("now", *set.now);
    if (set.advance) body.member("advance", *set.advance);
    return {"PUT", path_to({}, "clock"), {}, body.end_object().take()};
  }
  Request operator()(const ReadAudit& read) const {
    Request request{"GET", path_to(read.site, "audit")};
    if (read.limit) request.query.add("limit", std::to_string(*read.limit));
    if (read.cursor) request.query.add("cursor", *read.cursor);
    return request;
  }
  Request operator()(const Request& request) const { return request; }
};

}  // namespace

std::string_view name_of(Action action) { return kActions.at(static_cast<size_t>(action)); }

Message parse_message(const Json& message) {
  if (message.as_object().optional("path") != nullptr) return parse_request(message);
  const std::string_view type = message.at("type").as_string();
  const std::optional<std::string> site = text_in(message, "site");
  const std::string site_or_default = site.value_or(std::string(kDefaultSite));
  if (const auto* action = std::ranges::find(kActions, type); action != kActions.end())
    return parse_action(message, static_cast<Action>(action - kActions.begin()), site_or_default);
  if (const auto* list = std::ranges::find(kLists, type); list != kLists.end()) {
    message.allow_only({"id", "type", "site"});
    return List{static_cast<List::Of>(list - kLists.begin()), site};
  }
  if (type == "run") {
    message.allow_only({"id", "type", "site", "job"});
    return RunJob{site_or_default, std::string(message.at("job").as_string())};
  }
  if (type == "log-level") {
    message.allow_only({"id", "type", "level"});
    return SetLogLevel{text_in(message, "level")};
  }
  if (type == "drain") {
    message.allow_only({"id", "type", "wait"});
    return BeginDrain{number_in(message, "wait")};
  }
  if (type == "clock") {
    message.allow_only({"id", "type", "now", "advance"});
    return SetClock{text_in(message, "now"), text_in(message, "advance")};
  }
  if (type == "audit") {
    message.allow_only({"id", "type", "site", "limit", "cursor"});
    return ReadAudit{site, number_in(message, "limit"), text_in(message, "cursor")};
  }
  if (type != "reload" && type != "undrain") {
    throw invalid(
        "type",
        fmt::format(
            "{} is not a control message: {}, {}, run, log-level, reload, drain, undrain, clock, audit",
            quoted(type), fmt::join(kLists, ", "), fmt::join(kActions, ", ")));
  }
  message.allow_only({"id", "type"});
  return type == "reload" ? Message(ReloadConfig()) : Message(EndDrain());
}

Request request_for(const Message& message) { return std::visit(Translator(), message); }

}  // namespace skua::protocol::control

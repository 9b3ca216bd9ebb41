
#include "api/routes.hpp"

namespace skua::api {
namespace {

/// These routes take `{name}` in place of `{site}`, so that they answer for a site that cannot start.
const std::string& site_name(const Call& call) {
  const std::string& name = call.path("name");
  call.check_site(name);
  return name;
}

void write_alert(JsonWriter& out, const Call& call, const Alert& alert) {
  const Trouble& trouble = alert.trouble;
  out.begin_object().member("id", alert.id).member("state", alert.is_firing() ? "firing" : "resolved");
  out.member("kind", trouble.topic.kind).member("subject", trouble.topic.subject);
  out.member("summary", trouble.summary).member("message", trouble.message);
  out.member("started", format_time(alert.started));
  if (!alert.is_firing()) out.member("resolved", format_time(alert.resolved));
  out.key("undelivered").begin_array();
  for (const Channel channel : kChannels) {
    if (call.service.live.get().alerts.has(channel) && alert.is_owed(channel)) out.value(name_of(channel));
  }
  out.end_array().end_object();
}

/// Writes `channels`, with what `error_of` gives for each one that is set up.
void write_channels(JsonWriter& out, const AlertSettings& settings, auto&& error_of) {
  out.key("channels").begin_array();
  for (const Channel channel : kChannels) {
    if (!settings.has(channel)) continue;
    out.begin_object().member("name", name_of(channel));
    if (const std::optional<std::string> error = error_of(channel)) out.member("error", *error);
    out.end_object();
  }
  out.end_array();
}

Response list_alerts(Call& call) {
  const std::string& site = site_name(call);
  const Registry& registry = call.service.registry;
  if (!registry.alert_books.find(site)) registry.alerts.ask(Inspect{site});
  const std::shared_ptr<const AlertBook> book = registry.alert_books.find(site).value();
  const std::string_view state = call.parameters.choice("state", {"all", "firing", "resolved"});
  const uint64_t first = call.page_start();
  size_t room = call.page_size();

  JsonWriter out;
  out.begin_object().key("alerts").begin_array();
  std::string cursor;
  for (const auto& [id, alert] : book->alerts()) {
    if ((first != 0 && id > first) || state == (alert.is_firing() ? "resolved" : "firing")) continue;
    if (room-- == 0) {
      cursor = std::to_string(id);
      break;
    }
    write_alert(out, call, alert);
  }
  write_cursor(out.end_array(), cursor);
  write_channels(out, call.service.live.get().alerts,
                 [&](Channel channel) { return registry.delivery_errors.find(channel); });
  return {out.end_object().take()};
}

Response test_channels(Call& call) {
  const std::string& site = site_name(call);
  const AlertSettings& settings = call.service.live.get().alerts;
  if (std::ranges::none_of(kChannels, [&](Channel channel) { return settings.has(channel); })) {
    throw Problem(
        Fault::Conflict, "no_channel",
        "the config has neither 'alerts.slack_webhook' nor 'alerts.smtp', so alerts are only listed");
  }
  JsonWriter out;
  write_channels(out.begin_object(), settings, [&](Channel channel) -> std::optional<std::string> {
    try {
      call.service.registry.alerts.ask(TestChannel{site, channel});
      return std::nullopt;
    } catch (const Problem& problem) {
      return problem.what();
    }
  });
  return {out.end_object().take()};
}

}  // namespace

Routes alert_routes() {
  return {{"GET", "/alerts/v1/{name}", scope::kAdmin, list_alerts, Accepts{"state", "limit", "cursor"}},
          {"POST", "/alerts/v1/{name}/test", kServerAdmin, test_channels}};
}

}  // namespace skua::api

#include "cli/watching.hpp"

#include <fmt/format.h>

#include "cli/terminal.hpp"
#include "core/base/limits.hpp"

namespace skua::cli {
namespace {

const Parameters kOnePage{{"limit", std::to_string(kMaxPageSize)}};

/// Returns whether no channel has an error.
bool report_errors(const Json& channels) {
  bool all_work = true;
  for (const Json& channel : channels) {
    const Json* error = channel.optional("error");
    if (error == nullptr) continue;
    print_remark(fmt::format("skua: cannot send by {}: {}", channel.at("name").text, error->text));
    all_work = false;
  }
  return all_work;
}

}  // namespace

void list_jobs(const CommonOptions& common) {
  Client client;
  const JsonDocument reply = client.get(Site(client, common.target.site).path("control", {"jobs"}), kOnePage);
  if (common.json) return print_json(reply.root());
  print_rows(reply.root().at("jobs"),
             {"name", "state", "everySeconds", "nextRun", "lastSuccess", "failures"});
}

void show_job(const CommonOptions& common, const std::string& job) {
  Client client;
  const JsonDocument reply = client.get(Site(client, common.target.site).path("control", {"jobs", job}));
  if (common.json) return print_json(reply.root());
  const Json& history = reply.root().at("history");
  if (history.empty()) return print_line("It has not run yet");
  print_rows(history, {"run", "trigger", "state", "started", "millis", "message"});
}

void run_job(const CommonOptions& common, const std::string& job) {
  Client client;
  const JsonDocument reply =
      client.post(Site(client, common.target.site).path("control", {"jobs", job, "run"}));
  common.json ? print_json(reply.root()) : print_line(reply.root().at("message").text);
}

void show_cluster(const CommonOptions& common) {
  const JsonDocument document = Client().get("/cluster/v1");
  const Json& reply = document.root();
  if (common.json) return print_json(reply);
  print_line(fmt::format("{}, with the role {}", reply.at("advertise").text, reply.at("role").text));
  print_rows(reply.at("sites"), {"site", "role", "writer", "lagRecords", "lagMillis", "error"});
}

void list_alerts(const CommonOptions& common, bool all) {
  Client client;
  Parameters query = kOnePage;
  if (!all) query.add("state", "firing");
  const JsonDocument document = client.get(Site(client, common.target.site).path("alerts"), query);
  const Json& reply = document.root();
  if (common.json) return print_json(reply);
  report_errors(reply.at("channels"));
  if (reply.at("alerts").empty()) return print_line(all ? "No alerts" : "No alert is firing");
  // A table would cut the message, which is the part that says why.
  for (const Json& alert : reply.at("alerts")) {
    print_line(fmt::format("{} {} since {}: {}", alert.at("id").text, alert.at("state").text,
                           alert.string_or("resolved", alert.at("started").text), alert.at("summary").text));
    print_line("  " + plain_text(&alert.at("message")));
  }
}

bool test_alerts(const CommonOptions& common) {
  Client client;
  const JsonDocument reply = client.post(Site(client, common.target.site).path("alerts", {"test"}));
  const Json& channels = reply.root().at("channels");
  if (common.json) print_json(reply.root());
  for (const Json& channel : channels) {
    if (!common.json && channel.optional("error") == nullptr)
      print_line("Sent by " + plain_text(&channel.at("name")));
  }
  return report_errors(channels);
}

}  // namespace skua::cli

#include "cli/batches.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "cli/terminal.hpp"
#include "core/base/json_writer.hpp"

namespace skua::cli {
namespace {

using namespace std::chrono_literals;

std::string path_of(const CommonOptions& common, std::initializer_list<std::string_view> parts = {}) {
  return loader::site_path("batches", common.target.site, parts);
}

Parameters with(Parameters first, const Parameters& more) {
  for (const auto& [name, value] : more.pairs()) first.add(name, value);
  return first;
}

std::string number_in(const Json& object, std::string_view name) {
  return grouped(object.at(name).as_integer());
}

/// "price:wrong_type", as --reason takes it.
std::string reason_of(const Json& cause) {
  const std::string_view property = cause.string_or("property", "");
  return fmt::format("{}{}{}", property, property.empty() ? "" : ":", cause.at("code").text);
}

std::string main_reason(const Json& reasons) {
  if (reasons.empty()) return {};
  return reason_of(*reasons.begin()) +
         (reasons.size() > 1 ? fmt::format(" and {} more", reasons.size() - 1) : "");
}

std::string outcome_of(const Json& counts) {
  return fmt::format("{} changed, {} unchanged, {} stale", number_in(counts, "changed"),
                     number_in(counts, "unchanged"), number_in(counts, "stale"));
}

void print_reasons(const Json& reasons) {
  if (reasons.empty()) return;
  Table table({"REASON", "RECORDS"});
  for (const Json& reason : reasons) table.add({reason_of(reason), number_in(reason, "count")});
  table.print();
}

void remark_on_cursor(const Json& reply) {
  if (const Json* cursor = reply.optional("cursor"))
    print_remark(fmt::format("For more: --cursor {}", cursor->text));
}

void print_replay(const CommonOptions& common, const Json& replay) {
  if (common.json) return print_json(replay);
  const Json& counts = replay.at("counts");
  const bool is_dry_run = replay.at("dryRun").as_boolean();
  print_line(fmt::format("{} {} is {}: {} of {} records; {}, {} failed again",
                         is_dry_run ? "Dry run" : "Replay", replay.at("id").text, replay.at("state").text,
                         number_in(counts, "received"), number_in(replay, "total"), outcome_of(counts),
                         number_in(counts, "rejected")));
  if (const Json* error = replay.optional("error")) print_line(error->text);
  print_reasons(replay.at("reasons"));
  if (const Json& errors = replay.at("errors"); !errors.empty())
    print_line(fmt::format("The first: {}", (*errors.begin()).at("message").text));
}

std::string replay_request(const CommonOptions& common, const BatchOptions& options) {
  JsonWriter out;
  out.begin_object().member("dryRun", options.dry_run).key("filter").begin_object();
  for (const auto& [name, value] : options.filter.pairs()) out.member(name, value);
  out.end_object();
  if (!options.ids.empty()) out.key("batches").array(options.ids);
  if (options.mapping) out.member("mapping", *options.mapping);
  if (options.rate) out.member("rate", *options.rate);
  if (!common.target.snapshot.empty()) out.member("snapshotId", common.target.snapshot);
  return out.end_object().take();
}

/// Follows a replay until it no longer runs.
JsonDocument await_replay(Client& client, const std::string& path) {
  ProgressBar bar("Replaying");
  std::string told;
  for (auto pause = 10ms;; pause = std::min(pause * 2, 250ms)) {
    JsonDocument document = client.get(path);
    const Json& replay = document.root();
    if (replay.at("state").text != "running") return document;
    if (const std::string error(replay.string_or("error", ""));
        std::exchange(told, error) != error && !error.empty()) {
      bar.wipe();
      print_remark("Waiting to try again: " + error);
    }
    bar.reach(replay.at("counts").at("received").as_integer(), replay.at("total").as_integer());
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace

void list_batches(const CommonOptions& common, const BatchOptions& options) {
  const JsonDocument document = Client().get(path_of(common), with(options.filter, options.paging));
  const Json& reply = document.root();
  if (common.json) return print_json(reply);
  if (reply.at("batches").empty()) return print_remark("No batches match.");
  Table table({"TRACKING ID", "TIME", "TYPE", "CLIENT", "STATUS", "RECEIVED", "FAILED", "REASON"});
  for (const Json& batch : reply.at("batches")) {
    std::vector<std::string> cells;
    for (const char* name : {"trackingId", "time", "itemType", "client", "status"})
      cells.push_back(plain_text(batch.find(name)));
    cells.insert(cells.end(), {number_in(batch.at("counts"), "received"), number_in(batch, "failed"),
                               main_reason(batch.at("reasons"))});
    table.add(std::move(cells));
  }
  table.print();
  remark_on_cursor(reply);
}

void list_causes(const CommonOptions& common, const BatchOptions& options) {
  const JsonDocument document =
      Client().get(path_of(common, {"causes"}), with(options.filter, options.paging));
  const Json& reply = document.root();
  if (common.json) return print_json(reply);
  if (reply.at("causes").empty()) return print_remark("No failed records match.");
  Table table({"REASON", "RECORDS", "BATCHES", "SINCE", "EXAMPLE"});
  for (const Json& cause : reply.at("causes")) {
    table.add({reason_of(cause), number_in(cause, "count"), number_in(cause, "batches"),
               plain_text(cause.find("since")), plain_text(cause.find("message"))});
  }
  table.print();
  remark_on_cursor(reply);
}

void show_batch(const CommonOptions& common, const BatchOptions& options) {
  const JsonDocument document = Client().get(path_of(common, {options.ids.at(0)}));
  const Json& batch = document.root();
  if (common.json) return print_json(batch);
  Table table;
  for (const char* name :
       {"trackingId", "time", "client", "method", "itemType", "snapshotId", "mapping", "status"}) {
    if (const Json* value = batch.optional(name)) table.add({name, plain_text(value)});
  }
  const Json& counts = batch.at("counts");
  table.add({"received", fmt::format("{}: {}, {} rejected", number_in(counts, "received"), outcome_of(counts),
                                     number_in(counts, "rejected"))});
  if (batch.find("status") == nullptr) return table.print();
  table.add(
      {"replayed", number_in(batch.at("replayed"), "received") + ": " + outcome_of(batch.at("replayed"))});
  table.add({"discarded", number_in(batch, "discarded")});
  table.add({"still failed", number_in(batch, "failed")});
  table.print();
  print_reasons(batch.at("reasons"));
}

void download_batches(const CommonOptions& common, const BatchOptions& options) {
  Client client;
  if (options.ids.empty()) client.download({"GET", path_of(common, {"failed"}), options.filter}, print_lines);
  for (const std::string& id : options.ids)
    client.download({"GET", path_of(common, {id, "failed"}), options.filter}, print_lines);
}

void discard_batches(const CommonOptions& common, const BatchOptions& options) {
  if (options.ids.empty() && options.filter.pairs().empty() && !options.all)
    throw invalid("all", "name batches, give a filter, or pass --all");
  const Parameters query = with(options.filter, {{"dryRun", options.dry_run ? "true" : "false"}});
  Client client;
  // A wrong id must stop it before anything has gone.
  for (const std::string& id : options.ids) client.get(path_of(common, {id}));
  int64_t records = 0;
  int64_t batches = 0;
  const auto discard = [&](const Request& request) {
    const JsonDocument reply = client.send(request);
    records += reply.root().at("discarded").as_integer();
    batches += reply.root().at("batches").as_integer();
  };
  if (options.ids.empty()) discard({"DELETE", path_of(common), with(query, {{"all", "true"}})});
  for (const std::string& id : options.ids) discard({"DELETE", path_of(common, {id}), query});
  print_line(common.json ? fmt::format(R"({{"discarded":{},"batches":{}}})", records, batches)
                         : fmt::format("{} records: {}, from batches: {}",
                                       options.dry_run ? "Would discard" : "Discarded", grouped(records),
                                       grouped(batches)));
}

bool replay_batches(const CommonOptions& common, const BatchOptions& options) {
  Client client;
  const JsonDocument begun = client.post(path_of(common, {"replays"}), replay_request(common, options));
  if (options.detach) {
    print_replay(common, begun.root());
    return true;
  }
  const std::string_view id = begun.root().at("id").text;
  if (!common.json)
    print_remark(fmt::format("Replay {0} runs on the server; `skua batches pause {0}` stops it.", id));
  const JsonDocument ended = await_replay(client, path_of(common, {"replays", id}));
  const Json& replay = ended.root();
  print_replay(common, replay);
  return replay.at("state").text == "done" && replay.at("counts").at("rejected").as_integer() == 0;
}

void show_replays(const CommonOptions& common, const BatchOptions& options) {
  Client client;
  if (!options.ids.empty())
    return print_replay(common, client.get(path_of(common, {"replays", options.ids[0]})).root());
  const JsonDocument document = client.get(path_of(common, {"replays"}), {{"limit", "1000"}});
  if (common.json) return print_json(document.root());
  Table table({"ID", "STATE", "CREATED", "DRY RUN", "MAPPING", "TAKEN", "OF", "FAILED AGAIN"});
  for (const Json& replay : document.root().at("replays")) {
    table.add({plain_text(replay.find("id")), plain_text(replay.find("state")),
               plain_text(replay.find("created")), replay.at("dryRun").as_boolean() ? "yes" : "",
               plain_text(replay.find("mapping")), number_in(replay.at("counts"), "received"),
               number_in(replay, "total"), number_in(replay.at("counts"), "rejected")});
  }
  table.print();
}

void act_on_replay(const CommonOptions& common, const BatchOptions& options, std::string_view action) {
  Client client;
  const std::string& id = options.ids.at(0);
  if (options.rate)
    client.send(
        {"PATCH", path_of(common, {"replays", id}), {}, fmt::format(R"({{"rate":{}}})", *options.rate)});
  print_replay(common, client.post(path_of(common, {"replays", id, action})).root());
}

}  // namespace skua::cli

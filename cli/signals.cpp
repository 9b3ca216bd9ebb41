#include "cli/signals.hpp"

#include <fmt/format.h>

#include "cli/import_report.hpp"
#include "cli/with_file.hpp"
#include "loader/plain_import.hpp"

namespace skua::cli {

bool import_signals(const CommonOptions& common, const SignalOptions& options) {
  const auto began = std::chrono::steady_clock::now();
  Client client;
  Request request{"POST", Site(client, common.target.site).path("signals", {})};
  request.once_only = true;
  if (!options.mapping.empty()) request.query.add("mapping", options.mapping);
  ImportReport report(common.json, false, "signal");
  loader::Outcome outcome;
  for (const std::string& file : options.files) {
    // So the rows that were imported before add nothing, even if they have no ids.
    const std::string seed = std::filesystem::path(file).filename();
    try {
      loader::PlainOutcome loaded =
          loader::load_plain(client, request, {{file}}, options.reading, report, 0, seed);
      for (loader::Rejection& rejection : loaded.tally.rejections) rejection.file += outcome.files.size();
      outcome.files.insert(outcome.files.end(), loaded.files.begin(), loaded.files.end());
      outcome.tally.add(std::move(loaded.tally));
    } catch (const Problem& problem) {
      if (outcome.files.empty()) throw;
      outcome.stopped_by = problem;
      break;
    }
  }
  return report.finish(outcome,
                       std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
}

void show_signal_storage(const CommonOptions& common) {
  Client client;
  const JsonDocument reply = client.get(Site(client, common.target.site).path("signals", {}));
  if (common.json) return print_json(reply.root());
  Table table({"table", "place", "rows", "files", "bytes"});
  table.add({"signals", "log", grouped(reply.root().at("buffered").as_integer()), "", ""});
  for (const char* name : {"signals", "catalog"}) {
    for (const Json& place : reply.root().at(name)) {
      const auto figure = [&](std::string_view member) { return grouped(place.at(member).as_integer()); };
      table.add({name, std::string(place.key), figure("rows"), figure("files"), figure("bytes")});
    }
  }
  table.print();
}

void signal_schema(const CommonOptions& common, const SignalOptions& options) {
  Client client;
  Request request{"GET", Site(client, common.target.site).path("signals", {"schema"})};
  std::string text;
  if (!options.schema_file.empty()) {
    text = text_in_file(options.schema_file);
    request.method = "PUT";
    request.body = text;
  }
  const JsonDocument reply = client.send(request);
  if (common.json) return print_json(reply.root());
  Table table({"column", "type", "required", "default", "also from"});
  for (const Json& field : reply.root().at("fields")) {
    std::vector<std::string_view> sources;
    for (const Json& rule : reply.root().at("mapping")) {
      if (rule.text == field.key) sources.push_back(rule.key);
    }
    table.add({std::string(field.key), plain_text(field.find("type")),
               field.boolean_or("required", false) ? "yes" : "", plain_text(field.find("default")),
               fmt::format("{}", fmt::join(sources, ", "))});
  }
  table.print();
}

void erase_signals(const CommonOptions& common, const SignalOptions& options) {
  Client client;
  const Site site(client, common.target.site);
  const JsonDocument reply =
      client.send({"DELETE", site.path("signals", {options.is_session ? "sessions" : "users", options.id})});
  if (common.json) return print_json(reply.root());
  print_line(fmt::format("Signals erased: {}. Failed records erased: {}",
                         grouped(reply.root().at("erased").as_integer()),
                         grouped(reply.root().at("failedRecords").as_integer())));
}

}  // namespace skua::cli

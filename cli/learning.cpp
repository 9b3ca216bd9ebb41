#include "cli/learning.hpp"

#include <fmt/format.h>

#include "cli/terminal.hpp"
#include "cli/with_file.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/problem.hpp"
#include "core/base/text.hpp"

namespace skua::cli {
namespace {

std::string percentages(const Json* estimate, std::string_view sign) {
  if (estimate == nullptr) return {};
  const auto percent = [&](std::string_view name) {
    return fmt::format(fmt::runtime(fmt::format("{{:{}.1f}}", sign)), 100 * estimate->at(name).as_double());
  };
  return fmt::format("{}% ({} to {})", percent("value"), percent("low"), percent("high"));
}

}  // namespace

void run_sql(const CommonOptions& common, const LearningOptions& options) {
  const std::string sql = options.sql == "-" ? text_in_file("-") : options.sql;
  if (!is_utf8(sql)) throw invalid("sql", "the SQL is not in UTF-8");
  Client client;
  const Site site(client, common.target.site);
  JsonWriter body;
  body.begin_object().member("sql", sql);
  if (!options.schedule.empty()) body.member("schedule", options.schedule);
  const std::string text = body.end_object().take();
  if (!options.job.empty()) {
    const JsonDocument job = client.send({"PUT", site.path("signals", {"jobs", options.job}), {}, text});
    return common.json ? print_json(job.root()) : print_members(job.root());
  }

  const JsonDocument reply = client.post(site.path("signals", {"sql"}), text);
  if (common.json) return print_json(reply.root());
  // As a row, the headings keep a column that has only nulls.
  Table table;
  table.add(reply.root().at("columns").as_strings());
  for (const Json& row : reply.root().at("rows")) {
    std::vector<std::string> cells;
    for (const Json& value : row) cells.push_back(plain_text(&value));
    table.add(std::move(cells));
  }
  table.print();
}

void show_report(const CommonOptions& common, const LearningOptions& options) {
  Client client;
  const JsonDocument document = client.get(
      Site(client, common.target.site).path("signals", {"reports", options.name}), options.parameters);
  const Json& reply = document.root();
  if (common.json) return print_json(reply);
  if (reply.at("rows").empty())
    return print_remark(
        fmt::format("No such searches from {} to {}", reply.at("from").text, reply.at("to").text));
  Table table({"EXPERIMENT", "VARIANT", "QUERY", "SEARCHES", "SHOPPERS", "NO RESULTS", "CLICKED", "CHANGE",
               "CONVERTED", "CHANGE"});
  for (const Json& row : reply.at("rows")) {
    std::vector<std::string> cells;
    for (const char* name : {"experiment", "variant", "query", "searches", "shoppers", "noResults"})
      cells.push_back(plain_text(row.find(name)));
    for (const std::string name : {"clickRate", "conversionRate"}) {
      cells.push_back(percentages(row.find(name), ""));
      cells.push_back(percentages(row.find(name + "Change"), "+"));
    }
    table.add(std::move(cells));
  }
  table.print();
}

void show_recommendations(const CommonOptions& common, const LearningOptions& options) {
  const bool is_trending = options.name == "trending";
  if (is_trending != options.words.empty())
    throw invalid("", is_trending ? "trending takes nothing after it"
                                  : fmt::format("which {}? Give it last", options.name));
  Parameters parameters = options.parameters;
  if (!is_trending)
    parameters.add(options.name == "item" ? "id" : options.name,
                   fmt::to_string(fmt::join(options.words, " ")));
  Client client;
  const JsonDocument document =
      client.get(Site(client, common.target.site)
                     .path("recommend", {is_trending ? "trending" : "items-for-" + options.name}),
                 parameters);
  const Json& reply = document.root();
  if (common.json) return print_json(reply);
  if (reply.at("items").empty()) return print_remark("There is nothing to recommend yet");
  if (!is_trending && reply.at("source").text == "trending")
    print_remark(fmt::format("Nothing goes with this {} yet, so these are trending", options.name));
  Table table({"ID", "SCORE"});
  for (const Json& item : reply.at("items"))
    table.add({std::string(item.at("id").text), fmt::format("{:.4g}", item.at("score").as_double())});
  table.print();
}

}  // namespace skua::cli

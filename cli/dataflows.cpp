#include "cli/dataflows.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "cli/terminal.hpp"

namespace skua::cli {
namespace {

constexpr size_t kShownErrors = 20;

/// Sends a request about one dataflow, and prints the reply as JSON or with `print`.
JsonDocument ask(const CommonOptions& common, const DataflowOptions& options, Request request,
                 const std::function<void(const Json&)>& print) {
  Client client;
  request.path = Site(client, common.target.site).path("dataflows", {options.name}) + request.path;
  JsonDocument reply = client.send(request);
  common.json ? print_json(reply.root()) : print(reply.root());
  return reply;
}

void print_errors(const Json& run) {
  size_t shown = 0;
  for (const Json& error : run.at("errors")) {
    if (++shown > kShownErrors) break;
    const Json* line = error.optional("line");
    print_remark(line == nullptr ? std::string(error.at("message").text)
                                 : fmt::format("{}: line {}: {}", error.at("file").text, line->text,
                                               error.at("message").text));
  }
}

std::string definition_of(const CommonOptions& common, const DataflowOptions& options) {
  JsonWriter out;
  const bool is_address = options.source.find("://") != std::string::npos;
  out.begin_object().member(
      "source",
      is_address ? options.source : std::filesystem::absolute(options.source).lexically_normal().string());
  out.key("include").array(options.include).key("target");
  if (options.signals) {
    out.value("signals");
  } else {
    out.begin_object().member("itemType", common.target.type).member("method", options.method);
    out.member("sync", options.sync).member("force", options.force).end_object();
  }
  out.member("mapping", options.mapping);
  if (!options.every.empty()) out.member("schedule", options.every);
  if (!options.settle.empty()) out.member("settle", options.settle);
  if (options.max_files) out.member("maxFiles", *options.max_files);
  options.file.write(out.key("options"));
  return out.end_object().take();
}

}  // namespace

void list_dataflows(const CommonOptions& common) {
  Client client;
  const JsonDocument reply = client.get(Site(client, common.target.site).path("dataflows"));
  if (common.json) return print_json(reply.root());
  Table table({"NAME", "STATE", "EVERY", "TARGET", "SOURCE", "LAST RUN"});
  for (const Json& flow : reply.root().at("dataflows")) {
    const auto inner = [&](std::string_view outer, std::string_view name) {
      const Json* object = flow.find(outer);
      return plain_text(object != nullptr && object->is_object() ? object->find(name) : object);
    };
    table.add({plain_text(flow.find("name")), plain_text(flow.find("state")), inner("schedule", "every"),
               inner("target", "itemType"), plain_text(flow.find("source")), inner("lastRun", "message")});
  }
  table.print();
}

void put_dataflow(const CommonOptions& common, const DataflowOptions& options) {
  ask(common, options, {"PUT", "", {}, definition_of(common, options)}, [&](const Json& flow) {
    print_line(fmt::format("The dataflow {} reads {} {}. `skua dataflow runs {}` shows how it goes",
                           options.name, flow.at("source").text,
                           options.every.empty() ? "once" : "now and every " + options.every, options.name));
  });
}

void show_dataflow(const CommonOptions& common, const DataflowOptions& options) {
  ask(common, options, {"GET", ""}, print_members);
}

void list_dataflow_runs(const CommonOptions& common, const DataflowOptions& options) {
  ask(common, options, {"GET", "/runs"}, [](const Json& reply) {
    const Json& runs = reply.at("runs");
    if (runs.empty()) return print_line("It has not run yet");
    const std::vector<std::string> names{"run", "state", "started", "millis", "message"};
    Table table(names);
    for (const Json& run : runs) table.add(run, names);
    table.print();
    print_errors(*runs.begin());
  });
}

void list_dataflow_files(const CommonOptions& common, const DataflowOptions& options) {
  Client client;
  Table table({"FILE", "STATE", "RUN", "RECORDS", "REJECTED", "ERROR"});
  JsonWriter out;
  out.begin_object().key("files").begin_array();
  client.for_each(Site(client, common.target.site).path("dataflows", {options.name, "files"}),
                  {{"state", options.only_failed ? "failed" : "all"}}, "files", [&](const Json& file) {
                    if (common.json) return void(out.value(file));
                    const Json& counts = file.at("counts");
                    table.add({plain_text(file.find("file")), plain_text(file.find("state")),
                               plain_text(file.find("run")), plain_text(counts.find("received")),
                               plain_text(counts.find("rejected")), plain_text(file.find("error"))});
                  });
  common.json ? print_line(out.end_array().end_object().take()) : table.print();
}

bool run_dataflow(const CommonOptions& common, const DataflowOptions& options) {
  const JsonDocument reply = ask(common, options, {"POST", "/runs"}, [](const Json& run) {
    print_errors(run);
    print_line(run.at("message").text);
  });
  const Json& run = reply.root();
  return run.at("state").text == "succeeded" && run.at("counts").at("rejected").as_integer() == 0;
}

void delete_dataflow(const CommonOptions& common, const DataflowOptions& options) {
  ask(common, options, {"DELETE", ""}, [&](const Json&) {
    print_line(fmt::format("Deleted the dataflow {}. Its files, and what it wrote, stay", options.name));
  });
}

}  // namespace skua::cli

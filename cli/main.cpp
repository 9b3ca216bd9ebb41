// The command line. This is the one file that includes CLI11, which is slow to compile.

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "adapters/duckdb/child.hpp"
#include "cli/batches.hpp"
#include "cli/commands.hpp"
#include "cli/dataflows.hpp"
#include "cli/export.hpp"
#include "cli/learning.hpp"
#include "cli/mappings.hpp"
#include "cli/operating.hpp"
#include "cli/partners.hpp"
#include "cli/pull/pull.hpp"
#include "cli/serve.hpp"
#include "cli/signals.hpp"
#include "cli/terminal.hpp"
#include "cli/watching.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/text.hpp"

namespace skua::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

/// Reading a mapped file past its new end raises SIGBUS.
void on_file_shrunk(int /*signal*/) {
  constexpr std::string_view kMessage =
      "\nskua: a file shrank while it was being read, and the import stopped\n";
  std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(kFailed);
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "skua " SKUA_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer("SKUA_URL and SKUA_TOKEN name the server. Without them, the commands use the local one.");
    add_serve();
    add_import();
    add_export();
    add_dataflow();
    add_find();
    add_view();
    add_signals();
    add_learning();
    add_status();
    add_property();
    add_snapshot();
    add_mapping();
    add_batches();
    add_tail();
    add_control();
    add_partners();
    add_feed();
    add_jobs();
    add_alerts();
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& answer) {
      return app_.exit(answer);
    } catch (const CLI::ParseError& error) {
      print_remark(std::string("skua: ") + error.what() + ". See --help");
      return kBadUsage;
    }
    if (!chosen_) {
      std::cerr << app_.help();
      return kBadUsage;
    }
    try {
      chosen_();
    } catch (const Explained& problem) {
      report(problem.code(), problem.what());
      for (const std::string& line : problem.lines) print_remark(line);
    } catch (const Problem& problem) {
      report(problem.code(), problem.what());
    } catch (const std::exception& error) {
      report("internal", error.what());
    }
    return status_;
  }

 private:
  void report(std::string_view code, const std::string& message) {
    status_ = kFailed;
    print_remark("skua: " + message);
    if (!common_.json || code == "output") return;
    JsonWriter out;
    out.begin_object()
        .key("error")
        .begin_object()
        .member("code", code)
        .member("message", repair_utf8(message));
    print_line(out.end_object().end_object().take());
  }

  /// CLI11 calls back from the innermost command outwards, so a group's own action is its default.
  CLI::App& add_command(CLI::App& parent, const std::string& name, const std::string& about,
                        std::function<void()> action) {
    return *parent.add_subcommand(name, about)->callback([this, action = std::move(action)] {
      if (!chosen_) chosen_ = action;
    });
  }

  CLI::App& add_client(CLI::App& parent, const std::string& name, const std::string& about,
                       std::function<void()> action) {
    CLI::App& command = add_command(parent, name, about, std::move(action));
    command.add_option("--site", common_.target.site, "The site")->capture_default_str();
    command.add_flag("--json", common_.json, "Print JSON, for scripts");
    return command;
  }

  void add_target(CLI::App& command, const std::string& type_option = "--type") {
    command.add_option(type_option, common_.target.type, "product, category, content or region")
        ->capture_default_str();
    command.add_option("--snapshot", common_.target.snapshot, "A snapshot's id, in place of the active one");
  }

  /// An option whose values go to the server as they are.
  static void pass_on(CLI::App& command, Parameters& parameters, const std::string& names,
                      const std::string& parameter, const std::string& about) {
    command.add_option(names, about)
        ->take_all()
        ->type_name("TEXT")
        ->each([&parameters, parameter](const std::string& value) { parameters.add(parameter, value); });
  }

  void add_serve() {
    CLI::App& command = add_command(app_, "serve", "Run the server", [this] { serve(serve_); });
    command.add_option("--data", serve_.data_folder, "The data folder");
    command.add_option("--listen", serve_.listen, "HOST:PORT; port 0 picks a free one");
    command.add_option("--config", serve_.config_file, "A YAML config file");
  }

  /// Returns --region-column.
  static CLI::Option* add_file_options(CLI::App& command, importing::FileOptions& file) {
    command.add_option("--id", file.id_column, "The column that identifies an item");
    command.add_option("--map", file.renames, "COLUMN=PROPERTY; COLUMN= leaves it out")
        ->allow_extra_args(false);
    command.add_option("--records", file.records, "The member of a JSON object that holds the records");
    command.add_option("--encoding", file.encoding, "Such as windows-1252, if it is not found rightly");
    command.add_option("--delimiter", file.delimiter, "One character, or tab");
    command.add_option("--sheet", file.sheet, "The worksheet that holds the items");
    command.add_option("--decimal-mark", file.decimal_mark, "Whether 1,234 is 1234 (point) or 1.234 (comma)")
        ->check(CLI::IsMember({"point", "comma", ".", ","}));
    command
        .add_option("--date-order", file.date_order, "Whether 03/04/2027 is in April (dmy) or March (mdy)")
        ->check(CLI::IsMember({"dmy", "mdy"}));
    command.add_option("--list-separator", file.list_separator,
                       "The character between the values in a cell, or none");
    return command.add_option("--region-column", file.region_column,
                              "Each row changes an offer of the store in this column");
  }

  void add_dataflow() {
    const auto list = [this] { list_dataflows(common_); };
    CLI::App& group =
        *add_client(app_, "dataflow", "Read the files in a folder or a bucket, on a schedule", list)
             .alias("dataflows")
             ->require_subcommand(0, 1);
    add_client(group, "list", "List the dataflows", list);
    const auto add = [&](const std::string& name, const std::string& about, auto action) -> CLI::App& {
      CLI::App& command = add_client(group, name, about, [this, action] { action(common_, dataflow_); });
      command.add_option("NAME", dataflow_.name)->required();
      return command;
    };
    CLI::App& set = *add("set", "Create a dataflow, or replace its definition", put_dataflow).alias("create");
    set.add_option("SOURCE", dataflow_.source,
                   "A folder on the server, s3://BUCKET/PREFIX or gs://BUCKET/PREFIX")
        ->required();
    set.add_option("--every", dataflow_.every, "Such as 15m; without it, it runs once");
    set.add_option("--mapping", dataflow_.mapping, "A mapping that each record goes through");
    CLI::Option* type = set.add_option("--type", common_.target.type, "product, category, content or region")
                            ->capture_default_str();
    CLI::Option* method = set.add_option("--method", dataflow_.method,
                                         "PUT, PATCH or DELETE; by default it replaces the files' columns");
    CLI::Option* sync = set.add_flag("--sync", dataflow_.sync, "Delete the items that new files do not have");
    set.add_flag("--force", dataflow_.force, "Let --sync delete more than the server's guard allows")
        ->needs(sync);
    set.add_flag("--signals", dataflow_.signals, "The files hold signals")->excludes(type, method, sync);
    set.add_option("--include", dataflow_.include, "Only files such as '*.csv'; repeatable")
        ->allow_extra_args(false);
    set.add_option("--max-files", dataflow_.max_files, "In one run");
    set.add_option("--settle", dataflow_.settle, "How long a file must have stayed as it is, such as 30s");
    add_file_options(set, dataflow_.file);
    add("show", "Show a dataflow", show_dataflow);
    add("runs", "Show its last runs", list_dataflow_runs);
    add("files", "Show what became of each file", list_dataflow_files)
        .add_flag("--failed", dataflow_.only_failed, "Only those that failed");
    add("run", "Run it now, and wait", [this](const auto&... options) {
      if (!run_dataflow(options...)) status_ = kFailed;
    });
    add("delete", "Delete it, with its memory of files and runs", delete_dataflow);
  }

  void add_import() {
    CLI::App& command = add_client(app_, "import", "Make files searchable", [this] {
      std::signal(SIGBUS, on_file_shrunk);
      if (!import_files(common_, import_)) status_ = kFailed;
    });
    add_target(command);
    command
        .add_option("FILE", import_.files,
                    "CSV, JSON, Excel, Parquet or a feed, plain or compressed; - is standard input")
        ->required();
    CLI::Option* region = add_file_options(command, import_.file);
    command.add_option("--mapping", import_.mapping,
                       "Pass each record through this mapping: NAME or NAME@VERSION");
    CLI::Option* sync =
        command.add_flag("--sync", import_.sync, "Delete the items that the files do not have");
    command.add_flag("--force", import_.force, "Let --sync delete more than the server's guard allows")
        ->needs(sync);
    CLI::Option* replace = command.add_flag("--replace", import_.replace,
                                            "Also clear properties that the file has no column for");
    command.add_flag("--patch", import_.patch, "Change only the values given, and create no items")
        ->excludes(replace);
    region->excludes(sync, replace);
    command.add_flag("--dry-run", import_.dry_run,
                     "Show the choices and what would change, and write nothing");
  }

  void add_export() {
    CLI::App& command =
        add_client(app_, "export", "Write a snapshot to a file", [this] { export_items(common_, export_); });
    add_target(command);
    command.add_option("FILE,-o,--output", export_.file, "With none, or -, standard output");
    command.add_option("--format", export_.format, "jsonl, csv or parquet; by default the file's ending");
  }

  void add_find() {
    CLI::App& command = add_client(app_, "find", "Search", [this] { find(common_, find_); });
    add_target(command);
    command.add_option("WORD", find_.words, "What to search for; with none, everything matches");
    pass_on(command, find_.parameters, "--filter", "filter",
            "Such as brand:Sony or 'price:[10 TO *]'; repeatable");
    pass_on(command, find_.parameters, "--facet", "facet", "A property to count the values of; repeatable");
    pass_on(command, find_.parameters, "--sort", "sort", "Such as 'price asc'");
    pass_on(command, find_.parameters, "--rows", "rows", "How many to show");
    pass_on(command, find_.parameters, "--start", "start", "How many to skip");
    pass_on(command, find_.parameters, "--cursor", "cursor", "From the last page's --json");
    pass_on(command, find_.parameters, "--fields,--fl", "fl",
            "The properties to show, such as id,name,price");
    pass_on(command, find_.parameters, "--region", "region", "Use this region's prices and stock");
    pass_on(command, find_.parameters, "--lang", "lang", "Use this language's texts");
    pass_on(command, find_.parameters, "--match", "match", "'all' never drops a word");
  }

  void add_view() {
    CLI::App& command = add_client(app_, "view", "Show an item as it is stored, or list items",
                                   [this] { view(common_, view_); });
    add_target(command);
    CLI::Option* item = command.add_option("ITEM", view_.item, "ID, or TYPE and ID")->expected(1, 2);
    command.add_flag("--history", view_.history, "Show the item's changes")->needs(item);
    CLI::Option* count = command.add_flag("--count", view_.count, "Count the items")->excludes(item);
    command.add_flag("--ids", view_.ids, "List only ids")->excludes(item, count);
    CLI::Option* all =
        command.add_flag("--all", view_.all, "Print every item, as JSON Lines")->excludes(item, count);
    command.add_option("--limit", view_.limit, "How many to list")->capture_default_str()->excludes(all);
    command.add_option("--cursor", view_.cursor, "Where the last list ended")->excludes(all);
  }

  void add_signals() {
    CLI::App& group = add_client(app_, "signals", "Show, import, define and erase shoppers' signals",
                                 [this] { show_signal_storage(common_); });
    CLI::App& history = add_client(group, "import", "Bring in signals from files", [this] {
      std::signal(SIGBUS, on_file_shrunk);
      if (!import_signals(common_, signals_)) status_ = kFailed;
    });
    history
        .add_option("FILE", signals_.files,
                    "JSON Lines, CSV or Parquet, plain or compressed; - is standard input")
        ->required();
    history.add_option("--mapping", signals_.mapping, "A mapping that reshapes each row");
    history.add_option("--encoding", signals_.reading.encoding,
                       "Such as windows-1252, if it is not found rightly");
    history.add_option("--delimiter", signals_.reading.delimiter, "One character, or tab");
    add_client(group, "schema", "Show the columns, or add to them", [this] {
      signal_schema(common_, signals_);
    }).add_option("FILE", signals_.schema_file, "YAML or JSON; - is standard input");
    CLI::App& erase = add_client(group, "erase", "Remove a user's signals, and what was learned from them",
                                 [this] { erase_signals(common_, signals_); });
    erase.add_option("ID", signals_.id, "The user_id")->required();
    erase.add_flag("--session", signals_.is_session, "The id is a session's");
  }

  void add_learning() {
    CLI::App& sql = add_client(app_, "sql", "Query signals and the catalog's history",
                               [this] { run_sql(common_, learning_); });
    sql.add_option("SQL", learning_.sql, "One SELECT; - is standard input")->required();
    CLI::Option* job = sql.add_option("--job", learning_.job, "Keep it as a job, with a table of this name");
    sql.add_option("--schedule", learning_.schedule, "How often the job runs, such as 1h")->needs(job);

    Parameters& passed = learning_.parameters;
    CLI::App& report =
        add_client(app_, "report", "Show how searches went", [this] { show_report(common_, learning_); });
    report.add_option("REPORT", learning_.name, "top-queries, no-results, no-clicks or rates")->required();
    pass_on(report, passed, "--from", "from", "A date or time in UTC; by default 30 days before --to");
    pass_on(report, passed, "--to", "to", "Just after the last search; by default the end of today");
    pass_on(report, passed, "--limit", "limit", "How many queries to show");
    pass_on(report, passed, "--by", "by", "'variant' splits it by experiment and variant");
    pass_on(report, passed, "--experiment", "experiment", "Only this experiment, by variant");
    pass_on(report, passed, "--baseline", "baseline", "The variant that the others are compared with");

    CLI::App& recommend = add_client(app_, "recommend", "Show recommendations",
                                     [this] { show_recommendations(common_, learning_); });
    recommend.add_option("FOR", learning_.name)
        ->required()
        ->check(CLI::IsMember({"query", "item", "user", "trending"}));
    recommend.add_option("WORD", learning_.words, "The query, the item's id or the user's id");
    pass_on(recommend, passed, "--rows", "rows", "How many to show");
    pass_on(recommend, passed, "--region", "region", "Only what is available there");
    pass_on(recommend, passed, "--filter", "filter", "As for find; repeatable");
    pass_on(recommend, passed, "--together", "together", "For an item: viewed, bought or any");
  }

  void add_status() {
    add_client(app_, "status", "Show the site's state, or how far a batch has come", [this] {
      status(common_, tracking_id_);
    }).add_option("TRACKING_ID", tracking_id_, "From the reply to a write");
  }

  void add_property() {
    using Action = void (*)(const CommonOptions&, const PropertyOptions&);
    const auto add = [this](CLI::App& parent, const std::string& name, const std::string& about,
                            Action action) -> CLI::App& {
      CLI::App& command = add_client(parent, name, about, [this, action] { action(common_, property_); });
      add_target(command, "--item-type");
      command.add_option("--collection", property_.collection,
                         "A collection's id, in place of the snapshot's");
      return command;
    };
    CLI::App& group =
        *add(app_, "property", "List and define properties", list_properties).require_subcommand(0, 1);
    add(group, "list", "List the definitions", list_properties);
    add(group, "show", "Show a definition", show_property).add_option("NAME", property_.name)->required();
    add_definition(add(group, "set",
                       "Add or change a definition; a published one, by rebuilding the snapshot",
                       set_property));
    add(group, "remove", "Remove a definition that is not published", remove_property)
        .add_option("NAME", property_.name)
        ->required();

    add_client(group, "collections", "List the collections of definitions",
               [this] { list_collections(common_); });
    CLI::App& create = add_client(group, "create-collection", "Start a collection",
                                  [this] { create_collection(common_, property_); });
    create.add_option("NAME", property_.name)->required();
    create.add_option("--item-type", common_.target.type, "product, category, content or region")
        ->capture_default_str();
    create.add_option("--from", property_.collection, "A collection to copy");
    add_client(group, "publish", "Publish a collection, so that snapshots can use it",
               [this] { publish_collection(common_, property_); })
        .add_option("COLLECTION", property_.collection)
        ->required();
  }

  void add_definition(CLI::App& command) {
    command.alias("add");
    command.add_option("NAME", property_.name)->required();
    command.add_option("--type", property_.type, "string, integer, decimal, boolean, datetime, geo or json");
    command.add_option("--default", property_.default_value, "The value of items that are put without one");
    command.add_option("--weight", property_.weight, "How much a match counts in a search");
    const auto add_switch = [&](auto& flags, const std::string& name, const std::string& about) {
      command.add_flag_function(
          "--" + name + ",!--no-" + name, [&flags, name](int64_t sum) { flags.emplace_back(name, sum > 0); },
          about);
    };
    add_switch(property_.flags, "list", "It holds several values");
    add_switch(property_.flags, "required", "Every item must have it");
    add_switch(property_.flags, "public", "Find keys and partners see it");
    add_switch(property_.find_flags, "searchable", "Searches match its words");
    add_switch(property_.find_flags, "filterable", "Searches can filter by it");
    add_switch(property_.find_flags, "facetable", "Searches can count its values");
    add_switch(property_.find_flags, "sortable", "Searches can sort by it");
    add_switch(property_.find_flags, "storable", "Searches return it");
  }

  void add_snapshot() {
    const auto list = [this] { list_snapshots(common_); };
    CLI::App& group =
        *add_client(app_, "snapshot", "List, build and switch snapshots", list).require_subcommand(0, 1);
    add_client(group, "list", "List the snapshots", list);

    CLI::App& create =
        add_client(group, "create", "Start a snapshot", [this] { create_snapshot(common_, snapshot_); });
    create.add_option("NAME", snapshot_.subject)->required();
    create.add_option("--type", snapshot_.type, "product or place")->capture_default_str();
    create.add_option("--from", snapshot_.from, "A snapshot whose items to copy");
    create
        .add_option("--collection", snapshot_.collections,
                    "A collection to use in place of the active snapshot's; repeatable")
        ->allow_extra_args(false);

    const auto add = [&](const std::string& action, const std::string& about) -> CLI::App& {
      CLI::App& command =
          add_client(group, action, about, [this, action] { act_on_snapshot(common_, snapshot_, action); });
      command.add_option("ID", snapshot_.subject)->required();
      return command;
    };
    const std::string force = "Even if the site would lose more items than the server's guard allows";
    add("show", "Show a snapshot");
    add("complete", "Say that it is loaded, so that it is indexed");
    CLI::App& activate = add("activate", "Make it the live one; for an archived one, that is a rollback");
    activate.add_flag("--force", snapshot_.force, force);
    activate.add_flag("--dry-run", snapshot_.dry_run, "Count what would change, and change nothing");
    activate.add_flag("--no-carry", snapshot_.no_carry, "Leave behind the live writes that it has missed");
    CLI::App& diff = add_client(group, "diff", "Show what turns one snapshot into another",
                                [this] { diff_snapshots(common_, snapshot_); });
    diff.add_option("A", snapshot_.subject)->required();
    diff.add_option("B", snapshot_.other)->required();
    diff.add_option("--limit", snapshot_.limit, "How many differences to show; 0 is all")
        ->capture_default_str();
    add("archive", "Stop all writes to it").add_flag("--force", snapshot_.force, force);
    add("delete", "Delete one that is not active");
  }

  void add_batches() {
    const auto add =
        [this](CLI::App& parent, const std::string& name, const std::string& about,
               const std::function<void(const CommonOptions&, const BatchOptions&)>& action) -> CLI::App& {
      return add_client(parent, name, about, [this, action] { action(common_, batches_); });
    };
    const auto filtered = [this](CLI::App& command) -> CLI::App& {
      pass_on(command, batches_.filter, "--from", "from", "Batches that came at this time or later");
      pass_on(command, batches_.filter, "--to", "to", "Batches that came before this time");
      pass_on(command, batches_.filter, "--client", "client", "A client's id, or admin");
      pass_on(command, batches_.filter, "--type", "itemType", "An item type, or signals");
      pass_on(command, batches_.filter, "--reason", "reason",
              "CODE or PROPERTY:CODE, as in price:wrong_type");
      pass_on(command, batches_.filter, "--property", "property", "The property at fault");
      return command;
    };
    const auto paged = [this](CLI::App& command) -> CLI::App& {
      pass_on(command, batches_.paging, "--limit", "limit", "How many to list");
      pass_on(command, batches_.paging, "--cursor", "cursor", "Where the last page ended");
      return command;
    };
    const auto chosen = [&](CLI::App& command) -> CLI::App& {
      filtered(command).add_option("TRACKING_ID", batches_.ids, "With none, all that match");
      return command;
    };
    CLI::App& group = *add(app_, "batches", "List, download and replay failed records", list_batches)
                           .require_subcommand(0, 1);
    for (CLI::App* list : {&group, &add(group, "list", "List batches with failed records", list_batches)})
      pass_on(paged(filtered(*list)), batches_.paging, "--status", "status", "failed, settled or all");
    paged(filtered(add(group, "causes", "Count failed records by cause", list_causes)));
    add(group, "show", "Show a batch, and what became of it", show_batch)
        .add_option("TRACKING_ID", batches_.ids)
        ->required()
        ->expected(1);
    chosen(add(group, "download", "Print failed records as JSON Lines", download_batches));
    CLI::App& discard = chosen(add(group, "discard", "Drop failed records for good", discard_batches));
    discard.add_flag("--all", batches_.all, "Every failed record of the site");
    CLI::App& replay = chosen(add_client(group, "replay", "Send failed records in again", [this] {
      if (!replay_batches(common_, batches_)) status_ = kFailed;
    }));
    replay.add_option("--mapping", batches_.mapping, "NAME or NAME@VERSION, in place of each batch's own");
    replay.add_option("--snapshot", common_.target.snapshot, "A snapshot's id, in place of each batch's own");
    replay.add_flag("--detach", batches_.detach, "Do not wait for the end");
    for (CLI::App* command : {&discard, &replay})
      command->add_flag("--dry-run", batches_.dry_run, "Only count what would happen");
    add(group, "replays", "List replays, or show one", show_replays)
        .add_option("REPLAY", batches_.ids)
        ->expected(1);
    for (const auto& [action, about] : {std::pair{"pause", "Pause a replay"},
                                        {"resume", "Go on with a replay"},
                                        {"cancel", "End a replay"}}) {
      add(group, action, about,
          [name = action](const auto& common, const auto& options) { act_on_replay(common, options, name); })
          .add_option("REPLAY", batches_.ids)
          ->required()
          ->expected(1);
    }
    for (CLI::App* command : {&replay, group.get_subcommand("resume")})
      command->add_option("--rate", batches_.rate, "At most this many records a second; 0 for no limit");
  }

  void add_jobs() {
    const auto list = [this] { list_jobs(common_); };
    CLI::App& group = *add_client(app_, "jobs", "List and run scheduled jobs", list).require_subcommand(0, 1);
    add_client(group, "list", "List the jobs", list);
    const auto add = [&](const std::string& name, const std::string& about, auto action) {
      add_client(group, name, about, [this, action] { action(common_, job_); })
          .add_option("JOB", job_)
          ->required();
    };
    add("show", "Show a job's last runs", show_job);
    add("run", "Run a job now, and wait until it is done", run_job);
  }

  void add_alerts() {
    CLI::App& group =
        add_client(app_, "alerts", "List alerts", [this] { list_alerts(common_, all_alerts_); });
    group.require_subcommand(0, 1)->add_flag("--all", all_alerts_, "Also those that are resolved");
    add_client(group, "test", "Send a test message by each channel", [this] {
      if (!test_alerts(common_)) status_ = kFailed;
    });
  }

  void add_mapping() {
    const auto add = [this](CLI::App& parent, const std::string& name, const std::string& about,
                            void (*action)(const CommonOptions&, const MappingOptions&)) -> CLI::App& {
      return add_client(parent, name, about, [this, action] { action(common_, mapping_); });
    };
    const auto named = [this](CLI::App& command) -> CLI::App& {
      command.add_option("NAME", mapping_.name)->required();
      return command;
    };
    CLI::App& group =
        *add(app_, "mapping", "Manage and try mappings", list_mappings).require_subcommand(0, 1);
    add(group, "list", "List the mappings", list_mappings);
    named(add(group, "show", "Show the rules of NAME or NAME@VERSION", show_mapping));
    named(add(group, "versions", "List a mapping's versions", list_mapping_versions));
    named(add(group, "set", "Store a mapping's next version", set_mapping))
        .add_option("FILE", mapping_.file, "Its definition, in JSON; - is standard input")
        ->required();
    named(add(group, "delete", "Delete a mapping, with all its versions", delete_mapping));

    CLI::App& preview =
        add_client(group, "preview", "Show failed records before and after a mapping", [this] {
          if (!preview_mapping(common_, mapping_)) status_ = kFailed;
        });
    preview.add_option("NAME", mapping_.name, "A stored mapping, as NAME or NAME@VERSION");
    preview.add_option("--file", mapping_.file, "A definition, in place of a stored mapping");
    CLI::Option* records =
        preview.add_option("--records", mapping_.records_file, "JSON records, in place of failed ones");
    preview
        .add_option("--type", common_.target.type,
                    "What they are: product, category, content, region or signals")
        ->needs(records);
    preview.add_flag("--patch", mapping_.patch, "They are patches")->needs(records);
    preview.add_option("--batch", mapping_.batches, "Only this tracking id; repeatable")
        ->allow_extra_args(false)
        ->excludes(records);
    preview.add_option("--property", mapping_.property, "Only those that failed on this property")
        ->excludes(records);
    preview.add_option("--code", mapping_.code, "Only those that failed with this code")->excludes(records);
    preview.add_option("--limit", mapping_.limit, "How many records")->capture_default_str();

    CLI::App& eval =
        add_command(group, "eval", "Print an expression's value", [this] { evaluate_expression(mapping_); });
    eval.add_option("EXPRESSION", mapping_.expression)->required();
    eval.add_option("RECORD", mapping_.record, "A JSON object for it to read");
  }

  void add_tail() {
    CLI::App& command =
        add_client(app_, "tail", "Print deltas as they happen", [this] { tail(common_, tail_); });
    command.add_option("--after", tail_.after, "A cursor, now or oldest")->capture_default_str();
    pass_on(command, tail_.filters, "--type", "itemType", "Only this item type; repeatable");
    pass_on(command, tail_.filters, "--category", "category",
            "Only in this category or below it; repeatable");
    pass_on(command, tail_.filters, "--property", "property", "Only changes to this property; repeatable");
    pass_on(command, tail_.filters, "--snapshot", "snapshotId",
            "A snapshot's id, in place of the site's stream");
    command.add_flag("--once", tail_.once, "Stop at the end of the stream");
    command.add_option("--count", tail_.count, "Stop after this many deltas")->check(CLI::PositiveNumber);
  }

  void add_partners() {
    const auto list = [this] { list_partners(common_); };
    CLI::App& group = *add_client(app_, "partner", "Add and manage the partners who get feeds", list)
                           .require_subcommand(0, 1);
    add_client(group, "list", "List the partners", list);
    add_entitlement(add_client(group, "add", "Add a partner, and print its credentials and example calls",
                               [this] { add_partner(common_, partner_); }));
    add_entitlement(add_client(group, "set",
                               "Change a partner; a list that is given replaces the old, and '' empties it",
                               [this] { set_partner(common_, partner_); }));
    const auto add = [&](const std::string& action, const std::string& about) {
      add_client(group, action, about, [this, action] { act_on_partner(common_, partner_.name, action); })
          .add_option("NAME", partner_.name)
          ->required();
    };
    add("show", "Show a partner");
    add("fetches", "Show what it has fetched");
    add("checks", "Show the quality checks of its feeds");
    add("rotate", "Give it a new secret; the old one ends at once");
    add("suspend", "Refuse its calls until it is resumed");
    add("resume", "End a suspension");
    add("remove", "Remove it, with its credentials");
  }

  void add_entitlement(CLI::App& command) {
    command.add_option("NAME", partner_.name)->required();
    const auto add_list = [&](const std::string& names, const std::string& member, const std::string& about) {
      command.add_option(names)
          ->description(about + "; repeatable")
          ->take_all()
          ->type_name("TEXT")
          ->each([this, member](const std::string& value) { partner_.lists[member].push_back(value); });
    };
    add_list("--category,--categories", "categories", "An id or a path, with all below it, or '*' for all");
    add_list("--item,--items", "items", "An item that it sees in any category");
    add_list("--exclude,--exclude-items", "excludeItems", "An item that it never sees");
    add_list("--region,--regions", "regions", "A region whose prices it gets; at first '*', which is all");
    add_list("--property,--properties", "properties", "A private property that it sees");
    command.add_option("--format", partner_.format, "jsonl, csv, parquet or merchant");
    command.add_option("--rate", partner_.requests_per_second, "Requests a second; 0 is no limit");
  }

  void add_feed() {
    CLI::App& group = *app_.add_subcommand("feed", "The partner's side of a feed")->require_subcommand(1);
    CLI::App& command =
        add_client(group, "pull", "Bring a local copy up to date", [this] { pull_feed(common_, pull_); });
    command.add_option("DIR", pull_.folder, "The folder of the copy")->required();
    command.add_option("--client-id", pull_.client_id, "The partner's id, which also names the site")
        ->envname("SKUA_CLIENT_ID");
    command.add_option("--client-secret", pull_.client_secret, "Its secret; the variable hides it from ps")
        ->envname("SKUA_CLIENT_SECRET");
    command.add_option("--category", pull_.category, "Only this category and those below it");
    command.add_option("--every", pull_.every, "Go on, and pull again after this long, such as 15m");
    command.add_flag("--files-only", pull_.files_only, "Download the files, and do not apply the deltas");
  }

  void add_control() {
    namespace control = protocol::control;
    using Make = std::function<control::Message()>;
    const auto add = [this](CLI::App& parent, const std::string& name, const std::string& about,
                            const Make& make) -> CLI::App& {
      CLI::App& command = add_command(parent, name, about, [this, make] {
        if (!send_control(common_, make())) status_ = kFailed;
      });
      command.add_option("--site", control_.site, "The site");
      command.add_flag("--json", common_.json, "Print JSON, for scripts");
      return command;
    };
    const auto site = [this] { return control_.site.value_or(common_.target.site); };
    const auto list = [this](control::List::Of of) {
      return [=, this] { return control::List{of, control_.site}; };
    };
    CLI::App& group = *add(app_, "control", "Watch and steer the server", list(control::List::Of::Actors))
                           .require_subcommand(0, 1);
    add(group, "actors", "Show the tree of actors", list(control::List::Of::Actors));
    add(group, "sinks", "Show each sink's state and lag", list(control::List::Of::Sinks));
    add(group, "jobs", "Show the scheduled jobs", list(control::List::Of::Jobs));

    const auto add_action = [&](control::Action action, const std::string& about) {
      add(group, std::string(name_of(action)), about,
          [=, this]() -> control::Message {
            // Only a site's own actor has no slash in its name.
            const std::string& name = control_.name;
            if (name.find('/') != std::string::npos || name == site())
              return control::ActOnActor{action, name};
            return control::ActOnSink{action, site(), name};
          })
          .add_option("NAME", control_.name, "A sink, such as find, or an actor's name in the tree")
          ->required();
    };
    add_action(control::Action::Pause, "Pause a sink or an actor");
    add_action(control::Action::Resume, "Resume a sink or an actor");
    add_action(control::Action::Restart, "Restart a sink or an actor");
    add_action(control::Action::Verify, "Compare a sink with the store");
    add_action(control::Action::Resync, "Mend a sink from the store");
    add(group, "run", "Run a job now", [=, this] { return control::RunJob{site(), control_.name}; })
        .add_option("JOB", control_.name)
        ->required();
    add(group, "log-level", "Show or set the log level", [this] {
      return control::SetLogLevel{control_.text};
    }).add_option("LEVEL", control_.text, "debug, info, warn or error");
    add(group, "reload", "Read the config file again", [] { return control::ReloadConfig(); });
    add(group, "drain", "Refuse writes, and wait until the sinks have everything", [this] {
      return control::BeginDrain{control_.number};
    }).add_option("--wait", control_.number, "For at most this many seconds; 60 by default");
    add(group, "undrain", "Take writes again", [] { return control::EndDrain(); });
    CLI::App& audit = add(group, "audit", "Show who did what, newest first", [this] {
      return control::ReadAudit{control_.site, control_.number, control_.text};
    });
    audit.add_option("--limit", control_.number, "How many to show; 100 by default");
    audit.add_option("--cursor", control_.text, "Where the last list ended");
  }

  CLI::App app_{"Skua, a streaming product catalog", "skua"};
  std::function<void()> chosen_;
  int status_ = 0;
  CommonOptions common_;
  ServeOptions serve_;
  ImportOptions import_;
  ExportOptions export_;
  DataflowOptions dataflow_;
  FindOptions find_;
  ViewOptions view_;
  LearningOptions learning_;
  SignalOptions signals_;
  std::string tracking_id_;
  PropertyOptions property_;
  SnapshotOptions snapshot_;
  MappingOptions mapping_;
  BatchOptions batches_;
  TailOptions tail_;
  PartnerOptions partner_;
  PullOptions pull_;
  struct {
    std::optional<std::string> site;
    std::string name;
    std::optional<std::string> text;
    std::optional<int64_t> number;
  } control_;
  std::string job_;
  bool all_alerts_ = false;
};

}  // namespace
}  // namespace skua::cli

int main(int argc, char** argv) {
  if (argc == 2 && argv[1] == skua::duckdb::kChildArgument) return skua::duckdb::child_main();
  return skua::cli::CommandLine().run(argc, argv);
}

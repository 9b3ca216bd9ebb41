#include "cli/commands/all.hpp"
#include "cli/dataflows.hpp"
#include "cli/export.hpp"

namespace skua::cli {
namespace {

/// Returns --region-column.
Option add_file_options(Command command, importing::FileOptions& file) {
  command.option("--id", file.id_column, "The column that identifies an item");
  command.option("--map", file.renames, "COLUMN=PROPERTY; COLUMN= leaves it out");
  command.option("--records", file.records, "The member of a JSON object that holds the records");
  command.option("--encoding", file.encoding, "Such as windows-1252, if it is not found rightly");
  command.option("--delimiter", file.delimiter, "One character, or tab");
  command.option("--sheet", file.sheet, "The worksheet that holds the items");
  command.option("--decimal-mark", file.decimal_mark, "Whether 1,234 is 1234 (point) or 1.234 (comma)")
      .one_of({"point", "comma", ".", ","});
  command.option("--date-order", file.date_order, "Whether 03/04/2027 is in April (dmy) or March (mdy)")
      .one_of({"dmy", "mdy"});
  command.option("--list-separator", file.list_separator,
                 "The character between the values in a cell, or none");
  return command.option("--region-column", file.region_column,
                        "Each row changes an offer of the store in this column");
}

void add_import(Command root) {
  const CommonOptions& common = root.common();
  auto& options = root.make<ImportOptions>();
  const Command command = root.add_client(
      {"import", "Make files searchable", "skua import products.csv --id SKU --map Title=name"},
      [&] { return import_files(common, options); });
  command.target();
  command
      .option("FILE", options.files,
              "CSV, JSON, Excel, Parquet or a feed, plain or compressed; - is standard input")
      .required();
  const Option region = add_file_options(command, options.file);
  command.option("--mapping", options.mapping, "Pass each record through this mapping: NAME or NAME@VERSION");
  const Option sync = command.flag("--sync", options.sync, "Delete the items that the files do not have");
  command.flag("--force", options.force, "Let --sync delete more than the server's guard allows").needs(sync);
  const Option replace =
      command.flag("--replace", options.replace, "Also clear properties that the file has no column for");
  command.flag("--patch", options.patch, "Change only the values given, and create no items")
      .excludes({replace});
  region.excludes({sync, replace});
  command.flag("--dry-run", options.dry_run, "Show the choices and what would change, and write nothing");
}

void add_export(Command root) {
  const CommonOptions& common = root.common();
  auto& options = root.make<ExportOptions>();
  const Command command =
      root.add_client({"export", "Write a snapshot to a file", "skua export products.parquet"},
                      [&] { export_items(common, options); });
  command.target();
  command.option("FILE,-o,--output", options.file, "With none, or -, standard output");
  command.option("--format", options.format, "jsonl, csv or parquet; by default the file's ending");
}

void add_dataflow_definition(Command set, DataflowOptions& options) {
  set.alias("create");
  set.option("SOURCE", options.source, "A folder on the server, s3://BUCKET/PREFIX or gs://BUCKET/PREFIX")
      .required();
  set.option("--every", options.every, "Such as 15m; without it, it runs once");
  set.option("--mapping", options.mapping, "A mapping that each record goes through");
  const Option type = set.item_type();
  const Option method = set.option("--method", options.method,
                                   "PUT, PATCH or DELETE; by default it replaces the files' columns");
  const Option sync = set.flag("--sync", options.sync, "Delete the items that new files do not have");
  set.flag("--force", options.force, "Let --sync delete more than the server's guard allows").needs(sync);
  set.flag("--signals", options.signals, "The files hold signals").excludes({type, method, sync});
  set.option("--include", options.include, "Only files such as '*.csv'; repeatable");
  set.option("--max-files", options.max_files, "In one run");
  set.option("--settle", options.settle, "How long a file must have stayed as it is, such as 30s");
  add_file_options(set, options.file);
}

void add_dataflow(Command root) {
  const CommonOptions& common = root.common();
  auto& options = root.make<DataflowOptions>();
  const auto list = [&] { list_dataflows(common); };
  const Command group = root.add_client({"dataflow", "Read the files in a folder or a bucket, on a schedule",
                                         "skua dataflow set prices /srv/feeds/prices --every 15m"},
                                        list)
                            .alias("dataflows");
  group.add_client({"list", "List the dataflows", "skua dataflow list"}, list);
  const auto add = [&](const Usage& usage, auto action) {
    const Command command = group.add_client(usage, [&, action] { return action(common, options); });
    command.option("NAME", options.name).required();
    return command;
  };
  add_dataflow_definition(add({"set", "Create a dataflow, or replace its definition",
                               "skua dataflow set prices s3://feeds/prices --method PATCH --every 15m"},
                              put_dataflow),
                          options);
  add({"show", "Show a dataflow", "skua dataflow show prices"}, show_dataflow);
  add({"runs", "Show its last runs", "skua dataflow runs prices"}, list_dataflow_runs);
  add({"files", "Show what became of each file", "skua dataflow files prices --failed"}, list_dataflow_files)
      .flag("--failed", options.only_failed, "Only those that failed");
  add({"run", "Run it now, and wait", "skua dataflow run prices"}, run_dataflow);
  add({"delete", "Delete it, with its memory of files and runs", "skua dataflow delete prices"},
      delete_dataflow);
}

}  // namespace

void add_file_commands(Command root) {
  add_import(root);
  add_export(root);
  add_dataflow(root);
}

}  // namespace skua::cli

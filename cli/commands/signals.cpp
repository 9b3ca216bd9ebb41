#include "cli/signals.hpp"

#include "cli/commands/all.hpp"
#include "cli/learning.hpp"

namespace skua::cli {
namespace {

void add_signals(Command root) {
  const CommonOptions& common = root.common();
  auto& options = root.make<SignalOptions>();
  const Command group =
      root.add_client({"signals", "Show, import, define and erase shoppers' signals", "skua signals"},
                      [&] { show_signal_storage(common); });
  const Command history =
      group.add_client({"import", "Bring in signals from files", "skua signals import clicks.parquet"},
                       [&] { return import_signals(common, options); });
  history
      .option("FILE", options.files, "JSON Lines, CSV or Parquet, plain or compressed; - is standard input")
      .required();
  history.option("--mapping", options.mapping, "A mapping that reshapes each row");
  history.option("--encoding", options.reading.encoding, "Such as windows-1252, if it is not found rightly");
  history.option("--delimiter", options.reading.delimiter, "One character, or tab");
  group
      .add_client({"schema", "Show the columns, or add to them", "skua signals schema columns.yaml"},
                  [&] { signal_schema(common, options); })
      .option("FILE", options.schema_file, "YAML or JSON; - is standard input");
  const Command erase = group.add_client(
      {"erase", "Remove a user's signals, and what was learned from them", "skua signals erase u-1042"},
      [&] { erase_signals(common, options); });
  erase.option("ID", options.id, "The user_id").required();
  erase.flag("--session", options.is_session, "The id is a session's");
}

void add_learning(Command root) {
  const CommonOptions& common = root.common();
  auto& options = root.make<LearningOptions>();
  const Command sql = root.add_client({"sql", "Query signals and the catalog's history",
                                       "skua sql 'SELECT type, count(*) FROM signals GROUP BY type'"},
                                      [&] { run_sql(common, options); });
  sql.option("SQL", options.sql, "One SELECT; - is standard input").required();
  const Option job = sql.option("--job", options.job, "Keep it as a job, with a table of this name");
  sql.option("--schedule", options.schedule, "How often the job runs, such as 1h").needs(job);

  Parameters& passed = options.parameters;
  const Command report =
      root.add_client({"report", "Show how searches went", "skua report no-results --limit 20"},
                      [&] { show_report(common, options); });
  report.option("REPORT", options.name, "top-queries, no-results, no-clicks or rates").required();
  report.pass_on("--from", passed, "from", "A date or time in UTC; by default 30 days before --to");
  report.pass_on("--to", passed, "to", "Just after the last search; by default the end of today");
  report.pass_on("--limit", passed, "limit", "How many queries to show");
  report.pass_on("--by", passed, "by", "'variant' splits it by experiment and variant");
  report.pass_on("--experiment", passed, "experiment", "Only this experiment, by variant");
  report.pass_on("--baseline", passed, "baseline", "The variant that the others are compared with");

  const Command recommend =
      root.add_client({"recommend", "Show recommendations", "skua recommend item A1 --together bought"},
                      [&] { show_recommendations(common, options); });
  recommend.option("FOR", options.name).required().one_of({"query", "item", "user", "trending"});
  recommend.option("WORD", options.words, "The query, the item's id or the user's id");
  recommend.pass_on("--rows", passed, "rows", "How many to show");
  recommend.pass_on("--region", passed, "region", "Only what is available there");
  recommend.pass_on("--filter", passed, "filter", "As for find; repeatable");
  recommend.pass_on("--together", passed, "together", "For an item: viewed, bought or any");
}

}  // namespace

void add_signal_commands(Command root) {
  add_signals(root);
  add_learning(root);
}

}  // namespace skua::cli

#include "cli/batches.hpp"
#include "cli/commands/all.hpp"
#include "cli/mappings.hpp"

namespace skua::cli {
namespace {

void add_mapping(Command root) {
  CommonOptions& common = root.common();
  auto& options = root.make<MappingOptions>();
  const auto add = [&](Command parent, const Usage& usage, auto action) {
    return parent.add_client(usage, [&, action] { return action(common, options); });
  };
  const auto named = [&](Command command) {
    command.option("NAME", options.name).required();
    return command;
  };
  const Command group =
      add(root, {"mapping", "Manage and try mappings", "skua mapping set erp erp.json"}, list_mappings);
  add(group, {"list", "List the mappings", "skua mapping list"}, list_mappings);
  named(add(group, {"show", "Show the rules of NAME or NAME@VERSION", "skua mapping show erp@2"},
            show_mapping));
  named(add(group, {"versions", "List a mapping's versions", "skua mapping versions erp"},
            list_mapping_versions));
  named(add(group, {"set", "Store a mapping's next version", "skua mapping set erp erp.json"}, set_mapping))
      .option("FILE", options.file, "Its definition, in JSON; - is standard input")
      .required();
  named(add(group, {"delete", "Delete a mapping, with all its versions", "skua mapping delete erp"},
            delete_mapping));

  const Command preview = add(group,
                              {"preview", "Show failed records before and after a mapping",
                               "skua mapping preview --file erp.json --property price"},
                              preview_mapping);
  preview.option("NAME", options.name, "A stored mapping, as NAME or NAME@VERSION");
  preview.option("--file", options.file, "A definition, in place of a stored mapping");
  const Option records =
      preview.option("--records", options.records_file, "JSON records, in place of failed ones");
  preview.option("--type", common.target.type, "What they are: product, category, content, region or signals")
      .needs(records);
  preview.flag("--patch", options.patch, "They are patches").needs(records);
  preview.option("--batch", options.batches, "Only this tracking id; repeatable").excludes({records});
  preview.option("--property", options.property, "Only those that failed on this property")
      .excludes({records});
  preview.option("--code", options.code, "Only those that failed with this code").excludes({records});
  preview.option("--limit", options.limit, "How many records").with_default();

  const Command eval =
      group.add({"eval", "Print an expression's value", R"(skua mapping eval 'upper(sku)' '{"sku": "a1"}')"},
                [&] { evaluate_expression(options); });
  eval.option("EXPRESSION", options.expression).required();
  eval.option("RECORD", options.record, "A JSON object for it to read");
}

Command with_batch_filter(Command command, BatchOptions& options) {
  command.pass_on("--from", options.filter, "from", "Batches that came at this time or later");
  command.pass_on("--to", options.filter, "to", "Batches that came before this time");
  command.pass_on("--client", options.filter, "client", "A client's id, or admin");
  command.pass_on("--type", options.filter, "itemType", "An item type, or signals");
  command.pass_on("--reason", options.filter, "reason", "CODE or PROPERTY:CODE, as in price:wrong_type");
  command.pass_on("--property", options.filter, "property", "The property at fault");
  return command;
}

void add_batches(Command root) {
  CommonOptions& common = root.common();
  auto& options = root.make<BatchOptions>();
  const auto add = [&](Command parent, const Usage& usage, auto action) {
    return parent.add_client(usage, [&, action] { return action(common, options); });
  };
  const auto paged = [&](Command command) {
    with_batch_filter(command, options).pass_on("--limit", options.paging, "limit", "How many to list");
    command.pass_on("--cursor", options.paging, "cursor", "Where the last page ended");
    return command;
  };
  const auto chosen = [&](Command command) {
    with_batch_filter(command, options).option("TRACKING_ID", options.ids, "With none, all that match");
    return command;
  };
  const Command group = add(
      root, {"batches", "List, download and replay failed records", "skua batches --reason price:wrong_type"},
      list_batches);
  const Command list =
      add(group, {"list", "List batches with failed records", "skua batches list --from 2027-01-04"},
          list_batches);
  for (const Command command : {group, list})
    paged(command).pass_on("--status", options.paging, "status", "failed, settled or all");
  paged(add(group, {"causes", "Count failed records by cause", "skua batches causes --type product"},
            list_causes));
  add(group, {"show", "Show a batch, and what became of it", "skua batches show 3f9a1c07b2e4-812"},
      show_batch)
      .option("TRACKING_ID", options.ids)
      .required()
      .expects(1, 1);
  chosen(add(group,
             {"download", "Print failed records as JSON Lines", "skua batches download --property price"},
             download_batches));
  const Command discard = chosen(add(
      group, {"discard", "Drop failed records for good", "skua batches discard --to 2027-01-01 --dry-run"},
      discard_batches));
  discard.flag("--all", options.all, "Every failed record of the site");
  const Command replay = chosen(add(group,
                                    {"replay", "Send failed records in again",
                                     "skua batches replay --reason price:wrong_type --mapping erp"},
                                    replay_batches));
  replay.option("--mapping", options.mapping, "NAME or NAME@VERSION, in place of each batch's own");
  replay.option("--snapshot", common.target.snapshot, "A snapshot's id, in place of each batch's own");
  replay.flag("--detach", options.detach, "Do not wait for the end");
  for (const Command command : {discard, replay})
    command.flag("--dry-run", options.dry_run, "Only count what would happen");
  add(group, {"replays", "List replays, or show one", "skua batches replays"}, show_replays)
      .option("REPLAY", options.ids)
      .expects(1, 1);

  const auto add_action = [&](const std::string& action, const std::string& about) {
    const Command command = group.add_client({action, about, "skua batches " + action + " r1"},
                                             [&, action] { act_on_replay(common, options, action); });
    command.option("REPLAY", options.ids).required().expects(1, 1);
    return command;
  };
  add_action("pause", "Pause a replay");
  for (const Command command : {replay, add_action("resume", "Go on with a replay")})
    command.option("--rate", options.rate, "At most this many records a second; 0 for no limit");
  add_action("cancel", "End a replay");
}

}  // namespace

void add_failure_commands(Command root) {
  add_mapping(root);
  add_batches(root);
}

}  // namespace skua::cli

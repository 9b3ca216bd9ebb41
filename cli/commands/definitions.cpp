#include "cli/commands/all.hpp"

namespace skua::cli {
namespace {

void add_property_definition(Command set, PropertyOptions& options) {
  set.alias("add");
  set.option("NAME", options.name).required();
  set.option("--type", options.type, "string, integer, decimal, boolean, datetime, geo or json");
  set.option("--default", options.default_value, "The value of items that are put without one");
  set.option("--weight", options.weight, "How much a match counts in a search");
  const auto add_switch = [&](auto& flags, const std::string& name, const std::string& about) {
    set.toggle(name, [&flags, name](bool is_on) { flags.emplace_back(name, is_on); }, about);
  };
  add_switch(options.flags, "list", "It holds several values");
  add_switch(options.flags, "required", "Every item must have it");
  add_switch(options.flags, "public", "Find keys and partners see it");
  add_switch(options.find_flags, "searchable", "Searches match its words");
  add_switch(options.find_flags, "filterable", "Searches can filter by it");
  add_switch(options.find_flags, "facetable", "Searches can count its values");
  add_switch(options.find_flags, "sortable", "Searches can sort by it");
  add_switch(options.find_flags, "storable", "Searches return it");
}

void add_property(Command root) {
  const CommonOptions& common = root.common();
  auto& options = root.make<PropertyOptions>();
  const auto add = [&](Command parent, const Usage& usage, auto action) {
    const Command command = parent.add_client(usage, [&, action] { action(common, options); });
    command.target("--item-type");
    command.option("--collection", options.collection, "A collection's id, in place of the snapshot's");
    return command;
  };
  const Command group =
      add(root, {"property", "List and define properties", "skua property set colour --facetable --public"},
          list_properties);
  add(group, {"list", "List the definitions", "skua property list --item-type category"}, list_properties);
  add(group, {"show", "Show a definition", "skua property show brand"}, show_property)
      .option("NAME", options.name)
      .required();
  add_property_definition(
      add(group,
          {"set", "Add or change a definition; a published one, by rebuilding the snapshot",
           "skua property set weight_kg --type decimal --filterable --sortable"},
          set_property),
      options);
  add(group,
      {"remove", "Remove a definition that is not published", "skua property remove colour --collection c5"},
      remove_property)
      .option("NAME", options.name)
      .required();

  group.add_client({"collections", "List the collections of definitions", "skua property collections"},
                   [&] { list_collections(common); });
  const Command create = group.add_client(
      {"create-collection", "Start a collection", "skua property create-collection spring --from c1"},
      [&] { create_collection(common, options); });
  create.option("NAME", options.name).required();
  create.item_type("--item-type");
  create.option("--from", options.collection, "A collection to copy");
  group
      .add_client(
          {"publish", "Publish a collection, so that snapshots can use it", "skua property publish c5"},
          [&] { publish_collection(common, options); })
      .option("COLLECTION", options.collection)
      .required();
}

void add_snapshot(Command root) {
  const CommonOptions& common = root.common();
  auto& options = root.make<SnapshotOptions>();
  const auto list = [&] { list_snapshots(common); };
  const Command group = root.add_client(
      {"snapshot", "List, build and switch snapshots", "skua snapshot activate s3 --dry-run"}, list);
  group.add_client({"list", "List the snapshots", "skua snapshot list"}, list);

  const Command create =
      group.add_client({"create", "Start a snapshot", "skua snapshot create spring --from s2"},
                       [&] { create_snapshot(common, options); });
  create.option("NAME", options.subject).required();
  create.option("--type", options.type, "product or place").with_default();
  create.option("--from", options.from, "A snapshot whose items to copy");
  create.option("--collection", options.collections,
                "A collection to use in place of the active snapshot's; repeatable");

  const auto add = [&](const std::string& action, const std::string& about) {
    const Command command = group.add_client({action, about, "skua snapshot " + action + " s3"},
                                             [&, action] { act_on_snapshot(common, options, action); });
    command.option("ID", options.subject).required();
    return command;
  };
  const std::string force = "Even if the site would lose more items than the server's guard allows";
  add("show", "Show a snapshot");
  add("complete", "Say that it is loaded, so that it is indexed");
  const Command activate = add("activate", "Make it the live one; for an archived one, that is a rollback");
  activate.flag("--force", options.force, force);
  activate.flag("--dry-run", options.dry_run, "Count what would change, and change nothing");
  activate.flag("--no-carry", options.no_carry, "Leave behind the live writes that it has missed");
  const Command diff =
      group.add_client({"diff", "Show what turns one snapshot into another", "skua snapshot diff s2 s3"},
                       [&] { diff_snapshots(common, options); });
  diff.option("A", options.subject).required();
  diff.option("B", options.other).required();
  diff.option("--limit", options.limit, "How many differences to show; 0 is all").with_default();
  add("archive", "Stop all writes to it").flag("--force", options.force, force);
  add("delete", "Delete one that is not active");
}

}  // namespace

void add_definition_commands(Command root) {
  add_property(root);
  add_snapshot(root);
}

}  // namespace skua::cli

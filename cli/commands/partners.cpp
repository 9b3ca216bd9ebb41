#include "cli/partners.hpp"

#include "cli/commands/all.hpp"
#include "cli/pull/pull.hpp"

namespace skua::cli {
namespace {

void add_entitlement(Command command, PartnerOptions& options) {
  command.option("NAME", options.name).required();
  const auto add_list = [&](const std::string& names, const std::string& member, const std::string& about) {
    command.each(
        names, [&options, member](const std::string& value) { options.lists[member].push_back(value); },
        about + "; repeatable");
  };
  add_list("--category,--categories", "categories", "An id or a path, with all below it, or '*' for all");
  add_list("--item,--items", "items", "An item that it sees in any category");
  add_list("--exclude,--exclude-items", "excludeItems", "An item that it never sees");
  add_list("--region,--regions", "regions", "A region whose prices it gets; at first '*', which is all");
  add_list("--property,--properties", "properties", "A private property that it sees");
  command.option("--format", options.format, "jsonl, csv, parquet or merchant");
  command.option("--rate", options.requests_per_second, "Requests a second; 0 is no limit");
}

void add_partner_group(Command root) {
  const CommonOptions& common = root.common();
  auto& options = root.make<PartnerOptions>();
  const auto list = [&] { list_partners(common); };
  const Command group = root.add_client(
      {"partner", "Add and manage the partners who get feeds", "skua partner add acme --category '*'"}, list);
  group.add_client({"list", "List the partners", "skua partner list"}, list);
  add_entitlement(group.add_client({"add", "Add a partner, and print its credentials and example calls",
                                    "skua partner add acme --category dairy --format csv"},
                                   [&] { add_partner(common, options); }),
                  options);
  add_entitlement(
      group.add_client({"set", "Change a partner; a list that is given replaces the old, and '' empties it",
                        "skua partner set acme --region north --region south"},
                       [&] { set_partner(common, options); }),
      options);
  const auto add = [&](const std::string& action, const std::string& about) {
    group
        .add_client({action, about, "skua partner " + action + " acme"},
                    [&, action] { act_on_partner(common, options.name, action); })
        .option("NAME", options.name)
        .required();
  };
  add("show", "Show a partner");
  add("fetches", "Show what it has fetched");
  add("checks", "Show the quality checks of its feeds");
  add("rotate", "Give it a new secret; the old one ends at once");
  add("suspend", "Refuse its calls until it is resumed");
  add("resume", "End a suspension");
  add("remove", "Remove it, with its credentials");
}

void add_feed(Command root) {
  const CommonOptions& common = root.common();
  auto& options = root.make<PullOptions>();
  const Command command =
      root.add_group({"feed", "The partner's side of a feed", "skua feed pull catalog/"})
          .add_client({"pull", "Bring a local copy up to date", "skua feed pull catalog/ --every 15m"},
                      [&] { pull_feed(common, options); });
  command.option("DIR", options.folder, "The folder of the copy").required();
  command.option("--client-id", options.client_id, "The partner's id, which also names the site")
      .or_variable("SKUA_CLIENT_ID");
  command.option("--client-secret", options.client_secret, "Its secret; the variable hides it from ps")
      .or_variable("SKUA_CLIENT_SECRET");
  command.option("--category", options.category, "Only this category and those below it");
  command.option("--every", options.every, "Go on, and pull again after this long, such as 15m");
  command.flag("--files-only", options.files_only, "Download the files, and do not apply the deltas");
}

}  // namespace

void add_partner_commands(Command root) {
  add_partner_group(root);
  add_feed(root);
}

}  // namespace skua::cli

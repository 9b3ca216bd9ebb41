#include "cli/commands/all.hpp"
#include "cli/operating.hpp"

namespace skua::cli {
namespace {

void add_find(Command root) {
  const CommonOptions& common = root.common();
  auto& options = root.make<FindOptions>();
  const Command command =
      root.add_client({"find", "Search", "skua find oat milk --filter 'price:[* TO 3]' --facet brand"},
                      [&] { find(common, options); });
  command.target();
  command.option("WORD", options.words, "What to search for; with none, everything matches");
  Parameters& passed = options.parameters;
  command.pass_on("--filter", passed, "filter", "Such as brand:Sony or 'price:[10 TO *]'; repeatable");
  command.pass_on("--facet", passed, "facet", "A property to count the values of; repeatable");
  command.pass_on("--sort", passed, "sort", "Such as 'price asc'");
  command.pass_on("--rows", passed, "rows", "How many to show");
  command.pass_on("--start", passed, "start", "How many to skip");
  command.pass_on("--cursor", passed, "cursor", "From the last page's --json");
  command.pass_on("--fields,--fl", passed, "fl", "The properties to show, such as id,name,price");
  command.pass_on("--region", passed, "region", "Use this region's prices and stock");
  command.pass_on("--lang", passed, "lang", "Use this language's texts");
  command.pass_on("--match", passed, "match", "'all' never drops a word");
}

void add_view(Command root) {
  const CommonOptions& common = root.common();
  auto& options = root.make<ViewOptions>();
  const Command command =
      root.add_client({"view", "Show an item as it is stored, or list items", "skua view A1 --history"},
                      [&] { view(common, options); });
  command.target();
  const Option item = command.option("ITEM", options.item, "ID, or TYPE and ID").expects(1, 2);
  command.flag("--history", options.history, "Show the item's changes").needs(item);
  const Option count = command.flag("--count", options.count, "Count the items").excludes({item});
  command.flag("--ids", options.ids, "List only ids").excludes({item, count});
  const Option all =
      command.flag("--all", options.all, "Print every item, as JSON Lines").excludes({item, count});
  command.option("--limit", options.limit, "How many to list").with_default().excludes({all});
  command.option("--cursor", options.cursor, "Where the last list ended").excludes({all});
}

void add_status(Command root) {
  const CommonOptions& common = root.common();
  auto& tracking_id = root.make<std::string>();
  root.add_client(
          {"status", "Show the site's state, or how far a batch has come", "skua status 3f9a1c07b2e4-812"},
          [&] { status(common, tracking_id); })
      .option("TRACKING_ID", tracking_id, "From the reply to a write");
}

void add_tail(Command root) {
  const CommonOptions& common = root.common();
  auto& options = root.make<TailOptions>();
  const Command command = root.add_client(
      {"tail", "Print deltas as they happen", "skua tail --property price"}, [&] { tail(common, options); });
  command.option("--after", options.after, "A cursor, now or oldest").with_default();
  command.pass_on("--type", options.filters, "itemType", "Only this item type; repeatable");
  command.pass_on("--category", options.filters, "category", "Only in this category or below it; repeatable");
  command.pass_on("--property", options.filters, "property", "Only changes to this property; repeatable");
  command.pass_on("--snapshot", options.filters, "snapshotId",
                  "A snapshot's id, in place of the site's stream");
  command.flag("--once", options.once, "Stop at the end of the stream");
  command.option("--count", options.count, "Stop after this many deltas").positive();
}

}  // namespace

void add_reading_commands(Command root) {
  add_find(root);
  add_view(root);
  add_status(root);
  add_tail(root);
}

}  // namespace skua::cli

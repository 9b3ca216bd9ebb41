// The commands that manage definitions and snapshots.

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "core/base/json_merge.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/url.hpp"

namespace skua::cli {
namespace {

/// A command's connection to its site.
struct Call {
  explicit Call(const CommonOptions& options) : common(options), site(client, options.target.site) {}

  void print(const JsonDocument& reply) const {
    common.json ? print_json(reply.root()) : print_members(reply.root());
  }

  /// Prints every page of a list as one JSON document, or as a table with a row from `cells(element)`.
  void print_list(const std::string& path, std::string_view list, std::vector<std::string> headings,
                  const auto& cells) {
    JsonWriter out;
    out.begin_object().key(list).begin_array();
    Table table(std::move(headings));
    client.for_each(path, {}, list, [&](const Json& element) {
      out.value(element);
      table.add(cells(element));
    });
    common.json ? print_line(out.end_array().end_object().take()) : table.print();
  }

  std::string collection_path(const PropertyOptions& options, std::string_view rest) {
    if (!options.collection.empty())
      return site.path("streaming-property", {"collections", options.collection, rest});
    const ItemType type = parse_item_type(common.target.type);
    const std::optional<SnapshotFacts> snapshot = site.snapshot(snapshot_type(type), common.target.snapshot);
    if (!snapshot) {
      throw Problem(Fault::Conflict, "no_active_snapshot",
                    fmt::format("no {} snapshot is active. Import a file, or name a --collection",
                                snapshot_type(type)));
    }
    return site.path("streaming-property", {"collections", snapshot->collection(type), rest});
  }

  std::string property_path(const PropertyOptions& options) {
    if (options.name.empty()) throw invalid("name", "the property's name is empty");
    return collection_path(options, "properties").append("/").append(percent_encode(options.name));
  }

  const CommonOptions& common;
  Client client;
  Site site;
};

std::string cell(const Json& object, std::string_view name) { return plain_text(object.find(name)); }

/// `{a: 1, b: 2}` gives "a 1, b 2".
std::string pairs(const Json& object) {
  std::vector<std::string> parts;
  for (const Json& member : object) parts.push_back(fmt::format("{} {}", member.key, member.text));
  return fmt::format("{}", fmt::join(parts, ", "));
}

/// The names of the members that are true, of those listed.
std::string true_among(const Json& object, std::initializer_list<std::string_view> names) {
  std::vector<std::string_view> found;
  for (const std::string_view name : names) {
    if (object.boolean_or(name, false)) found.push_back(name);
  }
  return fmt::format("{}", fmt::join(found, " "));
}

/// What the options set, as a merge patch for the definition that the server gave.
std::string changes_to(const Json& current, const PropertyOptions& options) {
  JsonWriter out;
  out.begin_object().key("name").null().key("origin").null();
  if (options.type) out.member("type", *options.type);
  for (const auto& [name, value] : options.flags) out.member(name, value);
  if (options.default_value && options.type.value_or(cell(current, "type")) == "json") {
    out.member("default", JsonDocument(*options.default_value).root());
  } else if (options.default_value) {
    out.member("default", *options.default_value);
  }
  out.key("findAttributeSettings").begin_object();
  for (const auto& [name, value] : options.find_flags) out.member(name, value);
  if (options.weight) out.member("weight", *options.weight);
  return out.end_object().end_object().take();
}

void print_collection(const CommonOptions& common, const Json& collection) {
  if (common.json) return print_json(collection);
  print_line(fmt::format("The {} collection {} is {}", cell(collection, "itemType"), cell(collection, "id"),
                         cell(collection, "state")));
}

}  // namespace

void list_properties(const CommonOptions& common, const PropertyOptions& options) {
  Call call(common);
  call.print_list(call.collection_path(options, "properties"), "properties",
                  {"name", "type", "origin", "rules", "find"},
                  [](const Json& property) -> std::vector<std::string> {
                    return {cell(property, "name"),
                            cell(property, "type") + (property.boolean_or("list", false) ? " list" : ""),
                            cell(property, "origin"), true_among(property, {"required", "public"}),
                            true_among(property.at("findAttributeSettings"),
                                       {"searchable", "filterable", "facetable", "sortable"})};
                  });
}

void show_property(const CommonOptions& common, const PropertyOptions& options) {
  Call call(common);
  call.print(call.client.get(call.property_path(options)));
}

void set_property(const CommonOptions& common, const PropertyOptions& options) {
  Call call(common);
  const std::string path = call.property_path(options);
  JsonDocument current("{}");
  try {
    current = call.client.get(path);
  } catch (const Problem& problem) {
    if (problem.fault() != Fault::NotFound) throw;
    if (!options.type)
      throw invalid("--type", fmt::format("{}. To define it, give its --type", problem.what()));
  }
  const std::string definition =
      apply_merge_patch(canonical_json(current.root()), changes_to(current.root(), options));
  try {
    call.print(call.client.send({"PUT", path, {}, definition}));
  } catch (const Problem& problem) {
    if (problem.code() != "published" || !options.collection.empty() || !common.target.snapshot.empty())
      throw;
    call.print(call.site.redefine(parse_item_type(common.target.type), options.name, definition));
  }
}

void remove_property(const CommonOptions& common, const PropertyOptions& options) {
  Call call(common);
  const JsonDocument reply = call.client.send({"DELETE", call.property_path(options)});
  common.json ? print_json(reply.root()) : print_line(fmt::format("Removed {}", options.name));
}

void list_collections(const CommonOptions& common) {
  Call call(common);
  call.print_list(call.site.path("streaming-property", {"collections"}), "collections",
                  {"id", "name", "item type", "state"},
                  [](const Json& collection) -> std::vector<std::string> {
                    return {cell(collection, "id"), cell(collection, "name"), cell(collection, "itemType"),
                            cell(collection, "state")};
                  });
}

void create_collection(const CommonOptions& common, const PropertyOptions& options) {
  Call call(common);
  JsonWriter out;
  out.begin_object().member("name", options.name).member("itemType", common.target.type);
  if (!options.collection.empty()) out.member("from", options.collection);
  print_collection(
      common, call.client.post(call.site.path("streaming-property", {"collections"}), out.end_object().take())
                  .root());
}

void publish_collection(const CommonOptions& common, const PropertyOptions& options) {
  Call call(common);
  print_collection(common, call.client.post(call.collection_path(options, "publish")).root());
}

void list_snapshots(const CommonOptions& common) {
  Call call(common);
  call.print_list(call.site.path("streaming-snapshot", {"snapshots"}), "snapshots",
                  {"id", "name", "type", "state", "items", "created"},
                  [](const Json& snapshot) -> std::vector<std::string> {
                    const Json* counts = snapshot.optional("counts");
                    return {cell(snapshot, "id"),
                            cell(snapshot, "name"),
                            cell(snapshot, "type"),
                            cell(snapshot, "state"),
                            counts != nullptr ? pairs(*counts) : "",
                            cell(snapshot, "createdAt")};
                  });
}

void create_snapshot(const CommonOptions& common, const SnapshotOptions& options) {
  Call call(common);
  Collections collections;
  for (const std::string& id : options.collections) {
    const JsonDocument collection =
        call.client.get(call.site.path("streaming-property", {"collections", id}));
    collections[cell(collection.root(), "itemType")] = id;
  }
  if (std::optional<SnapshotFacts> model = call.site.snapshot(options.type, options.from)) {
    collections.merge(model->collections);
  } else {
    call.site.fill_collections(options.type, collections);
  }
  call.print(call.site.make_snapshot(options.subject, options.type, collections, options.from));
}

void act_on_snapshot(const CommonOptions& common, const SnapshotOptions& options, std::string_view action) {
  if (options.subject.empty()) throw invalid("id", "the snapshot's id is empty");
  Call call(common);
  const std::string path = call.site.path("streaming-snapshot", {"snapshots", options.subject});
  if (action == "show") return call.print(call.client.get(path));
  if (action == "delete") {
    const JsonDocument reply = call.client.send({"DELETE", path});
    return common.json ? print_json(reply.root()) : print_line(fmt::format("Deleted {}", options.subject));
  }
  Parameters query;
  if (options.force) query.add("force", "true");
  if (options.dry_run) query.add("dryRun", "true");
  if (options.no_carry) query.add("carry", "false");
  call.print(call.client.post(fmt::format("{}/{}", path, action), {}, query));
}

void diff_snapshots(const CommonOptions& common, const SnapshotOptions& options) {
  Call call(common);
  const std::string path =
      call.site.path("streaming-snapshot", {"snapshots", options.subject, "diff", options.other});
  const JsonDocument counts = call.client.get(path, {{"responseStyle", "count"}});
  JsonWriter out;
  out.begin_object().member("counts", counts.root()).key("deltas").begin_array();
  Table table({"item type", "id", "op", "changes"});
  const auto add = [&](const Json& delta) {
    out.value(delta);
    const Json* changes = delta.optional("changes");
    table.add({cell(delta, "itemType"), cell(delta, "id"), cell(delta, "op"),
               changes != nullptr ? canonical_json(*changes) : ""});
  };
  if (options.limit == 0) {
    call.client.for_each(path, {}, "deltas", add);
  } else {
    const JsonDocument page = call.client.get(path, {{"limit", std::to_string(options.limit)}});
    for (const Json& delta : page.root().at("deltas")) add(delta);
  }
  if (common.json) return print_line(out.end_array().end_object().take());
  table.print();
  const auto total = [&](std::string_view name) { return grouped(counts.root().at(name).as_integer()); };
  print_line(fmt::format("From {} to {}: {} added, {} changed, {} deleted", options.subject, options.other,
                         total("added"), total("changed"), total("deleted")));
}

}  // namespace skua::cli

#include "loader/site.hpp"

#include <fmt/format.h>

#include "core/base/json_writer.hpp"
#include "core/base/problem.hpp"
#include "core/base/url.hpp"
#include "core/site/collection.hpp"

namespace skua::loader {
namespace {

SnapshotFacts facts_of(const Json& snapshot) {
  SnapshotFacts facts{std::string(snapshot.at("id").text), {}};
  for (const Json& collection : snapshot.at("collections")) {
    if (collection.is_string()) facts.collections.emplace(collection.key, collection.text);
  }
  return facts;
}

}  // namespace

Parameters Target::query() const {
  return snapshot.empty() ? Parameters{} : Parameters{{"snapshotId", snapshot}};
}

const std::string& SnapshotFacts::collection(ItemType type) const {
  if (const auto found = collections.find(name_of(type)); found != collections.end()) return found->second;
  throw Problem(Fault::Conflict, "no_collection",
                fmt::format("the snapshot {} has no {} collection", id, name_of(type)));
}

std::string_view snapshot_type(ItemType type) { return type == ItemType::Region ? "place" : "product"; }

std::string site_path(std::string_view service, std::string_view site,
                      std::initializer_list<std::string_view> pieces) {
  std::string path = fmt::format("/{}/v1/{}", service, percent_encode(site));
  for (const std::string_view piece : pieces) path.append("/").append(percent_encode(piece));
  return path;
}

std::optional<SnapshotFacts> Site::snapshot(std::string_view type, std::string_view id) {
  if (!id.empty()) return facts_of(api_.get(path("streaming-snapshot", {"snapshots", id})).root());
  std::optional<SnapshotFacts> active;
  api_.for_each(path("streaming-snapshot", {"snapshots"}), {}, "snapshots", [&](const Json& snapshot) {
    if (snapshot.at("type").text == type && snapshot.at("state").text == "active")
      active = facts_of(snapshot);
  });
  return active;
}

void Site::fill_collections(std::string_view type, Collections& collections) {
  for (const ItemType item_type : kItemTypes) {
    const std::string_view name = name_of(item_type);
    if (snapshot_type(item_type) != type || collections.contains(name)) continue;
    const JsonDocument collection = api_.post(
        path("streaming-property", {"collections"}),
        JsonWriter().begin_object().member("name", name).member("itemType", name).end_object().take());
    const std::string_view id = collection.root().at("id").text;
    api_.post(path("streaming-property", {"collections", id, "publish"}));
    collections.emplace(name, id);
  }
}

JsonDocument Site::make_snapshot(std::string_view name, std::string_view type, const Collections& collections,
                                 std::string_view from) {
  JsonWriter out;
  out.begin_object().member("name", name).member("type", type).key("collections").begin_object();
  for (const auto& [item_type, id] : collections) out.member(item_type, id);
  out.end_object();
  if (!from.empty()) out.member("from", from);
  return api_.post(path("streaming-snapshot", {"snapshots"}), out.end_object().take());
}

SnapshotFacts Site::go_live(std::string_view type) {
  Collections collections;
  fill_collections(type, collections);
  SnapshotFacts made = facts_of(make_snapshot("import", type, collections).root());
  for (const std::string_view step : {"complete", "activate"}) {
    api_.post(path("streaming-snapshot", {"snapshots", made.id, step}));
  }
  return made;
}

Schema Site::schema(const std::string& collection, ItemType type) {
  Schema schema(type);
  auto number = static_cast<PropertyNo>(prop::kNames.size());
  const JsonDocument reply = api_.get(path("streaming-property", {"collections", collection}));
  for (const Json& definition : reply.root().at("properties")) {
    if (schema.find(definition.key) != nullptr) continue;
    Property property = parse_definition(definition.key, definition, type);
    property.number = number++;
    schema.put(std::move(property));
  }
  return schema;
}

void Site::define(const std::string& collection, const std::vector<const Property*>& properties) {
  if (properties.empty()) return;
  JsonWriter out;
  out.begin_object();
  for (const Property* property : properties) write_definition(out.key(property->name), *property);
  api_.send({"PUT",
             path("streaming-property", {"collections", collection, "properties"}),
             {},
             out.end_object().take()});
}

}  // namespace skua::loader

#include <fmt/format.h>

#include "api/routes.hpp"

namespace skua::api {
namespace {

const Collection& named_collection(const Call& call) { return call.view->collection(call.path("id")); }

void write_summary(JsonWriter& out, const Collection& collection) {
  out.member("id", collection_id(collection.number)).member("name", collection.name);
  out.member("itemType", name_of(collection.type))
      .member("state", collection.published ? "published" : "creating");
  out.member("createdAt", format_time(collection.created));
}

Response describe(const Collection& collection) {
  JsonWriter out;
  write_summary(out.begin_object(), collection);
  out.key("properties").begin_object();
  collection.schema->for_each(
      [&](const Property& property) { write_definition(out.key(property.name), property); });
  return {out.end_object().end_object().take()};
}

/// Asks the collection's actor for a change, and takes the view that has it.
void change(Call& call, auto message) {
  call.site->collections.find(named_collection(call).number)
      .value_or(Address<CollectionActor>())
      .ask(std::move(message));
  call.refresh_view();
}

Response create_collection(Call& call) {
  const Json& body = call.json();
  body.allow_only({"name", "itemType", "from"});
  CreateCollection message;
  message.collection.name = name_in(body);
  message.collection.type = parse_item_type(body.at("itemType").as_string());
  if (const Json* from = body.optional("from"))
    message.from = call.view->collection(from->as_string()).number;
  const CollectionNo number = call.site->actor.ask(std::move(message));
  call.refresh_view();
  return describe(call.view->collection(number));
}

Response list_collections(Call& call) {
  return page_of(call, "collections", call.view->collections(),
                 [](JsonWriter& out, CollectionNo /*number*/, const Collection& collection) {
                   write_summary(out.begin_object(), collection);
                   out.end_object();
                 });
}

Response get_collection(Call& call) { return describe(named_collection(call)); }

Response publish(Call& call) {
  change(call, Publish());
  return get_collection(call);
}

Response drop_collection(Call& call) {
  change(call, DropCollection());
  return object_with("id", call.path("id"));
}

Response list_properties(Call& call) {
  std::map<std::string_view, const Property*> by_name;
  named_collection(call).schema->for_each(
      [&](const Property& property) { by_name[property.name] = &property; });
  return page_of(call, "properties", by_name,
                 [](JsonWriter& out, std::string_view /*name*/, const Property* property) {
                   write_definition(out, *property);
                 });
}

Response get_property(Call& call) {
  JsonWriter out;
  write_definition(out, definition_of(named_collection(call), call.path("name")));
  return {out.take()};
}

Response define_one(Call& call) {
  change(call, Define{{parse_definition(call.path("name"), call.json(), named_collection(call).type)}});
  return get_property(call);
}

Response define_many(Call& call) {
  const ItemType type = named_collection(call).type;
  Define message;
  std::set<std::string_view> names;
  for (const Json& definition : call.json()) {
    try {
      if (!names.insert(definition.key).second) throw invalid(definition.key, "it is given twice");
      message.properties.push_back(parse_definition(definition.key, definition, type));
    } catch (const Problem& problem) {
      throw Problem(problem.fault(), problem.code(),
                    fmt::format("in the definition of {}: {}", quoted(definition.key), problem.what()),
                    std::string(definition.key));
    }
  }
  change(call, std::move(message));
  return object_with("count", names.size());
}

Response undefine(Call& call) {
  change(call, Undefine{call.path("name")});
  return object_with("name", call.path("name"));
}

}  // namespace

Routes collection_routes() {
  constexpr Scopes kLook = scope::kRead | scope::kIngest;
  constexpr std::string_view kAll = "/streaming-property/v1/{site}/collections";
  constexpr std::string_view kOne = "/streaming-property/v1/{site}/collections/{id}";
  constexpr std::string_view kProperties = "/streaming-property/v1/{site}/collections/{id}/properties";
  constexpr std::string_view kProperty = "/streaming-property/v1/{site}/collections/{id}/properties/{name}";
  return {{"POST", kAll, scope::kAdmin, create_collection},
          {"GET", kAll, kLook, list_collections, Accepts{"limit", "cursor"}},
          {"GET", kOne, kLook, get_collection},
          {"DELETE", kOne, scope::kAdmin, drop_collection},
          {"POST", "/streaming-property/v1/{site}/collections/{id}/publish", scope::kAdmin, publish},
          {"GET", kProperties, kLook, list_properties, Accepts{"limit", "cursor"}},
          {"PUT", kProperties, scope::kAdmin, define_many},
          {"GET", kProperty, kLook, get_property},
          {"PUT", kProperty, scope::kAdmin, define_one},
          {"DELETE", kProperty, scope::kAdmin, undefine}};
}

}  // namespace skua::api

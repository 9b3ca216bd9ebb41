#include "core/site/collection.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/archive.hpp"
#include "core/base/problem.hpp"
#include "core/catalog/coerce.hpp"

namespace skua {
namespace {

constexpr double kMaxWeight = 1000;

const Property* built_in(ItemType type, std::string_view name) {
  static const std::array kSchemas{Schema(ItemType::Product), Schema(ItemType::Category),
                                   Schema(ItemType::Content), Schema(ItemType::Region)};
  return kSchemas.at(static_cast<size_t>(type)).find(name);
}

std::string key_of(const Collection& collection) {
  return fmt::format("{}{}", Collection::kKey, collection_id(collection.number));
}

std::string key_of(const Collection& collection, std::string_view property) {
  return fmt::format("{}{}/{}", Collection::kPropertyKey, collection_id(collection.number), property);
}

std::string text_of(const Property& property) {
  JsonWriter out;
  write_definition(out, property);
  return out.take();
}

void check_name(std::string_view name) {
  const auto is_control = [](unsigned char byte) { return byte < 0x20 || byte == 0x7f; };
  if (name.empty() || name.size() > kMaxNameBytes || name.starts_with('_') || name == "overrides" ||
      std::ranges::any_of(name, is_control)) {
    throw invalid("name", fmt::format("{} cannot name a property: a name has 1 to {} bytes, no control "
                                      "character and no leading '_', and is not 'overrides'",
                                      quoted(name), kMaxNameBytes));
  }
}

void read_find_settings(const Json& json, FindSettings& find) {
  json.allow_only({"searchable", "weight", "filterable", "facetable", "sortable", "storable"});
  find.searchable = json.boolean_or("searchable", find.searchable);
  find.filterable = json.boolean_or("filterable", find.filterable);
  find.facetable = json.boolean_or("facetable", find.facetable);
  find.sortable = json.boolean_or("sortable", find.sortable);
  find.storable = json.boolean_or("storable", find.storable);
  if (const Json* weight = json.optional("weight")) find.weight = weight->as_double();
  if (!(find.weight > 0 && find.weight <= kMaxWeight)) {
    throw invalid("weight", fmt::format("'weight' must be above 0 and at most {}", kMaxWeight));
  }
}

void check_built_in(const Property& property, const Property& original) {
  const auto refuse = [&](std::string field, std::string_view rule) {
    return Problem(Fault::Conflict, "built_in",
                   fmt::format("{} is built in, and {}", quoted(property.name), rule), std::move(field));
  };
  if (property.type != original.type || property.list != original.list) {
    throw refuse("type",
                 fmt::format("its type is {}{}", original.list ? "a list of " : "", name_of(original.type)));
  }
  if (!property.is_public) throw refuse("public", "is always public");
  const bool has_rules = property.required != original.required || property.default_value.view();
  if (has_rules && (original.origin == Origin::Derived || original.number == prop::kId)) {
    throw refuse("required", "its 'required' and 'default' cannot change");
  }
}

void require_creating(const Collection& collection, std::string_view refused, std::string_view property) {
  if (!collection.published) return;
  throw Problem(Fault::Conflict, "published",
                fmt::format("the collection {} is published, so {}; make a copy with 'from'",
                            collection_id(collection.number), refused),
                std::string(property));
}

}  // namespace

std::string collection_id(CollectionNo number) { return fmt::format("c{}", number); }

Property parse_definition(std::string_view name, const Json& definition, ItemType type) {
  check_name(name);
  // The last two are in replies, so a definition that was read can be sent back.
  definition.allow_only(
      {"type", "list", "required", "default", "public", "findAttributeSettings", "name", "origin"});
  const Property* original = built_in(type, name);
  Property property = original != nullptr ? *original : Property();
  property.name = name;
  property.type = parse_type(definition.at("type").as_string());
  property.list = definition.boolean_or("list", property.list);
  property.required = definition.boolean_or("required", property.required);
  property.is_public = definition.boolean_or("public", property.is_public);
  if (const Json* find = definition.optional("findAttributeSettings"))
    read_find_settings(*find, property.find);
  if (const Json* fallback = definition.optional("default")) {
    try {
      property.default_value.tag = coerce(*fallback, property, property.default_value.bytes);
    } catch (const Problem& misfit) {
      throw invalid("default", fmt::format("the default does not fit: {}", misfit.what()));
    }
  }
  const FindSettings& find = property.find;
  if (property.type == Tag::Json && (find.searchable || find.filterable || find.facetable || find.sortable)) {
    throw invalid(
        "findAttributeSettings",
        fmt::format("{} is json, which Find can return but not search, filter or sort", quoted(name)));
  }
  if (original != nullptr) check_built_in(property, *original);
  return property;
}

void write_definition(JsonWriter& out, const Property& property) {
  constexpr std::array kOrigins{"custom", "canonical", "derived"};
  out.begin_object().member("name", property.name);
  out.member("origin", kOrigins.at(static_cast<size_t>(property.origin)));
  out.member("type", name_of(property.type)).member("list", property.list);
  out.member("required", property.required).member("public", property.is_public);
  write_value(out.key("default"), property.default_value.view());
  const FindSettings& find = property.find;
  out.key("findAttributeSettings").begin_object();
  out.member("searchable", find.searchable).member("weight", find.weight);
  out.member("filterable", find.filterable).member("facetable", find.facetable);
  out.member("sortable", find.sortable).member("storable", find.storable);
  out.end_object().end_object();
}

Documents create_collection(const Collection& collection, const Collection* source) {
  Documents change{{key_of(collection), encode(collection)}};
  if (source == nullptr) return change;
  if (source->type != collection.type) {
    throw invalid(
        "from", fmt::format("the collection {} is for the item type {}, not {}",
                            collection_id(source->number), name_of(source->type), name_of(collection.type)));
  }
  source->schema->for_each([&](const Property& property) {
    const Property* original = built_in(collection.type, property.name);
    if (original == nullptr || *original != property)
      change[key_of(collection, property.name)] = text_of(property);
  });
  return change;
}

Documents define_properties(const Collection& collection, const std::vector<Property>& properties,
                            size_t max_properties) {
  Documents change;
  size_t count = collection.schema->size();
  for (const Property& property : properties) {
    std::string text = text_of(property);
    if (const Property* known = collection.schema->find(property.name)) {
      if (text_of(*known) == text) continue;
      require_creating(collection, fmt::format("{} cannot change", quoted(property.name)), property.name);
    } else if (++count > max_properties) {
      throw Problem(Fault::Invalid, "too_many_properties",
                    fmt::format("a collection holds at most {} properties", max_properties), property.name);
    }
    change[key_of(collection, property.name)] = std::move(text);
  }
  return change;
}

const Property& definition_of(const Collection& collection, std::string_view name) {
  if (const Property* property = collection.schema->find(name)) return *property;
  throw Problem(Fault::NotFound, "undefined_property",
                fmt::format("{} is not a property of the collection {}", quoted(name),
                            collection_id(collection.number)),
                std::string(name));
}

Documents undefine_property(const Collection& collection, std::string_view name) {
  if (definition_of(collection, name).origin != Origin::Custom) {
    throw Problem(Fault::Conflict, "built_in", fmt::format("{} is built in, and stays", quoted(name)),
                  std::string(name));
  }
  require_creating(collection, fmt::format("{} cannot be removed", quoted(name)), name);
  return {{key_of(collection, name), ""}};
}

Documents publish_collection(Collection collection) {
  if (std::exchange(collection.published, true)) return {};
  return {{key_of(collection), encode(collection)}};
}

Documents drop_collection(const Collection& collection) {
  require_creating(collection, "it cannot be deleted", {});
  Documents change{{key_of(collection), ""}};
  collection.schema->for_each([&](const Property& property) { change[key_of(collection, property.name)]; });
  return change;
}

}  // namespace skua

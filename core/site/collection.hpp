#pragma once

#include <string>

#include "core/base/json_writer.hpp"
#include "core/base/time.hpp"
#include "core/catalog/schema.hpp"
#include "core/site/documents.hpp"

// Property definition collections. A function that gives Documents decides a change, or throws a Problem.

namespace skua {

struct Collection {
  static constexpr std::string_view kKey = "collection/";
  /// Followed by the collection's id, a slash and the property's name.
  static constexpr std::string_view kPropertyKey = "property/";

  CollectionNo number = 0;
  std::string name;
  ItemType type = ItemType::Product;
  bool published = false;
  Micros created = 0;
  /// Built from the definitions, which are documents of their own.
  SchemaPtr schema = {};

  static void fields(auto& self, auto& archive) {
    archive(self.number, self.name, self.type, self.published, self.created);
  }
};

std::string collection_id(CollectionNo number);

/// Reads a definition, and leaves its number unset. A built-in property keeps what the definition omits.
Property parse_definition(std::string_view name, const Json& definition, ItemType type);
void write_definition(JsonWriter& out, const Property& property);

/// `source` is the collection to copy, or nullptr.
Documents create_collection(const Collection& collection, const Collection* source);
/// Leaves out the definitions that are there already.
Documents define_properties(const Collection& collection, const std::vector<Property>& properties,
                            size_t max_properties);
Documents undefine_property(const Collection& collection, std::string_view name);
Documents publish_collection(Collection collection);
Documents drop_collection(const Collection& collection);

/// Throws a Problem (NotFound) if there is none.
const Property& definition_of(const Collection& collection, std::string_view name);

}  // namespace skua

#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.hpp"
#include "core/catalog/ids.hpp"
#include "core/catalog/value.hpp"

namespace skua {

struct FindSettings {
  bool searchable = false;
  /// How much a match in this property counts, against others.
  double weight = 1;
  bool filterable = false;
  bool facetable = false;
  bool sortable = false;
  /// Whether Find returns the value.
  bool storable = true;

  bool operator==(const FindSettings&) const = default;
};

enum class Origin : uint8_t { Custom, Canonical, Derived };

struct Property {
  std::string name;
  PropertyNo number = 0;
  Origin origin = Origin::Custom;
  Tag type = Tag::String;
  bool list = false;
  bool required = false;
  /// Whether outsiders see it. Always true unless it is custom.
  bool is_public = false;
  OwnedValue default_value;
  FindSettings find;

  bool operator==(const Property&) const = default;
};

using PropertyPtr = std::shared_ptr<const Property>;

/// The definitions of one collection. Shared as an immutable value; a copy shares the definitions.
/// Once the collection is published, a later Schema only ever has more properties.
class Schema {
 public:
  /// The canonical and derived properties of the item type.
  explicit Schema(ItemType type);

  ItemType item_type() const { return type_; }
  size_t size() const { return by_name_.size(); }

  /// nullptr if there is no such property.
  const Property* find(std::string_view name) const {
    const auto found = by_name_.find(as_absl(name));
    return found == by_name_.end() ? nullptr : found->second;
  }
  const Property* find(PropertyNo number) const {
    return number < by_number_.size() ? by_number_[number].get() : nullptr;
  }

  /// Calls `visit(const Property&)` in rising order of number.
  void for_each(auto&& visit) const {
    for (const PropertyPtr& property : by_number_) {
      if (property) visit(*property);
    }
  }

  /// The properties that are required or have a default, but not the id.
  const std::vector<const Property*>& with_rules() const { return with_rules_; }

  /// Adds a definition, or replaces the one of the same name.
  void put(Property property);
  void remove(std::string_view name);

 private:
  ItemType type_;
  std::vector<PropertyPtr> by_number_;
  absl::flat_hash_map<absl::string_view, const Property*> by_name_;
  std::vector<const Property*> with_rules_;
};

using SchemaPtr = std::shared_ptr<const Schema>;
/// A snapshot's schemas. nullptr for an item type that it does not hold.
using Schemas = ByType<SchemaPtr>;

}  // namespace skua

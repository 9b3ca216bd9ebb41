#pragma once

#include <string>
#include <vector>

#include "core/base/json_writer.hpp"
#include "core/catalog/category_tree.hpp"
#include "core/catalog/names.hpp"
#include "core/catalog/schema.hpp"

namespace skua::opensearch {

/// Which properties are fields of one index. Values of the others go into the nested list `_attributes`.
/// A property never moves, since room only shrinks.
class Layout {
 public:
  /// `most_fields` bounds the mapping. `present` are the `properties` that the index has mapped, if it
  /// exists.
  Layout(size_t most_fields, const Json* present);

  /// Places the properties that are new, and gives the mapping's `properties` to add for them. Empty if there
  /// are none.
  std::string extend(const SchemaPtr& schema);

  const SchemaPtr& schema() const { return schema_; }
  bool is_field(PropertyNo property) const { return property < is_field_.size() && is_field_[property]; }

 private:
  size_t most_fields_;
  /// Sorted.
  std::vector<std::string> present_;
  size_t fields_;
  SchemaPtr schema_;
  std::vector<bool> is_field_;
};

/// An item's `_id`: its own, unless that is too long for one.
std::string document_id(std::string_view id);

/// Makes the documents of one index.
class DocumentWriter {
 public:
  DocumentWriter(const Layout& layout, const CategoryTree& categories, const Names& names)
      : layout_(layout), categories_(categories), names_(names) {}

  std::string write(const Item& item);

 private:
  using Values = std::vector<std::pair<PropertyNo, Value>>;

  /// Writes a layer's values, with `derived_` in place of those of the same property.
  void write_values(const Layer& layer);
  void write_plain(const Value& value);

  const Layout& layout_;
  const CategoryTree& categories_;
  const Names& names_;
  JsonWriter out_;
  Values derived_;
  Values attributes_;
};

}  // namespace skua::opensearch

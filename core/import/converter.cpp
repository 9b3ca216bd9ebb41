#include "core/import/converter.hpp"

#include <fmt/format.h>

#include "core/catalog/coerce.hpp"

namespace skua::importing {

std::string Converter::convert(const SourceRecord& record) {
  id_ = {};
  if (record.columns == nullptr) throw Problem(*record.problem);
  const Json* id = find_id(record);
  // The last record may have thrown half-way.
  if (out_.size() > 0) out_.take();

  // With an `id` in front, even a null one, the server cannot take a lone record for an object keyed by id.
  out_.begin_object().key("id");
  if (id != nullptr) {
    out_.value(*id);
  } else if (id_.empty()) {
    out_.null();
  } else {
    out_.value(id_);
  }
  for (const Json& member : *record.columns) {
    if (!is_envelope(member.key)) {
      write_column(member.key, member);
    } else if (member.key == "overrides") {
      out_.key(member.key);
      write_overrides(member, 0);
    } else {
      out_.member(member.key, member);
    }
  }
  for (const std::string& path : survey_.paths()) {
    if (const Json* value = nested_value(*record.columns, path)) write_column(path, *value);
  }
  return out_.end_object().take();
}

const Json* Converter::find_id(const SourceRecord& record) {
  const Json* id = nullptr;
  if (id_column_ != nullptr) {
    id = record.columns->find(id_column_->name);
    if (id == nullptr) id = nested_value(*record.columns, id_column_->name);
  }
  if (id != nullptr && is_blank(*id)) id = nullptr;
  id_ = id != nullptr ? id->text : record.key;
  if (id != nullptr && !record.key.empty() && id_ != record.key && survey_.choices().id_column.empty()) {
    throw Problem(Fault::Invalid, "id_mismatch",
                  fmt::format("the record under the key {} has the id {}; --id {} ignores the keys",
                              quoted(record.key), quoted(id_), id->key),
                  "id");
  }
  return id;
}

void Converter::write_column(std::string_view name, const Json& value) {
  const Column* surveyed = survey_.find(name);
  if (surveyed == nullptr) {
    throw Problem(Fault::Invalid, "file_changed", "the file changed while it was being read",
                  std::string(name));
  }
  const ColumnPlan& column = plan_.columns[surveyed->number];
  if (column.property == nullptr) return;
  if (column.reading == ColumnPlan::Reading::Ancestors) write_parent(value);
  out_.key(column.property->name);
  if (column.property->type == Tag::Json) {
    out_.value(value);
  } else if (column.property->list && value.is_array()) {
    out_.begin_array();
    for (const Json& element : value) {
      if (!is_blank(element)) write_scalar(element, column);
    }
    out_.end_array();
  } else {
    write_scalar(value, column);
  }
}

void Converter::write_scalar(const Json& value, const ColumnPlan& column) {
  const Property& property = *column.property;
  if (!value.is_string() || (property.type == Tag::String && !property.list)) {
    out_.value(value);
  } else if (is_blank(value)) {
    out_.null();
  } else if (property.type == Tag::String) {
    out_.value(column.reading == ColumnPlan::Reading::Categories ? taxonomy_.id_of(value.text) : value.text);
  } else if (const auto flag =
                 property.type == Tag::Boolean ? read_flag(trimmed(value.text)) : std::nullopt) {
    out_.value(*flag);
  } else {
    out_.value(trimmed(value.text));
  }
}

void Converter::write_parent(const Json& ancestors) {
  const Json* parent = nullptr;
  for (const Json& ancestor : ancestors) {
    const Json* id = ancestor.find("id");
    if (id == nullptr) continue;
    if (id->text == id_) break;
    parent = id;
  }
  if (parent != nullptr) out_.member("parent_id", *parent);
}

/// Columns lie at `KIND.NAME.properties` and at `region.NAME.sku.NAME.properties`. The rest is copied.
void Converter::write_overrides(const Json& node, size_t depth) {
  if (!node.is_object()) {
    out_.value(node);
    return;
  }
  const bool holds_columns = node.key == "properties" && (depth == 3 || depth == 5);
  out_.begin_object();
  for (const Json& member : node) {
    if (holds_columns && survey_.find(member.key) != nullptr) {
      write_column(member.key, member);
    } else {
      out_.key(member.key);
      write_overrides(member, depth + 1);
    }
  }
  out_.end_object();
}

void check_record(const Json& record, const Schema& schema) {
  if (record.optional("id") == nullptr)
    throw Problem(Fault::Invalid, "missing_id", "the record has no id", "id");
  std::string encoded;
  for (const Json& member : record) {
    const Property* property = schema.find(member.key);
    if (property != nullptr && property->origin != Origin::Derived) coerce(member, *property, encoded);
  }
}

}  // namespace skua::importing

#include "core/import/converter.hpp"

#include <fmt/format.h>

#include "core/catalog/coerce.hpp"

namespace skua::importing {
namespace {

/// A spreadsheet that takes a long code for a number saves it as 4.00638E+12.
void refuse_if_rounded(std::string_view code, const std::string& property) {
  if (code.size() < 7 || (code[1] != '.' && code[1] != ',') || code.find("E+") != code.size() - 4) return;
  throw Problem(
      Fault::Invalid, "rounded_code",
      fmt::format("{} is {}: a spreadsheet has rounded it. Format that column as text, and export it again",
                  quoted(property), quoted(code)),
      property);
}

}  // namespace

void Converter::begin(const SourceRecord& record) {
  id_ = {};
  exceptions_.clear();
  if (record.columns == nullptr) throw Problem(*record.problem);
  is_text_ = record.is_text;
  const Json* id = find_id(record);
  if (is_text_ && !is_export_ && id != nullptr) refuse_if_rounded(id_, "id");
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
}

std::string Converter::deletion(const SourceRecord& record) {
  begin(record);
  if (const Json* version = record.columns->optional("_version")) out_.member("_version", *version);
  return out_.member("_delete", true).end_object().take();
}

std::vector<std::string> Converter::fields() const {
  std::vector<std::string> names = file_.fields;
  if (exceptions_.empty()) return names;
  const JsonDocument exceptions(exceptions_);
  for (const Json& member : exceptions.root()) {
    std::erase(names, member.key);
    if (member.text == "true") names.emplace_back(member.key);
  }
  return names;
}

std::string Converter::convert(const SourceRecord& record) {
  begin(record);
  plan_.region != nullptr ? write_offer(*record.columns) : write_columns(*record.columns);
  return out_.end_object().take();
}

void Converter::write_offer(const Json& record) {
  const auto name_in = [&](const Column* column) {
    const Json* cell = column == nullptr ? nullptr : record.find(column->name);
    return cell == nullptr ? std::string_view() : trimmed(cell->text);
  };
  const std::string_view region = name_in(plan_.region);
  const std::string_view sku = name_in(plan_.sku);
  if (region.empty())
    throw Problem(Fault::Invalid, "missing_region", "the row names no store", plan_.region->name);
  out_.key("overrides").begin_object().key("region").begin_object().key(region).begin_object();
  if (!sku.empty()) out_.key("sku").begin_object().key(sku).begin_object();
  out_.key("properties").begin_object();
  for (const Json& member : record) {
    if (!is_envelope(member.key)) write_column(member.key, member);
  }
  out_.end_object();
  if (!sku.empty()) out_.end_object().end_object();
  out_.end_object().end_object().end_object();
  if (const Json* version = record.optional("_version")) out_.member("_version", *version);
}

void Converter::write_columns(const Json& record) {
  for (const Json& member : record) {
    if (!is_envelope(member.key)) {
      write_column(member.key, member);
    } else if (is_error_list(member.key) || (is_text_ && member.is_null())) {
      continue;
    } else if (member.key == kReplaces) {
      exceptions_ = JsonWriter().value(member).take();
    } else if (is_text_ && member.key == "_delete") {
      const std::optional<bool> flag = read_flag(trimmed(member.text));
      flag ? out_.member(member.key, *flag) : out_.member(member.key, member);
    } else if (member.key == "overrides") {
      out_.key(member.key);
      write_overrides(member, 0);
    } else {
      out_.member(member.key, member);
    }
  }
  for (const std::string& path : survey_.paths()) {
    const Json* value = nested_value(record, path);
    if (value != nullptr) write_column(path, *value);
  }
}

const Json* Converter::find_id(const SourceRecord& record) {
  const Json* id = nullptr;
  if (file_.id != nullptr) {
    id = record.columns->find(file_.id->name);
    if (id == nullptr) id = nested_value(*record.columns, file_.id->name);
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
  } else if (is_text_ && column.property->list && value.is_string()) {
    out_.begin_array();
    const std::string& separator = survey_.choices().list_separator;
    for (const std::string& element : column.reading == ColumnPlan::Reading::Categories
                                          ? taxonomy_.texts_in(value.text, name, separator)
                                          : read_list(value.text, name, separator))
      write_scalar({Json::Kind::String, 1, {}, element}, column);
    out_.end_array();
  } else if (is_text_ && value.is_array() && column.property->type == Tag::String) {
    // The property was defined when no item had more than one value.
    std::vector<std::string_view> texts;
    for (const Json& element : value) texts.push_back(element.text);
    out_.value(fmt::format("{}", fmt::join(texts, ", ")));
  } else {
    write_scalar(value, column);
  }
}

void Converter::write_scalar(const Json& value, const ColumnPlan& column) {
  const Property& property = *column.property;
  const bool is_code = is_text_ && !is_export_ && (property.name == "gtin" || property.name == "sku");
  if (is_code) refuse_if_rounded(value.text, property.name);
  if (is_code && property.name == "gtin" && value.text.ends_with(".0")) {
    // It has passed through a program that took it for a float.
    out_.value(value.text.substr(0, value.text.size() - 2));
  } else if (const std::string day =
                 is_text_ && property.type == Tag::Datetime ? read_serial(trimmed(value.text)) : "";
             !day.empty()) {
    out_.value(day);
  } else if (!value.is_string() || (property.type == Tag::String && !property.list)) {
    out_.value(value);
  } else if (is_blank(value)) {
    out_.null();
  } else if (property.type == Tag::String) {
    out_.value(column.reading == ColumnPlan::Reading::Categories ? taxonomy_.id_of(value.text) : value.text);
  } else {
    write_text(trimmed(value.text), column);
  }
}

void Converter::write_text(std::string_view text, const ColumnPlan& column) {
  const Tag type = column.property->type;
  if (const auto flag = type == Tag::Boolean ? read_flag(text) : std::nullopt) {
    out_.value(*flag);
    return;
  }
  // These say too little to make a column of flags, or of dates, but are clear in one.
  if (type == Tag::Boolean && text.size() == 1 &&
      std::string_view("tTfF").find(text[0]) != std::string_view::npos) {
    out_.value(text != "f" && text != "F");
    return;
  }
  if (type == Tag::Datetime && text.size() == 8) {
    const std::string day = fmt::format("{}-{}-{}", text.substr(0, 4), text.substr(4, 2), text.substr(6));
    if (read_date(day).american == day) {
      out_.value(day);
      return;
    }
  }
  Readings readings;
  if (type == Tag::Decimal || type == Tag::Integer) readings = read_amount(text);
  if (type == Tag::Datetime) readings = read_date(text);
  const std::string& reading = readings.under(column.convention);
  if (reading.empty() && readings.any()) {
    throw Problem(Fault::Invalid, "wrong_type",
                  fmt::format("{} is {}, which does not fit {}", quoted(column.property->name), quoted(text),
                              type == Tag::Datetime ? "--date-order" : "--decimal-mark"),
                  column.property->name);
  }
  out_.value(reading.empty() ? text : std::string_view(reading));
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
      if (is_text_ && !is_export_ && node.key == "sku") refuse_if_rounded(member.key, "sku");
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

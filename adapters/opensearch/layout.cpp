#include "adapters/opensearch/layout.hpp"

#include <fmt/format.h>

#include "core/base/secrets.hpp"
#include "core/engine/derived.hpp"
#include "core/sinks/overrides.hpp"

namespace skua::opensearch {
namespace {

constexpr size_t kMostIdBytes = 512;
/// `overrides` with its three keys, and `_attributes` there and at the top.
constexpr size_t kFixedFields = 4 + 2 * 11;

/// Lucene takes no term of more than 32,766 bytes.
constexpr std::string_view kKeywordType = R"({"type":"keyword","ignore_above":8191})";

/// The members of an attribute, by Tag.
constexpr std::array<std::string_view, 8> kAttributeMembers{"",        "string",   "integer", "decimal",
                                                            "boolean", "datetime", "geo",     "json"};

struct FieldType {
  std::string json;
  /// How much it counts towards the index's limit.
  size_t fields = 1;
};

FieldType field_type(Tag type, bool is_text, bool is_term) {
  switch (type) {
    case Tag::Integer: return {R"({"type":"long"})"};
    // A double tells only 15 digits apart.
    case Tag::Decimal: return {R"({"type":"double","fields":{"exact":{"type":"keyword"}}})", 2};
    case Tag::Boolean: return {R"({"type":"boolean"})"};
    case Tag::Datetime: return {R"({"type":"date"})"};
    case Tag::Geo: return {R"({"type":"geo_point"})"};
    case Tag::Json: return {R"({"type":"object","enabled":false})"};
    default: break;
  }
  if (!is_text) return {std::string(kKeywordType)};
  if (!is_term) return {R"({"type":"text"})"};
  return {fmt::format(R"({{"type":"text","fields":{{"keyword":{}}}}})", kKeywordType), 2};
}

bool is_compared(const FindSettings& find) { return find.filterable || find.facetable || find.sortable; }

FieldType field_type(const Property& property) {
  return field_type(property.type, property.find.searchable && property.number != prop::kId,
                    is_compared(property.find));
}

/// 0 for those that always have a field, 1 for those that Find uses, and 2 for the rest.
int rank_of(const Property& property) {
  if (property.origin != Origin::Custom) return 0;
  return property.find.searchable || is_compared(property.find) ? 1 : 2;
}

/// A dot would nest it, `*` and `^` mean something in a list of fields, and a blank name is refused.
bool can_name_field(std::string_view name) {
  const bool may_be_blank = name.starts_with(' ') || name.starts_with('\xe2') || name.starts_with("\u1680") ||
                            name.starts_with("\u3000");
  return !may_be_blank && name.find_first_of(".*^") == std::string_view::npos;
}

void write_attributes_type(JsonWriter& out) {
  out.key("_attributes").begin_object().member("type", "nested").key("properties").begin_object();
  out.key("name").raw(kKeywordType);
  for (size_t tag = 1; tag < kAttributeMembers.size(); ++tag)
    out.key(kAttributeMembers.at(tag)).raw(field_type(static_cast<Tag>(tag), true, true).json);
  out.end_object().end_object();
}

std::string mapping_of(const std::vector<const Property*>& properties) {
  JsonWriter out;
  const auto write_fields = [&] {
    for (const Property* property : properties) out.key(property->name).raw(field_type(*property).json);
    write_attributes_type(out);
  };
  out.begin_object();
  write_fields();
  out.key("overrides").begin_object().member("type", "nested").key("properties").begin_object();
  for (const char* key : {"_region", "_sku", "_lang"}) out.key(key).raw(kKeywordType);
  write_fields();
  return out.end_object().end_object().end_object().take();
}

}  // namespace

Layout::Layout(size_t most_fields, const Json* present) : most_fields_(most_fields), fields_(kFixedFields) {
  if (present == nullptr) return;
  for (const Json& field : *present) present_.emplace_back(field.key);
  std::ranges::sort(present_);
}

std::string Layout::extend(const SchemaPtr& schema) {
  if (schema == schema_) return {};
  std::vector<const Property*> fresh;
  const auto place = [&](const Property& property) {
    if (is_field_.size() <= property.number) is_field_.resize(size_t{property.number} + 1);
    is_field_[property.number] = true;
    // At the top, and in `overrides`.
    fields_ += 2 * field_type(property).fields;
  };
  schema->for_each([&](const Property& property) {
    if ((schema_ && schema_->find(property.number) != nullptr) || !can_name_field(property.name)) return;
    std::ranges::binary_search(present_, property.name) ? place(property) : fresh.push_back(&property);
  });
  schema_ = schema;

  std::ranges::stable_sort(fresh, {}, [](const Property* property) { return rank_of(*property); });
  std::vector<const Property*> added;
  for (const Property* property : fresh) {
    // Half is kept for the properties that Find uses, which may be defined later.
    const size_t room = rank_of(*property) == 2 ? most_fields_ / 2 : most_fields_;
    if (fields_ + 2 * field_type(*property).fields > room) continue;
    place(*property);
    added.push_back(property);
  }
  return added.empty() ? "" : mapping_of(added);
}

std::string document_id(std::string_view id) {
  return id.size() <= kMostIdBytes ? std::string(id) : "sha256:" + sha256_hex(id);
}

std::string DocumentWriter::write(const Item& item) {
  const ItemType type = layout_.schema()->item_type();
  const Item without_offers{item.id, item.clock, item.written, item.changed, item.exists, item.head, {}};
  const Shown shown = derive(without_offers, type, categories_);
  derived_.clear();
  for (const ShownCell& cell : shown) {
    if (cell.key == key::kBase) derived_.emplace_back(cell.property, cell.value.view());
  }
  out_.begin_object().member("id", item.id);
  write_values(item.base());

  bool has_overrides = false;
  derived_.clear();
  for_each_override(item, nullptr, names_, [&](const Override& one) {
    if (!std::exchange(has_overrides, true)) out_.key("overrides").begin_array();
    out_.begin_object().member("_region", one.region).member("_sku", one.sku).member("_lang", one.lang);
    if (type == ItemType::Product) {
      derived_ = {{prop::kAvailable, Value::of(one.pricing.is_available())},
                  {prop::kEffectivePrice, one.pricing.effective_price(item.clock)},
                  {prop::kOnSale, Value::of(one.pricing.on_sale(item.clock))}};
    }
    write_values(one.layer);
    out_.end_object();
  });
  if (has_overrides) out_.end_array();
  return out_.end_object().take();
}

void DocumentWriter::write_values(const Layer& layer) {
  const Schema& schema = *layout_.schema();
  const auto write_one = [&](PropertyNo property, const Value& value) {
    if (!layout_.is_field(property)) return void(attributes_.emplace_back(property, value));
    out_.key(schema.find(property)->name);
    write_plain(value);
  };
  attributes_.clear();
  layer.for_each([&](PropertyNo property, const Value& value) {
    if (std::ranges::count(derived_, property, &Values::value_type::first) == 0) write_one(property, value);
  });
  for (const auto& [property, value] : derived_) {
    if (value) write_one(property, value);
  }
  if (attributes_.empty()) return;
  out_.key("_attributes").begin_array();
  for (const auto& [number, value] : attributes_) {
    const Property& property = *schema.find(number);
    out_.begin_object().member("name", property.name);
    out_.key(kAttributeMembers.at(static_cast<size_t>(property.type)));
    write_plain(value);
    out_.end_object();
  }
  out_.end_array();
}

void DocumentWriter::write_plain(const Value& value) {
  if (value.tag == Tag::List) {
    out_.begin_array();
    value.for_each([&](const Value& element) { write_plain(element); });
    out_.end_array();
  } else if (value.tag != Tag::Datetime) {
    write_value(out_, value);
  } else if (const std::string text = format_datetime(value.number()); text.ends_with('Z')) {
    out_.value(text);
  } else {
    // Outside the years 0 to 9999 the text has an offset that Java refuses.
    out_.value(to_micros(value.number()) / kMillisecond);
  }
}

}  // namespace skua::opensearch

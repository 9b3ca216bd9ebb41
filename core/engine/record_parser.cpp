#include "core/engine/record_parser.hpp"

#include <fmt/format.h>

#include "core/base/problem.hpp"
#include "core/catalog/coerce.hpp"
#include "core/catalog/names.hpp"

namespace skua {
namespace {

Problem reject(std::string code, std::string_view property, const std::string& message) {
  return {Fault::Invalid, std::move(code), message, std::string(property)};
}

const Json& object_in_overrides(const Json& json) {
  if (json.is_object()) return json.as_object();
  throw reject("invalid_overrides", "overrides",
               fmt::format("in overrides, {} must be an object, not {}", quoted(json.key), json.kind_name()));
}

Problem given_twice(std::string_view property, std::string_view name) {
  return reject("duplicate_key", property, fmt::format("{} is given twice", quoted(name)));
}

/// The member, or nullptr. Taking one of two would drop the other unseen.
const Json* sole_member(const Json& record, std::string_view name) {
  const Json* found = nullptr;
  for (const Json& member : record) {
    if (member.key == name && std::exchange(found, &member) != nullptr) throw given_twice(name, name);
  }
  return found;
}

bool is_absent(const Json* member) { return member == nullptr || member->is_null(); }

int64_t read_version(const Json& record) {
  const Json* version = sole_member(record, "_version");
  if (is_absent(version)) return kUnversioned;
  const std::optional<Decimal> number = Decimal::parse(version->text);
  if (const std::optional<int64_t> integer = number ? number->to_integer() : std::nullopt) return *integer;
  throw reject("wrong_type", "_version", "'_version' must be a whole number of at most 64 bits");
}

bool asks_deletion(const Json& record) {
  const Json* flag = sole_member(record, "_delete");
  if (is_absent(flag) || flag->text == "false") return false;
  if (flag->text == "true") return true;
  throw reject("wrong_type", "_delete", "'_delete' must be true or false");
}

bool is_envelope(std::string_view key) {
  return key == "id" || key == "overrides" ||
         (key.starts_with('_') &&
          (key == "_version" || key == "_delete" || key == "_errors" || key == "_validationErrors"));
}

}  // namespace

Edit RecordParser::parse(const RawRecord& raw, bool creating) {
  id_.clear();
  cells_.clear();
  values_.clear();
  steps_.clear();
  step_cells_.clear();

  const Json& record = read_record(raw);
  const int64_t version = read_version(record);
  if (asks_deletion(record)) return deletion(id_, version);

  Edit edit{.method = rules_.method, .version = version, .id = id_, .steps = {}};
  read_base(record, creating, edit);
  if (const Json* overrides = sole_member(record, "overrides")) read_overrides(*overrides);
  edit.steps = encode_steps();
  return edit;
}

const Json& RecordParser::read_record(const RawRecord& raw) {
  const std::string key(raw.key.empty() ? "" : document_.parse(raw.key).text);
  if (key.size() <= rules_.limits.id_bytes) id_ = key;
  if (raw.text.size() > rules_.limits.record_bytes) {
    throw Problem(Fault::TooLarge, "record_too_large",
                  fmt::format("the record has {} bytes, and the limit is {}", raw.text.size(),
                              rules_.limits.record_bytes));
  }
  if (raw.broken) {
    // Nesting is the likelier cause to name, if there is too much of it.
    try {
      document_.parse(raw.text, rules_.limits.nesting);
    } catch (const Problem& problem) {
      if (problem.code() == "too_deep") throw;
    }
    throw reject("invalid_json", "", "the body is cut off or malformed from here on");
  }
  const Json& record = document_.parse(raw.text, rules_.limits.nesting);
  if (!record.is_object()) {
    throw reject("not_an_object", "",
                 fmt::format("a record must be a JSON object, not {}", record.kind_name()));
  }
  if (rules_.mapping) return map_record(record, key, raw.position);
  read_id(record, key);
  return record;
}

const Json& RecordParser::map_record(const Json& record, std::string_view key, uint64_t position) {
  if (!key.empty()) read_id(record, key);
  if (!mapper_) mapper_ = std::make_shared<mapping::Mapper>(rules_.mapping, rules_.limits, rules_.arrived);
  const Json* mapped = nullptr;
  try {
    mapped = &mapper_->map_item(record, key, position);
  } catch (const Problem&) {
    // A full sync keeps the item of a rejected record, so the id matters even now.
    const Json* id = mapper_->map_id(record, key, position);
    if (id != nullptr && id->text.size() <= rules_.limits.id_bytes)
      id_ = id->is_number() ? canonical_number(id->text) : id->text;
    throw;
  }
  read_id(*mapped, {});
  return *mapped;
}

void RecordParser::read_id(const Json& record, std::string_view key) {
  const Json* given = sole_member(record, "id");
  if (is_absent(given)) given = nullptr;
  if (given != nullptr && !given->is_string() && !given->is_number()) {
    throw reject("wrong_type", "id",
                 fmt::format("'id' must be a string or a number, not {}", given->kind_name()));
  }
  std::string number;
  std::string_view id = given != nullptr ? given->text : key;
  if (given != nullptr && given->is_number()) id = number = canonical_number(given->text);
  if (id.empty()) throw reject("missing_id", "id", "the record has no 'id'");
  if (id.size() > rules_.limits.id_bytes) {
    throw reject("id_too_long", "id",
                 fmt::format("the id has {} bytes, and the limit is {}", id.size(), rules_.limits.id_bytes));
  }
  if (!key.empty() && id != key) {
    throw reject("id_mismatch", "id",
                 fmt::format("the record under the key {} has the id {}", quoted(key), quoted(id)));
  }
  id_ = id;
}

bool RecordParser::replaces(PropertyNo property) const {
  return !rules_.only || field_set_has(rules_.only->bitmap, property);
}

void RecordParser::read_base(const Json& record, bool creating, Edit& edit) {
  for (const Json& member : record) {
    if (is_envelope(member.key)) continue;
    const Property& property = definition(member);
    if (property.origin == Origin::Derived) {
      edit.echoes_view = true;
    } else if (member.is_null() && property.required && !is_put()) {
      throw reject("required", property.name,
                   fmt::format("{} is required, and cannot be removed", quoted(property.name)));
    } else if (replaces(property.number)) {
      add_cell(property, member);
    }
  }
  if (is_put()) apply_rules(creating);
  if (rules_.only) add_clear(key::numbered(key::kFieldSet, rules_.only->number));
  add_layer(key::kBase, is_put() && !rules_.only, true);
}

void RecordParser::apply_rules(bool creating) {
  if (rules_.schema->with_rules().empty()) return;
  std::ranges::sort(cells_, {}, &PendingCell::property);
  const auto given = static_cast<ptrdiff_t>(cells_.size());
  for (const Property* property : rules_.schema->with_rules()) {
    if (!creating && !replaces(property->number)) continue;
    if (std::ranges::binary_search(cells_.begin(), cells_.begin() + given, property->number, {},
                                   &PendingCell::property)) {
      continue;
    }
    const Value fallback = property->default_value.view();
    if (!fallback)
      throw reject("required", property->name, fmt::format("{} is required", quoted(property->name)));
    cells_.push_back({property->number, fallback.tag, {values_.size(), fallback.bytes.size()}});
    values_.append(fallback.bytes);
  }
}

const Property& RecordParser::definition(const Json& member) const {
  if (const Property* property = rules_.schema->find(member.key)) return *property;
  throw reject("undefined_property", member.key,
               fmt::format("{} is not a defined {} property", quoted(member.key),
                           name_of(rules_.schema->item_type())));
}

void RecordParser::add_cell(const Property& property, const Json& value) {
  if (value.is_null() && is_put()) return;
  const size_t start = values_.size();
  const Tag tag = coerce(value, property, values_);
  cells_.push_back({property.number, tag, {start, values_.size() - start}});
}

void RecordParser::read_overrides(const Json& overrides) {
  if (overrides.is_null()) {
    if (is_put()) return;
    for (const std::string_view kind : {key::kLang, key::kSku, key::kRegion}) add_clear(kind);
    return;
  }
  const ItemType type = rules_.schema->item_type();
  for (const Json& kind : object_in_overrides(overrides)) {
    const bool is_region = kind.key == "region" && type != ItemType::Region;
    const bool is_sku = kind.key == "sku" && type == ItemType::Product;
    if (!is_region && !is_sku && kind.key != "lang") {
      throw reject(
          "invalid_overrides", "overrides",
          fmt::format("{} is not a kind of override that a {} can have", quoted(kind.key), name_of(type)));
    }
    const std::string group(is_region ? key::kRegion : is_sku ? key::kSku : key::kLang);
    if (is_put() || kind.is_null()) add_clear(group);
    if (kind.is_null()) continue;
    if (is_region) {
      read_regions(kind);
    } else {
      read_group(group, kind);
    }
  }
}

/// Reads variants or languages. Returns whether any of them is to exist.
bool RecordParser::read_group(const std::string& group, const Json& members) {
  bool creates = false;
  for (const Json& member : object_in_overrides(members)) {
    if (member.key.empty() || member.key.size() > rules_.limits.id_bytes) {
      throw reject("invalid_overrides", "overrides",
                   fmt::format("a {} name must have 1 to {} bytes", members.key, rules_.limits.id_bytes));
    }
    if (!member.is_null()) {
      creates |= read_override(key::named(group, member.key), member);
    } else if (!is_put()) {
      add_clear(key::named(group, member.key));
    }
  }
  return creates;
}

void RecordParser::read_regions(const Json& regions) {
  for (const Json& member : object_in_overrides(regions)) {
    const std::optional<RegionNo> number = rules_.regions->find(member.key);
    if (!number) {
      throw reject("unknown_region", "overrides",
                   fmt::format("the region {} is not in the active place snapshot", quoted(member.key)));
    }
    if (!member.is_null()) {
      read_override(key::region(*number).append(key::kBase), member);
    } else if (!is_put()) {
      add_clear(key::region(*number));
    }
  }
}

/// Returns whether the override is to exist. A patch that only removes values or variants from it does not
/// bring one into being. `"properties": null` does, as its version then speaks for the whole override.
bool RecordParser::read_override(const std::string& key, const Json& content) {
  const bool is_region = key::local(key) == key::kBase;
  const Json* properties = nullptr;
  bool sets = false;
  bool removes = false;
  for (const Json& part : object_in_overrides(content)) {
    if (part.key == "properties") {
      if (std::exchange(properties, &part) != nullptr) throw given_twice("overrides", part.key);
    } else if (part.key == "sku" && is_region && rules_.schema->item_type() == ItemType::Product) {
      const std::string group = key.substr(0, key::kNumberedSize).append(key::kSku);
      if (part.is_null() && !is_put()) add_clear(group);
      sets |= !part.is_null() && read_group(group, part);
      removes |= part.is_null() || !part.empty();
    } else {
      throw reject("invalid_overrides", "overrides",
                   fmt::format("the override {} has {}, but its values belong under 'properties'",
                               quoted(content.key), quoted(part.key)));
    }
  }
  const bool clears = properties != nullptr && properties->is_null() && !is_put();
  if (properties != nullptr && !properties->is_null()) {
    for (const Json& member : object_in_overrides(*properties)) {
      const Property& property = definition(member);
      if (property.origin == Origin::Derived) continue;
      if (property.origin == Origin::Canonical &&
          (property.number == prop::kId || property.number == prop::kParentId)) {
        throw reject("invalid_overrides", property.name,
                     fmt::format("{} cannot be overridden", quoted(property.name)));
      }
      (member.is_null() ? removes : sets) = true;
      add_cell(property, member);
    }
  }
  const bool creates = is_put() || sets || clears || !removes;
  add_layer(key, clears, creates);
  return creates;
}

void RecordParser::add_clear(std::string_view key) { steps_.push_back({std::string(key), true, {}}); }

/// Turns the cells read since the last layer into a step.
void RecordParser::add_layer(std::string_view key, bool clears, bool creates) {
  std::ranges::sort(cells_, {}, &PendingCell::property);
  if (const auto twice = std::ranges::adjacent_find(cells_, {}, &PendingCell::property);
      twice != cells_.end()) {
    const std::string& name = rules_.schema->find(twice->property)->name;
    throw given_twice(name, name);
  }
  const size_t start = step_cells_.size();
  CellWriter out(step_cells_);
  if (creates) out.put(prop::kId, Value::of(true));
  for (const PendingCell& cell : cells_) {
    out.put(cell.property, {cell.tag, std::string_view(values_).substr(cell.bytes.start, cell.bytes.size)});
  }
  steps_.push_back({std::string(key), clears, {start, step_cells_.size() - start}});
  cells_.clear();
  values_.clear();
}

std::string_view RecordParser::encode_steps() {
  if (!std::ranges::is_sorted(steps_, {}, &PendingStep::key))
    std::ranges::sort(steps_, {}, &PendingStep::key);
  if (std::ranges::adjacent_find(steps_, {}, &PendingStep::key) != steps_.end()) {
    throw reject("duplicate_key", "overrides", "an override is given twice");
  }
  encoded_.clear();
  for (const PendingStep& step : steps_) {
    put_step(encoded_, step.key,
             {step.clears, std::string_view(step_cells_).substr(step.cells.start, step.cells.size)});
  }
  return encoded_;
}

}  // namespace skua

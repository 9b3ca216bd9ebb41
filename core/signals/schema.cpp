#include "core/signals/schema.hpp"
#include "core/base/format_version.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/archive.hpp"
#include "core/base/characters.hpp"
#include "core/base/problem.hpp"
#include "core/base/text.hpp"
#include "core/signals/cells.hpp"

namespace skua::signals {
namespace {

using parquet::Type;

constexpr uint8_t kVersion = 1;
constexpr size_t kMaxColumnNameBytes = 64;

std::vector<Field> default_fields() {
  return {{{"id"}},
          {{"collection"}},
          {{"type"}, true},
          {{"year", Type::Integer}},
          {{"month", Type::Integer}},
          {{"day", Type::Integer}},
          {{"query"}},
          {{"doc_id"}},
          {{"filters_s"}},
          {{"count_i", Type::Long}, false, "1"},
          {{"timestamp_tdt", Type::Timestamp}},
          {{"fusion_query_id"}},
          {{"user_id"}},
          {{"session"}},
          {{"params", Type::Json}}};
}

/// What clients and exports call the default columns, and how a CSV file's heading reads in lower case.
const std::map<size_t, std::vector<std::string_view>>& other_names() {
  static const std::map<size_t, std::vector<std::string_view>> kNames{
      {column::kType, {"type_s"}},
      {column::kQuery, {"query_s"}},
      {column::kDocId, {"docId", "docid", "doc_id_s"}},
      {column::kFilters, {"filterQueries", "filterqueries", "filter_queries", "filters", "filter"}},
      {column::kCount, {"count"}},
      {column::kTimestamp, {"timestamp", "timestamp_dt"}},
      {column::kQueryId, {"queryId", "queryid", "query_id"}},
      {column::kUser, {"userId", "userid", "user_id_s", "user"}},
      {column::kSession, {"sessionId", "sessionid", "session_id"}}};
  return kNames;
}

/// No member of a signal fills these.
bool is_derived(size_t place) {
  using namespace column;
  return place == kCollection || place == kYear || place == kMonth || place == kDay || place == kParams;
}

/// The first name of each type is the one that replies use. The others are Avro's, and the catalog's.
constexpr auto kTypeNames = std::to_array<std::pair<std::string_view, Type>>({{"string", Type::Text},
                                                                              {"long", Type::Long},
                                                                              {"double", Type::Double},
                                                                              {"decimal", Type::Decimal},
                                                                              {"boolean", Type::Boolean},
                                                                              {"timestamp", Type::Timestamp},
                                                                              {"array", Type::TextList},
                                                                              {"json", Type::Json},
                                                                              {"int", Type::Long},
                                                                              {"integer", Type::Long},
                                                                              {"float", Type::Double},
                                                                              {"datetime", Type::Timestamp},
                                                                              {"map", Type::Json},
                                                                              {"int", Type::Integer}});

std::string_view name_of(Type type) {
  return std::ranges::find(kTypeNames, type, &decltype(kTypeNames)::value_type::second)->first;
}

Type type_in(const Json& given, std::string_view field) {
  std::string_view name = given.text;
  // Avro writes an optional type as a union with null.
  for (const Json& member : given) {
    if (given.is_array() && !member.is_null() && member.text != "null")
      name = name.empty() ? member.text : "a union";
  }
  for (const auto& [spelling, type] : kTypeNames) {
    if (absl::EqualsIgnoreCase(as_absl(spelling), as_absl(name))) return type;
  }
  throw invalid(field,
                fmt::format("the type of {} must be string, int, long, float, double, decimal, boolean, "
                            "timestamp, array or json, not {}",
                            quoted(field), quoted(name)));
}

void check_name(std::string_view name) {
  const bool is_plain = !name.empty() && name.size() <= kMaxColumnNameBytes &&
                        absl::ascii_isalpha(name.front()) && is_made_of(name, "_");
  if (!is_plain) {
    throw invalid(name,
                  fmt::format("{} cannot name a column: use up to {} letters, digits and '_', with a letter "
                              "first, and a mapping for the member",
                              quoted(name), kMaxColumnNameBytes));
  }
  // DuckDB numbers the files of a scan in a column of this name.
  if (absl::EqualsIgnoreCase(as_absl(name), "file_index"))
    throw invalid(name, "the name file_index is reserved");
}

/// The member that has either name, or nullptr.
const Json* either(const Json& object, std::string_view one, std::string_view other) {
  const Json* first = object.optional(one);
  const Json* second = object.optional(other);
  if (first != nullptr && second != nullptr)
    throw invalid(one, fmt::format("give '{}' or '{}', not both", one, other));
  return first != nullptr ? first : second;
}

}  // namespace

Schema::Schema(std::string_view stored) {
  if (stored.empty()) {
    fields_ = default_fields();
  } else {
    ByteReader in(stored);
    refuse_if_newer("the signals' schema", static_cast<int64_t>(in.varint()), kVersion);
    Decoder{in}(fields_, mapping_);
    const auto is_known = [](const Field& field) {
      return std::ranges::count(kTypeNames, field.column.type, &decltype(kTypeNames)::value_type::second) > 0;
    };
    const auto is_there = [&](const auto& rule) { return field_named(rule.second) != fields_.end(); };
    if (fields_.size() < column::kFirstCustom || !std::ranges::all_of(fields_, is_known) ||
        !std::ranges::all_of(mapping_, is_there))
      throw Problem(Fault::Damaged, "damaged", "the signals' schema is damaged");
  }
  index();
}

std::string Schema::stored() const {
  std::string bytes;
  Encoder{bytes}(kVersion, fields_, mapping_);
  return bytes;
}

Schema Schema::extended(const Json& request) const {
  request.allow_only({"fields", "schema", "mapping", "jsonToAvroMapping"});
  Schema next = *this;
  if (const Json* block = either(request, "fields", "schema")) {
    // An Avro record has its fields in a list.
    const Json* list = block->is_object() ? block->find("fields") : nullptr;
    if (list != nullptr && (list->is_array() || (list->is_object() && list->find("type") == nullptr)))
      block = list;
    if (!block->is_array()) block->as_object();
    for (const Json& entry : *block)
      next.define(block->is_array() ? entry.as_object().at("name").as_string() : entry.key, entry);
  }
  if (const Json* block = either(request, "mapping", "jsonToAvroMapping")) {
    for (const Json& entry : block->as_object()) next.map(entry);
  }
  next.index();
  return next;
}

std::vector<Field>::iterator Schema::field_named(std::string_view name) {
  return std::ranges::find_if(
      fields_, [&](const Field& field) { return absl::EqualsIgnoreCase(field.column.name, as_absl(name)); });
}

void Schema::define(std::string_view name, const Json& definition) {
  check_name(name);
  const auto old = field_named(name);
  const size_t place = old - fields_.begin();
  if (old != fields_.end() && old->column.name != name)
    throw invalid(name,
                  fmt::format("{} differs only in case from the column {}", quoted(name), old->column.name));
  // Skua gives each of these a value, so what another system's schema says of them changes nothing.
  if (is_derived(place) || place == column::kId || place == column::kTimestamp) return;

  Field field{{std::string(name)}};
  if (definition.is_object()) {
    definition.allow_only({"name", "type", "required", "default", "defaultValue", "doc"});
    field.column.type = type_in(definition.at("type"), name);
    const Json* required = definition.optional("required");
    field.is_required = required != nullptr && flag_in(*required, "required");
    if (const Json* fallback = either(definition, "default", "defaultValue"))
      field.fallback = JsonWriter().value(*fallback).take();
  } else {
    field.column.type = type_in(definition, name);
  }
  if (old == fields_.end()) {
    if (fields_.size() == kMaxColumns)
      throw invalid(name, fmt::format("a schema has at most {} columns", kMaxColumns));
    fields_.push_back(std::move(field));
    return;
  }
  if (old->column.type != field.column.type) {
    throw Problem(
        Fault::Conflict, "type_change",
        fmt::format("the column {} has the type {}, which its files keep; add a column of another name, "
                    "and map the member to that",
                    name, name_of(old->column.type)),
        std::string(name));
  }
  field.is_required |= place == column::kType;
  if (place == column::kCount && field.fallback.empty()) field.fallback = old->fallback;
  *old = std::move(field);
}

void Schema::map(const Json& entry) {
  const std::string path(entry.key);
  if (entry.is_null()) return void(mapping_.erase(path));
  const auto field = field_named(entry.as_string());
  if (field == fields_.end()) {
    throw invalid(path, fmt::format("a mapping leads from a member to a column, and there is no column {}",
                                    quoted(entry.text)));
  }
  if (!is_derived(field - fields_.begin())) mapping_[path] = field->column.name;
  if (mapping_.size() > kMaxColumns)
    throw invalid(path, fmt::format("a schema has at most {} mappings", kMaxColumns));
}

void Schema::index() {
  places_.clear();
  rules_.clear();
  fallback_cells_.clear();
  for (size_t place = 0; place < fields_.size(); ++place) {
    const Field& field = fields_[place];
    if (!is_derived(place)) places_[field.column.name].push_back(place);
    parquet::Row cell;
    field.fallback.empty() ? void(cell.null())
                           : write_cell(cell, JsonDocument(field.fallback).root(), field.column);
    fallback_cells_.emplace_back(cell.bytes());
  }
  for (const auto& [place, names] : other_names()) {
    for (const std::string_view name : names) places_[as_absl(name)].push_back(place);
  }
  for (const auto& [path, name] : mapping_)
    rules_.push_back({path, static_cast<size_t>(field_named(name) - fields_.begin())});
}

const Schema::Places* Schema::places_of(std::string_view member) const {
  const auto found = places_.find(as_absl(member));
  return found == places_.end() ? nullptr : &found->second;
}

parquet::Columns Schema::columns() const {
  parquet::Columns all;
  std::ranges::transform(fields_, std::back_inserter(all), &Field::column);
  return all;
}

void Schema::write(JsonWriter& out) const {
  out.begin_object().key("fields").begin_object();
  for (const Field& field : fields_) {
    out.key(field.column.name).begin_object().member("type", name_of(field.column.type));
    out.member("required", field.is_required);
    if (!field.fallback.empty()) out.key("default").raw(field.fallback);
    out.end_object();
  }
  out.end_object().key("mapping").begin_object();
  for (const auto& [path, name] : mapping_) out.member(path, name);
  out.end_object().end_object();
}

}  // namespace skua::signals

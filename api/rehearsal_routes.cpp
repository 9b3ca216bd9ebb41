#include <fmt/format.h>

#include "api/routes.hpp"
#include "core/engine/decide.hpp"
#include "core/engine/slice.hpp"

namespace skua::api {
namespace {

constexpr size_t kExamples = 5;

/// The snapshot's definitions, and those that the sender would add first.
SchemaPtr schema_with(const Schema& defined, const Json* definitions) {
  auto schema = std::make_shared<Schema>(defined);
  if (definitions == nullptr) return schema;
  auto number = static_cast<PropertyNo>(prop::kNames.size());
  defined.for_each(
      [&](const Property& property) { number = std::max<PropertyNo>(number, property.number + 1); });
  for (const Json& definition : definitions->as_object()) {
    if (schema->find(definition.key) != nullptr) continue;
    Property property = parse_definition(definition.key, definition, defined.item_type());
    property.number = number++;
    schema->put(std::move(property));
  }
  return schema;
}

/// Decides each record against the store as it is, and changes nothing.
class Rehearsal {
 public:
  Rehearsal(const ParseRules& rules, const Store& store)
      : type_(rules.schema->item_type()), store_(store), parser_(rules) {}

  void decide_on(const RawRecord& raw) {
    ++counts_.received;
    try {
      const Edit edit = parser_.parse(raw);
      const ItemPtr stored = store_.find(type_, edit.id);
      if (edit.method == Method::Patch && !exists(stored)) {
        throw Problem(Fault::NotFound, "unknown_id",
                      fmt::format("there is no {} with the id {} to patch", name_of(type_), quoted(edit.id)),
                      "id");
      }
      decide(stored ? *stored : nothing_, edit, store_.names(), change_);
      ++(change_.changed ? counts_.changed : change_.stale ? counts_.stale : counts_.unchanged);
      if (!change_.changed) return;
      added_ += !exists(stored);
      std::vector<std::string>& examples = exists(stored) ? changed_ids_ : added_ids_;
      if (examples.size() < kExamples) examples.emplace_back(edit.id);
    } catch (const Problem& problem) {
      if (counts_.rejected++ < kMaxErrorsInReply)
        errors_.push_back(make_rejection(raw, parser_.id(), problem));
    }
  }

  Response reply() const {
    JsonWriter out;
    write_counts(out.begin_object(), counts_);
    out.member("added", added_).key("addedIds").array(added_ids_).key("changedIds").array(changed_ids_);
    out.key("errors").begin_array();
    for (const Rejection& error : errors_) write_error(out, error);
    return {out.end_array().end_object().take()};
  }

 private:
  ItemType type_;
  const Store& store_;
  RecordParser parser_;
  const Item nothing_{};
  Change change_;
  Counts counts_;
  int64_t added_ = 0;
  std::vector<std::string> added_ids_;
  std::vector<std::string> changed_ids_;
  std::vector<Rejection> errors_;
};

/// The body's first line says how the records on the other lines would be written.
Response rehearse(Call& call) {
  const ItemType type = call.item_type();
  const Snapshot& snapshot = call.holder(type);
  const Limits limits = call.service.live.get().limits;
  const auto body = call.service.bodies.read(call.request, limits.body_bytes);
  const std::string_view text = *body;
  const size_t first_line = std::min(text.find('\n'), text.size());
  if (first_line > limits.record_bytes)
    throw Problem(Fault::TooLarge, "record_too_large", "the first line is too long");
  const JsonDocument head(text.substr(0, first_line));
  head.root().allow_only({"patch", "fields", "definitions"});

  ParseRules rules{head.root().boolean_or("patch", false) ? Method::Patch : Method::Put,
                   schema_with(*call.view->collection(snapshot.collections[type]).schema,
                               head.root().optional("definitions")),
                   call.regions(),
                   {},
                   limits};
  if (const Json* fields = head.root().optional("fields")) {
    const FieldSetNo number = intern_fields(call, *rules.schema, fields->as_strings());
    rules.only = FieldSet{number, call.site->names->name(NameKind::FieldSet, number)};
  }
  const LiveSnapshotPtr live = call.open(snapshot);
  const auto store = live->store.get();
  Rehearsal rehearsal(rules, *store);
  Splitter records(text.substr(std::min(first_line + 1, text.size())));
  while (const std::optional<RawRecord> raw = records.next()) rehearsal.decide_on(*raw);
  return rehearsal.reply();
}

}  // namespace

Routes rehearsal_routes() {
  return {{"POST", "/streaming-ingest/v1/{site}/{itemType}/rehearsals", scope::kIngest, rehearse,
           Accepts{"snapshotId"}}};
}

}  // namespace skua::api

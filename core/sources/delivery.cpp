#include "core/sources/delivery.hpp"

#include <algorithm>

#include "core/base/json_scan.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/text.hpp"
#include "core/mapping/program.hpp"

namespace skua {
namespace {

/// A key as a JSON string. Producers that write keys as JSON have quoted it already.
std::string as_json_string(std::string_view key) {
  const bool is_quoted = key.starts_with('"') && json_scan::string_end(key, 0) == key.size();
  return is_quoted ? std::string(key) : JsonWriter().value(key).take();
}

bool looks_like_object(std::string_view text) { return text.starts_with('{') && text.ends_with('}'); }

/// The objects in a value: one, an array of them, or JSON Lines. Anything else is one record, which fails.
std::vector<std::string_view> records_in(std::string_view value) {
  std::vector<std::string_view> records;
  Splitter splitter(value, false);
  while (const std::optional<RawRecord> record = splitter.next()) {
    const std::string_view text = record->text.substr(0, record->text.find_last_not_of(" \t\r\n") + 1);
    if (record->broken || !looks_like_object(text)) return {value};
    records.push_back(text);
  }
  return records.empty() ? std::vector{value} : records;
}

bool names_its_id(std::string_view object) {
  for (size_t at = 0; at < object.size() && (object[at] == '{' || object[at] == ',');) {
    at = json_scan::skip_space(object, at + 1);
    if (object.substr(at).starts_with(R"("id")")) return true;
    const size_t value = json_scan::member_value(object, at);
    const size_t end = value < object.size() ? json_scan::value_end(object, value) : json_scan::kNone;
    if (end >= object.size()) break;
    at = json_scan::skip_space(object, end);
  }
  return false;
}

void add_paths_of(const mapping::Node& node, std::vector<uint32_t>& paths) {
  if (node.op == mapping::Node::Op::Path) paths.push_back(node.path);
  for (const mapping::Node& argument : node.arguments) add_paths_of(argument, paths);
}

/// A record that has only the key, in the one field from which the mapping makes ids. Empty if there is no
/// such field.
std::string record_with_key(const mapping::Program& program, std::string_view key) {
  std::vector<uint32_t> paths;
  for (const mapping::Rule& rule : program.rules) {
    if (rule.top == program.envelope.front()) add_paths_of(rule.source, paths);
  }
  const auto anchor_of = [&](uint32_t path) { return program.paths[path].anchor; };
  if (paths.empty() || std::ranges::count(paths, anchor_of(paths.front()), anchor_of) != std::ssize(paths))
    return {};
  const mapping::Steps& steps = program.paths[paths.front()].steps;
  JsonWriter out;
  for (const mapping::Step& step : steps) {
    if (step.kind != mapping::Step::Kind::Member) return {};
    out.begin_object().key(step.name);
  }
  out.raw(key);
  for (size_t i = 0; i < steps.size(); ++i) out.end_object();
  return out.take();
}

/// A deletion has only its key to read, so no rule of the mapping counts but the one for the id.
void force_deletion(Slice& slice, Slice::Record& record, mapping::Mapper& mapper) {
  const RawRecord& raw = record.raw;
  const std::string keyed =
      raw.key.empty() ? std::string(raw.text) : record_with_key(slice.rules.mapping->program(), raw.key);
  JsonDocument document;
  const Json* id = nullptr;
  try {
    id = keyed.empty() ? &document.parse(raw.key)
                       : mapper.map_id(document.parse(keyed, slice.rules.limits.nesting), {});
  } catch (const Problem&) {
    return;
  }
  if (id == nullptr || !(id->is_string() || id->is_number())) return;
  const std::string text = id->is_number() ? canonical_number(id->text) : std::string(id->text);
  if (text.empty() || text.size() > slice.rules.limits.id_bytes) return;
  record = {.raw = record.raw, .offset = slice.edits.size()};
  Encoder{slice.edits}(deletion(text));
}

}  // namespace

uint64_t Delivery::Piece::identity() const {
  std::string facts;
  Encoder{facts}(partition, offset, time, index);
  return digest(facts).low;
}

Delivery::Delivery(std::span<const TopicReader::Message> messages, const Limits& limits) {
  for (const TopicReader::Message& message : messages) {
    const Piece piece{message.partition, message.offset, message.time};
    message.value ? add_records(piece, message, limits) : add_deletion(piece, message.key);
  }
}

Delivery::Range Delivery::keep(std::string_view bytes) {
  body_->append(bytes);
  return {body_->size() - bytes.size(), bytes.size()};
}

void Delivery::add_deletion(Piece piece, const std::optional<std::string>& key) {
  piece.deletes = key && !key->empty();
  if (!piece.deletes) {
    piece.text = keep("null");
  } else if (looks_like_object(*key)) {
    piece.text = keep(R"({"_delete":true,)" + key->substr(1));
  } else {
    piece.key = keep(as_json_string(*key));
    piece.text = keep(R"({"id":)" + as_json_string(*key) + R"(,"_delete":true})");
    if (!is_utf8(*key)) piece.key = {};
  }
  pieces_.push_back(piece);
}

void Delivery::add_records(Piece piece, const TopicReader::Message& message, const Limits& limits) {
  const std::vector<std::string_view> records = records_in(*message.value);
  const std::string_view key = message.key ? std::string_view(*message.key) : "";
  const bool may_be_id =
      records.size() == 1 && !key.empty() && key.size() <= limits.id_bytes && !looks_like_object(key);
  if (may_be_id && looks_like_object(records.front()) && !names_its_id(records.front()) && is_utf8(key))
    piece.key = keep(as_json_string(key));
  for (const std::string_view record : records) {
    piece.text = keep(record);
    pieces_.push_back(piece);
    ++piece.index;
  }
}

Offsets Delivery::advance(Offsets offsets) const {
  for (const Piece& piece : pieces_) offsets[piece.partition] = piece.offset + 1;
  return offsets;
}

void Delivery::fill(Slice& slice, const Store& store) const {
  std::vector<RawRecord> records;
  records.reserve(pieces_.size());
  for (const Piece& piece : pieces_)
    records.push_back(
        {at(piece.text), at(piece.key), static_cast<uint64_t>(piece.offset), records.size() + 1});
  slice.body = body_;
  prepare(slice, records, store);
  if (!slice.rules.mapping) return;
  mapping::Mapper mapper(slice.rules.mapping, slice.rules.limits, slice.rules.arrived);
  for (size_t i = 0; i < pieces_.size(); ++i) {
    if (pieces_[i].deletes) force_deletion(slice, slice.records[i], mapper);
  }
}

std::vector<RawRecord> Delivery::signals() const {
  std::vector<RawRecord> records;
  records.reserve(pieces_.size());
  for (const Piece& piece : pieces_)
    records.push_back(
        {piece.deletes ? "null" : at(piece.text), {}, static_cast<uint64_t>(piece.offset), piece.identity()});
  return records;
}

void Delivery::renumber(std::vector<Rejection>& rejections) const {
  auto rejection = rejections.begin();
  for (size_t i = 0; i < pieces_.size() && rejection != rejections.end(); ++i) {
    if (pieces_[i].identity() == rejection->position) (rejection++)->position = i + 1;
  }
}

}  // namespace skua

#include "core/base/json_writer.hpp"

#include <fmt/format.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <cmath>

#include "core/base/json_scan.hpp"

namespace skua {

struct JsonWriter::State {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer<rapidjson::StringBuffer> writer{buffer};
};

JsonWriter::JsonWriter() : state_(std::make_unique<State>()) {}
JsonWriter::~JsonWriter() = default;

JsonWriter& JsonWriter::begin_object() {
  state_->writer.StartObject();
  return *this;
}

JsonWriter& JsonWriter::end_object() {
  state_->writer.EndObject();
  return *this;
}

JsonWriter& JsonWriter::begin_array() {
  state_->writer.StartArray();
  return *this;
}

JsonWriter& JsonWriter::end_array() {
  state_->writer.EndArray();
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) { return value(name); }
JsonWriter& JsonWriter::null() { return raw("null"); }
JsonWriter& JsonWriter::value(bool flag) { return raw(flag ? "true" : "false"); }
JsonWriter& JsonWriter::value(double number) {
  return std::isfinite(number) ? raw(fmt::to_string(number)) : null();
}

// RapidJSON writes a byte at a time. So where nothing needs escaping, it is given only the value's place.

JsonWriter& JsonWriter::raw(std::string_view json) {
  state_->writer.RawValue("", 0, rapidjson::kNumberType);
  std::ranges::copy(json, state_->buffer.Push(json.size()));
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  if (json_scan::needs_escapes(text)) {
    state_->writer.String(text.data(), static_cast<rapidjson::SizeType>(text.size()));
    return *this;
  }
  state_->writer.RawValue("", 0, rapidjson::kStringType);
  char* out = state_->buffer.Push(text.size() + 2);
  *out = '"';
  *std::ranges::copy(text, out + 1).out = '"';
  return *this;
}

JsonWriter& JsonWriter::integer(int64_t number) {
  state_->writer.Int64(number);
  return *this;
}

JsonWriter& JsonWriter::value(const Json& json) {
  if (json.is_null()) return null();
  if (json.is_string()) return value(json.text);
  if (json.is_array()) return array(json);
  if (!json.is_object()) return raw(json.text);
  begin_object();
  for (const Json& child : json) member(child.key, child);
  return end_object();
}

size_t JsonWriter::size() const { return state_->buffer.GetSize(); }

std::string JsonWriter::take() {
  std::string text(state_->buffer.GetString(), size());
  state_->buffer.Clear();
  state_->writer.Reset(state_->buffer);
  return text;
}

}  // namespace skua

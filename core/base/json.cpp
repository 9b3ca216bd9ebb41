#include "core/base/json.hpp"

#include <fmt/format.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <array>

#include "core/base/decimal.hpp"
#include "core/base/problem.hpp"
#include "core/base/text.hpp"

namespace skua {
namespace {

/// Lays RapidJSON's events out as nodes. An open container keeps its parent's position in `extent`.
class NodeBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, NodeBuilder> {
 public:
  NodeBuilder(std::vector<Json>& nodes, size_t max_nesting) : nodes_(nodes), levels_left_(max_nesting) {}

  // NOLINTBEGIN(readability-identifier-naming): RapidJSON fixes these names.
  bool Null() { return add(Json::Kind::Null, {}); }
  bool Bool(bool value) { return add(Json::Kind::Boolean, value ? "true" : "false"); }
  bool RawNumber(const char* text, unsigned size, bool) { return add(Json::Kind::Number, {text, size}); }
  bool String(const char* text, unsigned size, bool) { return add(Json::Kind::String, {text, size}); }
  bool Key(const char* text, unsigned size, bool) {
    key_ = {text, size};
    return true;
  }
  bool StartObject() { return open(Json::Kind::Object); }
  bool StartArray() { return open(Json::Kind::Array); }
  bool EndObject(unsigned) { return close(); }
  bool EndArray(unsigned) { return close(); }
  // NOLINTEND(readability-identifier-naming)

 private:
  bool add(Json::Kind kind, std::string_view text) {
    nodes_.push_back({kind, 1, std::exchange(key_, {}), text});
    return true;
  }

  bool open(Json::Kind kind) {
    if (levels_left_-- == 0) return false;
    add(kind, {});
    nodes_.back().extent = std::exchange(open_, nodes_.size() - 1);
    return true;
  }

  bool close() {
    ++levels_left_;
    open_ = std::exchange(nodes_[open_].extent, nodes_.size() - open_);
    return true;
  }

  std::vector<Json>& nodes_;
  size_t levels_left_;
  uint32_t open_ = 0;
  std::string_view key_;
};

Problem not_json(std::string_view cause, size_t offset) {
  return {Fault::Invalid, "invalid_json", fmt::format("not valid JSON at byte {}: {}", offset + 1, cause)};
}

const Json& expect(const Json* value, bool holds, std::string_view wanted) {
  if (holds) return *value;
  const std::string name = value->key.empty() ? "the value" : quoted(value->key);
  throw invalid(value->key, fmt::format("{} must be {}, not {}", name, wanted, value->kind_name()));
}

}  // namespace

const Json& JsonDocument::parse(std::string_view text, size_t max_nesting) {
  if (!is_utf8(text)) throw Problem(Fault::Invalid, "invalid_utf8", "the text is not UTF-8");
  buffer_.assign(text.begin(), text.end());
  buffer_.push_back('\0');
  nodes_.clear();

  NodeBuilder builder(nodes_, max_nesting);
  rapidjson::InsituStringStream stream(buffer_.data());
  const rapidjson::ParseResult result = rapidjson::Reader().Parse < rapidjson::kParseInsituFlag |
                                        rapidjson::kParseNumbersAsStringsFlag > (stream, builder);
  if (result.Code() == rapidjson::kParseErrorTermination) {
    throw Problem(Fault::Invalid, "too_deep", fmt::format("the JSON nests more than {} deep", max_nesting));
  }
  if (result.IsError()) {
    if (result.Offset() >= text.size()) throw not_json("it ends too soon", result.Offset());
    throw not_json(fmt::format("{} There it has {}", rapidjson::GetParseError_En(result.Code()),
                               quoted(text.substr(result.Offset(), 16))),
                   result.Offset());
  }
  if (stream.Tell() != text.size()) throw not_json("a NUL byte", stream.Tell());

  // RapidJSON turns the escape of a lone low surrogate into bytes that are not UTF-8.
  const auto is_text = [](const Json& node) { return is_utf8(node.key) && is_utf8(node.text); };
  if (text.find("\\u") != std::string_view::npos && !std::ranges::all_of(nodes_, is_text)) {
    throw Problem(Fault::Invalid, "invalid_utf8", "a \\u escape is half of a surrogate pair");
  }
  return root();
}

size_t Json::size() const {
  size_t count = 0;
  for (auto child = begin(); child != end(); ++child) ++count;
  return count;
}

std::string_view Json::kind_name() const {
  constexpr std::array<std::string_view, 6> kNames{"null",     "a boolean", "a number",
                                                   "a string", "an array",  "an object"};
  return kNames[static_cast<size_t>(kind)];
}

const Json* Json::find(std::string_view name) const {
  const Json* found = nullptr;
  if (!is_object()) return found;
  for (const Json& member : *this) {
    if (member.key == name) found = &member;
  }
  return found;
}

const Json* Json::optional(std::string_view name) const {
  const Json* member = as_object().find(name);
  return member != nullptr && !member->is_null() ? member : nullptr;
}

const Json& Json::at(std::string_view name) const {
  if (const Json* member = optional(name)) return *member;
  throw invalid(name, fmt::format("'{}' is required", name));
}

std::string_view Json::as_string() const { return expect(this, is_string(), "a string").text; }
bool Json::as_boolean() const { return expect(this, is_boolean(), "true or false").text == "true"; }
const Json& Json::as_array() const { return expect(this, is_array(), "an array"); }
const Json& Json::as_object() const { return expect(this, is_object(), "an object"); }

int64_t Json::as_integer() const {
  const std::optional<Decimal> number = Decimal::parse(expect(this, is_number(), "an integer").text);
  if (const std::optional<int64_t> integer = number ? number->to_integer() : std::nullopt) return *integer;
  throw invalid(key, fmt::format("{} must be an integer of 64 bits, not {}", quoted(key), quoted(text)));
}

double Json::as_double() const {
  return std::strtod(std::string(expect(this, is_number(), "a number").text).c_str(), nullptr);
}

std::vector<std::string> Json::as_strings() const {
  std::vector<std::string> strings;
  for (const Json& element : as_array()) {
    if (!element.is_string()) throw invalid(key, fmt::format("{} must hold only strings", quoted(key)));
    strings.emplace_back(element.text);
  }
  return strings;
}

std::string_view Json::string_or(std::string_view name, std::string_view fallback) const {
  const Json* member = optional(name);
  return member != nullptr ? member->as_string() : fallback;
}

bool Json::boolean_or(std::string_view name, bool fallback) const {
  const Json* member = optional(name);
  return member != nullptr ? member->as_boolean() : fallback;
}

void Json::allow_only(std::initializer_list<std::string_view> names) const {
  for (const Json& member : as_object()) {
    if (std::ranges::find(names, member.key) != names.end()) continue;
    throw invalid(member.key,
                  fmt::format("{} is not one of: {}", quoted(member.key), fmt::join(names, ", ")));
  }
}

}  // namespace skua

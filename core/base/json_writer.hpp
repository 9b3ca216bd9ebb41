#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "core/base/json.hpp"

namespace skua {

/// Builds compact JSON text with RapidJSON. Strings must be UTF-8.
class JsonWriter {
 public:
  JsonWriter();
  JsonWriter(const JsonWriter&) = delete;
  JsonWriter& operator=(const JsonWriter&) = delete;
  ~JsonWriter();

  JsonWriter& begin_object();
  JsonWriter& end_object();
  JsonWriter& begin_array();
  JsonWriter& end_array();
  JsonWriter& key(std::string_view name);
  JsonWriter& null();
  /// Text that is already one JSON value.
  JsonWriter& raw(std::string_view json);

  JsonWriter& value(std::string_view text);
  JsonWriter& value(const char* text) { return value(std::string_view(text)); }
  JsonWriter& value(bool flag);
  JsonWriter& value(double number);
  JsonWriter& value(std::integral auto number) { return integer(static_cast<int64_t>(number)); }
  /// A parsed value, with its members in their order and its numbers as they were written.
  JsonWriter& value(const Json& json);

  JsonWriter& member(std::string_view name, const auto& content) { return key(name).value(content); }

  JsonWriter& array(const auto& elements) {
    begin_array();
    for (const auto& element : elements) value(element);
    return end_array();
  }

  size_t size() const;
  /// The text so far. The writer starts afresh.
  std::string take();

 private:
  JsonWriter& integer(int64_t number);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace skua

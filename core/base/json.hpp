#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/limits.hpp"

namespace skua {

/// One value of a parsed JsonDocument, valid until the document parses again or goes.
/// Iterating it gives an array's elements or an object's members.
struct Json {
  enum class Kind : uint8_t { Null, Boolean, Number, String, Array, Object };

  Kind kind = Kind::Null;
  /// How many nodes this value takes: itself and all that it holds, which follow it in memory.
  uint32_t extent = 1;
  /// Its name, if it is a member of an object.
  std::string_view key;
  /// A string's content, or a number or boolean as it was written.
  std::string_view text;

  struct Iterator {
    const Json* node;
    const Json& operator*() const { return *node; }
    void operator++() { node += node->extent; }
    bool operator==(const Iterator&) const = default;
  };
  Iterator begin() const { return {this + 1}; }
  Iterator end() const { return {this + extent}; }
  bool empty() const { return extent == 1; }
  size_t size() const;

  bool is_null() const { return kind == Kind::Null; }
  bool is_boolean() const { return kind == Kind::Boolean; }
  bool is_number() const { return kind == Kind::Number; }
  bool is_string() const { return kind == Kind::String; }
  bool is_array() const { return kind == Kind::Array; }
  bool is_object() const { return kind == Kind::Object; }
  /// "a number", "an array" and so on, for messages.
  std::string_view kind_name() const;

  /// The last member of that name, or nullptr.
  const Json* find(std::string_view name) const;

  // For requests and stored documents. Each throws a Problem (Invalid) that names the member at fault.
  // A member that is null counts as absent.

  const Json& at(std::string_view name) const;
  std::string_view as_string() const;
  bool as_boolean() const;
  int64_t as_integer() const;
  double as_double() const;
  const Json& as_array() const;
  const Json& as_object() const;
  std::vector<std::string> as_strings() const;
  /// The member, or nullptr if it is absent or null.
  const Json* optional(std::string_view name) const;
  std::string_view string_or(std::string_view name, std::string_view fallback) const;
  bool boolean_or(std::string_view name, bool fallback) const;
  /// Checks that this is an object with no members but these.
  void allow_only(std::initializer_list<std::string_view> names) const;
};

/// Parses JSON with RapidJSON, and keeps numbers as text so that they stay exact. Reuse one to avoid
/// allocation.
class JsonDocument {
 public:
  JsonDocument() = default;
  explicit JsonDocument(std::string_view text) { parse(text); }
  JsonDocument(const JsonDocument&) = delete;
  JsonDocument& operator=(const JsonDocument&) = delete;
  JsonDocument(JsonDocument&&) = default;
  JsonDocument& operator=(JsonDocument&&) = default;
  ~JsonDocument() = default;

  /// Throws a Problem (Invalid) with the code `invalid_json`, `invalid_utf8` or `too_deep`.
  const Json& parse(std::string_view text, size_t max_nesting = kMaxNesting);
  const Json& root() const { return nodes_.front(); }

 private:
  std::vector<char> buffer_;
  std::vector<Json> nodes_;
};

}  // namespace skua

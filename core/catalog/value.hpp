#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/bytes.hpp"
#include "core/base/decimal.hpp"

namespace skua {

class JsonWriter;

/// What a value holds. These numbers are stored. A property's type is one of String to Json.
enum class Tag : uint8_t { Absent, String, Integer, Decimal, Boolean, Datetime, Geo, Json, List };

struct GeoPoint {
  double lat = 0;
  double lon = 0;
};

/// A view of an encoded value. Equal values have equal bytes, so `==` is the test for a change.
struct Value {
  Tag tag = Tag::Absent;
  /// String: the text. Json: canonical JSON text. List: the elements, one after another.
  std::string_view bytes;

  static Value of(bool flag) { return {Tag::Boolean, flag ? "1" : ""}; }
  static Value of_text(std::string_view text) { return {Tag::String, text}; }

  explicit operator bool() const { return tag != Tag::Absent; }
  bool operator==(const Value&) const = default;

  bool is_true() const { return tag == Tag::Boolean && !bytes.empty(); }
  /// An Integer, a Decimal, or a Datetime as seconds since 1970.
  Decimal number() const { return Decimal::decode(bytes); }
  GeoPoint geo() const;

  /// Calls `visit(Value)` for each element of a list, once for any other value, and never if absent.
  void for_each(auto&& visit) const;
};

inline void put_value(std::string& out, const Value& value) {
  put_varint(out, (value.bytes.size() << 4) | static_cast<uint8_t>(value.tag));
  out.append(value.bytes);
}

inline Value read_value(ByteReader& in) {
  const uint64_t header = in.varint();
  return {static_cast<Tag>(header & 15), in.take(header >> 4)};
}

void Value::for_each(auto&& visit) const {
  if (tag == Tag::List) {
    for (ByteReader in(bytes); !in.done();) visit(read_value(in));
  } else if (*this) {
    visit(*this);
  }
}

/// A value that owns its bytes.
struct OwnedValue {
  Tag tag = Tag::Absent;
  std::string bytes;

  static OwnedValue of(const Value& value) { return {value.tag, std::string(value.bytes)}; }
  Value view() const { return {tag, bytes}; }
  bool operator==(const OwnedValue&) const = default;
};

/// Writes the value as JSON. An absent value is null.
void write_value(JsonWriter& out, const Value& value);

}  // namespace skua

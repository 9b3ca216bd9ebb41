#include "core/catalog/value.hpp"

#include <cstring>

#include "core/base/json_writer.hpp"
#include "core/base/time.hpp"

namespace skua {

GeoPoint Value::geo() const {
  GeoPoint point;
  const std::string_view stored = ByteReader(bytes).take(sizeof point);
  std::memcpy(&point, stored.data(), stored.size());
  return point;
}

void write_value(JsonWriter& out, const Value& value) {
  switch (value.tag) {
    case Tag::Absent: out.null(); break;
    case Tag::String: out.value(value.bytes); break;
    case Tag::Integer:
    case Tag::Decimal: out.raw(value.number().to_string()); break;
    case Tag::Boolean: out.value(value.is_true()); break;
    case Tag::Datetime: out.value(format_datetime(value.number())); break;
    case Tag::Geo:
      out.begin_object().member("lat", value.geo().lat).member("lon", value.geo().lon).end_object();
      break;
    case Tag::Json: out.raw(value.bytes); break;
    case Tag::List:
      out.begin_array();
      value.for_each([&](const Value& element) { write_value(out, element); });
      out.end_array();
      break;
  }
}

}  // namespace skua

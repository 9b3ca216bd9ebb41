#include "core/catalog/coerce.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <array>
#include <cmath>

#include "core/base/json_merge.hpp"
#include "core/base/problem.hpp"
#include "core/base/text.hpp"
#include "core/base/time.hpp"

namespace skua {
namespace {

constexpr std::array<std::string_view, 7> kTypeNames{"string",   "integer", "decimal", "boolean",
                                                     "datetime", "geo",     "json"};

std::string_view expectation(Tag type) {
  switch (type) {
    case Tag::Integer: return "a whole number of at most 64 bits";
    case Tag::Decimal: return "a decimal number of at most 34 digits";
    case Tag::Boolean: return "true or false";
    case Tag::Datetime: return "an ISO 8601 date or time, such as 2027-03-04T09:30:00Z";
    case Tag::Geo: return R"(a point, such as {"lat": 52.5, "lon": 13.4})";
    default: return "a string";
  }
}

bool encode_geo(const Json& json, std::string& out) {
  std::string_view lat;
  std::string_view lon;
  if (const size_t comma = json.text.find(','); comma != std::string_view::npos) {
    lat = json.text.substr(0, comma);
    lon = json.text.substr(comma + 1);
  } else if (json.is_object() && json.size() == 2) {
    for (const Json& member : json) {
      if (member.key == "lat" || member.key == "latitude") lat = member.text;
      if (member.key == "lon" || member.key == "lng" || member.key == "longitude") lon = member.text;
    }
  }
  GeoPoint point;
  if (!absl::SimpleAtod(as_absl(lat), &point.lat) || !absl::SimpleAtod(as_absl(lon), &point.lon))
    return false;
  point = {point.lat + 0.0, point.lon + 0.0};  // Makes -0 and 0 the same bytes.
  out.append(reinterpret_cast<const char*>(&point), sizeof point);
  return std::abs(point.lat) <= 90 && std::abs(point.lon) <= 180;
}

bool encode_number(const std::optional<Decimal>& number, std::string& out) {
  if (number) number->encode(out);
  return number.has_value();
}

/// Most readers of JSON hold a number in a double, and refuse a line with one that does not fit.
bool is_vast(const Decimal& number) {
  constexpr int kMostExponent = 300;
  return number.exponent() > kMostExponent - Decimal::kMaxDigits &&
         (number > Decimal(1, kMostExponent) || number < Decimal(-1, kMostExponent));
}

bool encode_scalar(const Json& json, Tag type, std::string& out) {
  switch (type) {
    case Tag::String: out.append(json.text); return json.is_string() || json.is_number() || json.is_boolean();
    case Tag::Decimal: {
      const std::optional<Decimal> number = Decimal::parse(json.text);
      return number && !is_vast(*number) && encode_number(number, out);
    }
    case Tag::Integer: {
      const std::optional<Decimal> number = Decimal::parse(json.text);
      return number && number->to_integer() && encode_number(number, out);
    }
    case Tag::Boolean: {
      const bool is_true = json.text == "true" || json.text == "1";
      out.append(Value::of(is_true).bytes);
      return is_true || json.text == "false" || json.text == "0";
    }
    case Tag::Datetime: return encode_number(parse_datetime(json.text), out);
    case Tag::Geo: return encode_geo(json, out);
    default: out.append(canonical_json(json)); return true;
  }
}

void coerce_scalar(const Json& json, const Property& property, std::string& out) {
  if (encode_scalar(json, property.type, out)) return;
  const std::string found =
      json.is_string() || json.is_number() ? quoted(json.text) : std::string(json.kind_name());
  const std::string_view expected = property.type == Tag::Decimal && Decimal::parse(json.text)
                                        ? "a decimal number from -1e300 to 1e300"
                                        : expectation(property.type);
  throw Problem(Fault::Invalid, "wrong_type",
                fmt::format("{}{} must be {}, not {}", property.list ? "each value of " : "",
                            quoted(property.name), expected, found),
                property.name);
}

}  // namespace

Tag coerce(const Json& json, const Property& property, std::string& out) {
  if (json.is_null()) return Tag::Absent;
  if (!property.list) {
    coerce_scalar(json, property, out);
    return property.type;
  }
  thread_local std::string bytes;
  const auto add = [&](const Json& element) {
    bytes.clear();
    coerce_scalar(element, property, bytes);
    put_value(out, {property.type, bytes});
  };
  if (json.is_array()) {
    for (const Json& element : json) add(element);
  } else {
    add(json);
  }
  return Tag::List;
}

std::string_view name_of(Tag type) { return kTypeNames.at(static_cast<size_t>(type) - 1); }

Tag parse_type(std::string_view name) {
  for (size_t i = 0; i < kTypeNames.size(); ++i) {
    if (kTypeNames[i] == name) return static_cast<Tag>(i + 1);
  }
  throw invalid("type", fmt::format("{} is not a type: {}", quoted(name), fmt::join(kTypeNames, ", ")));
}

}  // namespace skua

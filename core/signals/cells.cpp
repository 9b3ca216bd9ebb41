#include "core/signals/cells.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "core/base/json_writer.hpp"
#include "core/base/problem.hpp"
#include "core/base/text.hpp"

namespace skua::signals {
namespace {

[[noreturn]] void refuse(const Json& value, std::string_view column, std::string_view expectation) {
  const bool is_scalar = !value.is_array() && !value.is_object() && !value.is_null();
  throw Problem(Fault::Invalid, "wrong_type",
                fmt::format("{} must be {}, not {}", column, expectation,
                            is_scalar ? quoted(value.text) : std::string(value.kind_name())),
                std::string(column));
}

std::optional<int64_t> plain_integer(std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

double real_in(const Json& value, std::string_view column) {
  double number = 0;
  if (absl::SimpleAtod(as_absl(value.text), &number) && std::isfinite(number)) return number;
  refuse(value, column, "a number");
}

}  // namespace

std::string_view text_in(const Json& value, std::string_view column) {
  if (value.is_array() || value.is_object() || value.is_null()) refuse(value, column, "a text");
  return value.text;
}

int64_t integer_in(const Json& value, std::string_view column) {
  if (const auto number = plain_integer(value.text)) return *number;
  const std::optional<Decimal> number = Decimal::parse(value.text);
  if (const auto whole = number ? number->to_integer() : std::nullopt) return *whole;
  refuse(value, column, "a whole number");
}

bool flag_in(const Json& value, std::string_view column) {
  bool flag = false;
  if (absl::SimpleAtob(as_absl(value.text), &flag)) return flag;
  refuse(value, column, "true or false");
}

Micros time_in(const Json& value, std::string_view column) {
  // The years 1 to 9999, which every reader of Parquet can show.
  constexpr int64_t kFirstMilli = -62'135'596'800'000;
  constexpr int64_t kEndMilli = 253'402'300'800'000;
  const auto fits = [](double millis) { return millis >= kFirstMilli && millis < kEndMilli; };
  if (const auto whole = plain_integer(value.text)) {
    if (fits(*whole)) return *whole * kMillisecond;
  } else if (const auto seconds = parse_datetime(value.text)) {
    if (fits(seconds->to_double() * 1000)) return to_micros(*seconds);
  } else if (const auto millis = Decimal::parse(value.text); millis && fits(millis->to_double())) {
    return std::llround(millis->to_double() * kMillisecond);
  }
  refuse(value, column, "an ISO 8601 time or milliseconds since 1970");
}

bool fits_decimal(std::string_view number) {
  const std::optional<Decimal> value = Decimal::parse(number);
  return value && value->exponent() >= -9 && std::abs(value->to_double()) < 1e28;
}

void write_cell(parquet::Row& row, const Json& value, const parquet::Column& column) {
  using enum parquet::Type;
  switch (column.type) {
    case Text: row.text(text_in(value, column.name)); return;
    case Integer:
    case Long: row.integer(integer_in(value, column.name)); return;
    case Double: row.real(real_in(value, column.name)); return;
    case Boolean: row.boolean(flag_in(value, column.name)); return;
    case Timestamp: row.integer(time_in(value, column.name)); return;
    case Json: row.text(JsonWriter().value(value).take()); return;
    case FineDecimal:
    case Decimal:
      if (!fits_decimal(value.text)) refuse(value, column.name, "a number with at most 9 decimal places");
      row.text(skua::Decimal::parse(value.text)->to_string());
      return;
    case TextList: {
      std::vector<std::string_view> texts;
      if (!value.is_array()) texts.push_back(text_in(value, column.name));
      for (const auto& element : value) texts.push_back(text_in(element, column.name));
      row.texts(texts);
      return;
    }
  }
}

}  // namespace skua::signals

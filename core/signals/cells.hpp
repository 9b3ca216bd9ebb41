#pragma once

#include "core/base/json.hpp"
#include "core/ports/parquet.hpp"

// JSON values as cells. Text may stand for a number or a flag, as in a CSV file. Each function throws a
// Problem (Invalid, `wrong_type`) that names the column, if the value does not fit it without loss.

namespace skua::signals {

/// Null, or an empty text.
inline bool is_blank(const Json& value) {
  return value.is_null() || (value.is_string() && value.text.empty());
}

std::string_view text_in(const Json& value, std::string_view column);
int64_t integer_in(const Json& value, std::string_view column);
bool flag_in(const Json& value, std::string_view column);
/// ISO 8601, or milliseconds since 1970.
Micros time_in(const Json& value, std::string_view column);

/// Whether a Decimal column can hold a number, which is written out, exactly.
bool fits_decimal(std::string_view number);

void write_cell(parquet::Row& row, const Json& value, const parquet::Column& column);

}  // namespace skua::signals

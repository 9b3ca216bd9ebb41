#pragma once

#include <string_view>

/// Finds where JSON values start and end by quotes and brackets alone, so text that is bad inside one value
/// does not hide the next.
namespace skua::json_scan {

inline constexpr size_t kNone = std::string_view::npos;

inline bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

size_t skip_space(std::string_view text, size_t at);

/// The position after the string that opens at `at`, or kNone if it never closes.
size_t string_end(std::string_view text, size_t at);

/// The position after the value that starts at `at`, or kNone.
size_t value_end(std::string_view text, size_t at);

/// The start of the value of the member whose key opens at `at`, or kNone.
size_t member_value(std::string_view text, size_t at);

/// Whether the body is one record a line, from `start` on. Its first line may be a bad one.
bool is_lines(std::string_view body, size_t start);

/// Whether some text has a byte that cannot stand in a JSON string as it is.
bool needs_escapes(std::string_view text);

}  // namespace skua::json_scan

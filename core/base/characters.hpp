#pragma once

#include <absl/strings/ascii.h>

#include <algorithm>
#include <string_view>

namespace skua {

/// Whether a byte of UTF-8 is the first of its character.
constexpr bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

/// At most that many bytes of UTF-8, up to a character's end.
constexpr std::string_view whole_characters(std::string_view utf8, size_t bytes) {
  while (bytes > 0 && bytes < utf8.size() && !starts_character(utf8[bytes])) --bytes;
  return utf8.substr(0, bytes);
}

/// Whether it has only ASCII letters, digits and these marks.
inline bool is_made_of(std::string_view text, std::string_view marks) {
  return std::ranges::all_of(
      text, [&](char c) { return absl::ascii_isalnum(c) || marks.find(c) != std::string_view::npos; });
}

/// Whether it can name a partner, a mapping or a dataflow: letters, digits and `_-.`, with no mark first.
inline bool is_plain_name(std::string_view name, size_t most_bytes) {
  return !name.empty() && name.size() <= most_bytes && absl::ascii_isalnum(name.front()) &&
         is_made_of(name, "_-.");
}

}  // namespace skua

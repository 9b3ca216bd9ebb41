#pragma once

#include <unicode/unistr.h>

#include <string>
#include <string_view>

namespace skua {

/// What is not UTF-8 becomes U+FFFD.
inline icu::UnicodeString from_utf8(std::string_view text) {
  return icu::UnicodeString::fromUTF8({text.data(), static_cast<int32_t>(text.size())});
}

inline std::string to_utf8(const icu::UnicodeString& text) {
  std::string bytes;
  return text.toUTF8String(bytes);
}

}  // namespace skua

#pragma once

#include <absl/strings/string_view.h>

#include <string>
#include <string_view>

namespace skua {

bool is_utf8(std::string_view bytes);

/// The bytes, with U+FFFD in place of whatever is not UTF-8.
std::string repair_utf8(std::string_view bytes);

/// Debian's Abseil has a string_view type of its own, which its maps and string functions take.
inline absl::string_view as_absl(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace skua

#include "core/base/problem.hpp"

#include <absl/strings/str_cat.h>

#include "core/base/text.hpp"

namespace skua {

std::string quoted(std::string_view text) {
  constexpr size_t kShown = 100;
  size_t end = kShown;
  while (end > 0 && end < text.size() && (text[end] & 0xc0) == 0x80) --end;
  const std::string shown = repair_utf8(text.substr(0, end));
  return absl::StrCat("'", shown, text.size() > kShown ? "...'" : "'");
}

}  // namespace skua

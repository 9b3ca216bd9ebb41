#include "core/base/problem.hpp"

#include <absl/strings/str_cat.h>

#include "core/base/characters.hpp"
#include "core/base/text.hpp"

namespace skua {

std::string quoted(std::string_view text) {
  constexpr size_t kShown = 100;
  const std::string shown = repair_utf8(whole_characters(text, kShown));
  return absl::StrCat("'", shown, text.size() > kShown ? "...'" : "'");
}

}  // namespace skua

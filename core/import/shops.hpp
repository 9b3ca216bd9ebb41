#pragma once

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/import/layout.hpp"

/// What the layouts of shops' exports share.
namespace skua::importing {

using Rows = std::span<const Json* const>;
using Rename = std::pair<std::string_view, std::string_view>;

inline std::string_view renamed(std::string_view name, std::span<const Rename> renames) {
  const auto found = std::ranges::find(renames, name, &Rename::first);
  return found == renames.end() ? name : found->second;
}

inline bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words,
                             [&](auto word) { return absl::EqualsIgnoreCase(as_absl(text), as_absl(word)); });
}

/// A sale that ends on a day with no time lasts through that day.
inline std::string end_of_sale(std::string_view text) {
  if (is_serial(text))
    return text.size() == 5 ? end_of_sale(read_serial(text).substr(0, 10)) : read_serial(text);
  const bool is_day = !text.empty() && text.find(':') == std::string_view::npos;
  return fmt::format("{}{}", text, is_day ? " 23:59:59" : "");
}

}  // namespace skua::importing

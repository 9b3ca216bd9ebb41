#pragma once

#include <absl/strings/str_replace.h>

#include "core/base/text.hpp"

namespace skua {

/// A name in double quotes, in which any character is safe, for PostgreSQL and DuckDB alike.
inline std::string identifier(std::string_view name) {
  return '"' + absl::StrReplaceAll(as_absl(name), {{"\"", "\"\""}}) + '"';
}

}  // namespace skua

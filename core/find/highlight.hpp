#pragma once

#include <absl/container/flat_hash_set.h>

#include <string>
#include <string_view>

#include "core/find/term.hpp"

namespace skua::find {

/// The text as HTML, escaped, with `<mark>` around each word or part that is one of the terms. A long text is
/// cut to a passage around the first. Empty if there is none.
std::string highlight(std::string_view text, const absl::flat_hash_set<Term>& terms,
                      std::string_view language);

}  // namespace skua::find

#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/find/search.hpp"

namespace skua::find {

struct Suggestion {
  std::string text;
  /// How many items have the words before and this last word.
  size_t count = 0;
};

/// Up to `limit` ways to finish the last word of a query, or after a space to go on, each of which finds
/// something. Up to half are taken from `popular`. `query` gets the words, the last with its completions, and
/// is ready to run.
std::vector<Suggestion> suggest(const Search& search, const Shelf& shelf, std::string_view text,
                                std::span<const std::string> popular, size_t limit, Query& query);

}  // namespace skua::find

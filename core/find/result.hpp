#pragma once

#include <string>
#include <vector>

#include "core/base/json_writer.hpp"
#include "core/find/adjustments.hpp"
#include "core/find/matcher.hpp"

namespace skua::find {

/// One item of a page.
struct Hit {
  ItemPtr item;
  /// The cheapest of its variants that match.
  size_t variant = 0;
  float score = 0;
  /// Those of the result's that this item lacks.
  std::vector<std::string> dropped_words;
  /// Only with `explain`, or if the text of variants matches.
  TextExplanation text;
  /// Only with `explain`.
  std::vector<Adjustments::Effect> effects;
};

/// What a search found. It points into nothing, so it is written out after the lock is released.
struct Result {
  size_t found = 0;
  std::vector<Hit> hits;
  /// JSON objects.
  std::string facets;
  std::string extremes;
  /// Empty on the last page.
  std::string cursor;
  std::vector<std::string> dropped_words;
  std::vector<std::string> related_words;
  std::string did_you_mean;
  /// Only with `highlight`.
  absl::flat_hash_set<Term> terms;
};

/// Writes the members that a search's and a suggestion's replies share: the docs, and what became of the
/// query.
void write_docs(JsonWriter& out, const Result& result, const Request& request, const SearchContext& context);
/// Writes all the members of a search's reply.
void write_result(JsonWriter& out, const Result& result, const Request& request,
                  const SearchContext& context);

}  // namespace skua::find

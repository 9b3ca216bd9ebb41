#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/find/category_names.hpp"
#include "core/find/result.hpp"
#include "core/find/sweep.hpp"

namespace skua::find {

/// The steps of one search. It holds the shelves' locks for as long as it lives.
class Search {
 public:
  Search(const Shelf& shelf, const Shelf& categories, const Request& request, const SearchContext& context);

  Query new_query() const {
    return {shelf_, lens_, request_.lens.language, context_, categories_.get(), adjustments_.hiding()};
  }

  /// The rows of each segment that have all of a finished query's words, are not hidden, and pass the
  /// filters. A query with no words has them all.
  std::vector<RowSet> select(const Query& query) const;
  /// Matches, filters, counts and ranks.
  Result run(Query& query);

 private:
  std::vector<Rows> match(const Query& query, Matcher& matcher, size_t most_missing) const;
  /// Matches again with fewer words if too few items have all. Gives what an item may lack.
  Dropped relax(const Query& query, Matcher& matcher, std::vector<Rows>& rows) const;
  void filter(Rows& rows) const;
  /// For a search with no words: `apart` gets the docs that need a look each, and the sweep has the rest.
  Sweep sweep(Rows& apart, Rows& plain) const;
  Hit hit_of(const Page::Entry& entry, const Query& query, Matcher& matcher) const;

  /// Only in a search for products, where there are categories.
  std::unique_ptr<CategoryNames> categories_;
  absl::ReaderMutexLock lock_;
  const Shelf& shelf_;
  const Request& request_;
  const SearchContext& context_;
  /// The request's, with a language that the shelf has, or none.
  Lens lens_;
  Lens lens_without_region_;
  Adjustments adjustments_;
};

}  // namespace skua::find

#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/find/facet.hpp"
#include "core/find/page.hpp"
#include "core/find/result.hpp"

namespace skua::find {

/// The categories whose names say what the query asks for, as "Laptops" does and "Laptop bags" does not for
/// `laptop`. Takes the lock of the shelf of categories.
std::vector<const CategoryTree::Node*> categories_named(const Shelf& categories, const Request& request,
                                                        const SearchContext& context);

/// The steps of one search. It holds the shelf's lock for as long as it lives.
class Search {
 public:
  Search(const Shelf& shelf, const Request& request, const SearchContext& context);

  Query new_query() const { return {shelf_, lens_, context_}; }
  Adjustments& adjustments() { return adjustments_; }

  /// The rows of each segment that have all of a finished query's words, are not hidden, and pass the
  /// filters.
  std::vector<Rows> select(const Query& query) const;
  /// Matches, filters, counts and ranks.
  Result run(Query& query) const;

 private:
  std::vector<Rows> match(const Query& query, Matcher& matcher, size_t most_missing) const;
  /// Matches again with fewer words if too few items have all. Gives how many an item may lack.
  size_t relax(const Query& query, Matcher& matcher, std::vector<Rows>& rows) const;
  void filter(const Query& query, Rows& rows) const;
  Hit hit_of(const Page::Entry& entry, const Query& query, Matcher& matcher) const;

  absl::ReaderMutexLock lock_;
  const Shelf& shelf_;
  const Request& request_;
  const SearchContext& context_;
  /// The request's, with a language that the shelf has, or none.
  Lens lens_;
  Adjustments adjustments_;
};

}  // namespace skua::find

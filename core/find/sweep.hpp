#pragma once

#include <vector>

#include "core/find/adjustments.hpp"
#include "core/find/facet.hpp"
#include "core/find/page.hpp"

namespace skua::find {

/// Makes candidates of the docs that have an offer in a region.
void add_offered(const Shelf& shelf, RegionNo region, Rows& rows);

/// The steps of a search with no words over one segment. They work on sets of rows, and make candidates only
/// of those that may reach the page. It knows nothing of regions and pins, so it leaves those docs out.
class Sweep {
 public:
  /// `rows` has no region, and is where it puts candidates. It leaves out the candidates of `apart`.
  Sweep(Rows& rows, const Rows& apart);

  /// Takes away the rows that pass a filter.
  void exclude(const Filter& filter);
  /// Keeps those that pass it. With an `excuse`, the facet of that number still counts the others.
  void keep_passing(const Filter& filter, uint8_t excuse);
  /// Those that pass all filters but the ones that this facet excuses.
  RowSet passing(uint8_t excuse = 0) const;

  void count(Facet& facet);
  /// Gives how many items pass.
  size_t offer(Page& page, size_t segment, const Request& request, const Adjustments& adjustments);

 private:
  DocNo doc_of(uint32_t row) const { return outline_.docs.empty() ? row : outline_.docs[row]; }
  void list(const RowSet& set);
  /// Moves the docs that have a row in a block from the set to the candidates, with all of their rows.
  void take(size_t block, RowSet& set);
  size_t count_docs(const RowSet& set) const;
  std::vector<uint32_t> tally(const Column& column, const RowSet& set) const;
  /// Of the rows that are still kept, those that pass. It may have others.
  RowSet test(const Filter& filter);
  RowSet accepted_codes(const Filter& filter);
  std::optional<RowSet> accepted_quotes(const Filter& filter) const;

  Rows& rows_;
  const Segment& segment_;
  const Outline& outline_;
  RowSet kept_;
  std::vector<std::pair<uint8_t, RowSet>> excused_;
};

}  // namespace skua::find

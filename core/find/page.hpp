#pragma once

#include <absl/container/inlined_vector.h>

#include <bit>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/find/request.hpp"
#include "core/find/rows.hpp"

namespace skua::find {

/// A place in the order of a search's results. Ties go to the lower item number, which never changes.
struct Position {
  absl::InlinedVector<Key, 2> keys;
  ItemNo item = 0;
};

/// The sort key `_score`.
Key relevance_of(const Candidate& candidate);

/// What the items of a search may lack.
struct Dropped {
  /// A bit for each word of the query.
  uint64_t words = 0;
  /// How many of them one item may lack.
  size_t at_once = 0;

  bool allows(uint64_t lacks) const {
    return (lacks & ~words) == 0 && std::cmp_less_equal(std::popcount(lacks), at_once);
  }
};

/// Where a page ended, and what the next needs to rank in the same way however the catalog has changed.
struct Cursor {
  Position last;
  std::vector<float> rarities;
  Dropped dropped;
  /// What the keys point to.
  std::unique_ptr<std::string> bytes;

  /// Throws a Problem unless the text is a cursor of a search with this query and sort.
  static Cursor decode(const Request& request);
  std::string encode(const Request& request) const;
  /// The text of a cursor with this content.
  static std::string seal(const Request& request, std::string_view content);
};

/// Keeps the first `start + rows` items after a cursor. It holds views into the Rows that it has been
/// offered.
class Page {
 public:
  struct Entry {
    Position position;
    /// The cheapest of the item's candidates.
    Candidate candidate;
    size_t segment = 0;
  };

  Page(const Request& request, const Position* after) : request_(request), after_(after) {}

  /// Leaves one candidate for each item in `rows`, and gives how many they are.
  size_t offer(Rows& rows, size_t segment);
  /// False if it has no room for an item whose first sort key and item number are no better than these.
  bool may_take(double number, ItemNo item) const;
  /// The entries from `start` on, in order.
  std::vector<Entry> finish();
  /// Whether any item comes after those.
  bool has_more() const { return has_more_; }

 private:
  void keep_cheapest(Rows& rows) const;
  /// The first candidate from `from` on that may belong in the page, which is full.
  size_t next_contender(const Rows& rows, const Values& first, size_t from) const;
  bool is_before(const Position& left, const Position& right) const;

  const Request& request_;
  const Position* after_;
  bool has_more_ = false;
  /// The last in order is on top.
  std::vector<Entry> heap_;
};

}  // namespace skua::find

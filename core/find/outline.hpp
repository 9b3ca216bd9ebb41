#pragma once

#include <cstdint>
#include <limits>
#include <mutex>
#include <optional>
#include <vector>

#include "core/catalog/ids.hpp"
#include "core/find/row_set.hpp"

namespace skua::find {

class Segment;

/// What lets a search with no words pass over most of a segment. The first such search works it out, and
/// each one after it catches up with the writes, so it costs a load nothing.
class Outline {
 public:
  /// The least and the greatest of some numbers. It has neither if `least > greatest`.
  struct Extent {
    double least = std::numeric_limits<double>::infinity();
    double greatest = -std::numeric_limits<double>::infinity();
  };
  /// What holds for all the rows in a block of a RowSet.
  struct Block {
    Extent price;
    Extent effective_price;
    Extent stock;
    /// A bit for each row.
    uint64_t available = 0;
    uint64_t on_sale = 0;
    ItemNo least_item = std::numeric_limits<ItemNo>::max();
    bool any_rounded = false;
    bool is_stale = true;

    const Extent& extent_of(PropertyNo property) const {
      if (property == prop::kStock) return stock;
      return property == prop::kPrice ? price : effective_price;
    }
  };

  /// Whether a block has the extent of a product's property.
  static bool knows(PropertyNo property) {
    return property == prop::kPrice || property == prop::kEffectivePrice || property == prop::kStock;
  }

  RowSet living;
  std::vector<Block> blocks;
  /// By row. Empty where no doc has variants.
  std::vector<uint16_t> docs;
  /// Each doc's item and the doc, in rising order.
  std::vector<std::pair<ItemNo, uint16_t>> by_item;
  /// Whether each doc's item has the number after that of the doc before.
  bool is_one_run = false;

  /// For searches, which hold the shelf's lock shared. What it gives lasts as long as they do.
  const Outline& refreshed(const Segment& segment);
  /// For the writer, which holds the lock alone: the quotes of these rows have changed.
  void touch(size_t first_row, size_t rows);

 private:
  void build(const Segment& segment);

  std::mutex mutex_;
  /// The segment's count of dead docs when `living` was made.
  std::optional<size_t> dead_;
  std::vector<uint32_t> stale_;
};

}  // namespace skua::find

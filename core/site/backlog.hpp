#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "core/base/time.hpp"
#include "core/catalog/ids.hpp"

namespace skua {

/// The items that a sink has yet to hear of, oldest first. A sink reads an item's current state, so each is
/// listed once however often it changes, and a stalled sink costs memory by the item, not by the write.
class Backlog {
 public:
  struct Part {
    ItemType type = ItemType::Product;
    std::vector<ItemNo> numbers;
    /// With this part the sink has every record up to that one. Empty if it gets no further.
    std::optional<Sequence> through;
  };

  void add(ItemType type, std::span<const ItemNo> numbers);
  /// Says that all changes up to this record have been added.
  void mark(Sequence sequence, Micros now = 0);

  bool empty() const { return items_.empty() && marks_.empty(); }
  size_t size() const { return items_.size(); }
  /// When the oldest of the changes was marked.
  Micros since() const { return marks_.empty() ? 0 : marks_.front().time; }
  /// The next items of one type, at most `count` of them.
  Part take(size_t count);

 private:
  struct Mark {
    /// How many items had been added in all.
    uint64_t after;
    Sequence sequence;
    Micros time;
  };

  std::deque<std::pair<ItemType, ItemNo>> items_;
  ByType<std::vector<bool>> listed_;
  std::deque<Mark> marks_;
  uint64_t taken_ = 0;
};

}  // namespace skua

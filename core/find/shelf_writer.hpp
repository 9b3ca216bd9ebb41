#pragma once

#include <deque>
#include <span>
#include <vector>

#include "core/find/stager.hpp"

namespace skua::find {

/// Keeps a shelf up to date. It analyses and merges without the lock, and takes it only to swap results in.
class ShelfWriter {
 public:
  explicit ShelfWriter(Shelf& shelf) : shelf_(shelf) {}

  /// Shares many updates out among threads, which end before it returns.
  void apply(const Schema& schema, std::span<const ItemUpdate> updates);

 private:
  struct Home {
    Segment* segment = nullptr;
    DocNo doc = 0;
    /// The last round that named the item.
    uint32_t round = 0;
  };

  void apply_distinct(const Schema& schema, std::span<const ItemUpdate> updates);
  void publish(Batch& batch);
  void settle(Segment& segment);
  /// The segments that should become one, if any.
  std::vector<const Segment*> choose_merge() const;
  void merge(std::span<const Segment* const> sources);
  void prune_vocabulary();

  Shelf& shelf_;
  std::deque<Home> homes_;
  uint32_t round_ = 0;
  Lexicon lexicon_;
  /// One for each thread.
  std::deque<Stager> stagers_;
  bool was_bulk_ = false;
  size_t deaths_since_pruning_ = 0;
  size_t words_after_pruning_ = 0;
};

}  // namespace skua::find

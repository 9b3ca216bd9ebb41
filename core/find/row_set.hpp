#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace skua::find {

/// Some of the rows of a segment, a bit for each.
struct RowSet {
  static constexpr size_t kBlockRows = 64;

  /// By block.
  std::vector<uint64_t> bits;

  explicit RowSet(size_t rows = 0) : bits((rows + kBlockRows - 1) / kBlockRows) {}

  bool has(size_t row) const { return (bits[row / kBlockRows] >> row % kBlockRows & 1) != 0; }
  void add(size_t row) { bits[row / kBlockRows] |= uint64_t{1} << row % kBlockRows; }
  void remove(size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) bits[row / kBlockRows] &= ~(uint64_t{1} << row % kBlockRows);
  }
  void intersect(const RowSet& other) {
    for (size_t at = 0, end = bits.size(); at < end; ++at) bits[at] &= other.bits[at];
  }
  /// It then also has rows past the segment's last, until it is intersected.
  void flip() {
    for (uint64_t& block : bits) block = ~block;
  }
  size_t size() const {
    size_t rows = 0;
    for (const uint64_t block : bits) rows += std::popcount(block);
    return rows;
  }

  /// Calls `visit(uint32_t row)` in rising order.
  void for_each_in(size_t block, auto&& visit) const {
    for (uint64_t left = bits[block]; left != 0; left &= left - 1)
      visit(static_cast<uint32_t>(block * kBlockRows + std::countr_zero(left)));
  }
  void for_each(auto&& visit) const {
    for (size_t block = 0; block < bits.size(); ++block) for_each_in(block, visit);
  }
};

}  // namespace skua::find

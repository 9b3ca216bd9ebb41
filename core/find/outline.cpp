#include "core/find/outline.hpp"

#include "core/find/segment.hpp"

namespace skua::find {
namespace {

/// No number leaves it as it is.
void widen(Outline::Extent& extent, double number) {
  extent.least = std::min(extent.least, number);
  extent.greatest = std::max(extent.greatest, number);
}

}  // namespace

void Outline::build(const Segment& segment) {
  living = RowSet(segment.quotes.size());
  blocks.resize(living.bits.size());
  for (uint32_t block = 0; block < blocks.size(); ++block) stale_.push_back(block);
  by_item.reserve(segment.size());
  for (size_t doc = 0; doc < segment.size(); ++doc) {
    by_item.emplace_back(segment.items[doc], doc);
    if (segment.has_variants()) docs.resize(segment.first_rows[doc + 1], doc);
  }
  for (size_t row = 0; row < segment.quotes.size(); ++row) living.add(row);
  is_one_run = std::ranges::all_of(
      by_item, [&](const auto& own) { return own.first == segment.items[0] + own.second; });
  std::ranges::sort(by_item);
  dead_ = 0;
}

const Outline& Outline::refreshed(const Segment& segment) {
  const std::lock_guard lock(mutex_);
  if (!dead_) build(segment);
  if (std::exchange(dead_, segment.dead) != segment.dead) {
    const auto end = segment.alive.end();
    for (auto at = segment.alive.begin(); (at = std::find(at, end, 0)) != end; ++at) {
      const size_t doc = at - segment.alive.begin();
      living.remove(segment.first_rows[doc], segment.first_rows[doc + 1]);
    }
  }
  for (const uint32_t number : stale_) {
    Block& block = blocks[number] = Block();
    block.is_stale = false;
    living.for_each_in(number, [&](uint32_t row) {
      const Quote& quote = segment.quotes[row];
      widen(block.price, quote.price);
      widen(block.effective_price, quote.effective_price());
      widen(block.stock, quote.stock);
      block.available |= uint64_t{quote.available} << row % RowSet::kBlockRows;
      block.on_sale |= uint64_t{quote.on_sale} << row % RowSet::kBlockRows;
      block.any_rounded |= quote.rounded;
      block.least_item = std::min(block.least_item, segment.items[docs.empty() ? row : docs[row]]);
    });
  }
  stale_.clear();
  return *this;
}

void Outline::touch(size_t first_row, size_t rows) {
  if (blocks.empty() || rows == 0) return;
  for (size_t at = first_row / RowSet::kBlockRows; at * RowSet::kBlockRows < first_row + rows; ++at) {
    if (!std::exchange(blocks[at].is_stale, true)) stale_.push_back(at);
  }
}

}  // namespace skua::find

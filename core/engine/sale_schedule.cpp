#include "core/engine/sale_schedule.hpp"

#include "core/engine/edit.hpp"

namespace skua {

void SaleSchedule::reset(ItemNo number, const Item& product) {
  remove(number);
  const auto look_through = [&](const Chunk& chunk) {
    if (!chunk.has_sale()) return;
    for (PairReader pair(chunk.bytes()); pair; ++pair) note_cells(number, pair.layer().cells, product.clock);
  };
  look_through(product.head);
  std::ranges::for_each(product.offers, look_through);
}

void SaleSchedule::note(ItemNo number, std::string_view steps, Micros clock) {
  for (PairReader step(steps); step; ++step) note_cells(number, Step::decode(step.body()).cells, clock);
}

void SaleSchedule::note_cells(ItemNo number, std::string_view cells, Micros clock) {
  for (CellReader cell(cells); cell && cell->property <= prop::kSaleEnd; ++cell) {
    if (cell->property < prop::kSaleStart || !cell->value) continue;
    const Micros bound = to_micros(cell->value.number());
    if (bound <= clock || is_due(number, bound)) continue;
    remove(number);
    by_number_[number] = bound;
    by_time_.emplace(bound, number);
  }
}

void SaleSchedule::remove(ItemNo number) {
  if (const auto node = by_number_.extract(number)) by_time_.erase({node.mapped(), number});
}

bool SaleSchedule::is_due(ItemNo number, Micros now) const {
  const auto found = by_number_.find(number);
  return found != by_number_.end() && found->second <= now;
}

std::optional<std::pair<Micros, ItemNo>> SaleSchedule::first() const {
  return by_time_.empty() ? std::nullopt : std::optional(*by_time_.begin());
}

}  // namespace skua

#include "core/site/backlog.hpp"

#include <algorithm>

namespace skua {

void Backlog::add(ItemType type, std::span<const ItemNo> numbers) {
  std::vector<bool>& listed = listed_[type];
  for (const ItemNo number : numbers) {
    if (listed.size() <= number) listed.resize(size_t{number} * 2 + 1);
    if (listed[number]) continue;
    listed[number] = true;
    items_.emplace_back(type, number);
  }
}

void Backlog::mark(Sequence sequence, Micros now) {
  const uint64_t added = taken_ + items_.size();
  if (marks_.empty() || marks_.back().after != added) marks_.push_back({added, sequence, now});
  marks_.back().sequence = std::max(marks_.back().sequence, sequence);
}

Backlog::Part Backlog::take(size_t count) {
  Part part;
  if (!items_.empty()) part.type = items_.front().first;
  while (part.numbers.size() < count && !items_.empty() && items_.front().first == part.type) {
    listed_[part.type][part.numbers.emplace_back(items_.front().second)] = false;
    items_.pop_front();
  }
  taken_ += part.numbers.size();
  for (; !marks_.empty() && marks_.front().after <= taken_; marks_.pop_front())
    part.through = marks_.front().sequence;
  return part;
}

}  // namespace skua

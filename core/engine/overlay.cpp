#include "core/engine/overlay.hpp"

#include "core/base/text.hpp"

namespace skua {

Overlay::Overlay(Store& store) : store_(store), books_(store.books()), categories_(store.categories()) {
  for (const ItemType type : kItemTypes) {
    size_[type] = store.size(type);
    count_[type] = store.count(type);
    for (ItemNo number = size_[type]; number-- > 0;) {
      if (!store.slot(type, number).item) free_[type].push_back(number);
    }
  }
}

const Slot& Overlay::slot(ItemType type, ItemNo number) const {
  for (const Generation* generation : {&open_, &sealed_}) {
    const auto found = generation->slots[type].find(number);
    if (found != generation->slots[type].end()) return found->second;
  }
  return store_.slot(type, number);
}

ItemNo Overlay::number_of(ItemType type, std::string_view id) const {
  // A number may have been purged, and even given to another item, since it was filed under this id.
  const auto holds_id = [&](ItemNo number) {
    const ItemPtr& item = slot(type, number).item;
    return item && item->id == id;
  };
  if (const ItemNo number = store_.number_of(type, id); number != kNoItem && holds_id(number)) return number;
  for (const Generation* generation : {&open_, &sealed_}) {
    const auto found = generation->new_ids[type].find(as_absl(id));
    if (found != generation->new_ids[type].end() && holds_id(found->second)) return found->second;
  }
  return kNoItem;
}

void Overlay::put(ItemType type, ItemNo number, Slot slot) {
  const ItemPtr& old = this->slot(type, number).item;
  if (old != slot.item) {
    if (exists(slot.item)) ++count_[type];
    if (exists(old)) --count_[type];
    if (!slot.item) free_[type].push_back(number);
    if (!old) open_.new_ids[type][slot.item->id] = number;
    if (!old && number == size_[type]) {
      ++size_[type];
    } else if (!old) {
      free_[type].pop_back();
    }
  }
  open_.slots[type].insert_or_assign(number, std::move(slot));
}

void Overlay::seal() {
  sealed_ = std::exchange(open_, {});
  sealed_books_ = books_;
  sealed_categories_ = categories_;
}

void Overlay::commit(Sequence sequence) {
  store_.commit(std::exchange(sealed_, {}).slots, std::move(sealed_books_), std::move(sealed_categories_),
                sequence);
}

}  // namespace skua

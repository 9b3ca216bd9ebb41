#include "core/site/copy.hpp"

#include <fmt/format.h>

#include "core/base/problem.hpp"
#include "core/engine/apply.hpp"
#include "core/site/converter.hpp"

namespace skua {
namespace {

ItemPtr convert_item(const ItemPtr& item, ItemType type, Converter& converter) {
  if (converter.changes_nothing() || !exists(item)) return item;
  try {
    return std::make_shared<const Item>(convert_values(
        *item, [&](PropertyNo number, const Value& value) { return converter.convert(number, value); }));
  } catch (const Problem& problem) {
    throw Problem(Fault::Conflict, "cannot_convert",
                  fmt::format("the {} {} does not fit the new definitions: {}", name_of(type),
                              quoted(item->id), problem.what()),
                  problem.field());
  }
}

}  // namespace

Image copy_image(Image source, const Schemas& from, const Schemas& to) {
  Image copy;
  copy.books.moved_categories = std::move(source.books.moved_categories);
  copy.books.synced = source.books.synced;
  for (const ItemType type : kItemTypes) {
    if (!from[type] || !to[type]) continue;
    Converter converter(*from[type], *to[type]);
    for (SlotBlock& block : source.blocks) {
      if (block.type != type) continue;
      for (Slot& slot : block.slots) {
        slot.item = convert_item(slot.item, type, converter);
        if (from[type] != to[type]) slot.digest = {};
      }
      copy.blocks.push_back({type, block.index, std::move(block.slots)});
    }
  }
  return copy;
}

}  // namespace skua

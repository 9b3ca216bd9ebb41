#include "core/site/copy.hpp"

#include <fmt/format.h>

#include "core/base/json_writer.hpp"
#include "core/base/problem.hpp"
#include "core/catalog/coerce.hpp"
#include "core/engine/apply.hpp"

namespace skua {
namespace {

class Converter {
 public:
  Converter(const Schema& from, const Schema& to) : to_(to) {
    from.for_each([&](const Property& old) {
      const Property* now = to.find(old.number);
      if (now == nullptr || now->type != old.type || now->list != old.list)
        differing_.emplace(old.number, now);
    });
  }

  ItemPtr convert(const ItemPtr& item) {
    if (differing_.empty() || !exists(item)) return item;
    try {
      return std::make_shared<const Item>(convert_values(
          *item, [this](PropertyNo number, const Value& value) { return convert(number, value); }));
    } catch (const Problem& problem) {
      throw Problem(Fault::Conflict, "cannot_convert",
                    fmt::format("the {} {} does not fit the new definitions: {}", name_of(to_.item_type()),
                                quoted(item->id), problem.what()),
                    problem.field());
    }
  }

 private:
  Value convert(PropertyNo number, const Value& value) {
    const auto found = differing_.find(number);
    if (found == differing_.end()) return value;
    if (found->second == nullptr) return {};
    const Property& property = *found->second;
    write_value(writer_, value);
    const Json* json = &document_.parse(writer_.take());
    if (value.tag == Tag::List && !property.list && property.type != Tag::Json && json->size() <= 1) {
      if (json->empty()) return {};
      json = &*json->begin();
    }
    bytes_.clear();
    const Tag tag = coerce(*json, property, bytes_);
    return {tag, bytes_};
  }

  const Schema& to_;
  /// The new definition, or nullptr if it is gone.
  absl::flat_hash_map<PropertyNo, const Property*> differing_;
  JsonWriter writer_;
  JsonDocument document_;
  std::string bytes_;
};

}  // namespace

Image copy_image(Image source, const Schemas& from, const Schemas& to) {
  Image copy;
  copy.books.moved_categories = std::move(source.books.moved_categories);
  for (const ItemType type : kItemTypes) {
    if (!from[type] || !to[type]) continue;
    Converter converter(*from[type], *to[type]);
    for (SlotBlock& block : source.blocks) {
      if (block.type != type) continue;
      for (Slot& slot : block.slots) {
        slot.item = converter.convert(slot.item);
        if (from[type] != to[type]) slot.digest = {};
      }
      copy.blocks.push_back({type, block.index, std::move(block.slots)});
    }
  }
  return copy;
}

}  // namespace skua

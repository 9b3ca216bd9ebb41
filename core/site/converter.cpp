#include "core/site/converter.hpp"

#include "core/catalog/coerce.hpp"

namespace skua {

Converter::Converter(const Schema& from, const Schema& to) {
  from.for_each([&](const Property& old) {
    const Property* now = to.find(old.number);
    if (now == nullptr || now->type != old.type || now->list != old.list) differing_.emplace(old.number, now);
  });
}

Value Converter::convert(PropertyNo number, const Value& value) {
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

}  // namespace skua

#include "core/mapping/result.hpp"

#include <fmt/format.h>

namespace skua::mapping {
namespace {

using Kind = Json::Kind;
using Use = Reading::Use;

size_t depth_of(const Json& value) {
  if (!value.is_array() && !value.is_object()) return 0;
  size_t deepest = 0;
  for (const Json& child : value) deepest = std::max(deepest, depth_of(child));
  return deepest + 1;
}

}  // namespace

void Result::reset(const Json& record) {
  parts_.assign(1, {.shape = Kind::Object, .original = program_.pass_through ? &record : nullptr});
  stand_ins_.assign(record.extent, 0);
  tops_.assign(program_.places.size(), 0);
}

Value Result::claim(Value original) {
  if (original == nullptr || std::exchange(reading_.use(*original), Use::Wholly) == Use::Wholly)
    return nullptr;
  return original;
}

Result::PartNo Result::insert(PartNo parent, PartNo after, const Part& child) {
  work_.spend(sizeof(Part));
  const auto number = static_cast<PartNo>(parts_.size());
  parts_.push_back(child);
  parts_.back().next = std::exchange(after != 0 ? parts_[after].next : parts_[parent].first, number);
  return parts_[parent].recent = number;
}

Result::PartNo Result::insert_member(PartNo parent, PartNo after, std::string_view name, Value original) {
  const PartNo number =
      insert(parent, after, {.keeps_place = original != nullptr, .name = name, .original = claim(original)});
  if (original != nullptr) stand_ins_[original - parts_[0].original] = number;
  return number;
}

Result::PartNo Result::top(uint32_t place, std::string_view name) {
  PartNo& number = tops_[place];
  if (number != 0) return number;
  const Value original = program_.pass_through ? reading_.at(place) : nullptr;
  return number = insert_member(0, parts_[0].recent, name, original);
}

void Result::open_object(PartNo number) {
  const Part was = parts_[number];
  if (was.shape == Kind::Object) return;
  const Value there = was.value != nullptr ? was.value : was.original;
  if (was.shape == Kind::Array || (!is_null(there) && !there->is_object())) {
    work_.fail(fmt::format("it needs an object where the record has {}",
                           was.shape == Kind::Array ? "an array" : there->kind_name()));
  }
  parts_[number].shape = Kind::Object;
  parts_[number].value = nullptr;
  if (was.value == nullptr) return;
  for (const Json& member : *was.value)
    insert(number, parts_[number].recent, {.name = member.key, .value = &member});
}

Result::PartNo Result::member(PartNo parent, std::string_view name) {
  open_object(parent);
  PartNo last = 0;
  for (PartNo child = parts_[parent].first; child != 0; child = parts_[last = child].next) {
    if (parts_[child].name == name) return child;
  }
  const Value original = parts_[parent].original;
  return insert_member(parent, last, name, original != nullptr ? original->find(name) : nullptr);
}

uint32_t Result::open_array(PartNo number) {
  const Part was = parts_[number];
  if (was.shape != Kind::Array) {
    parts_[number] = {.shape = Kind::Array,
                      .keeps_place = was.keeps_place,
                      .name = was.name,
                      .index = was.index,
                      .next = was.next};
    const Value there = was.value != nullptr ? was.value : was.original;
    if (was.shape == Kind::Null && there != nullptr && there->is_array()) {
      uint32_t index = 0;
      for (const Json& element : *there) {
        insert(number, parts_[number].recent,
               was.value != nullptr ? Part{.index = index, .value = &element}
                                    : Part{.index = index, .original = claim(&element)});
        ++index;
      }
    } else if (was.shape == Kind::Object || !is_null(there)) {
      // What came alone where an array belongs is its first element.
      insert(number, 0,
             {.shape = was.shape, .value = was.value, .original = was.original, .first = was.first});
    }
  }
  PartNo last = parts_[number].recent;
  while (last != 0 && parts_[last].next != 0) last = parts_[last].next;
  return last == 0 ? 0 : parts_[last].index + 1;
}

void Result::open_list(PartNo number) {
  open_array(number);
  parts_[number].is_list = true;
}

Result::PartNo Result::element(PartNo parent, uint32_t index) {
  if (parts_[parent].shape != Kind::Array) open_array(parent);
  PartNo at = parts_[parent].recent;
  if (at != 0 && parts_[at].index > index) at = 0;
  for (PartNo next = at != 0 ? parts_[at].next : parts_[parent].first;
       next != 0 && parts_[next].index <= index; next = parts_[next].next) {
    at = next;
  }
  if (at != 0 && parts_[at].index == index) return parts_[parent].recent = at;
  return insert(parent, at, {.index = index});
}

void Result::set(PartNo number, const Json& value) {
  Part& part = parts_[number];
  part = {.keeps_place = part.keeps_place,
          .name = part.name,
          .index = part.index,
          .value = &value == &kNullified ? nullptr : &value,
          .next = part.next};
}

Kind Result::kind_of(PartNo number) const {
  const Part& part = parts_[number];
  if (part.shape != Kind::Null) return part.shape;
  const Value there = part.value != nullptr ? part.value : part.original;
  if (there == nullptr || (there->is_object() && there->empty())) return Kind::Null;
  return there->kind;
}

const Json& Result::finish() {
  nodes_.clear();
  emit(parts_[0], 0);
  size_t bytes = 0;
  for (const Json& node : nodes_) bytes += node.key.size() + node.text.size() + 1;
  if (bytes > work_.limits().record_bytes)
    work_.exceed(fmt::format("the result has more than {} bytes", work_.limits().record_bytes));
  return nodes_.front();
}

void Result::emit(const Part& part, size_t depth) {
  const size_t below = part.shape != Kind::Null ? 1 : part.value != nullptr ? depth_of(*part.value) : 0;
  if (depth + below > work_.limits().nesting)
    work_.exceed(fmt::format("the result nests more than {} deep", work_.limits().nesting));
  if (part.value != nullptr) return emit_whole(*part.value, part.name);
  if (part.shape == Kind::Null) {
    if (part.original != nullptr) emit_original(*part.original, part.name);
    return;
  }
  const size_t container = nodes_.size();
  nodes_.push_back({part.shape, 1, part.name, {}});
  if (part.original != nullptr) {
    for (const Json& member : *part.original) {
      if (const PartNo stand_in = stand_ins_[&member - parts_[0].original]) emit(parts_[stand_in], depth + 1);
      if (reading_.use(member) != Use::Wholly) emit_original(member, member.key);
    }
  }
  for (PartNo child = part.first; child != 0; child = parts_[child].next) {
    if (!parts_[child].keeps_place) emit(parts_[child], depth + 1);
  }
  close(container, depth == 0 || part.is_list);
}

void Result::emit_original(const Json& original, std::string_view name) {
  if (original.empty() || reading_.use(original) == Use::None) return emit_whole(original, name);
  const size_t container = nodes_.size();
  nodes_.push_back({original.kind, 1, name, {}});
  for (const Json& child : original) {
    if (reading_.use(child) != Use::Wholly) emit_original(child, child.key);
  }
  close(container, false);
}

void Result::emit_whole(const Json& value, std::string_view name) {
  work_.spend(value.extent * sizeof(Json));
  nodes_.insert(nodes_.end(), &value, &value + value.extent)->key = name;
}

void Result::close(size_t container, bool keeps_empty) {
  nodes_[container].extent = static_cast<uint32_t>(nodes_.size() - container);
  if (nodes_[container].empty() && !keeps_empty) nodes_.pop_back();
}

}  // namespace skua::mapping

#include "core/base/json_merge.hpp"

#include <algorithm>
#include <map>

#include "core/base/decimal.hpp"
#include "core/base/json_writer.hpp"

namespace skua {
namespace {

struct Sides {
  const Json* left = nullptr;
  const Json* right = nullptr;
};

/// The members of up to two objects, side by side in key order. What is not an object has none.
std::map<std::string_view, Sides> members(const Json* left, const Json& right) {
  std::map<std::string_view, Sides> both;
  if (left != nullptr && left->is_object()) {
    for (const Json& member : *left) both[member.key].left = &member;
  }
  for (const Json& member : right) both[member.key].right = &member;
  return both;
}

void write_canonical(JsonWriter& out, const Json& json) {
  if (json.is_number()) {
    out.raw(canonical_number(json.text));
  } else if (json.is_array()) {
    out.begin_array();
    for (const Json& element : json) write_canonical(out, element);
    out.end_array();
  } else if (json.is_object()) {
    out.begin_object();
    for (const auto& [key, sides] : members(nullptr, json)) write_canonical(out.key(key), *sides.right);
    out.end_object();
  } else {
    out.value(json);
  }
}

void write_merged(JsonWriter& out, const Json* target, const Json& patch) {
  if (!patch.is_object()) {
    write_canonical(out, patch);
    return;
  }
  out.begin_object();
  for (const auto& [key, sides] : members(target, patch)) {
    if (sides.right == nullptr) {
      write_canonical(out.key(key), *sides.left);
    } else if (!sides.right->is_null()) {
      write_merged(out.key(key), sides.left, *sides.right);
    }
  }
  out.end_object();
}

/// Both are canonical, and have the same key.
bool is_same_value(const Json& left, const Json& right) {
  return std::equal(&left, &left + left.extent, &right, &right + right.extent,
                    [](const Json& one, const Json& other) {
                      return one.kind == other.kind && one.extent == other.extent && one.key == other.key &&
                             one.text == other.text;
                    });
}

void write_difference(JsonWriter& out, const Json* before, const Json& after) {
  if (!after.is_object()) {
    write_canonical(out, after);
    return;
  }
  out.begin_object();
  for (const auto& [key, sides] : members(before, after)) {
    if (sides.right == nullptr) {
      out.key(key).null();
    } else if (sides.left == nullptr || !is_same_value(*sides.left, *sides.right)) {
      write_difference(out.key(key), sides.left, *sides.right);
    }
  }
  out.end_object();
}

}  // namespace

std::string canonical_json(const Json& json) {
  JsonWriter out;
  write_canonical(out, json);
  return out.take();
}

std::string apply_merge_patch(std::string_view target, std::string_view patch) {
  JsonWriter out;
  write_merged(out, &JsonDocument(target).root(), JsonDocument(patch).root());
  return out.take();
}

std::string make_merge_patch(std::string_view before, std::string_view after) {
  JsonWriter out;
  const auto canonical = [](std::string_view text) {
    return JsonDocument(canonical_json(JsonDocument(text).root()));
  };
  write_difference(out, &canonical(before).root(), canonical(after).root());
  return out.take();
}

}  // namespace skua

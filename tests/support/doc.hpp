#pragma once

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/json.hpp"

namespace skua::test {

/// A JSON value for assertions. It equals any JSON text of the same value, whatever its key order, spacing or
/// spelling of numbers: `EXPECT_EQ(item["price"], "12.50")`.
class Doc {
 public:
  explicit Doc(std::string_view json);
  explicit Doc(const std::vector<Doc>& elements);

  /// A member or an element. Throws if there is none.
  Doc operator[](std::string_view key) const;
  Doc operator[](size_t index) const;
  bool has(std::string_view key) const { return node_->find(key) != nullptr; }
  /// Its name, if it is a member of an object.
  std::string key() const { return std::string(node_->key); }
  size_t size() const { return node_->size(); }
  /// An array's elements, or an object's members.
  std::vector<Doc> children() const;

  bool is_null() const { return node_->is_null(); }
  std::string str() const { return std::string(node_->as_string()); }
  int64_t integer() const { return node_->as_integer(); }
  const Json& node() const { return *node_; }
  /// Canonical JSON text.
  std::string json() const;

  /// The object with only these members, or with all but these. On an array, each element so.
  Doc only(std::initializer_list<std::string_view> keys) const { return select(keys, true); }
  Doc without(std::initializer_list<std::string_view> keys) const { return select(keys, false); }
  /// The array of each element's member of that name.
  Doc pluck(std::string_view key) const;
  /// The array, in the order of its elements' JSON text.
  Doc sorted() const;

  bool operator==(const Doc& other) const { return json() == other.json(); }
  bool operator==(std::string_view other) const { return *this == Doc(other); }

 private:
  Doc(std::shared_ptr<const JsonDocument> document, const Json& node)
      : document_(std::move(document)), node_(&node) {}
  Doc select(std::initializer_list<std::string_view> keys, bool listed) const;

  std::shared_ptr<const JsonDocument> document_;
  const Json* node_;
};

std::ostream& operator<<(std::ostream& out, const Doc& doc);

/// The text as a JSON string.
std::string json_string(std::string_view text);

}  // namespace skua::test

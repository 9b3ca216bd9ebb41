#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <deque>
#include <optional>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

namespace skua {

enum class NameKind : uint8_t { Property, Region, FieldSet };

/// A site's dense numbers for property names, region ids and field sets. It only grows. Thread-safe.
/// The log actor logs new names ahead of every append, so a number is durable before any record that uses it.
class Names {
 public:
  /// Starts with the canonical and derived properties.
  Names();

  uint32_t intern(NameKind kind, std::string_view name);
  /// The view lasts as long as this object. Empty if the number has not been given out.
  std::string_view name(NameKind kind, uint32_t number) const;

  /// How many names have been added, of all kinds.
  size_t size() const;
  /// The names added after the first `count`, in a form that `restore` reads. Sets `count` to `size()`.
  std::string encode_after(size_t& count) const;
  void restore(std::string_view encoded);

 private:
  struct Table {
    std::deque<std::string> names;
    absl::flat_hash_map<std::string_view, uint32_t> numbers;
  };

  mutable std::shared_mutex mutex_;
  std::array<Table, 3> tables_;
  std::vector<std::pair<NameKind, uint32_t>> added_;
};

/// A set of properties is named by its bitmap.
inline bool field_set_has(std::string_view bitmap, uint32_t property) {
  return property / 8 < bitmap.size() &&
         (static_cast<uint8_t>(bitmap[property / 8]) >> (property % 8) & 1) != 0;
}

inline void field_set_add(std::string& bitmap, uint32_t property) {
  if (bitmap.size() <= property / 8) bitmap.resize(property / 8 + 1);
  bitmap[property / 8] = static_cast<char>(bitmap[property / 8] | 1 << (property % 8));
}

}  // namespace skua

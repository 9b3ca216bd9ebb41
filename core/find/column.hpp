#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "core/catalog/item.hpp"
#include "core/find/key.hpp"

namespace skua::find {

class Segment;

/// One property's value in each row of a segment. Rows with the same value, or the same list, share a code.
/// Code 0 is for no value.
class Column {
 public:
  struct Entry {
    Value value;
    /// Only for a value that is no list.
    Key key;
  };

  /// By row.
  std::vector<uint32_t> codes;

  size_t code_count() const { return stored_.size(); }
  Entry entry(uint32_t code) const {
    if (code == 0) return {};
    const Stored& stored = stored_[code];
    const size_t begin = stored_[code - 1].end;
    const Value value{static_cast<Tag>(stored.tag), {bytes_.data() + begin, stored.end - begin}};
    return {value, {stored.number, stored.is_exact ? value : Value()}};
  }
  /// In rising order, dead ones too. Thread-safe.
  std::span<const uint32_t> rows_with(uint32_t code) const;
  size_t memory() const;

  /// Gives a new value's code.
  uint32_t add(const Value& value);
  /// Ends the adding.
  void seal();

 private:
  struct Stored {
    double number = kNoNumber;
    /// In `bytes_`.
    uint64_t end : 55 = 0;
    uint64_t tag : 8 = 0;
    bool is_exact : 1 = false;
  };

  std::vector<Stored> stored_{1};
  std::string bytes_;
  mutable std::once_flag inverted_;
  /// The rows in order of code, and where each code's start.
  mutable std::vector<uint32_t> rows_;
  mutable std::vector<uint32_t> starts_;
};

using ColumnPtr = std::shared_ptr<const Column>;
/// A property, and the language that it is read in.
using ColumnName = std::pair<PropertyNo, std::string>;

/// The columns of one segment. Each is built when first used, so thousands of properties cost nothing until
/// then. Thread-safe.
class Columns {
 public:
  /// Gives a living doc's item.
  using ItemOf = absl::FunctionRef<const Item&(size_t doc)>;

  ColumnPtr get(const Segment& segment, const ColumnName& name, ItemType type, ItemOf item_of);
  /// The few that were used last.
  std::vector<ColumnName> latest();

 private:
  struct Cached {
    ColumnPtr column;
    uint64_t last_use = 0;
  };

  std::mutex mutex_;
  absl::flat_hash_map<ColumnName, Cached> cached_;
  uint64_t uses_ = 0;
  size_t memory_ = 0;
};

}  // namespace skua::find

#pragma once

#include <algorithm>
#include <limits>
#include <string>
#include <string_view>

#include "core/catalog/ids.hpp"
#include "core/catalog/value.hpp"

namespace skua {

inline constexpr int64_t kUnversioned = std::numeric_limits<int64_t>::min();

/// What is known of the writes to a value: the highest `_version`, the last write, and the last live write.
/// Each part only ever rises, so a value's stamp is the join of its own and of the floors above it.
struct Stamp {
  int64_t version = kUnversioned;
  Tick written = 0;
  Tick live = 0;

  bool operator==(const Stamp&) const = default;
  explicit operator bool() const { return written != 0; }

  Stamp join(const Stamp& other) const {
    return {std::max(version, other.version), std::max(written, other.written), std::max(live, other.live)};
  }
  bool covers(const Stamp& other) const {
    return version >= other.version && written >= other.written && live >= other.live;
  }
};

void put_stamp(std::string& out, const Stamp& stamp);

inline Stamp read_stamp(ByteReader& in) {
  Stamp stamp;
  const uint8_t parts = in.byte();
  if (parts == 0) return stamp;
  stamp.written = in.varint();
  if ((parts & 2) != 0) stamp.version = in.signed_varint();
  if ((parts & 4) != 0) stamp.live = stamp.written - in.varint();
  return stamp;
}

/// One property of one layer. A cell with no value remembers, by its stamp, that the value was removed.
struct Cell {
  PropertyNo property = 0;
  Value value;
  /// Empty where the floors say all that there is to say.
  Stamp stamp;
  /// Only in a change: the write named this cell and left its value as it was.
  bool touch = false;
};

/// Reads cells in rising order of property: `for (CellReader cell(bytes); cell; ++cell) use(*cell);`
class CellReader {
 public:
  enum Mode : uint8_t { kNoStamp, kOwnStamp, kSameStamp, kTouch };

  explicit CellReader(std::string_view cells) : in_(cells) { ++*this; }

  explicit operator bool() const { return valid_; }
  const Cell& operator*() const { return cell_; }
  const Cell* operator->() const { return &cell_; }

  [[gnu::always_inline]] void operator++() {
    valid_ = !in_.done();
    if (!valid_) return;
    const uint64_t header = in_.varint();
    const uint64_t mode = header & 3;
    if (mode == kOwnStamp) last_stamp_ = read_stamp(in_);
    cell_.property = static_cast<PropertyNo>(header >> 2);
    cell_.stamp = mode == kOwnStamp || mode == kSameStamp ? last_stamp_ : Stamp{};
    cell_.touch = mode == kTouch;
    cell_.value = cell_.touch ? Value{} : read_value(in_);
  }

 private:
  ByteReader in_;
  Cell cell_;
  Stamp last_stamp_;
  bool valid_ = false;
};

/// Appends cells, which must come in rising order of property.
class CellWriter {
 public:
  explicit CellWriter(std::string& out) : out_(out) {}

  void put(PropertyNo property, const Value& value) {
    header(property, CellReader::kNoStamp);
    put_value(out_, value);
  }
  void put(PropertyNo property, const Value& value, const Stamp& stamp);
  void touch(PropertyNo property) { header(property, CellReader::kTouch); }

 private:
  void header(PropertyNo property, CellReader::Mode mode) {
    put_varint(out_, (uint64_t{property} << 2) | mode);
  }

  std::string& out_;
  Stamp last_stamp_;
};

/// A view of one set of properties: the item's own, or those of one override.
/// Its floor stamps every property in it, absent ones too. A default Layer has nothing.
struct Layer {
  Stamp floor;
  std::string_view cells;

  static Layer decode(std::string_view bytes) {
    ByteReader in(bytes);
    const Stamp floor = read_stamp(in);
    return {floor, in.rest()};
  }

  /// False for the remains of a removed layer, which holds only stamps.
  bool exists() const { return static_cast<bool>(get(prop::kId)); }

  Value get(PropertyNo property) const {
    for (CellReader cell(cells); cell && cell->property <= property; ++cell) {
      if (cell->property == property) return cell->value;
    }
    return {};
  }

  /// Calls `visit(PropertyNo, Value)` for each property that has a value, in rising order.
  void for_each(auto&& visit) const {
    for (CellReader cell(cells); cell; ++cell) {
      if (cell->value && cell->property != prop::kId) visit(cell->property, cell->value);
    }
  }
};

}  // namespace skua

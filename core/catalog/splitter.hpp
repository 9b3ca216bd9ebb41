#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace skua {

/// One record of a body, not yet parsed. The views point into the body.
struct RawRecord {
  std::string_view text;
  /// In a body keyed by id: the key, as a JSON string with its quotes. Otherwise empty.
  std::string_view key;
  /// The line on which it starts, from 1.
  uint64_t line = 0;
  /// Its place among the body's records, from 1.
  uint64_t position = 0;
  /// The body is cut off or malformed from here on, and `text` is all the rest. It must be rejected.
  bool broken = false;
};

/// Cuts a body into records without parsing them, so that one bad record fails alone. The body is JSON Lines,
/// an array, one item, one object keyed by id, or several such values one after another.
class Splitter {
 public:
  /// Without `may_be_keyed`, an object is always one record.
  explicit Splitter(std::string_view body, bool may_be_keyed = true);

  std::optional<RawRecord> next();
  /// How many bytes have been read.
  size_t offset() const { return at_; }

 private:
  enum class Mode : uint8_t { Lines, Values, Array, Keyed };

  std::optional<RawRecord> next_line();
  std::optional<RawRecord> next_value();
  std::optional<RawRecord> next_member();
  RawRecord emit(size_t start, size_t end);
  RawRecord emit_broken(size_t start);

  std::string_view body_;
  bool may_be_keyed_;
  Mode mode_ = Mode::Values;
  size_t at_ = 0;
  size_t counted_to_ = 0;
  uint64_t line_ = 1;
  uint64_t position_ = 0;
};

}  // namespace skua

#pragma once

#include <cstddef>

namespace skua {

/// The limits that an operator can set, with their defaults.
struct Limits {
  size_t body_bytes = size_t{256} << 20;
  size_t record_bytes = size_t{16} << 20;
  size_t nesting = 64;
  size_t id_bytes = 512;
  size_t properties = 50'000;
  size_t regions = 20'000;
  size_t connections = 4096;
  /// Request bodies held at once, over all connections.
  size_t in_flight_bytes = size_t{1} << 30;
};

inline constexpr size_t kMaxNesting = 512;
inline constexpr size_t kMaxNameBytes = 255;
inline constexpr size_t kMaxCategoryDepth = 64;
inline constexpr size_t kMaxHeadBytes = size_t{256} << 10;
inline constexpr size_t kMaxErrorsInReply = 100;
inline constexpr size_t kMaxPageSize = 10'000;
/// A page of items, deltas or history ends early once it holds this much.
inline constexpr size_t kMaxPageBytes = size_t{32} << 20;

}  // namespace skua

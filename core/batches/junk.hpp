#pragma once

#include <string_view>

#include "core/mapping/mapping.hpp"

namespace skua {

inline constexpr size_t kMaxJunkRecords = 1'000'000;

/// Throws a Problem (TooLarge) if more than kMaxJunkRecords of a body's records cannot be items, which a
/// glance at each shows. `mapping` is the one that they will go through, if any.
void refuse_junk(std::string_view body, const mapping::Mapping* mapping);

}  // namespace skua

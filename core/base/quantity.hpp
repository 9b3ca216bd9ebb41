#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/base/time.hpp"

namespace skua {

/// Each unit's name and size.
using Units = std::vector<std::pair<std::string_view, int64_t>>;

/// From `d` down to `ms`, in microseconds.
Units time_units();

/// Reads a number and one of the units, such as `1.5h` or `16 MiB`. A unit of size 1 takes no fraction.
std::optional<int64_t> parse_quantity(std::string_view text, const Units& units);

}  // namespace skua

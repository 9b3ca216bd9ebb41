#pragma once

#include <fmt/format.h>

#include "core/base/problem.hpp"
#include "core/base/time.hpp"

namespace skua {

/// A date or a time in a request. Throws a Problem (Invalid) that names `field`.
inline Micros parse_time(std::string_view text, std::string_view field) {
  if (const std::optional<Decimal> seconds = parse_datetime(text)) return to_micros(*seconds);
  throw invalid(
      field, fmt::format("'{}' must be a date or a time, such as 2027-01-31 or 2027-01-31T14:00:00Z, not {}",
                         field, quoted(text)));
}

}  // namespace skua

#pragma once

#include <string>

#include "core/base/json.hpp"
#include "core/base/time.hpp"

// Lengths of time in requests. Each parser throws a Problem (Invalid) that names `field`.

namespace skua {

/// `"500ms"`, `"30s"`, `"15m"`, `"12h"`, `"7d"`, or a number of seconds.
Micros parse_length(const Json& value, std::string_view field);

/// A length of time, or `{every: LENGTH}`, from 100 ms to 366 days. 0 for nullptr or "never".
Micros parse_schedule(const Json* value, std::string_view field = "schedule");

/// In the largest unit that keeps it whole: "90s", "15m".
std::string format_length(Micros length);

}  // namespace skua

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/decimal.hpp"

namespace skua {

/// Microseconds since 1970 in UTC, or a length of time in the same unit.
using Micros = int64_t;

inline constexpr Micros kMillisecond = 1000;
inline constexpr Micros kSecond = 1000 * kMillisecond;
inline constexpr Micros kMinute = 60 * kSecond;
inline constexpr Micros kHour = 60 * kMinute;
inline constexpr Micros kDay = 24 * kHour;

/// Tells the time. Called from any thread.
using Clock = std::function<Micros()>;

Micros system_time();

/// Reads an ISO 8601 date, or date and time, as exact seconds since 1970. No offset means UTC.
std::optional<Decimal> parse_datetime(std::string_view text);

/// RFC 3339 in UTC, with as many fractional digits as the time needs.
std::string format_datetime(const Decimal& seconds);

inline Decimal to_seconds(Micros time) { return Decimal(time, -6); }
inline std::string format_time(Micros time) { return format_datetime(to_seconds(time)); }

/// The first microsecond that is not before a datetime.
Micros to_micros(const Decimal& seconds);

}  // namespace skua

#include "core/base/time.hpp"

#include <absl/time/time.h>

#include <chrono>

#include "core/base/problem.hpp"

namespace skua {
namespace {

constexpr int64_t kNanosPerSecond = 1'000'000'000;

Int128 to_nanos(const Decimal& seconds) {
  Int128 nanos = seconds.coefficient();
  for (int exponent = -9; exponent < seconds.exponent(); ++exponent) {
    if (__builtin_mul_overflow(nanos, 10, &nanos))
      throw Problem(Fault::Damaged, "damaged", "a stored time is out of range");
  }
  return nanos;
}

/// Abseil's parser also takes years of any length and the word "infinite-future".
bool starts_with_year(std::string_view text) { return text.find_first_not_of("0123456789") == 4; }

bool finer_than_nanos(std::string_view text) {
  const size_t point = text.find('.');
  if (point == std::string_view::npos) return false;
  const std::string_view digits =
      text.substr(point + 1, text.find_first_not_of("0123456789", point + 1) - point - 1);
  return digits.find_first_not_of('0', 9) != std::string_view::npos;
}

}  // namespace

Micros system_time() {
  const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(since_epoch).count();
}

std::optional<Decimal> parse_datetime(std::string_view text) {
  if (!starts_with_year(text) || finer_than_nanos(text) || text.find('\0') != std::string_view::npos)
    return {};
  std::string iso(text);
  if (iso.size() > 10 && iso[10] == ' ') iso[10] = 'T';
  for (const char* format : {"%Y-%m-%d%ET%H:%M:%E*S %Ez", "%Y-%m-%d%ET%H:%M:%E*S", "%Y-%m-%d",
                             "%Y-%m-%d%ET%H:%M %Ez", "%Y-%m-%d%ET%H:%M"}) {
    absl::Time time;
    if (!absl::ParseTime(format, iso, &time, nullptr)) continue;
    const timespec parts = absl::ToTimespec(time);
    return Decimal(Int128{parts.tv_sec} * kNanosPerSecond + parts.tv_nsec, -9);
  }
  return {};
}

std::string format_datetime(const Decimal& seconds) {
  const Int128 nanos = to_nanos(seconds);
  const absl::Time time = absl::FromUnixSeconds(static_cast<int64_t>(nanos / kNanosPerSecond)) +
                          absl::Nanoseconds(static_cast<int64_t>(nanos % kNanosPerSecond));
  const int64_t year = absl::ToCivilYear(time, absl::UTCTimeZone()).year();
  if (year >= 0 && year <= 9999)
    return absl::FormatTime("%E4Y-%m-%d%ET%H:%M:%E*SZ", time, absl::UTCTimeZone());
  // 9999-12-31T23:59:59-05:00, a usual "never", has a year of four digits only with an offset.
  constexpr int kWidestOffset = (23 * 60 + 59) * 60;
  return absl::FormatTime("%E4Y-%m-%d%ET%H:%M:%E*S%Ez", time,
                          absl::FixedTimeZone(year < 0 ? kWidestOffset : -kWidestOffset));
}

Micros to_micros(const Decimal& seconds) {
  const Int128 nanos = to_nanos(seconds);
  return static_cast<Micros>((nanos + (nanos > 0 ? 999 : 0)) / 1000);
}

}  // namespace skua

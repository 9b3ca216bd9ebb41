#pragma once

#include <chrono>

#include "core/signals/table.hpp"

namespace skua::signals {

/// For a time that is not before 1970.
inline Day day_of(Micros time) { return static_cast<Day>(time / kDay); }

struct Date {
  explicit Date(Day number) {
    const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(number))};
    year = static_cast<int>(date.year());
    month = static_cast<unsigned>(date.month());
    day = static_cast<unsigned>(date.day());
  }

  /// Adds the cells `year`, `month` and `day`.
  void write(parquet::Row& row) const { row.integer(year).integer(month).integer(day); }

  int year;
  unsigned month;
  unsigned day;
};

}  // namespace skua::signals

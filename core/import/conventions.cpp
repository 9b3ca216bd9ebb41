#include "core/import/conventions.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace skua::importing {
namespace {

bool is_number(const Property* property) {
  return property != nullptr && (property->type == Tag::Decimal || property->type == Tag::Integer);
}

Problem ambiguity(const Column& column, const std::string& value, const Readings& readings,
                  std::string_view option, std::string_view american, std::string_view european) {
  return {
      Fault::Invalid, "ambiguous",
      fmt::format(
          "the column {0} has {1}, and its other values do not show what that means. For {2}, add {4} {5}. "
          "For {3}, add {4} {6}",
          quoted(column.name), quoted(value), readings.american, readings.european, option, american,
          european),
      column.name};
}

class Settler {
 public:
  Settler(const Survey& survey, Plan& plan) : survey_(survey), plan_(plan) {
    for (const Column& column : survey.columns()) {
      if (!is_number(plan.columns[column.number].property)) continue;
      has_points_ |= column.profile.amounts.american;
      has_commas_ |= column.profile.amounts.european;
    }
  }

  void settle(const Column& column) {
    ColumnPlan& planned = plan_.columns[column.number];
    if (planned.property == nullptr || planned.property->origin == Origin::Derived) return;
    if (planned.property->type == Tag::Datetime) planned.convention = of_dates(column);
    if (!is_number(planned.property)) return;
    planned.convention = of_numbers(column, planned.property->type == Tag::Integer);
    if (column.profile.amounts.european || planned.convention == Convention::European)
      plan_.notes.push_back(fmt::format("{} is read with a decimal comma", column.name));
    if (planned.property->name == "sale_price" && column.profile.zeros > 0) {
      plan_.notes.push_back(
          fmt::format("sale prices of 0, which make an item free (for no sale, leave it empty): {}",
                      column.profile.zeros));
    }
    if (!column.profile.other_currency.empty()) {
      plan_.notes.push_back(fmt::format("{} has amounts in both {} and {}, which are not converted",
                                        column.name, column.profile.currency, column.profile.other_currency));
    }
  }

 private:
  Convention of_dates(const Column& column) {
    const Evidence& dates = column.profile.dates;
    if (column.profile.serials > 0)
      plan_.notes.push_back(
          fmt::format("{} has a spreadsheet's day numbers, which are read as dates", column.name));
    if (survey_.choices().dates != Convention::Unknown) return survey_.choices().dates;
    if (dates.shown() != Convention::Unknown) {
      plan_.notes.push_back(
          fmt::format("{} has the {} first", column.name, dates.american ? "month" : "day"));
    } else if (!dates.ambiguous.empty()) {
      throw ambiguity(column, dates.ambiguous, read_date(dates.ambiguous), "--date-order", "mdy", "dmy");
    }
    return dates.shown();
  }

  Convention of_numbers(const Column& column, bool is_whole) const {
    const Evidence& amounts = column.profile.amounts;
    if (survey_.choices().numbers != Convention::Unknown) return survey_.choices().numbers;
    if (amounts.shown() != Convention::Unknown || amounts.ambiguous.empty()) return amounts.shown();
    const bool has_point = amounts.ambiguous.find('.') != std::string::npos;
    if (!amounts.american) {
      // Nobody counts 1.234 pieces, but 5.000 may be five, unless the file's decimal mark is the other one.
      const bool is_separator = has_points_ != has_commas_ && has_point == has_commas_;
      if (is_whole && (is_separator || !amounts.ambiguous.ends_with("000")))
        return has_point ? Convention::European : Convention::American;
      if (has_point && !has_commas_ && (has_points_ || !column.profile.is_text)) return Convention::American;
    }
    throw ambiguity(column, amounts.ambiguous, read_amount(amounts.ambiguous), "--decimal-mark", "point",
                    "comma");
  }

  const Survey& survey_;
  Plan& plan_;
  /// Whether any column of numbers shows that decimal mark.
  bool has_points_ = false;
  bool has_commas_ = false;
};

}  // namespace

void settle_conventions(const Survey& survey, Plan& plan) {
  Settler settler(survey, plan);
  for (const Column& column : survey.columns()) settler.settle(column);
}

}  // namespace skua::importing

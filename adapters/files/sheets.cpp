#include "adapters/files/sheets.hpp"

#include <absl/strings/ascii.h>
#include <absl/time/civil_time.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "core/import/values.hpp"

namespace skua::files {
namespace {

using namespace importing;

constexpr size_t kMostColumns = 16'384;
/// In a pattern, the places of `0` and of `#`.
constexpr char kDigitOrZero = '\1';
constexpr char kDigitOrNothing = '\2';
constexpr std::string_view kDigitPlaces = "\1\2";

/// Whether the pattern pads digits, parts them with hyphens, or has letters right in front of them. A unit
/// after a number makes no code of it.
bool is_code_pattern(std::string_view pattern) {
  const size_t first = pattern.find_first_of(kDigitPlaces);
  if (first == std::string_view::npos) return false;
  const std::string_view digits = pattern.substr(first, pattern.find_last_of(kDigitPlaces) - first + 1);
  return std::ranges::count(digits, kDigitOrZero) > 1 || digits.find('-') != std::string_view::npos ||
         (digits.size() == 1 && !pattern.substr(0, first).ends_with(' ') &&
          std::ranges::count_if(pattern.substr(0, first), absl::ascii_isalpha) > 1);
}

/// The first place takes the digits that the others leave.
std::string shown_by_pattern(std::string pattern, std::string_view digits) {
  const size_t first = pattern.find_first_of(kDigitPlaces);
  for (size_t at = pattern.size(); at-- > first;) {
    if (kDigitPlaces.find(pattern[at]) == std::string_view::npos) continue;
    const std::string_view taken = digits.substr(at == first || digits.empty() ? 0 : digits.size() - 1);
    digits.remove_suffix(taken.size());
    pattern.replace(at, 1, taken.empty() && pattern[at] == kDigitOrZero ? "0" : taken);
  }
  return pattern;
}

std::string column_letters(size_t column) {
  return (column < 26 ? "" : column_letters(column / 26 - 1)) + static_cast<char>('A' + column % 26);
}

NumberFormat built_in_format(size_t id) {
  const bool is_date = (id >= 14 && id <= 17) || id == 22 || (id >= 27 && id <= 36) || (id >= 50 && id <= 58);
  return {is_date, (id >= 18 && id <= 21) || (id >= 45 && id <= 47), id == 46};
}

}  // namespace

Problem bad_workbook(std::string_view cause) {
  return {Fault::Invalid, "bad_workbook", fmt::format("the workbook cannot be read: {}", cause)};
}

NumberFormat NumberFormat::of(size_t id, std::string_view code) {
  if (code.empty()) return built_in_format(id);
  // Of the first section, which is that of positive numbers. Excel takes no longer code.
  code = code.substr(0, 1024);
  std::string symbols;
  std::string pattern;
  for (size_t at = 0; at < code.size() && code[at] != ';'; ++at) {
    const char c = code[at];
    if (c == '"' || c == '[') {
      const size_t end = std::min(code.find(c == '[' ? ']' : c, at + 1), code.size());
      if (c == '"') pattern += code.substr(at + 1, end - at - 1);
      at = end;
    } else if (c == '\\' || c == '_' || c == '*') {
      if (c == '\\') pattern += code.substr(at + 1, 1);
      ++at;
    } else {
      symbols += absl::ascii_tolower(c);
      pattern += c == '0' ? kDigitOrZero : c == '#' || c == '?' ? kDigitOrNothing : c;
    }
  }
  const auto has = [&](std::string_view any) { return symbols.find_first_of(any) != std::string::npos; };
  const bool is_duration = code.find("[h") != std::string_view::npos && has(":");
  if (has("dy") || (has(":") && has("hms"))) return {has("dy"), !has("dy"), is_duration};
  const bool is_quantity = has(".,%?") || symbols.find("e+") != std::string::npos;
  return {.pattern = !is_quantity && is_code_pattern(pattern) ? pattern : ""};
}

void Cells::put(size_t column, Json::Kind kind, std::string_view text) {
  if (column >= kMostColumns) throw bad_workbook("a cell lies beyond the last column");
  if (column >= cells_.size()) cells_.resize(column + 1);
  cells_[column] = {kind, std::string(kind == Json::Kind::String ? trimmed(text) : text)};
}

void Cells::put_number(size_t column, double number, const NumberFormat& format) {
  const bool is_whole = number == std::floor(number) && std::abs(number) < 1e21;
  // A formula that takes a date from an empty cell gives day 0, which no calendar has.
  if (format.is_date && number == 0) return;
  if ((format.is_date || format.is_time) && number >= 0 && number < 3e6) {
    const int64_t seconds = std::llround(number * 86'400);
    if (format.is_duration) {
      return put(column, Json::Kind::String,
                 fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60));
    }
    const absl::CivilSecond epoch =
        counts_from_1904_ ? absl::CivilSecond(1904, 1, 1) : absl::CivilSecond(1899, 12, 30);
    const std::string moment = absl::FormatCivilTime(epoch + seconds);
    return put(column, Json::Kind::String,
               format.is_time ? moment.substr(11)
               : is_whole     ? moment.substr(0, 10)
                              : moment);
  }
  // Excel shows 15 digits, and keeps 19.99 as 19.989999999999998.
  const std::string digits = is_whole ? fmt::format("{:.0f}", number) : fmt::format("{:.15g}", number);
  if (!format.pattern.empty() && is_whole && number >= 0)
    return put(column, Json::Kind::String, shown_by_pattern(format.pattern, digits));
  put(column, std::isfinite(number) ? Json::Kind::Number : Json::Kind::String, digits);
}

void Cells::put_error(size_t column) {
  problem_.emplace(
      Fault::Invalid, "error_cell",
      fmt::format("column {} has an error, such as #N/A, in place of a value", column_letters(column)));
}

void Cells::put_uncalculated(size_t column) {
  problem_.emplace(
      Fault::Invalid, "uncalculated_cell",
      fmt::format("column {} has a formula with no saved value. Open the file in a spreadsheet, and "
                  "save it again",
                  column_letters(column)));
}

bool Cells::visit(const Grid::Visitor& visitor, uint64_t line, double progress) {
  nodes_.clear();
  for (const auto& [kind, text] : cells_) nodes_.push_back({kind, 1, {}, text});
  const bool goes_on = visitor({nodes_, problem_ ? &*problem_ : nullptr, line, progress});
  cells_.clear();
  problem_.reset();
  return goes_on;
}

std::unique_ptr<Source> read_sheet(std::vector<Sheet> sheets, const std::string& wanted) {
  const auto refuse = [&](std::string_view cause) {
    std::vector<std::string> names;
    names.reserve(sheets.size());
    for (const Sheet& sheet : sheets) names.push_back(quoted(sheet.name));
    return invalid("--sheet", fmt::format("{}. Name one with --sheet: {}", cause, fmt::join(names, ", ")));
  };
  if (!wanted.empty() && std::ranges::find(sheets, wanted, &Sheet::name) == sheets.end())
    throw refuse(fmt::format("there is no sheet {}", quoted(wanted)));
  const size_t count = sheets.size();
  std::erase_if(sheets, [&](const Sheet& sheet) { return !wanted.empty() && sheet.name != wanted; });
  for (Sheet& sheet : sheets) sheet.header = find_header(*sheet.grid);
  std::erase_if(sheets, [](const Sheet& sheet) { return sheet.header.line == 0; });
  if (sheets.empty()) throw bad_workbook("it has no cell with a value");
  const auto is_table = [](const Sheet& sheet) { return sheet.header.known >= 2; };
  if (std::ranges::any_of(sheets, is_table)) std::erase_if(sheets, std::not_fn(is_table));
  if (sheets.size() > 1) throw refuse("several sheets may hold the items");

  Sheet& sheet = sheets[0];
  // A sheet's row ends with its last value.
  sheet.header.fewest = 0;
  sheet.header.has_short_rows = false;
  sheet.header.most = kMostColumns;
  std::unique_ptr<Source> table = read_table(std::move(sheet.grid), std::move(sheet.header));
  if (count > 1)
    table->facts.notes.push_back(fmt::format("the items are on the sheet {}", quoted(sheet.name)));
  return table;
}

}  // namespace skua::files

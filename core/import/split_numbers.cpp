#include "core/import/split_numbers.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/import/values.hpp"

namespace skua::importing {
namespace {

constexpr unsigned kWhole = 1;
constexpr unsigned kFraction = 2;
constexpr unsigned kWords = 4;

unsigned shape_of(std::string_view text) {
  if (text.empty()) return 0;
  if (read_amount(text).american.empty()) return kWords;
  return text.find('.') == std::string_view::npos ? kWhole : kFraction;
}

std::string joined(const Row& row, size_t first) {
  return fmt::format("{},{}", row.cells[first].text, row.cells[first + 1].text);
}

/// Whether the file has this cell and the next as the spelling of one number.
bool may_be_one(const Row& row, size_t first) {
  const std::string_view left = row.cells[first].text;
  const std::string_view right = row.cells[first + 1].text;
  if (left.empty() || right.size() < 3 || !absl::ascii_isdigit(left.back()) || !absl::ascii_isdigit(right[0]))
    return false;
  const std::string both = joined(row, first);
  return !read_amount(both).american.empty() && row.text.find(both) != std::string_view::npos;
}

}  // namespace

SplitNumbers::SplitNumbers(const std::vector<std::string>& columns) {
  for (const std::string& name : columns) {
    const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
    columns_.push_back({has("price") || has("cost") || has("msrp") || has("amount")});
  }
}

void SplitNumbers::learn(const Row& row) {
  const size_t count = std::min(row.cells.size(), columns_.size());
  for (size_t i = 0; i + 1 < count; ++i) {
    if (may_be_one(row, i)) return;
  }
  for (size_t i = 0; i < count; ++i) columns_[i].shapes |= shape_of(row.cells[i].text);
}

bool SplitNumbers::is_split(const Row& row, size_t first) const {
  const Seen& left = columns_[first];
  const Seen& right = columns_[first + 1];
  const std::string_view next = row.cells[first + 1].text;
  if (!left.is_money && (left.shapes & kFraction) == 0) return false;
  // No value starts with a zero, and no column of words takes a number.
  if (next[0] == '0' || right.shapes == kWords) return true;
  if (shape_of(next) == kFraction) {
    // A cost or a sale price is no more than the price before it.
    const bool is_lower = row.cells[first].text.size() >= 3 &&
                          next.substr(0, 3) <= row.cells[first].text.substr(row.cells[first].text.size() - 3);
    if (!is_lower || !(right.is_money || (right.shapes & kFraction) != 0)) return true;
  }
  for (size_t i = first + 2; i < std::min(row.cells.size(), columns_.size()); ++i) {
    const unsigned shape = shape_of(row.cells[i].text);
    if (shape != 0 && columns_[i].shapes != 0 && (shape == kWords) != ((columns_[i].shapes & kWords) != 0))
      return true;
  }
  // A lone digit is no price among prices that all have cents.
  return left.shapes == kFraction && row.cells[first].text.size() == 1;
}

std::optional<Problem> SplitNumbers::check(const Row& row) const {
  for (size_t i = 0; i + 1 < std::min(row.cells.size(), columns_.size()); ++i) {
    if (!may_be_one(row, i) || !is_split(row, i)) continue;
    return Problem(
        Fault::Invalid, "split_number",
        fmt::format(
            "{0} may be one number, whose comma moves the cells after it. Put it in quotes, as \"{1}\"; "
            "or, if it is two values, put the first in quotes",
            quoted(joined(row, i)), joined(row, i)));
  }
  return {};
}

}  // namespace skua::importing

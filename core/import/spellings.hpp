#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Numbers, dates and lists as people write them.
namespace skua::importing {

/// The two ways to read one spelling: `1,234.5` and 12/31/2027, or `1.234,5` and 31/12/2027.
enum class Convention : uint8_t { Unknown, American, European };

/// What a text means under each convention, as the server reads it. Empty where it means nothing.
struct Readings {
  std::string american;
  std::string european;
  /// The sign or code that stood beside a number.
  std::string_view currency;
  /// For a date with dots, which has the day first unless its column or the user says otherwise.
  bool leans_european = false;

  bool any() const { return !american.empty() || !european.empty(); }
  /// With no convention: the only reading, or the likelier one.
  const std::string& under(Convention convention) const {
    const bool is_likelier = american.empty() || (leans_european && !european.empty());
    const bool is_european =
        convention == Convention::European || (convention == Convention::Unknown && is_likelier);
    return is_european ? european : american;
  }
};

/// `$1,234.50`, `1 234,50 €`, `15.00 USD`, `(12)`, `12,-`.
Readings read_amount(std::string_view text);

/// `04/03/2027 9:30 PM`, `4.3.2027`, `2027/03/04`, `4 Mar 2027`, `March 4th, 2027`, and ISO 8601.
Readings read_date(std::string_view text);

/// Whether it is a number that a spreadsheet may mean as a date from 1954 to 2119, such as `46460.5`.
bool is_serial(std::string_view text);
/// That date. Empty if the text is no serial.
std::string read_serial(std::string_view text);

/// What a column's values show of its convention.
struct Evidence {
  /// The values that have a reading.
  uint64_t readable = 0;
  /// Whether some value can be read only in that way.
  bool american = false;
  bool european = false;
  /// The first value that has two different readings.
  std::string ambiguous;

  void add(std::string_view text, const Readings& readings);
  /// Unknown if the values show neither, or both.
  Convention shown() const;
};

/// The elements of `["a", "b"]` or of Python's `['a', 'b']`. Empty if the text is no such list.
std::optional<std::vector<std::string>> read_bracketed(std::string_view text);

/// The trimmed parts between separators. A backslash before a separator makes it part of the text.
std::vector<std::string> split_at(std::string_view text, char separator);

/// The values in one cell of the list column of that name. `separator` is as in Choices.
std::vector<std::string> read_list(std::string_view text, std::string_view column,
                                   std::string_view separator = {});

/// Whether nothing but commas could part the cell's values, and the column's name says that there may be
/// several.
bool may_split_at_commas(std::string_view text, std::string_view column);

/// Whether a spreadsheet would run the text, once any apostrophes in front of it are gone. Such a cell is
/// written with one more apostrophe, and read with one fewer.
bool needs_formula_guard(std::string_view text);

}  // namespace skua::importing

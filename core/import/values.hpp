#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/json.hpp"
#include "core/catalog/schema.hpp"
#include "core/import/spellings.hpp"

/// What a column's values say about it.
namespace skua::importing {

std::string_view trimmed(std::string_view text);

/// Null, or text of only spaces.
bool is_blank(const Json& value);

/// Reads the usual spellings of yes and no, and of being in stock.
std::optional<bool> read_flag(std::string_view text);

/// Counts of the kinds of value in a column. A list's elements count one by one, and blanks do not count.
struct Profile {
  uint64_t booleans = 0;
  uint64_t numbers = 0;
  uint64_t texts = 0;
  /// Objects, and lists inside lists.
  uint64_t structures = 0;

  /// Of the texts: numbers in any spelling, and those among them that are codes: with a leading zero,
  /// or too long to count anything.
  Evidence amounts;
  uint64_t codes = 0;
  /// Texts that are an amount of 0.
  uint64_t zeros = 0;
  /// The first currency that stood beside a number, and another if there was one.
  std::string_view currency;
  std::string_view other_currency;
  Evidence dates;
  uint64_t iso_dates = 0;
  /// In a table: numbers that may be a spreadsheet's dates.
  uint64_t serials = 0;
  /// Whether any value came from a format that writes everything as text.
  bool is_text = false;

  /// Of the texts and numbers: what `read_flag` takes.
  uint64_t flags = 0;
  uint64_t links = 0;
  uint64_t with_letters = 0;
  uint64_t text_bytes = 0;
  /// Of the structures: `{lat, lon}`, and objects with an `id`.
  uint64_t points = 0;
  uint64_t references = 0;

  uint64_t lists = 0;
  /// Cells that spell a list, such as `['a', 'b']`.
  uint64_t bracketed = 0;
  /// Of all values: those that are elements of a list.
  uint64_t listed = 0;

  void add(const Json& value, bool from_text);
  uint64_t values() const { return booleans + numbers + texts + structures; }
  /// How many of the values the property would take.
  uint64_t fitting(const Property& property) const;

 private:
  void add_element(const Json& value);
  void add_text(std::string_view text);
};

/// The definition for a new custom column: the widest type that keeps its values' meaning, and Find settings.
/// It is never public.
Property infer_property(std::string name, const Profile& profile);

}  // namespace skua::importing

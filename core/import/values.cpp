#include "core/import/values.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <array>

#include "core/base/problem.hpp"
#include "core/base/text.hpp"
#include "core/catalog/coerce.hpp"
#include "core/import/vocabulary.hpp"

namespace skua::importing {
namespace {

/// Text that is longer than this on average is prose, and no use as a filter.
constexpr uint64_t kLabelBytes = 60;
/// A custom column says less about what an item is than its name and description do.
constexpr double kCustomWeight = 0.5;

bool is_code(std::string_view number) {
  return (number.size() > 1 && number[0] == '0' && absl::ascii_isdigit(number[1])) ||
         (number.size() >= 12 && std::ranges::all_of(number, absl::ascii_isdigit));
}

bool is_link(std::string_view text) {
  return text.starts_with("http://") || text.starts_with("https://") || text.starts_with('/') ||
         text.starts_with("data:");
}

bool is_point(const Json& object) {
  if (object.extent != 3 || (object.find("lat") == nullptr && object.find("latitude") == nullptr))
    return false;
  Property point;
  point.type = Tag::Geo;
  try {
    std::string encoded;
    coerce(object, point, encoded);
    return true;
  } catch (const Problem&) {
    return false;
  }
}

Tag infer_type(const Profile& profile, std::string_view plain) {
  const uint64_t all = profile.values();
  if (profile.structures > 0) return profile.points == all ? Tag::Geo : Tag::Json;
  if (all == 0) return Tag::String;
  if (profile.booleans == all) return Tag::Boolean;
  if (names_code(plain)) return Tag::String;
  // What JSON holds as a local date is free text at its source, and may be anything tomorrow.
  if ((profile.is_text ? profile.dates.readable : profile.iso_dates) == all) return Tag::Datetime;
  if (profile.serials > 0 && profile.serials + profile.dates.readable == all &&
      (profile.dates.readable > 0 || names_date(plain)))
    return Tag::Datetime;
  const bool is_numeric = profile.numbers + profile.amounts.readable == all && profile.codes == 0;
  // A column of 0 and 1 may have a 2 tomorrow, unless its name asks a question.
  const bool asks = plain.starts_with("is_") || plain.starts_with("has_");
  if (profile.is_text && profile.booleans + profile.flags == all && (asks || !is_numeric))
    return Tag::Boolean;
  // Whole numbers are decimals too, since the next file may have a fraction. In JSON, numbers that are all in
  // quotes stay text: their source holds them so, and "1.6" today may be "1.6:1" tomorrow.
  return is_numeric && (profile.numbers > 0 || (profile.is_text && profile.listed == 0)) ? Tag::Decimal
                                                                                         : Tag::String;
}

FindSettings infer_find_settings(const Property& property, const Profile& profile, std::string_view plain) {
  switch (property.type) {
    case Tag::Json: return {};
    case Tag::Boolean: return {.filterable = true, .facetable = true};
    case Tag::Geo: return {.filterable = true, .sortable = !property.list};
    case Tag::String: break;
    default: return {.filterable = true, .facetable = true, .sortable = !property.list};
  }
  if (profile.links * 2 > profile.texts) return {};
  const bool is_label = profile.text_bytes <= profile.texts * kLabelBytes;
  const bool is_words = (profile.with_letters - std::min(profile.with_letters, profile.dates.readable)) * 2 >=
                            profile.values() &&
                        profile.flags * 2 <= profile.values();
  const bool searchable = names_product_code(plain) || (is_words && !names_back_office(plain));
  return {.searchable = searchable,
          .weight = searchable ? kCustomWeight : 1,
          .filterable = is_label,
          .facetable = is_label && !names_code(plain)};
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const absl::string_view inner = absl::StripAsciiWhitespace(as_absl(text));
  return {inner.data(), inner.size()};
}

bool is_blank(const Json& value) {
  return value.is_null() || (value.is_string() && trimmed(value.text).empty());
}

std::optional<bool> read_flag(std::string_view text) {
  // With the words that Excel writes for TRUE and FALSE in other languages.
  static constexpr auto kYes = std::to_array<std::string_view>({"true",
                                                                "1",
                                                                "yes",
                                                                "y",
                                                                "on",
                                                                "ja",
                                                                "oui",
                                                                "sí",
                                                                "si",
                                                                "SÍ",
                                                                "sì",
                                                                "SÌ",
                                                                "já",
                                                                "sim",
                                                                "wahr",
                                                                "vrai",
                                                                "verdadero",
                                                                "verdadeiro",
                                                                "vero",
                                                                "waar",
                                                                "sant",
                                                                "sann",
                                                                "prawda",
                                                                "✓",
                                                                "✔",
                                                                "in stock",
                                                                "in_stock",
                                                                "instock",
                                                                "in-stock",
                                                                "low stock",
                                                                "available",
                                                                "available for order",
                                                                "preorder",
                                                                "pre-order",
                                                                "backorder",
                                                                "onbackorder",
                                                                "build_to_order",
                                                                "limited availability",
                                                                "limited_availability"});
  static constexpr auto kNo = std::to_array<std::string_view>({"false",
                                                               "0",
                                                               "no",
                                                               "n",
                                                               "off",
                                                               "nein",
                                                               "non",
                                                               "nee",
                                                               "nej",
                                                               "nei",
                                                               "não",
                                                               "NÃO",
                                                               "nao",
                                                               "falsch",
                                                               "faux",
                                                               "falso",
                                                               "onwaar",
                                                               "falskt",
                                                               "usann",
                                                               "FAŁSZ",
                                                               "✗",
                                                               "✘",
                                                               "out of stock",
                                                               "out_of_stock",
                                                               "outofstock",
                                                               "out-of-stock",
                                                               "sold out",
                                                               "unavailable",
                                                               "not available",
                                                               "discontinued"});
  if (text.size() > 20) return {};
  // A data frame writes a column of 0 and 1 so, if it has a gap.
  if (text == "1.0" || text == "0.0") return text[0] == '1';
  const auto matches = [&](std::string_view word) {
    return word.size() == text.size() && absl::EqualsIgnoreCase(as_absl(word), as_absl(text));
  };
  if (std::ranges::any_of(kYes, matches)) return true;
  if (std::ranges::any_of(kNo, matches)) return false;
  return {};
}

void Profile::add(const Json& value, bool from_text) {
  is_text |= from_text;
  serials += from_text && is_serial(value.text);
  if (const auto elements =
          from_text && value.text.starts_with('[') ? read_bracketed(value.text) : std::nullopt) {
    ++bracketed;
    listed += elements->size();
    for (const std::string& element : *elements) add_text(trimmed(element));
    return;
  }
  if (value.is_array()) {
    ++lists;
    const uint64_t before = values();
    for (const Json& element : value) add_element(element);
    listed += values() - before;
  } else {
    add_element(value);
  }
}

void Profile::add_element(const Json& value) {
  switch (value.kind) {
    case Json::Kind::Null: break;
    case Json::Kind::Boolean: ++booleans; break;
    case Json::Kind::String: add_text(trimmed(value.text)); break;
    case Json::Kind::Number:
      // One with more digits than a decimal holds can only be kept as text.
      ++(Decimal::parse(value.text) ? numbers : texts);
      flags += value.text == "0" || value.text == "1";
      break;
    default:
      ++structures;
      points += is_point(value);
      references += value.find("id") != nullptr;
  }
}

void Profile::add_text(std::string_view text) {
  if (text.empty()) return;
  ++texts;
  text_bytes += text.size();
  flags += read_flag(text).has_value();
  if (const Readings amount = read_amount(text); amount.any()) {
    amounts.add(text, amount);
    codes += is_code(text);
    zeros += amount.under(Convention::Unknown).find_first_not_of("0.") == std::string::npos;
    if (currency.empty()) currency = amount.currency;
    if (!amount.currency.empty() && amount.currency != currency) other_currency = amount.currency;
  } else {
    const Readings date = read_date(text);
    dates.add(text, date);
    iso_dates += date.american == text;
  }
  links += is_link(text);
  with_letters += std::ranges::any_of(text, [](char c) { return absl::ascii_isalpha(c) || (c & 0x80) != 0; });
}

uint64_t Profile::fitting(const Property& property) const {
  if (!property.list && listed * 2 > values()) return 0;
  switch (property.type) {
    case Tag::String: return texts + numbers;
    case Tag::Integer:
    case Tag::Decimal: return numbers + amounts.readable;
    case Tag::Boolean: return booleans + flags;
    case Tag::Datetime: return dates.readable + serials;
    case Tag::Geo: return points;
    default: return values();
  }
}

Property infer_property(std::string name, const Profile& profile) {
  const std::string plain = plain_name(name);
  Property property;
  property.name = std::move(name);
  property.type = infer_type(profile, plain);
  const bool is_written_list = profile.bracketed > 0 && profile.listed == profile.values();
  property.list = (profile.lists > 0 || is_written_list) && property.type != Tag::Json;
  property.find = infer_find_settings(property, profile, plain);
  return property;
}

}  // namespace skua::importing

#include "core/import/values.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/time/time.h>

#include <algorithm>
#include <array>

#include "core/base/problem.hpp"
#include "core/base/text.hpp"
#include "core/base/time.hpp"
#include "core/catalog/coerce.hpp"
#include "core/import/vocabulary.hpp"

namespace skua::importing {
namespace {

/// Text that is longer than this on average is prose, and no use as a filter.
constexpr uint64_t kLabelBytes = 60;
/// A custom column says less about what an item is than its name and description do.
constexpr double kCustomWeight = 0.5;

bool is_numeral(std::string_view text) {
  const bool is_code = text[0] == '+' || (text.size() > 1 && text[0] == '0' && absl::ascii_isdigit(text[1]));
  return !is_code && Decimal::parse(text);
}

/// The server also takes 2020-1-5, which is as likely a part number.
bool is_date(std::string_view text) {
  return text.size() >= 10 && text[4] == '-' && text[7] == '-' && parse_datetime(text);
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
  if (profile.dates == all) return Tag::Datetime;
  // Whole numbers are decimals too, since the next file may have a fraction. Numbers that are all in quotes
  // stay text: their source holds them so, and "1.6" today may be "1.6:1" tomorrow.
  return profile.numbers > 0 && profile.numbers + profile.numerals == all ? Tag::Decimal : Tag::String;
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
  const bool is_words =
      (profile.with_letters - std::min(profile.with_letters, profile.dates)) * 2 >= profile.values() &&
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
  constexpr auto kYes =
      std::to_array<std::string_view>({"true", "1", "yes", "y", "in stock", "in_stock", "instock"});
  constexpr auto kNo = std::to_array<std::string_view>(
      {"false", "0", "no", "n", "out of stock", "out_of_stock", "outofstock"});
  const auto matches = [&](std::string_view word) {
    return word.size() == text.size() && absl::EqualsIgnoreCase(as_absl(word), as_absl(text));
  };
  if (std::ranges::any_of(kYes, matches)) return true;
  if (std::ranges::any_of(kNo, matches)) return false;
  return {};
}

bool is_local_date(const std::string& text) {
  constexpr std::array kFormats{"%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y",
                                "%Y/%m/%d", "%d %b %Y", "%b %d, %Y"};
  absl::Time time;
  return text.size() >= 8 && std::ranges::any_of(kFormats, [&](const char* format) {
           return absl::ParseTime(format, text, &time, nullptr);
         });
}

void Profile::add(const Json& value) {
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
  if (texts++ == 0) example = text.substr(0, kLabelBytes);
  text_bytes += text.size();
  numerals += is_numeral(text);
  flags += read_flag(text).has_value();
  dates += is_date(text);
  links += is_link(text);
  with_letters += std::ranges::any_of(text, [](char c) { return absl::ascii_isalpha(c) || (c & 0x80) != 0; });
}

uint64_t Profile::fitting(const Property& property) const {
  if (!property.list && listed * 2 > values()) return 0;
  switch (property.type) {
    case Tag::String: return texts + numbers;
    case Tag::Integer:
    case Tag::Decimal: return numbers + numerals;
    case Tag::Boolean: return booleans + flags;
    case Tag::Datetime: return dates;
    case Tag::Geo: return points;
    default: return values();
  }
}

Property infer_property(std::string name, const Profile& profile) {
  const std::string plain = plain_name(name);
  Property property;
  property.name = std::move(name);
  property.type = infer_type(profile, plain);
  property.list = profile.lists > 0 && property.type != Tag::Json;
  property.find = infer_find_settings(property, profile, plain);
  return property;
}

}  // namespace skua::importing

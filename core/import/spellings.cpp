#include "core/import/spellings.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "core/base/problem.hpp"
#include "core/base/text.hpp"
#include "core/base/time.hpp"
#include "core/import/values.hpp"

namespace skua::importing {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr size_t kLongestSpelling = 48;
constexpr std::string_view kDigits = "0123456789";

constexpr std::string_view kCurrencies =
    " $ € £ ¥ ￥ ₹ ₩ ₽ ₺ ₪ ₫ ₴ ₱ ฿ 円 元 US$ C$ CA$ A$ AU$ NZ$ HK$ S$ R$ MX$ kr kr. zł Kč Ft lei Fr. Rs Rs. "
    "Kr Kr. Euro руб руб. р. грн грн. лв лв. TL "
    "AED ARS AUD BGN BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY KES KRW KWD MAD "
    "MXN MYR NGN NOK NZD PEN PHP PKR PLN QAR RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR ";

/// In English, German, French, Spanish, Italian, Dutch and Portuguese.
constexpr auto kMonths = std::to_array<std::string_view>({
    " january januari janvier enero gennaio janeiro",
    " february februari février febrero febbraio fevereiro",
    " march märz mrz mars marzo maart mrt março",
    " april avril abril aprile",
    " may mayo maggio mei maio",
    " june juin junio giugno junho",
    " july juillet julio luglio julho",
    " augustus août agosto",
    " september septembre septiembre settembre setembro",
    " october oktober octobre octubre ottobre outubro",
    " november novembre noviembre novembro",
    " december dezember décembre diciembre dicembre dezembro",
});
constexpr auto kWeekdays =
    std::to_array<std::string_view>({" monday tuesday wednesday thursday friday saturday sunday"});

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Takes a currency, or nothing, from one side of a number. False if something else stands there.
bool take_currency(std::string_view side, Readings& readings) {
  side = trimmed(side);
  if (side.empty()) return true;
  if (side.size() > 7 || side.find(' ') != kNone) return false;
  const size_t at = kCurrencies.find(fmt::format(" {} ", side));
  if (at != kNone) readings.currency = kCurrencies.substr(at + 1, side.size());
  return at != kNone;
}

/// The digits of a number whose decimal mark is `mark`. Empty if its groups are not those of thousands.
std::string digits_of(std::string_view body, char mark) {
  const size_t point = std::min(body.find(mark), body.size());
  const std::string_view whole = body.substr(0, point);
  const std::string_view fraction = body.substr(point);
  if (fraction.find_first_not_of(kDigits, 1) != kNone) return {};
  std::string digits;
  size_t run = 0;
  char separator = 0;
  for (const char c : whole) {
    if (is_digit(c)) {
      digits += c;
      ++run;
      continue;
    }
    // India groups by two above the thousands.
    const bool fits = separator == 0 ? run >= 1 && run <= 3 && digits[0] != '0'
                                     : c == separator && (run == 3 || (run == 2 && c == ','));
    if (!fits) return {};
    separator = c;
    run = 0;
  }
  if (separator != 0 && run != 3) return {};
  if (digits.empty()) digits = "0";
  if (fraction.size() > 1) digits.append(".").append(fraction.substr(1));
  return digits;
}

/// Reads a date from left to right.
class DateScanner {
 public:
  explicit DateScanner(std::string_view text) : rest_(text) {}

  Readings scan() {
    skip_weekday();
    std::array<Part, 3> parts;
    char separator = 0;
    for (Part& part : parts) {
      if (&part != parts.data()) {
        if (!rest_.empty()) separator = rest_[0];
        if (skip(" ,./-") == 0) return {};
        take(rest_, "de ");
      }
      if (!read_part(part)) return {};
    }
    const std::optional<std::string> time = read_time();
    if (!time) return {};
    return interpret(parts, separator, *time);
  }

 private:
  struct Part {
    int value = 0;
    /// 0 for a month's name.
    size_t digits = 0;
  };

  static Readings interpret(const std::array<Part, 3>& parts, char separator, const std::string& time) {
    const auto [a, b, c] = parts;
    const auto date = [&](Part year, Part month, Part day) {
      if ((year.digits != 4 && year.digits != 2) || day.digits == 0 || day.digits > 2) return std::string();
      if (year.digits == 2) year.value += year.value < 70 ? 2000 : 1900;
      const std::string iso = fmt::format("{}-{:02}-{:02}{}", year.value, month.value, day.value, time);
      return year.value >= 1800 && parse_datetime(iso) ? iso : std::string();
    };
    const auto only = [](const std::string& iso) { return Readings{iso, iso, {}}; };
    if (a.digits == 0) return only(date(c, a, b));
    if (b.digits == 0) return only(a.digits == 4 ? date(a, b, c) : date(c, b, a));
    // What looks like a part number, a version or a list of sizes is not taken for a date.
    const bool is_padded = b.digits == 2 && a.digits >= 2 && c.digits >= 2;
    if (separator == ' ' || separator == ',') return {};
    if (a.digits == 4) return is_padded || separator == '/' ? only(date(a, b, c)) : Readings{};
    if (c.digits != 4 && separator != '/' && !(is_padded && separator == '.')) return {};
    return {date(c, a, b), date(c, b, a), {}, separator == '.'};
  }

  size_t skip(std::string_view characters) {
    const size_t count = std::min(rest_.find_first_not_of(characters), rest_.size());
    rest_.remove_prefix(count);
    return count;
  }

  Part number() {
    Part part;
    for (; part.digits < 9 && !rest_.empty() && is_digit(rest_[0]); ++part.digits, rest_.remove_prefix(1))
      part.value = part.value * 10 + (rest_[0] - '0');
    return part;
  }

  /// Takes a name, or its first three or more letters, and gives the place of its list from 1, or else 0.
  int take_name(std::span<const std::string_view> lists) {
    const auto is_letter = [](char c) { return absl::ascii_isalpha(c) || (c & 0x80) != 0; };
    const size_t size = std::ranges::find_if_not(rest_, is_letter) - rest_.begin();
    if (size < 3) return 0;
    const std::string word = " " + absl::AsciiStrToLower(as_absl(rest_.substr(0, size)));
    const auto found =
        std::ranges::find_if(lists, [&](std::string_view names) { return names.find(word) != kNone; });
    if (found == lists.end()) return 0;
    rest_.remove_prefix(size);
    return static_cast<int>(found - lists.begin()) + 1;
  }

  void skip_weekday() {
    if (take_name(kWeekdays) != 0) skip(" ,");
  }

  bool read_part(Part& part) {
    part = number();
    if (part.digits > 0) {
      std::ignore = take(rest_, "st") || take(rest_, "nd") || take(rest_, "rd") || take(rest_, "th");
      return true;
    }
    part.value = take_name(kMonths);
    return part.value != 0;
  }

  /// What follows the date, as ISO 8601.
  std::optional<std::string> read_time() {
    if (rest_.empty() || rest_ == ".") return "";
    if (skip(" ,T") == 0) return {};
    int hour = number().value;
    if (!take(rest_, ":")) return {};
    const int minute = number().value;
    const int second = take(rest_, ":") ? number().value : 0;
    const std::string_view before = rest_;
    const std::string_view fraction = before.substr(0, take(rest_, ".") ? skip(kDigits) + 1 : 0);
    skip(" ");
    if (take(rest_, "AM") || take(rest_, "am") || take(rest_, "a.m.")) hour %= 12;
    if (take(rest_, "PM") || take(rest_, "pm") || take(rest_, "p.m.")) hour = hour % 12 + 12;
    skip(" ");
    std::ignore = take(rest_, "Z") || take(rest_, "UTC") || take(rest_, "GMT");
    std::string zone(rest_);
    if (zone.size() == 3) zone += "00";
    if (zone.size() == 5) zone.insert(3, ":");
    return fmt::format("T{:02}:{:02}:{:02}{}{}", hour, minute, second, fraction, zone.empty() ? "Z" : zone);
  }

  std::string_view rest_;
};

std::optional<std::vector<std::string>> read_python_list(std::string_view inner) {
  std::vector<std::string> values;
  while (!(inner = trimmed(inner)).empty()) {
    const size_t end = inner.find(inner[0], 1);
    if ((inner[0] != '\'' && inner[0] != '"') || end == kNone || inner[end - 1] == '\\') return {};
    values.emplace_back(inner.substr(1, end - 1));
    inner = trimmed(inner.substr(end + 1));
    if (!inner.empty() && !take(inner, ",")) return {};
  }
  return values;
}

/// One that is seldom part of a value. 0 if the text has none.
char strong_separator(std::string_view text) {
  if (text.find('|') != kNone) return '|';
  return text.find(';') != kNone && text.find("&amp;") == kNone && text.find("&gt;") == kNone ? ';' : 0;
}

}  // namespace

Readings read_amount(std::string_view text) {
  if (text.size() > kLongestSpelling) return {};
  // No currency is longer than this, with its space and a sign.
  if (std::ranges::none_of(text.substr(0, 11), is_digit)) return {};
  std::string respelt;
  if (std::ranges::any_of(text, [](char c) { return (c & 0x80) != 0; })) {
    text = respelt = absl::StrReplaceAll(
        as_absl(text), {{"\u00a0", " "}, {"\u202f", " "}, {"\u2009", " "}, {"’", "'"}, {"−", "-"}});
  }
  bool is_negative = text.starts_with('(') && text.ends_with(')');
  if (is_negative) text = text.substr(1, text.size() - 2);
  is_negative |= take(text, "-");
  size_t first = std::ranges::find_if(text, is_digit) - text.begin();
  const size_t last = text.find_last_of(kDigits);
  if (first > 0 && text[first - 1] == '.' && (first == 1 || !absl::ascii_isalpha(text[first - 2]))) --first;
  std::string_view before = text.substr(0, first);
  std::string_view after = text.substr(last + 1);
  if (before.ends_with('-') && before.size() > 1 && !absl::ascii_isalpha(before[0])) {
    is_negative = true;
    before.remove_suffix(1);
  }
  // A dash for no cents, after the decimal mark.
  const char mark = after.empty() ? '\0' : after[0];
  bool has_dash = false;
  for (const char* dash : {",--", ",-", ".-", ":-", ",–", ".–"}) has_dash = has_dash || take(after, dash);
  const std::string_view body = text.substr(first, last + 1 - first);
  Readings readings;
  if (!take_currency(before, readings) || !take_currency(after, readings)) return {};
  if (body.find_first_not_of("0123456789.,' ") != kNone) {
    if (body.size() == text.size() && !is_negative && Decimal::parse(body))
      readings.american = readings.european = body;
    return readings;
  }
  readings.american = digits_of(body, '.');
  readings.european = digits_of(body, ',');
  if (has_dash && mark == ',' && body.find('.') != kNone) readings.american.clear();
  if (has_dash && mark == '.' && body.find(',') != kNone) readings.european.clear();
  for (std::string* digits : {&readings.american, &readings.european}) {
    if (digits->size() > 30 && !Decimal::parse(*digits)) digits->clear();
    if (is_negative && !digits->empty()) digits->insert(0, "-");
  }
  return readings;
}

Readings read_date(std::string_view text) {
  if (text.size() < 6 || text.size() > kLongestSpelling) return {};
  if (text.size() >= 10 && text[4] == '-' && text[7] == '-' && parse_datetime(text))
    return {std::string(text), std::string(text), {}};
  if (text.ends_with("日"))
    return DateScanner(absl::StrReplaceAll(as_absl(text), {{"年", "/"}, {"月", "/"}, {"日", ""}})).scan();
  const char last = text.back();
  if (!is_digit(last) && std::string_view("MmZCT.").find(last) == kNone) return {};
  return DateScanner(text).scan();
}

bool is_serial(std::string_view text) {
  if (text.size() < 5 || text[0] < '2' || text[0] > '7' || !std::ranges::all_of(text.substr(0, 5), is_digit))
    return false;
  return text.size() == 5 ||
         ((text[5] == '.' || text[5] == ',') && text.find_first_not_of(kDigits, 6) == kNone);
}

std::string read_serial(std::string_view text) {
  // The serial of 1 January 1970.
  constexpr double kEpoch = 25'569;
  double days = 0;
  if (!is_serial(text) || !absl::SimpleAtod(absl::StrReplaceAll(as_absl(text), {{",", "."}}), &days))
    return {};
  return format_time(std::llround((days - kEpoch) * 86'400) * kSecond);
}

void Evidence::add(std::string_view text, const Readings& readings) {
  if (!readings.any()) return;
  ++readable;
  american |= readings.european.empty();
  european |= readings.american.empty();
  const bool has_both = !readings.american.empty() && !readings.european.empty();
  if (has_both && !readings.leans_european && ambiguous.empty() && readings.american != readings.european)
    ambiguous = text;
}

Convention Evidence::shown() const {
  if (american == european) return Convention::Unknown;
  return american ? Convention::American : Convention::European;
}

std::optional<std::vector<std::string>> read_bracketed(std::string_view text) {
  if (!text.starts_with('[') || !text.ends_with(']')) return {};
  const std::string_view inner = text.substr(1, text.size() - 2);
  if (inner.starts_with('{')) return {};
  if (inner.find('\\') == kNone) {
    if (auto values = read_python_list(inner)) return values;
  }
  try {
    std::vector<std::string> values;
    const JsonDocument list(text);
    for (const Json& element : list.root()) {
      if (element.is_array() || element.is_object()) return {};
      if (!element.is_null()) values.emplace_back(element.text);
    }
    return values;
  } catch (const Problem&) {
    return {};
  }
}

std::vector<std::string> split_at(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\' && at + 1 < text.size() && text[at + 1] == separator) {
      parts.back() += text[++at];
    } else if (text[at] == separator) {
      parts.emplace_back();
    } else {
      parts.back() += text[at];
    }
  }
  for (std::string& part : parts) part = std::string(trimmed(part));
  std::erase(parts, "");
  return parts;
}

bool may_split_at_commas(std::string_view text, std::string_view column) {
  return column.ends_with('s') && text.find(',') != kNone && strong_separator(text) == 0 &&
         !read_bracketed(trimmed(text));
}

std::vector<std::string> read_list(std::string_view text, std::string_view column,
                                   std::string_view separator) {
  text = trimmed(text);
  if (auto values = read_bracketed(text)) return std::move(*values);
  if (separator.size() == 1) return split_at(text, separator[0]);
  if (separator.empty()) {
    if (const char strong = strong_separator(text); strong != 0) return split_at(text, strong);
    if (may_split_at_commas(text, column)) return split_at(text, ',');
  }
  return {std::string(text)};
}

bool needs_formula_guard(std::string_view text) {
  const size_t first = text.find_first_not_of("' ");
  return first != kNone && std::string_view("=+-@\t\r\n").find(text[first]) != kNone;
}

}  // namespace skua::importing

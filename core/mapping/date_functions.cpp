#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <fmt/format.h>
#include <unicode/timezone.h>

#include <algorithm>
#include <array>

#include "core/base/problem.hpp"
#include "core/mapping/arithmetic.hpp"
#include "core/mapping/functions.hpp"

// A date is a string in RFC 3339, which keeps its offset.

namespace skua::mapping {
namespace {

using Takes = Function::Takes;

struct Date {
  absl::Time time;
  absl::TimeZone zone = absl::UTCTimeZone();

  absl::CivilSecond civil() const { return absl::ToCivilSecond(time, zone); }
  absl::Duration fraction() const { return zone.At(time).subsecond; }
  bool is_utc() const { return zone.At(time).offset == 0; }
};

/// A pattern of Java's DateTimeFormatter, in Abseil's terms.
struct Pattern {
  std::string written;
  std::string reads;
  std::string writes;
  /// Where `X` gives `Z`.
  std::string writes_utc;
  bool has_offset = false;
};

struct Field {
  std::string_view letters;
  std::string_view reads;
  std::string_view writes = reads;
};

constexpr auto kFields = std::to_array<Field>({
    {"yyyy", "%E4Y"},   {"uuuu", "%E4Y"},   {"yy", "%y"}, {"MMMM", "%B"},        {"MMM", "%b"},
    {"MM", "%m"},       {"M", "%m", "%-m"}, {"dd", "%d"}, {"d", "%d", "%-d"},    {"EEEE", "%A"},
    {"EEE", "%a"},      {"E", "%a"},        {"HH", "%H"}, {"H", "%H", "%-H"},    {"hh", "%I"},
    {"h", "%I", "%-I"}, {"a", "%p"},        {"mm", "%M"}, {"m", "%M", "%-M"},    {"ss", "%S"},
    {"s", "%S", "%-S"}, {"XXX", "%Ez"},     {"XX", "%z"}, {"X", "%Ez", "%:::z"}, {"xxx", "%Ez"},
    {"xx", "%z"},       {"Z", "%z"},
});

void add_field(Pattern& pattern, std::string_view letters) {
  const std::string fraction = fmt::format("%E{}f", letters.size());
  const auto* known = std::ranges::find(kFields, letters, &Field::letters);
  if (known == kFields.end() && (letters[0] != 'S' || letters.size() > 9))
    throw invalid(
        "", fmt::format("{} is no part of a date's pattern; put text in single quotes", quoted(letters)));
  const Field field = known != kFields.end() ? *known : Field{letters, fraction};
  pattern.reads += field.reads;
  pattern.writes += field.writes;
  pattern.writes_utc += letters[0] == 'X' ? "Z" : field.writes;
  pattern.has_offset |= field.reads.ends_with('z');
}

std::shared_ptr<const void> compile_date_format(std::string_view text) {
  auto pattern = std::make_shared<Pattern>();
  pattern->written = text;
  bool is_quoted = false;
  for (size_t at = 0; at < text.size();) {
    const char c = text[at];
    if (!is_quoted && absl::ascii_isalpha(c)) {
      const size_t end = std::min(text.find_first_not_of(c, at), text.size());
      add_field(*pattern, text.substr(at, end - at));
      at = end;
    } else if (c == '\'' && !text.substr(at).starts_with("''")) {
      is_quoted = !is_quoted;
      ++at;
    } else {
      for (std::string* format : {&pattern->reads, &pattern->writes, &pattern->writes_utc})
        format->append(c == '%' ? 2 : 1, c);
      at += c == '\'' ? 2 : 1;
    }
  }
  if (is_quoted) throw invalid("", "a quote in the date's pattern is never closed");
  return pattern;
}

std::shared_ptr<const void> compile_for_reading(std::string_view text) {
  std::shared_ptr<const void> pattern = compile_date_format(text);
  const std::string& reads = static_cast<const Pattern*>(pattern.get())->reads;
  if (reads.find("%I") != std::string::npos && reads.find("%p") == std::string::npos)
    throw invalid("", "'h' is an hour of 12, and needs 'a' for AM or PM; 'H' is an hour of 24");
  return pattern;
}

/// Of `+02:00`, `-0530` or `+02`. UTC for any other text.
absl::TimeZone fixed_zone(std::string_view offset) {
  absl::Time time;
  const bool is_offset = absl::ParseTime("%Ez", std::string(offset), &time, nullptr);
  return absl::FixedTimeZone(is_offset ? static_cast<int>(-absl::ToUnixSeconds(time)) : 0);
}

/// Abseil reads an offset, but does not tell it.
absl::TimeZone zone_at_end(std::string_view text) {
  const size_t sign = text.find_last_of("+-");
  return sign != std::string_view::npos ? fixed_zone(text.substr(sign)) : absl::UTCTimeZone();
}

absl::TimeZone zone_named(std::string_view name, const Workspace& work) {
  thread_local std::string last_name = "UTC";
  thread_local absl::TimeZone last_zone;
  if (name == last_name) return last_zone;
  absl::TimeZone zone;
  absl::Time unused;
  if (absl::ParseTime("%Ez", std::string(name), &unused, nullptr)) {
    zone = fixed_zone(name);
  } else {
    // Abseil would open any path, and remembers each name that fails.
    icu::UnicodeString canonical;
    UBool is_listed = 0;
    UErrorCode status = U_ZERO_ERROR;
    icu::TimeZone::getCanonicalID(icu::UnicodeString::fromUTF8(name), canonical, is_listed, status);
    if (is_listed == 0 || !absl::LoadTimeZone(std::string(name), &zone))
      work.fail(fmt::format("{} is not a time zone such as Europe/Paris or +02:00", quoted(name)));
  }
  last_name = name;
  return last_zone = zone;
}

Date from_millis(const Arguments& in, size_t index) { return {absl::FromUnixMillis(in.integer(index))}; }

/// ISO 8601, a number of milliseconds, or a form whose order of day and month is not in doubt.
Date date_at(const Arguments& in, size_t index) {
  const std::string_view text = in.text(index);
  if (const std::optional<Decimal> seconds = parse_datetime(text)) {
    const Decimal whole = round(*seconds, 0, Rounding::Down);
    const Decimal nanos = multiply(add(*seconds, negate(whole)), Decimal(1, 9));
    const absl::Time time =
        absl::FromUnixSeconds(*whole.to_integer()) + absl::Nanoseconds(*nanos.to_integer());
    const bool has_offset = text.find_first_of("+-", 10) != std::string_view::npos;
    return {time, has_offset ? zone_at_end(text) : absl::UTCTimeZone()};
  }
  for (const char* format :
       {"%E4Y/%m/%d", "%E4Y.%m.%d", "%E4Y-%b-%d", "%d.%m.%E4Y", "%d-%b-%E4Y", "%d.%b.%E4Y"}) {
    if (absl::Time time; absl::ParseTime(format, std::string(text), &time, nullptr)) return {time};
  }
  if (absl::Time time; text.size() == 8 && absl::ParseTime("%E4Y%m%d", std::string(text), &time, nullptr))
    return {time};
  // With fewer digits it is more likely to be seconds.
  if (text.size() > 10 && try_number(*in[index])) return from_millis(in, index);
  in.work.fail(fmt::format("{} is not an ISO 8601 date; give its pattern to date()", quoted(text)));
}

Value written(const Date& date, const Pattern& pattern, Workspace& work) {
  if (date.civil().year() < 0 || date.civil().year() > 9999) work.fail("the year is not within 0 and 9999");
  return work.copy(
      absl::FormatTime(date.is_utc() ? pattern.writes_utc : pattern.writes, date.time, date.zone));
}

Value written(const Date& date, Workspace& work) {
  static const Pattern kRfc3339{{}, {}, "%E4Y-%m-%d%ET%H:%M:%E*S%Ez", "%E4Y-%m-%d%ET%H:%M:%E*SZ"};
  return written(date, kRfc3339, work);
}

Value date(const Arguments& in) {
  if (in.text(0).empty()) return in.size() > 2 ? in[2] : is_null(in[0]) ? in[0] : nullptr;
  const auto* pattern = in.prepared<Pattern>();
  if (pattern == nullptr) return written(date_at(in, 0), in.work);
  const std::string text(in.text(0));
  Date read;
  if (text.find('\0') != std::string::npos || !absl::ParseTime(pattern->reads, text, &read.time, nullptr))
    in.work.fail(fmt::format("{} is not a date of the pattern {}", quoted(text), quoted(pattern->written)));
  if (pattern->has_offset) read.zone = zone_at_end(text);
  return written(read, in.work);
}

enum class Part : uint8_t {
  Year,
  Month,
  Day,
  Hour,
  Minute,
  Second,
  Millisecond,
  Quarter,
  DayOfYear,
  Week,
  Weekday,
  Hour12
};

Part part_at(const Arguments& in, Part last) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {" year yyyy yy ", " month mm m ", " day dd d ", " hour hh hh24 ", " minute mi n ", " second ss s ",
       " millisecond sss ms ", " quarter qq q ", " dayofyear dy y ", " week ww w ", " weekday dw ",
       " hh12 "});
  std::string& name = in.work.scratch().append(" ").append(in.text(0)).append(" ");
  absl::AsciiStrToLower(&name);
  for (size_t part = 0; part <= static_cast<size_t>(last); ++part) {
    if (kNames[part].find(name) != std::string_view::npos) return static_cast<Part>(part);
  }
  in.work.fail(
      fmt::format("{} is not a part that it takes, such as year, month, day or hour", quoted(in.text(0))));
}

using Fields = std::array<int64_t, 6>;

Fields fields_of(absl::CivilSecond civil) {
  return {civil.year(), civil.month(), civil.day(), civil.hour(), civil.minute(), civil.second()};
}

absl::CivilSecond civil_of(const Fields& fields, const Workspace& work) {
  if (std::ranges::any_of(
          fields, [](int64_t field) { return field < -(int64_t{1} << 40) || field > int64_t{1} << 40; }))
    work.fail("the year is not within 0 and 9999");
  return absl::CivilSecond(fields[0], fields[1], fields[2], fields[3], fields[4], fields[5]);
}

Value date_of(const Fields& fields, absl::Duration fraction, absl::TimeZone zone, Workspace& work) {
  const absl::CivilSecond civil = civil_of(fields, work);
  if (fields_of(civil) != fields)
    work.fail(fmt::format("there is no date with the parts {}", fmt::join(fields, ", ")));
  return written({absl::FromCivil(civil, zone) + fraction, zone}, work);
}

/// The 31st becomes the last day of a shorter month.
void keep_in_month(Fields& fields, const Workspace& work) {
  fields[2] = std::min<int64_t>(fields[2], civil_of({fields[0], fields[1] + 1, 0, 0, 0, 0}, work).day());
}

Value date_part(const Arguments& in) {
  const Part part = part_at(in, Part::Hour12);
  const Date date = date_at(in, 1);
  const absl::CivilSecond civil = date.civil();
  const int weekday = static_cast<int>(absl::GetWeekday(civil));
  switch (part) {
    case Part::Millisecond: return in.work.integer(absl::ToInt64Milliseconds(date.fraction()));
    case Part::Quarter: return in.work.integer((civil.month() + 2) / 3);
    case Part::DayOfYear: return in.work.integer(absl::GetYearDay(civil));
    // An ISO week belongs to the year of its Thursday.
    case Part::Week: return in.work.integer((absl::GetYearDay(absl::CivilDay(civil) - weekday + 3) + 6) / 7);
    case Part::Weekday: return in.work.integer(weekday + 1);
    case Part::Hour12: return in.work.integer((civil.hour() + 11) % 12 + 1);
    default: return in.work.integer(fields_of(civil)[static_cast<size_t>(part)]);
  }
}

template <bool kAdds>
Value change_part(const Arguments& in) {
  const Part part = part_at(in, Part::Second);
  const Date date = date_at(in, 2);
  Fields fields = fields_of(date.civil());
  int64_t& field = fields[static_cast<size_t>(part)];
  field = (kAdds ? field : 0) + std::clamp(in.integer(1), -(int64_t{1} << 50), int64_t{1} << 50);
  if (part <= Part::Month) keep_in_month(fields, in.work);
  return date_of(kAdds ? fields_of(civil_of(fields, in.work)) : fields, date.fraction(), date.zone, in.work);
}

Value make_date_time(const Arguments& in) {
  Fields fields;
  for (size_t i = 0; i < fields.size(); ++i) fields[i] = in.integer(i);
  const int64_t nanos = in.integer(6);
  if (nanos < 0 || nanos > 999'999'999) in.work.fail("the nanoseconds are not within 0 and 999999999");
  return date_of(fields, absl::Nanoseconds(nanos), zone_named(in.text(7, "UTC"), in.work), in.work);
}

Value to_zone(const Arguments& in) {
  return written({date_at(in, 0).time, zone_named(in.text(1, "UTC"), in.work)}, in.work);
}
Value format(const Arguments& in) { return written(date_at(in, 0), *in.prepared<Pattern>(), in.work); }
Value dformat(const Arguments& in) { return written(from_millis(in, 0), *in.prepared<Pattern>(), in.work); }
Value now(const Arguments& in) { return written({absl::FromUnixMicros(in.work.now())}, in.work); }

constexpr auto kDateFunctions = std::to_array<Function>({
    {"now", 0, 0, Takes::Anything, now},
    {"timestamp", 0, 0, Takes::Anything,
     [](const Arguments& in) { return in.work.integer(in.work.now() / kMillisecond); }},
    {"date", 1, 3, Takes::Anything, date, compile_for_reading},
    {"format", 2, 2, Takes::Numbers, format, compile_date_format},
    {"dformat", 2, 2, Takes::Numbers, dformat, compile_date_format},
    {"to_timestamp", 1, 1, Takes::Numbers,
     [](const Arguments& in) { return in.work.integer(absl::ToUnixMillis(date_at(in, 0).time)); }},
    {"date_part", 2, 2, Takes::Numbers, date_part},
    {"set_date_part", 3, 3, Takes::Numbers, change_part<false>},
    {"add_date_part", 3, 3, Takes::Numbers, change_part<true>},
    {"make_date_time", 3, 8, Takes::Numbers, make_date_time},
    {"make_timestamp", 3, 8, Takes::Numbers, make_date_time},
    {"zone_date_to_utc", 1, 1, Takes::Numbers, to_zone},
    {"zone_date_to_zone", 2, 2, Takes::Numbers, to_zone},
});

}  // namespace

Functions date_functions() { return kDateFunctions; }

}  // namespace skua::mapping

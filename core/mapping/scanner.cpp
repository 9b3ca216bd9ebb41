#include "core/mapping/scanner.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/base/characters.hpp"
#include "core/base/json_scan.hpp"
#include "core/base/problem.hpp"

namespace skua::mapping {
namespace {

bool is_name_byte(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '$' || static_cast<unsigned char>(c) >= 0x80;
}

/// What a word processor makes of a quote. As part of a name it would silently read nothing.
bool starts_with_curly_quote(std::string_view text) {
  return text.starts_with("“") || text.starts_with("”") || text.starts_with("‘") || text.starts_with("’") ||
         text.starts_with("„");
}

constexpr std::string_view kNoBreakSpace = "\u00a0";

}  // namespace

Scanner::Scanner(std::string_view text, std::string field) : text_(text), field_(std::move(field)) {
  advance(0);
}

void Scanner::advance(size_t count) {
  at_ = json_scan::skip_space(text_, at_ + count);
  while (text_.substr(at_).starts_with(kNoBreakSpace))
    at_ = json_scan::skip_space(text_, at_ + kNoBreakSpace.size());
}

bool Scanner::take(std::string_view token) {
  const size_t end = at_ + token.size();
  if (!text_.substr(at_).starts_with(token)) return false;
  if (is_name_byte(token.back()) && end < text_.size() && is_name_byte(text_[end])) return false;
  advance(token.size());
  return true;
}

void Scanner::expect(std::string_view token) {
  if (!take(token)) fail_expecting(quoted(token));
}

bool Scanner::at_name() const { return is_name_byte(peek()) && !absl::ascii_isdigit(peek()); }

std::string Scanner::name() {
  const size_t start = at_;
  std::string name;
  if (!text_.substr(at_).starts_with("${")) {
    for (; is_name_byte(peek()) && !text_.substr(at_).starts_with(kNoBreakSpace); ++at_) {
      if (starts_with_curly_quote(text_.substr(at_)))
        fail(at_, "a string needs straight quotes, not curly ones");
      name += peek();
    }
    if (name.empty()) fail_expecting("a name");
    advance(0);
    return name;
  }
  for (at_ += 2; peek() != '}'; ++at_) {
    if (peek() == '\\') ++at_;
    if (done()) fail(start, "this '${' is never closed");
    name += peek();
  }
  advance(1);
  return name;
}

std::string Scanner::string() {
  const size_t start = at_++;
  std::string content;
  while (peek() != text_[start]) {
    if (done()) fail(start, "this string is never closed");
    if (peek() == '\\' && at_ + 1 < text_.size()) {
      read_escape(content);
    } else {
      content += text_[at_++];
    }
  }
  advance(1);
  return content;
}

/// An escape that means nothing here keeps its backslash, so `"\d"` is the regular expression that it looks
/// like.
void Scanner::read_escape(std::string& out) {
  constexpr std::string_view kWritten = "\\\"'nrt";
  constexpr std::string_view kMeant = "\\\"'\n\r\t";
  const size_t start = at_;
  if (text_[at_ + 1] != 'u') {
    const size_t known = kWritten.find(text_[at_ + 1]);
    out += known != std::string_view::npos ? kMeant.substr(known, 1) : text_.substr(at_, 2);
    at_ += 2;
    return;
  }
  while (text_.substr(at_).starts_with("\\u")) at_ = std::min(at_ + 6, text_.size());
  try {
    out += JsonDocument(fmt::format("\"{}\"", text_.substr(start, at_ - start))).root().text;
  } catch (const Problem&) {
    fail(start, "'\\u' needs the four hexadecimal digits of a character");
  }
}

std::string_view Scanner::digits() {
  const size_t start = at_;
  while (absl::ascii_isdigit(peek())) ++at_;
  return text_.substr(start, at_ - start);
}

std::string Scanner::number() {
  const size_t start = at_;
  if (const std::string_view whole = digits(); whole.size() > 1 && whole.front() == '0')
    fail(start, "a number cannot start with 0; put a code in quotes");
  if (peek() == '.') {
    ++at_;
    if (digits().empty()) --at_;
  }
  if (peek() == 'e' || peek() == 'E') {
    ++at_;
    if (peek() == '-' || peek() == '+') ++at_;
    if (digits().empty()) fail_expecting("the digits of an exponent");
  }
  const std::string_view number = text_.substr(start, at_ - start);
  if (!Decimal::parse(number) || Decimal::parse(number) > Decimal(1, 300))
    fail(start, fmt::format("a number has at most {} digits, and is below 1e300", Decimal::kMaxDigits));
  advance(0);
  return std::string(number);
}

std::optional<Step> Scanner::bracket() {
  const size_t start = at_;
  if (!take("[")) return {};
  Step step;
  if (take("*")) {
    expect("]");
    return Step{Step::Kind::Each};
  }
  bool is_step = at_string();
  if (is_step) {
    step.name = string();
  } else {
    const std::string_view index = digits();
    step.kind = Step::Kind::Element;
    is_step = std::from_chars(index.begin(), index.end(), step.index).ec == std::errc();
    advance(0);
  }
  if (is_step && take("]")) return step;
  at_ = start;
  return {};
}

Steps Scanner::whole_path() {
  Steps steps;
  do {
    if (text_.substr(at_).starts_with("${")) {
      steps.push_back({Step::Kind::Member, name()});
    } else {
      const size_t end = std::min(text_.find_first_of(".[]", at_), text_.size());
      if (end == at_) fail_expecting("a name");
      steps.push_back({Step::Kind::Member, std::string(text_.substr(at_, end - at_))});
      absl::StripTrailingAsciiWhitespace(&steps.back().name);
      at_ = end;
    }
    while (std::optional<Step> step = bracket()) steps.push_back(std::move(*step));
    if (take("[")) fail_expecting("'*]', or an index and ']'");
    if (steps.size() > kMaxPathSteps) fail(at_, fmt::format("a path has at most {} steps", kMaxPathSteps));
  } while (take("."));
  if (!done()) fail_expecting("'.' or '['");
  return steps;
}

void Scanner::fail(size_t position, std::string_view cause) const {
  const auto column = 1 + std::ranges::count_if(text_.substr(0, position), starts_character);
  throw Problem(Fault::Invalid, "invalid_mapping", fmt::format("{}, column {}: {}", field_, column, cause),
                field_);
}

void Scanner::fail_expecting(std::string_view wanted) const {
  fail(at_, done() ? fmt::format("expected {}, but the text ends", wanted)
                   : fmt::format("expected {}, but found {}", wanted, quoted(text_.substr(at_))));
}

}  // namespace skua::mapping

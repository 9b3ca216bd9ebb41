#include "core/base/json_scan.hpp"

#include <cstdint>

namespace skua::json_scan {
namespace {

/// Whether, while the value at `start` is still open, one of the next few lines is a whole object that
/// another follows with no comma. No value that goes on over lines has that.
bool lines_follow(std::string_view body, size_t start) {
  constexpr int kLinesAhead = 8;
  size_t line = start;
  for (int seen = 0; seen < kLinesAhead; ++seen) {
    line = skip_space(body, body.find('\n', line));
    if (line >= body.size()) return false;
    if (body[line] != '{') continue;
    const size_t after = skip_space(body, value_end(body.substr(0, body.find('\n', line)), line));
    if (after < body.size() && body[after] == '{') return value_end(body.substr(0, line), start) == kNone;
  }
  return false;
}

}  // namespace

size_t skip_space(std::string_view text, size_t at) {
  while (at < text.size() && is_space(text[at])) ++at;
  return at;
}

size_t string_end(std::string_view text, size_t at) {
  while ((at = text.find('"', at + 1)) != kNone) {
    size_t backslashes = 0;
    while (text[at - backslashes - 1] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return at + 1;
  }
  return kNone;
}

size_t value_end(std::string_view text, size_t at) {
  if (at >= text.size()) return kNone;
  if (text[at] == '"') return string_end(text, at);
  if (text[at] != '{' && text[at] != '[') return text.find_first_of(",]}\n", at + 1);
  for (size_t depth = 0; at < text.size();) {
    const char c = text[at];
    at = c == '"' ? string_end(text, at) : at + 1;
    if (c == '{' || c == '[') ++depth;
    if ((c == '}' || c == ']') && --depth == 0) return at;
  }
  return kNone;
}

size_t member_value(std::string_view text, size_t at) {
  const size_t key_end = text.substr(at).starts_with('"') ? string_end(text, at) : kNone;
  if (key_end == kNone) return kNone;
  const size_t colon = skip_space(text, key_end);
  return text.substr(colon).starts_with(':') ? skip_space(text, colon + 1) : kNone;
}

bool is_lines(std::string_view body, size_t start) {
  const size_t line_end = body.find('\n', start);
  const size_t second = skip_space(body, line_end);
  if (second >= body.size()) return false;
  const bool opens_object = body[start] == '{';
  if (!opens_object && body[start] != '[') return true;
  if (opens_object && value_end(body.substr(0, line_end), start) != kNone) return true;
  if (opens_object && lines_follow(body, start)) return true;
  if (body[second] != '{') return false;
  // A value that goes on over lines has a comma or a closing bracket after the object on its second line.
  const size_t after = skip_space(body, value_end(body, second));
  return after < body.size() ? body[after] == '{' : opens_object;
}

bool needs_escapes(std::string_view text) {
  const auto any_in = [](const char* bytes, size_t size) {
    uint8_t found = 0;
    for (size_t at = 0; at < size; ++at) {
      const auto byte = static_cast<uint8_t>(bytes[at]);
      found |= static_cast<uint8_t>((byte < ' ') | (byte == '"') | (byte == '\\'));
    }
    return found != 0;
  };
  // The compiler tests a block of a fixed size with vector instructions.
  constexpr size_t kBlock = 16;
  if (text.size() < kBlock) return any_in(text.data(), text.size());
  for (size_t at = 0; at + kBlock < text.size(); at += kBlock) {
    if (any_in(&text[at], kBlock)) return true;
  }
  return any_in(&text[text.size() - kBlock], kBlock);
}

}  // namespace skua::json_scan

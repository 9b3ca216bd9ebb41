#include "core/find/html.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "core/find/unicode.hpp"

namespace skua::find {
namespace {

using Entity = std::pair<std::string_view, std::string_view>;

constexpr auto kEntities = std::to_array<Entity>(
    {{"amp", "&"},    {"lt", "<"},    {"gt", ">"},    {"quot", "\""},  {"apos", "'"},  {"nbsp", " "},
     {"shy", ""},     {"rsquo", "’"}, {"lsquo", "‘"}, {"rdquo", "”"},  {"ldquo", "“"}, {"ndash", "–"},
     {"mdash", "—"},  {"reg", "®"},   {"trade", "™"}, {"copy", "©"},   {"deg", "°"},   {"times", "×"},
     {"hellip", "…"}, {"bull", "•"},  {"euro", "€"},  {"pound", "£"},  {"szlig", "ß"}, {"aelig", "æ"},
     {"AElig", "Æ"},  {"oelig", "œ"}, {"OElig", "Œ"}, {"oslash", "ø"}, {"Oslash", "Ø"}});

/// The name of an accented letter is the letter and then one of these, as in `eacute`.
constexpr auto kAccents = std::to_array<Entity>({{"grave", "\u0300"},
                                                 {"acute", "\u0301"},
                                                 {"circ", "\u0302"},
                                                 {"tilde", "\u0303"},
                                                 {"uml", "\u0308"},
                                                 {"ring", "\u030a"},
                                                 {"caron", "\u030c"},
                                                 {"cedil", "\u0327"}});

/// These may stand inside a word.
constexpr auto kInlineTags = std::to_array<std::string_view>({"b", "i", "u", "em", "strong", "wbr"});

std::optional<char32_t> numbered_entity(std::string_view digits) {
  const bool hex = digits.starts_with('x') || digits.starts_with('X');
  digits.remove_prefix(hex ? 1 : 0);
  uint32_t code = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, hex ? 16 : 10);
  const bool valid = error == std::errc() && end == digits.end() && code > 0 && code <= 0x10ffff;
  return valid ? std::optional<char32_t>(code) : std::nullopt;
}

/// Each of these two reads the markup at the start of `rest`, and gives its length, or 0 if it is plain text.
size_t read_entity(std::string_view rest, std::string& out) {
  constexpr size_t kLongest = 12;
  const size_t end = rest.substr(0, kLongest).find(';');
  if (end == std::string_view::npos || end < 3) return 0;
  const std::string_view name = rest.substr(1, end - 1);
  if (name.starts_with('#')) {
    const std::optional<char32_t> code = numbered_entity(name.substr(1));
    if (!code) return 0;
    append_code_point(out, *code);
  } else if (const auto* named = std::ranges::find(kEntities, name, &Entity::first);
             named != kEntities.end()) {
    out += named->second;
  } else if (const auto* accent = std::ranges::find(kAccents, name.substr(1), &Entity::first);
             accent != kAccents.end()) {
    out.append(1, name[0]).append(accent->second);
  } else if (std::ranges::all_of(name, absl::ascii_isalnum)) {
    out += ' ';
  } else {
    return 0;
  }
  return end + 1;
}

/// The place of the `>` that ends a tag, which is not one in an attribute's value. No tag goes on past a `<`.
size_t end_of_tag(std::string_view rest) {
  const std::string_view tag = rest.substr(0, rest.find('<', 1));
  for (size_t at = 1; at < tag.size(); ++at) {
    if (tag[at] == '>') return at;
    if (tag[at - 1] != '=' || (tag[at] != '"' && tag[at] != '\'')) continue;
    if (const size_t closed = tag.find(tag[at], at + 1); closed != std::string_view::npos) at = closed;
  }
  return std::string_view::npos;
}

size_t read_tag(std::string_view rest, std::string& out) {
  const auto through = [&](std::string_view closer, size_t from) {
    const auto found = std::ranges::search(rest.substr(from), closer, {}, absl::ascii_tolower);
    return static_cast<size_t>(found.end() - rest.begin());
  };
  if (rest.starts_with("<!--")) return through("-->", 2);
  const size_t start = rest.starts_with("</") || rest.starts_with("<!") ? 2 : 1;
  if (start >= rest.size() || !absl::ascii_isalpha(rest[start])) return 0;
  const size_t end = end_of_tag(rest);
  if (end == std::string_view::npos) return 0;
  const std::string name = lower_case(rest.substr(start, rest.find_first_of(" \t\r\n/>", start) - start));
  if (std::ranges::find(kInlineTags, name) == kInlineTags.end() && !out.empty() && out.back() != ' ')
    out += ' ';
  if (start == 1 && (name == "script" || name == "style")) return through("</" + name + ">", end);
  return end + 1;
}

std::string_view read_markup(std::string_view html, bool has_tags, std::string& buffer) {
  if (html.find('<') == std::string_view::npos && html.find('&') == std::string_view::npos) return html;
  buffer.clear();
  for (size_t at = 0; at < html.size();) {
    size_t taken = 0;
    if (html[at] == '<' && has_tags) taken = read_tag(html.substr(at), buffer);
    if (html[at] == '&') taken = read_entity(html.substr(at), buffer);
    if (taken == 0) buffer += html[at++];
    at += taken;
  }
  return buffer;
}

}  // namespace

std::string_view strip_html(std::string_view html, std::string& buffer) {
  return read_markup(html, true, buffer);
}

std::string_view decode_entities(std::string_view text, std::string& buffer) {
  return read_markup(text, false, buffer);
}

void append_escaped_html(std::string& out, std::string_view text) {
  for (const char byte : text) {
    switch (byte) {
      case '&': out += "&amp;"; break;
      case '<': out += "&lt;"; break;
      case '>': out += "&gt;"; break;
      case '"': out += "&quot;"; break;
      case '\'': out += "&#39;"; break;
      default: out += byte;
    }
  }
}

}  // namespace skua::find

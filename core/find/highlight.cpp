#include "core/find/highlight.hpp"

#include "core/find/html.hpp"

namespace skua::find {
namespace {

constexpr size_t kPassageBytes = 240;
constexpr size_t kLeadInBytes = 60;
/// Bounds the work for each doc of a page.
constexpr size_t kSearchedBytes = 16 << 10;

}  // namespace

std::string highlight(std::string_view text, const absl::flat_hash_set<Term>& terms,
                      std::string_view language) {
  thread_local Tokenizer tokenizer;
  const std::span<const Token> tokens = tokenizer.cut(text.substr(0, kSearchedBytes));
  const auto is_match = [&](const Token& token) {
    const auto has = [&](std::string_view tag) {
      return terms.contains(analyse(tokenizer.folded(token), token.kind, tag).term);
    };
    return token.is_whole() && (has("") || (!language.empty() && has(language)));
  };
  std::string html;
  size_t written = 0;
  size_t end = text.size();
  for (size_t at = 0; at < tokens.size() && tokens[at].end <= end; ++at) {
    const Token& token = tokens[at];
    if (token.begin < written || !is_match(token)) continue;
    if (html.empty() && text.size() > kPassageBytes) {
      const auto from = std::ranges::find_if(
          tokens, [&](const Token& other) { return other.begin + kLeadInBytes >= token.begin; });
      if (from != tokens.begin()) written = from->begin;
      const auto after = std::find_if(
          from, tokens.end(), [&](const Token& other) { return other.end > written + kPassageBytes; });
      if (after != tokens.end()) end = std::max(token.end, after->begin);
      if (after == tokens.end() && text.size() > written + 2 * kPassageBytes) end = tokens.back().end;
      if (written > 0) html += "…";
    }
    append_escaped_html(html, text.substr(written, token.begin - written));
    html += "<mark>";
    append_escaped_html(html, text.substr(token.begin, token.end - token.begin));
    html += "</mark>";
    written = token.end;
  }
  if (html.empty()) return html;
  append_escaped_html(html, text.substr(written, end - written));
  if (end < text.size()) html += "…";
  return html;
}

}  // namespace skua::find

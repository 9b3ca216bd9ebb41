#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <array>

#include "core/base/characters.hpp"
#include "core/base/problem.hpp"
#include "core/base/text.hpp"
#include "core/mapping/functions.hpp"

namespace skua::mapping {
namespace {

using Takes = Function::Takes;

constexpr int kMaxGroups = 31;
constexpr int64_t kMaxPatternMemory = int64_t{2} << 20;

/// The whole match, then each group.
using Groups = std::array<re2::StringPiece, kMaxGroups + 1>;

std::shared_ptr<const void> compile(std::string_view pattern) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_max_mem(kMaxPatternMemory);
  auto regex = std::make_shared<RE2>(pattern, options);
  if (!regex->ok())
    throw invalid("",
                  fmt::format("{} is not an RE2 pattern: {}", quoted(pattern), repair_utf8(regex->error())));
  if (regex->NumberOfCapturingGroups() > kMaxGroups)
    throw invalid("", fmt::format("a pattern has at most {} groups", kMaxGroups));
  return regex;
}

std::string_view as_view(re2::StringPiece piece) { return {piece.data(), piece.size()}; }

/// `\C` matches one byte, so it can cut a character in two.
Value checked(std::string_view text, Workspace& work) {
  if (!is_utf8(text)) work.fail("the pattern cuts a character in two");
  return work.view(text);
}

/// Calls `visit` with the text before each match, and the match's groups. Returns the text after the last.
std::string_view each_match(const Arguments& in, const RE2& regex, int wanted, auto&& visit) {
  const std::string_view text = in.text(0);
  Groups groups;
  size_t done = 0;
  for (size_t from = 0; from <= text.size();) {
    // Each search is linear, but may have to look at all the rest before it settles for a short match.
    in.work.spend((text.size() - from) / 64);
    if (!regex.Match(text, from, text.size(), RE2::UNANCHORED, groups.data(), wanted)) break;
    const size_t start = groups[0].data() - text.data();
    visit(text.substr(done, start - done), groups);
    from = done = start + groups[0].size();
    if (!groups[0].empty()) continue;
    for (++from; from < text.size() && !starts_character(text[from]);) ++from;
  }
  return text.substr(done);
}

/// As Java's `String.split` does, it drops empty parts at the end.
Value explode(const Arguments& in) {
  static const RE2 kComma(",");
  Builder parts(in.work);
  size_t empty_parts = 0;
  const auto add = [&](std::string_view part) {
    if (part.empty()) return void(++empty_parts);
    for (; empty_parts > 0; --empty_parts) parts.add(in.work.view(""));
    parts.add(checked(part, in.work));
  };
  const RE2* given = in.prepared<RE2>();
  add(each_match(in, given != nullptr ? *given : kComma, 1,
                 [&](std::string_view before, const Groups& groups) {
                   if (!before.empty() || !groups[0].empty()) add(before);
                 }));
  return parts.array();
}

Value matches_regex(const Arguments& in) {
  return boolean(!is_null(in[0]) && RE2::FullMatch(in.text(0), *in.prepared<RE2>()));
}

Value extract_regex(const Arguments& in) {
  const RE2& regex = *in.prepared<RE2>();
  const std::string_view text = in.text(0);
  const int count = regex.NumberOfCapturingGroups() + 1;
  Groups groups;
  if (!regex.Match(text, 0, text.size(), RE2::UNANCHORED, groups.data(), count)) return nullptr;
  Builder list(in.work);
  for (const re2::StringPiece group : std::span(groups).first(count))
    list.add(group.data() != nullptr ? checked(as_view(group), in.work) : nullptr);
  return list.array();
}

Value replace_regex(const Arguments& in) {
  const RE2& regex = *in.prepared<RE2>();
  const std::string_view with = in.text(2);
  const int count = with.find('$') != std::string_view::npos ? regex.NumberOfCapturingGroups() + 1 : 1;
  std::string& out = in.work.scratch();
  const std::string_view rest =
      each_match(in, regex, count, [&](std::string_view before, const Groups& groups) {
        out += before;
        for (size_t at = 0; at < with.size(); ++at) {
          std::string_view piece = with.substr(at, 1);
          const char next = piece == "$" && at + 1 < with.size() ? with[at + 1] : '\0';
          if (absl::ascii_isdigit(next)) {
            if (next - '0' >= count) in.work.fail(fmt::format("the pattern has no group {}", next));
            piece = as_view(groups[next - '0']);
          }
          if (absl::ascii_isdigit(next) || next == '$') ++at;
          in.work.spend(piece.size() + 1);
          out += piece;
        }
      });
  return checked(in.work.copy(out += rest)->text, in.work);
}

constexpr auto kPatternFunctions = std::to_array<Function>({
    {"explode", 1, 2, Takes::Subject, explode, compile},
    {"matches_regex", 2, 2, Takes::Anything, matches_regex, compile},
    {"extract_regex", 2, 2, Takes::Subject, extract_regex, compile},
    {"replace_regex", 3, 3, Takes::Subject, replace_regex, compile},
});

}  // namespace

Functions pattern_functions() { return kPatternFunctions; }

}  // namespace skua::mapping

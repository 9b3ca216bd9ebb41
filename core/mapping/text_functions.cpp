#include <fmt/format.h>
#include <openssl/evp.h>
#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/base/characters.hpp"
#include "core/mapping/program.hpp"

// Positions and lengths count code points, from 0.

namespace skua::mapping {
namespace {

using Takes = Function::Takes;
constexpr size_t kNone = std::string_view::npos;

int64_t length_of(std::string_view text) { return std::ranges::count_if(text, starts_character); }

/// Where the character at that position starts, or the end.
size_t offset_of(std::string_view text, int64_t position) {
  size_t at = 0;
  for (int64_t passed = 0; at < text.size() && !(starts_character(text[at]) && passed++ >= position);) ++at;
  return at;
}

/// Linear in the worst case, which `string_view::find` is not.
size_t find_in(std::string_view text, std::string_view wanted, size_t from = 0) {
  if (wanted.empty()) return from <= text.size() ? from : kNone;
  if (from >= text.size()) return kNone;
  const void* found = memmem(&text[from], text.size() - from, &wanted.front(), wanted.size());
  return found != nullptr ? static_cast<const char*>(found) - &text.front() : kNone;
}

void append(std::string& out, std::string_view text, Workspace& work) {
  work.spend(text.size());
  out += text;
}

/// A patch that has none of the fields must not overwrite the destination with the literals between them.
Value concat(const Arguments& in) {
  bool has_field = false;
  bool has_value = false;
  std::string& text = in.work.scratch();
  for (size_t i = 0; i < in.size(); ++i) {
    text += in.text(i);
    if (in.node.arguments[i].op == Node::Op::Literal) continue;
    has_field = true;
    has_value |= !is_null(in[i]);
  }
  return has_field && !has_value ? nullptr : in.work.copy(text);
}

Value join(const Arguments& in) {
  if (std::ranges::all_of(in.values.subspan(1), is_null)) return in[1];
  std::string& text = in.work.scratch();
  std::string_view separator;
  each_value(in, 1, [&](Value value) {
    if (is_null(value)) return;
    append(text, std::exchange(separator, in.text(0)), in.work);
    append(text, text_of(*value, in.work), in.work);
  });
  return in.work.copy(text);
}

Value split(const Arguments& in) {
  const std::string_view text = in.text(0);
  const std::string_view separators = in.text(1);
  Builder parts(in.work);
  size_t start = 0;
  for (size_t at = 0, size = 0; at <= text.size(); at += std::max<size_t>(size, 1)) {
    size = offset_of(text.substr(at), 1);
    in.work.spend(separators.size() / 16);
    if (at < text.size() && separators.find(text.substr(at, size)) == kNone) continue;
    if (at > start) parts.add(in.work.view(text.substr(start, at - start)));
    start = at + size;
  }
  return parts.array();
}

Value instr(const Arguments& in) {
  const std::string_view text = in.text(0);
  size_t at = find_in(text, in.text(1), offset_of(text, in.integer(2)));
  for (int64_t left = in.integer(3, 1); left > 1 && at != kNone; --left) {
    in.work.spend(in.text(1).size());
    at = find_in(text, in.text(1), at + 1);
  }
  return in.work.integer(at == kNone ? -1 : length_of(text.substr(0, at)));
}

Value replacestr(const Arguments& in) {
  const std::string_view text = in.text(0);
  const std::string_view wanted = in.text(1);
  std::string& out = in.work.scratch();
  size_t start = 0;
  for (size_t at = 0; !wanted.empty() && (at = find_in(text, wanted, start)) != kNone;
       start = at + wanted.size()) {
    out += text.substr(start, at - start);
    append(out, in.text(2), in.work);
  }
  return in.work.copy(out += text.substr(start));
}

Value substr(const Arguments& in) {
  const std::string_view rest = in.text(0).substr(offset_of(in.text(0), in.integer(1)));
  return in.work.view(rest.substr(0, offset_of(rest, in.integer(2, INT64_MAX))));
}

Value left(const Arguments& in) {
  return in.work.view(in.text(0).substr(0, offset_of(in.text(0), in.integer(1))));
}

Value right(const Arguments& in) {
  const std::string_view text = in.text(0);
  return in.work.view(text.substr(offset_of(text, length_of(text) - std::max<int64_t>(in.integer(1), 0))));
}

template <bool kLeft>
Value pad(const Arguments& in) {
  const std::string_view text = in.text(0);
  const std::string_view padding = in.text(2).empty() ? " " : in.text(2);
  const int64_t each = length_of(padding);
  int64_t missing = std::max<int64_t>(in.integer(1), 0) - length_of(text);
  if (std::cmp_greater(missing, in.work.limits().record_bytes))
    in.work.exceed("the text would be larger than a record");
  std::string& out = in.work.scratch();
  if (!kLeft) out += text;
  for (; missing > 0; missing -= each) append(out, padding.substr(0, offset_of(padding, missing)), in.work);
  if (kLeft) out += text;
  return in.work.copy(out);
}

std::string_view trimmed(std::string_view text, bool at_start = true, bool at_end = true) {
  const auto is_space = [](std::string_view character) {
    int32_t at = 0;
    UChar32 code = 0;
    U8_NEXT_UNSAFE(character, at, code);
    return u_isUWhiteSpace(code) != 0;
  };
  while (at_start && !text.empty() && is_space(text)) text.remove_prefix(offset_of(text, 1));
  while (at_end && !text.empty()) {
    size_t last = text.size() - 1;
    while (!starts_character(text[last])) --last;
    if (!is_space(text.substr(last))) break;
    text = text.substr(0, last);
  }
  return text;
}

template <bool kStart, bool kEnd>
Value trim(const Arguments& in) {
  return in.work.view(trimmed(in.text(0), kStart, kEnd));
}

enum class Case : uint8_t { Lower, Upper, Folded };

Value in_case(Case wanted, std::string_view text, Workspace& work) {
  std::string& out = work.scratch();
  icu::StringByteSink sink(&out);
  UErrorCode status = U_ZERO_ERROR;
  if (wanted == Case::Lower) icu::CaseMap::utf8ToLower("", 0, text, sink, nullptr, status);
  if (wanted == Case::Upper) icu::CaseMap::utf8ToUpper("", 0, text, sink, nullptr, status);
  if (wanted == Case::Folded) icu::CaseMap::utf8Fold(0, text, sink, nullptr, status);
  return work.copy(out);
}

template <Case kCase>
Value change_case(const Arguments& in) {
  return in_case(kCase, in.text(0), in.work);
}

Value equals_ignore_case(const Arguments& in) {
  if (is_null(in[0]) || is_null(in[1])) return boolean(are_equal(in[0], in[1]));
  return boolean(in_case(Case::Folded, in.text(0), in.work)->text ==
                 in_case(Case::Folded, in.text(1), in.work)->text);
}

Value contains(const Arguments& in) {
  if (is_null(in[0]) || is_null(in[1])) return &kFalse;
  if (!in[0]->is_array()) return boolean(find_in(in.text(0), in.text(1)) != kNone);
  for (const Json& element : *in[0]) {
    in.work.spend(in[1]->extent);
    if (are_equal(&element, in[1])) return &kTrue;
  }
  return &kFalse;
}

Value size_of(const Arguments& in) {
  if (is_null(in[0])) return in[0];
  const bool is_container = in[0]->is_array() || in[0]->is_object();
  return in.work.integer(is_container ? static_cast<int64_t>(in[0]->size()) : length_of(in[0]->text));
}

/// Of `a: 1, b: 2`, with the delimiters in the arguments from `first` on.
Value pairs_in(const Arguments& in, size_t first) {
  const std::string_view between = in.text(first).empty() ? ":" : in.text(first);
  const std::string_view after = in.text(first + 1).empty() ? "," : in.text(first + 1);
  const std::string_view text = in.text(0);
  Builder members(in.work);
  for (size_t start = 0, end = 0; start < text.size(); start = end + after.size()) {
    end = std::min(find_in(text, after, start), text.size());
    const std::string_view pair = text.substr(start, end - start);
    const size_t middle = find_in(pair, between);
    if (middle == kNone) continue;
    members.add(in.work.view(trimmed(pair.substr(middle + between.size()))), trimmed(pair.substr(0, middle)));
  }
  return members.object();
}

template <const EVP_MD* (*kAlgorithm)()>
Value hash(const Arguments& in) {
  if (in.text(1, "UTF-8") != "UTF-8") in.work.fail("the only character set is UTF-8");
  const std::string_view text = in.text(0);
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  unsigned size = 0;
  if (EVP_Digest(text.data(), text.size(), bytes.data(), &size, kAlgorithm(), nullptr) != 1)
    in.work.fail("OpenSSL does not offer this hash");
  std::string& out = in.work.scratch();
  fmt::format_to(std::back_inserter(out), "{:02x}", fmt::join(bytes.begin(), bytes.begin() + size, ""));
  return in.work.copy(out);
}

constexpr auto kTextFunctions = std::to_array<Function>({
    {"concat", 1, Function::kMany, Takes::Anything, concat},
    {"text +", 2, 2, Takes::Values, concat},
    {"join", 2, Function::kMany, Takes::Lists, join},
    {"split", 2, 2, Takes::Subject, split},
    {"instr", 2, 4, Takes::Subject, instr},
    {"replacestr", 3, 3, Takes::Subject, replacestr},
    {"substr", 2, 3, Takes::Subject, substr},
    {"left", 2, 2, Takes::Values, left},
    {"right", 2, 2, Takes::Values, right},
    {"lpad", 2, 3, Takes::Subject, pad<true>},
    {"rpad", 2, 3, Takes::Subject, pad<false>},
    {"trim", 1, 1, Takes::Subject, trim<true, true>},
    {"ltrim", 1, 1, Takes::Subject, trim<true, false>},
    {"rtrim", 1, 1, Takes::Subject, trim<false, true>},
    {"lower", 1, 1, Takes::Subject, change_case<Case::Lower>},
    {"lcase", 1, 1, Takes::Subject, change_case<Case::Lower>},
    {"upper", 1, 1, Takes::Subject, change_case<Case::Upper>},
    {"ucase", 1, 1, Takes::Subject, change_case<Case::Upper>},
    {"equalsIgnoreCase", 2, 2, Takes::Anything, equals_ignore_case},
    {"contains", 2, 2, Takes::Lists, contains},
    {"startsWith", 2, 2, Takes::Values,
     [](const Arguments& in) { return boolean(in.text(0).starts_with(in.text(1))); }},
    {"endsWith", 2, 2, Takes::Values,
     [](const Arguments& in) { return boolean(in.text(0).ends_with(in.text(1))); }},
    {"size_of", 1, 1, Takes::Lists, size_of},
    {"to_string", 1, 1, Takes::Subject, [](const Arguments& in) { return in.work.view(in.text(0)); }},
    {"str_to_object", 1, 3, Takes::Subject, [](const Arguments& in) { return pairs_in(in, 1); }},
    {"get_values", 2, 4, Takes::Subject,
     [](const Arguments& in) { return pairs_in(in, 2)->find(in.text(1)); }},
    {"md5", 1, 2, Takes::Subject, hash<EVP_md5>},
    {"sha1", 1, 2, Takes::Subject, hash<EVP_sha1>},
    {"sha256", 1, 2, Takes::Subject, hash<EVP_sha256>},
    {"sha512", 1, 2, Takes::Subject, hash<EVP_sha512>},
});

}  // namespace

Functions text_functions() { return kTextFunctions; }

}  // namespace skua::mapping

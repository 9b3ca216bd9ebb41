#include "core/catalog/splitter.hpp"

#include <algorithm>

#include "core/base/json_scan.hpp"

namespace skua {
namespace {

using namespace json_scan;

/// Whether the object that opens at `at` holds items by id: it has no scalar `id` of its own, and its first
/// member is an object, or most of them are.
bool is_keyed(std::string_view text, size_t at) {
  bool starts_with_object = false;
  int64_t lead_of_objects = 0;
  for (bool first = true;; first = false) {
    at = skip_space(text, at + 1);
    const size_t value = member_value(text, at);
    if (value >= text.size()) break;
    const bool is_object = text[value] == '{';
    const bool may_be_item = is_object && !text.substr(at).starts_with(R"("overrides")");
    if (first) starts_with_object = may_be_item;
    lead_of_objects += may_be_item ? 1 : -1;
    if (!is_object && text.substr(at).starts_with(R"("id")")) return false;
    at = skip_space(text, value_end(text, value));
    if (at >= text.size() || text[at] != ',') break;
  }
  return starts_with_object || lead_of_objects > 0;
}

}  // namespace

Splitter::Splitter(std::string_view body, bool may_be_keyed) : body_(body), may_be_keyed_(may_be_keyed) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  at_ = skip_space(body_, body_.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  if (is_lines(body_, at_)) mode_ = Mode::Lines;
}

std::optional<RawRecord> Splitter::next() {
  for (;;) {
    at_ = skip_space(body_, at_);
    if (mode_ == Mode::Lines) return next_line();
    if (mode_ == Mode::Values && at_ == body_.size()) return {};
    if (auto record = mode_ == Mode::Values ? next_value() : next_member()) return record;
  }
}

std::optional<RawRecord> Splitter::next_line() {
  if (at_ == body_.size()) return {};
  size_t end = std::min(body_.find('\n', at_), body_.size());
  while (is_space(body_[end - 1])) --end;
  RawRecord record = emit(at_, end);
  counted_to_ = end;
  return record;
}

/// Gives nothing if it only steps into an array or a keyed object.
std::optional<RawRecord> Splitter::next_value() {
  if (body_[at_] == '[' || (body_[at_] == '{' && may_be_keyed_ && is_keyed(body_, at_))) {
    mode_ = body_[at_++] == '[' ? Mode::Array : Mode::Keyed;
    return {};
  }
  return emit(at_, std::min(value_end(body_, at_), body_.size()));
}

/// Gives nothing if it only steps out of one.
std::optional<RawRecord> Splitter::next_member() {
  const char close = mode_ == Mode::Array ? ']' : '}';
  if (body_.substr(at_).starts_with(',')) at_ = skip_space(body_, at_ + 1);
  if (body_.substr(at_).starts_with(close)) {
    mode_ = Mode::Values;
    ++at_;
    return {};
  }
  const size_t start = at_;
  const size_t value = mode_ == Mode::Keyed ? member_value(body_, start) : start;
  const size_t end = value_end(body_, value);
  if (end == kNone) return emit_broken(start);
  RawRecord record = emit(value, end);
  if (mode_ == Mode::Keyed) record.key = body_.substr(start, string_end(body_, start) - start);
  return record;
}

RawRecord Splitter::emit(size_t start, size_t end) {
  line_ += std::ranges::count(body_.substr(counted_to_, start - counted_to_), '\n');
  counted_to_ = start;
  at_ = end;
  return {.text = body_.substr(start, end - start), .key = {}, .line = line_, .position = ++position_};
}

RawRecord Splitter::emit_broken(size_t start) {
  mode_ = Mode::Values;
  RawRecord record = emit(start, body_.size());
  record.broken = true;
  return record;
}

}  // namespace skua

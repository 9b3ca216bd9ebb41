#include "core/find/scanner.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "core/base/characters.hpp"
#include "core/base/problem.hpp"

namespace skua::find {

bool Scanner::done() {
  while (at_ < text_.size() && text_[at_] == ' ') ++at_;
  mark_ = at_;
  return at_ == text_.size();
}

bool Scanner::sees(std::string_view expected) { return !done() && text_.substr(at_).starts_with(expected); }

bool Scanner::take(std::string_view expected) {
  const bool found = sees(expected);
  if (found) at_ += expected.size();
  return found;
}

bool Scanner::take_in_any_case(std::string_view expected) {
  const bool found = !done() && absl::StartsWithIgnoreCase(as_absl(text_.substr(at_)), as_absl(expected));
  if (found) at_ += expected.size();
  return found;
}

void Scanner::expect(std::string_view expected) {
  if (!take(expected)) fail(fmt::format("expected '{}'", expected));
}

std::string Scanner::text(std::string_view ends, std::string_view what) {
  const bool in_quotes = take("\"");
  if (in_quotes) ends = "\"";
  std::string read;
  for (; at_ < text_.size() && ends.find(text_[at_]) == std::string_view::npos; ++at_) {
    if (text_[at_] == '\\' && at_ + 1 < text_.size()) ++at_;
    read += text_[at_];
  }
  if (in_quotes) {
    if (at_ == text_.size()) fail("this quotation mark is never closed");
    ++at_;
    return read;
  }
  absl::StripTrailingAsciiWhitespace(&read);
  if (read.empty()) fail(fmt::format("expected {}", what));
  return read;
}

double Scanner::number(std::string_view what, double least, double most) {
  double read = 0;
  if (!absl::SimpleAtod(text(",) ", what), &read) || !(read >= least && read <= most)) {
    fail(fmt::format("expected {} from {} to {}", what, least, most));
  }
  return read;
}

GeoPoint Scanner::point() {
  const double lat = number("a latitude", -90, 90);
  expect(",");
  return {lat, number("a longitude", -180, 180)};
}

const Property& Scanner::property(std::string_view ends, Use use, const Schema& schema,
                                  const Audience& audience) {
  const std::string name = text(ends, "the name of a property");
  const Property* found = schema.find(name);
  if (found == nullptr || !audience.sees(*found)) {
    fail(fmt::format("{} is not a property of a {}", quoted(name), name_of(schema.item_type())));
  }
  const FindSettings& find = found->find;
  const std::array allowed{std::pair(find.filterable, "filterable"), std::pair(find.facetable, "facetable"),
                           std::pair(find.sortable, "sortable"), std::pair(find.storable, "storable")};
  const auto [is_allowed, setting] = allowed[static_cast<size_t>(use)];
  if (!is_allowed) fail(fmt::format("{} is not {} in its findAttributeSettings", quoted(name), setting));
  return *found;
}

void Scanner::fail(std::string_view reason) const {
  const auto place = std::ranges::count_if(text_.substr(0, mark_), starts_character) + 1;
  throw invalid(parameter_,
                fmt::format("{} {}, at character {}: {}", parameter_, quoted(text_), place, reason));
}

}  // namespace skua::find

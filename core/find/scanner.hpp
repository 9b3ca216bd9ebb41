#pragma once

#include <string>
#include <string_view>

#include "core/find/index.hpp"

namespace skua::find {

/// What a parameter needs a property to be.
enum class Use : uint8_t { Filter, Facet, Sort, Return };

/// Reads the text of one parameter. It skips spaces before each thing, and its errors name the place.
class Scanner {
 public:
  Scanner(std::string_view parameter, std::string_view text) : parameter_(parameter), text_(text) {}

  bool done();
  /// Whether this comes next. `take` also moves past it.
  bool sees(std::string_view expected);
  bool take(std::string_view expected);
  bool take_in_any_case(std::string_view expected);
  void expect(std::string_view expected);
  /// Text in double quotes, or up to one of `ends`. A backslash takes the next character as it is.
  std::string text(std::string_view ends, std::string_view what);
  double number(std::string_view what, double least, double most);
  /// `LAT,LON`.
  GeoPoint point();
  /// A property that the audience may use in this way. One that it may not see is refused as if undefined.
  const Property& property(std::string_view ends, Use use, const Schema& schema, const Audience& audience);

  /// Throws a Problem (Invalid) about the last thing read or looked for.
  [[noreturn]] void fail(std::string_view reason) const;

 private:
  std::string_view parameter_;
  std::string_view text_;
  size_t at_ = 0;
  size_t mark_ = 0;
};

}  // namespace skua::find

#pragma once

#include <string>
#include <string_view>

#include "core/mapping/program.hpp"

namespace skua::mapping {

/// Reads the words of a rule's source or destination. A method that takes something also skips the space
/// after it.
class Scanner {
 public:
  /// `field` is the text's place in the definition, such as `mappings[0].source`.
  Scanner(std::string_view text, std::string field);

  size_t position() const { return at_; }
  void move_to(size_t position) { at_ = position; }
  bool done() const { return at_ == text_.size(); }
  /// 0 at the end.
  char peek() const { return done() ? '\0' : text_[at_]; }

  /// A sign, or a whole word.
  bool take(std::string_view token);
  void expect(std::string_view token);

  bool at_name() const;
  /// `name` or `${any name}`.
  std::string name();
  bool at_string() const { return peek() == '"' || peek() == '\''; }
  std::string string();
  /// As JSON spells it.
  std::string number();
  /// `[*]`, `[3]` or `["name"]`. Takes nothing if something else is in the brackets.
  std::optional<Step> bracket();
  /// All of the text as one path, in which a name needs `${}` only for a dot or a bracket.
  Steps whole_path();

  /// Each throws a Problem (Invalid) that gives the column.
  [[noreturn]] void fail(size_t position, std::string_view cause) const;
  [[noreturn]] void fail_expecting(std::string_view wanted) const;

 private:
  void advance(size_t count);
  std::string_view digits();
  void read_escape(std::string& out);

  std::string_view text_;
  std::string field_;
  size_t at_ = 0;
};

}  // namespace skua::mapping

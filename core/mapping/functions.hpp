#pragma once

#include <memory>
#include <span>

#include "core/mapping/workspace.hpp"

namespace skua::mapping {

struct Node;

/// One call of a function.
struct Arguments {
  std::span<const Value> values;
  Workspace& work;
  const Node& node;

  size_t size() const { return values.size(); }
  /// No value for one that was left out.
  Value operator[](size_t index) const { return index < size() ? values[index] : nullptr; }

  // Each fails the record if the argument cannot be read so. Null gives the fallback.

  std::string_view text(size_t index, std::string_view fallback = {}) const;
  Decimal number(size_t index) const;
  int64_t integer(size_t index, int64_t fallback = 0) const;

  /// What the function's `prepare` made, or nullptr if the call leaves that argument out.
  template <class T>
  const T* prepared() const {
    return static_cast<const T*>(prepared_literal());
  }

 private:
  const void* prepared_literal() const;
};

struct Function {
  static constexpr size_t kMany = SIZE_MAX;

  enum class Takes : uint8_t {
    /// It is called whatever its arguments are.
    Anything,
    /// If its first argument is null, so is the result.
    Subject,
    /// If any argument is null, so is the result.
    Values,
    /// As Values, and an empty string counts as null, as it does in a spreadsheet.
    Numbers,
    /// An argument with a `[*]` that nothing else steps through comes as one array.
    Lists,
    /// As Lists if there is only one argument.
    ListOrValues,
  };

  std::string_view name;
  size_t least;
  size_t most;
  Takes takes;
  /// nullptr for those that the evaluator knows, which evaluate only the arguments that they need.
  Value (*call)(const Arguments&);
  /// Compiles the second argument, which must be a string literal. Throws a Problem if it is bad.
  std::shared_ptr<const void> (*prepare)(std::string_view) = nullptr;
};

using Functions = std::span<const Function>;

Functions logic_functions();
Functions text_functions();
Functions pattern_functions();
Functions number_functions();
Functions date_functions();
Functions container_functions();

/// All of the above. Operators go by their signs.
const std::vector<const Function*>& all_functions();
/// nullptr if there is none.
const Function* find_function(std::string_view name);

/// Calls `visit` for each argument from `first` on, and for each element of one that is an array.
void each_value(const Arguments& arguments, size_t first, auto&& visit) {
  for (const Value value : arguments.values.subspan(first)) {
    if (value == nullptr || !value->is_array()) {
      visit(value);
      continue;
    }
    for (const Json& element : *value) visit(&element);
  }
}

}  // namespace skua::mapping

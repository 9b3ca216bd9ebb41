#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/json.hpp"
#include "loader/words.hpp"

/// All that the commands print goes through here, so that no text from a file or a server can act on a
/// terminal.
namespace skua::cli {

/// The text, with control characters and changes of direction written as JSON's `\u` escapes.
std::string printable(std::string_view text);

/// Prints one line on standard output. One line of JSON stays the same JSON.
void print_line(std::string_view line);
/// The same for many lines, each with its end.
void print_lines(std::string_view lines);
void print_json(const Json& value);
/// Prints one line on standard error.
void print_remark(std::string_view line);

using loader::count_of;
using loader::grouped;

/// A value as people read it: text without quotes, a list with commas, and nothing for null or nullptr.
std::string plain_text(const Json* value);

/// Prints an object as a list of names and values, with the members of inner objects as `outer.inner`.
void print_members(const Json& object);

/// Rows of cells in aligned columns.
class Table {
 public:
  /// With no headings it is a plain list. With them, a column that has no value is left out.
  explicit Table(std::vector<std::string> headings = {});

  void add(std::vector<std::string> cells);
  /// Adds the object's members of those names.
  void add(const Json& object, const std::vector<std::string>& names);

  /// The widest columns are cut until the lines fit in `width`. 0 cuts nothing.
  std::vector<std::string> lines(size_t width) const;
  /// Fits the terminal, if standard output is one.
  void print() const;

 private:
  bool has_headings_;
  std::vector<std::vector<std::string>> rows_;
};

/// Prints a table of those members of each object.
void print_rows(const Json& objects, const std::vector<std::string>& columns);

/// A bar on standard error, if that is a terminal. It is wiped when this object goes.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { wipe(); }

  /// Counts one record. `done` runs from 0 to 1.
  void advance(double done);
  /// For work that is counted elsewhere.
  void reach(int64_t records, int64_t total);
  /// Makes room for a line. The bar comes back by itself.
  void wipe();

 private:
  void draw(double done);

  std::string label_;
  bool on_terminal_;
  bool shown_ = false;
  int64_t records_ = 0;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace skua::cli

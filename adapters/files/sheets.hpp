#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/problem.hpp"
#include "core/import/table.hpp"

/// What the readers of .xlsx and .xls files share.
namespace skua::files {

Problem bad_workbook(std::string_view cause);

/// What a number format says about the meaning of a number.
struct NumberFormat {
  /// `code` is empty for a format that is built in.
  static NumberFormat of(size_t id, std::string_view code);

  bool is_date = false;
  bool is_time = false;
  /// A time whose hours go on past 24.
  bool is_duration = false;
  /// For a format that makes a code of a whole number, such as `00000`, `000-000` or `"SKU"0000`: the text
  /// that it shows, with a control character for each digit.
  std::string pattern = {};
};

/// A row that is being put together.
class Cells {
 public:
  explicit Cells(bool counts_from_1904) : counts_from_1904_(counts_from_1904) {}

  void put(size_t column, Json::Kind kind, std::string_view text);
  void put_number(size_t column, double number, const NumberFormat& format);
  /// These fail the row.
  void put_error(size_t column);
  void put_uncalculated(size_t column);

  /// Visits the row, and starts the next.
  bool visit(const importing::Grid::Visitor& visitor, uint64_t line, double progress);

 private:
  bool counts_from_1904_;
  std::vector<std::pair<Json::Kind, std::string>> cells_;
  std::vector<Json> nodes_;
  std::optional<Problem> problem_;
};

struct Sheet {
  std::string name;
  std::unique_ptr<importing::Grid> grid;
  importing::Header header{};
};

/// The table on the wanted sheet or, with no name, on the only one that has items.
std::unique_ptr<importing::Source> read_sheet(std::vector<Sheet> sheets, const std::string& wanted);

}  // namespace skua::files

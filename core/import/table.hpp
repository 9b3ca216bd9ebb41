#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/import/source.hpp"

/// From the cells of a CSV file or a worksheet to records.
namespace skua::importing {

/// The column of an export that holds, as one JSON object, the values that a cell cannot hold exactly.
inline constexpr std::string_view kExactColumn = "_json";

struct Row {
  /// Scalars. An empty cell is null.
  std::span<const Json> cells;
  /// Why it cannot be read.
  const Problem* problem = nullptr;
  uint64_t line = 0;
  double progress = 0;
  /// As the file has it, if that is text.
  std::string_view text{};
};

class Grid {
 public:
  /// Returns whether to go on.
  using Visitor = std::function<bool(const Row&)>;

  virtual ~Grid() = default;
  virtual void read(const Visitor& visit) = 0;
};

/// The row that names the columns, and what the rows after it are like.
struct Header {
  /// 0 if the grid has no cell with a value.
  uint64_t line = 0;
  /// As they are written, up to the last that is not empty.
  std::vector<std::string> cells;
  /// How many of them are usual names of properties.
  size_t known = 0;
  /// Whether rows with values stand above it.
  bool has_title = false;
  /// How many cells a row may have, with empty ones at its end.
  size_t fewest = 0;
  size_t most = 0;
  /// How many of the first rows have a cell for each column.
  size_t fitting = 0;
  /// Whether some of them have not.
  bool has_short_rows = false;
};

/// Looks at the first rows.
Header find_header(Grid& grid);

/// The rows below the header, as records. Columns are named by `column_name`, but those of an export exactly.
std::unique_ptr<Source> read_table(std::unique_ptr<Grid> grid, Header header);

}  // namespace skua::importing

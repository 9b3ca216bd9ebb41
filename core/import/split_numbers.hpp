#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/import/table.hpp"

namespace skua::importing {

/// Finds a number such as `1,250.00` that was written without quotes, and so became two cells. Where every
/// row is complete, the extra cell gives that away. Where rows may be short, only the other rows' values can.
class SplitNumbers {
 public:
  explicit SplitNumbers(const std::vector<std::string>& columns);

  /// Learns what each column holds, unless the row may have such a number.
  void learn(const Row& row);
  /// Why the row cannot be trusted, if it cannot.
  std::optional<Problem> check(const Row& row) const;

 private:
  struct Seen {
    bool is_money = false;
    /// A bit for each Shape.
    unsigned shapes = 0;
  };

  bool is_split(const Row& row, size_t first) const;

  std::vector<Seen> columns_;
};

}  // namespace skua::importing

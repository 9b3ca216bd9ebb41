#pragma once

#include "core/ports/parquet.hpp"

namespace skua::parquet {

/// What a reader finds in a file.
struct Contents {
  struct Column {
    std::string name;
    /// As `sql_name` spells it.
    std::string type;
    uint64_t nulls = 0;

    static void fields(auto& self, auto& archive) { archive(self.name, self.type, self.nulls); }
  };

  /// Why the file cannot be read, if it cannot. The rest then means nothing.
  std::string fault;
  uint64_t rows = 0;
  std::vector<Column> columns;

  static void fields(auto& self, auto& archive) { archive(self.fault, self.rows, self.columns); }
};

/// A Writer that can read its files back, as that of the feeds must. Thread-safe.
class ReadingWriter : public Writer {
 public:
  /// Decodes every value of each target, all in one process. Throws a Problem if it is stopped, or fails by
  /// no fault of a file.
  virtual std::vector<Contents> read_back(std::span<const File> files,
                                          const std::function<bool()>& should_stop) = 0;
};

}  // namespace skua::parquet

#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/time.hpp"

// Rows to Parquet, in bounded memory. Rows go to a temporary file, and a child process converts it.

namespace skua::parquet {

/// These numbers are stored. Json is a string column that holds JSON, Decimal a DECIMAL(38,9), and
/// FineDecimal a DECIMAL(38,18).
enum class Type : uint8_t {
  Text,
  Integer,
  Long,
  Double,
  Decimal,
  Boolean,
  Timestamp,
  TextList,
  Json,
  FineDecimal
};

struct Column {
  std::string name;
  Type type = Type::Text;

  bool operator==(const Column&) const = default;
  static void fields(auto& self, auto& archive) { archive(self.name, self.type); }
};

using Columns = std::vector<Column>;

/// As DuckDB spells it.
std::string_view sql_name(Type type);

/// Encodes a row: one call for each column, in order. Columns that are left off the end are null.
class Row {
 public:
  Row& null() { return cell(0, {}); }
  /// For Text and Json, in UTF-8. For decimals, the number written out.
  Row& text(std::string_view value) { return cell(value.size() + 1, value); }
  /// For Integer (32 bits), Long, and Timestamp in microseconds.
  Row& integer(int64_t value);
  Row& real(double value);
  Row& boolean(bool value) { return integer(value ? 1 : 0); }
  Row& texts(const auto& values) {
    std::string list;
    for (const auto& value : values) put_text(list, value);
    return text(list);
  }
  /// Cells that another Row encoded.
  Row& cells(std::string_view encoded) {
    bytes_.append(encoded);
    return *this;
  }

  std::string_view bytes() const { return bytes_; }
  void clear() { bytes_.clear(); }

 private:
  /// A cell is one more than its length, or 0 for null, and then its bytes.
  Row& cell(size_t mark, std::string_view content) {
    put_varint(bytes_, mark);
    return cells(content);
  }

  std::string bytes_;
};

/// The rows of one future file. For one thread at a time. Throws a Problem if the disk fails.
class Spool {
 public:
  virtual ~Spool() = default;

  /// `row` is Row::bytes.
  virtual void add(std::string_view row) = 0;
  /// Closes its file and frees its buffer, so that thousands can wait for `write`. No row may follow.
  virtual void close() = 0;
};

struct File {
  /// One that this writer made.
  Spool* rows = nullptr;
  Columns columns;
  /// A local path, such as ObjectStore::scratch_file gives.
  std::filesystem::path target;
};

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

/// Thread-safe.
class Writer {
 public:
  virtual ~Writer() = default;

  virtual std::unique_ptr<Spool> spool() = 0;
  /// Writes zstd Parquet, and keeps the order of the rows. Each call starts a process, which takes about a
  /// tenth of a second, so pass many small files together. Throws a Problem if it fails or is stopped.
  virtual void write(std::span<const File> files, const std::function<bool()>& should_stop) = 0;
  /// Decodes every value of each target, all in one process. Throws a Problem if it is stopped, or fails by
  /// no fault of a file.
  virtual std::vector<Contents> read_back(std::span<const File> files,
                                          const std::function<bool()>& should_stop) = 0;
};

}  // namespace skua::parquet

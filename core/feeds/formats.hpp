#pragma once

#include "core/base/problem.hpp"
#include "core/feeds/warehouse.hpp"

// Files in each format. Every format is made from JSON lines, and is checked before its file appears.

namespace skua::feeds {

enum class Content : uint8_t { Products, Prices, Deltas };

inline Content content_of(Stream stream) {
  return stream == Stream::Products ? Content::Products : Content::Prices;
}

struct Layout {
  Format format = Format::JsonLines;
  Content content = Content::Products;
  /// Of product lines.
  const Columns& columns;

  /// Equal for layouts that make the same file from the same lines.
  std::string recipe() const;
};

/// Google Merchant XML cannot say that a line is gone, so its deltas are JSON Lines.
inline Format format_of_deltas(Format format) {
  return format == Format::Merchant ? Format::JsonLines : format;
}

std::string_view extension_of(Format format);

inline constexpr std::string_view kMalformed = "malformed_file";

inline Problem malformed(const std::string& why) {
  return {Fault::Internal, std::string(kMalformed), "a file was malformed, and was not published: " + why};
}

/// Each call may throw a Problem with the code kMalformed. The file then never appears.
class FileWriter {
 public:
  virtual ~FileWriter() = default;

  /// Whole JSON lines, with their ends.
  virtual void add(std::string_view lines) = 0;
  virtual File finish() = 0;
};

std::unique_ptr<FileWriter> open_file(Visit& visit, const Layout& layout);

// The parts of which the formats are made.

/// Reads a file's text as a partner would. Throws `malformed`.
class Inspector {
 public:
  virtual ~Inspector() = default;

  virtual void add(std::string_view text) = 0;
  /// The records that it has seen.
  virtual uint64_t finish() = 0;
};

/// Text on its way into a gzip file. What is stored is expanded again for the inspector.
class GzipFile {
 public:
  GzipFile(Visit& visit, std::string_view extension, std::unique_ptr<Inspector> inspector);

  /// Append to it, and then call `flow`.
  std::string text;
  void flow();
  /// Throws `malformed` unless the inspector saw that many records.
  File finish(uint64_t records);

 private:
  Upload upload_;
  std::unique_ptr<Inspector> inspector_;
  Inflater inflater_;
  Deflater deflater_;
};

/// Parses lines, and checks their members, types and required values. Throws `malformed`.
class LineChecker {
 public:
  explicit LineChecker(const Layout& layout);

  /// Lasts until the next call.
  const Json& check(std::string_view line);

 private:
  std::string fault_in(const Json& line) const;
  std::string fault_in_product(const Json& line) const;

  Content content_;
  absl::flat_hash_map<std::string, Column> columns_;
  JsonDocument document_;
};

/// The columns of CSV and Parquet, and a line's cells in them.
class Table {
 public:
  explicit Table(const Layout& layout);

  const Columns& columns() const { return columns_; }
  /// nullptr for no value. They last until the next call.
  const std::vector<const Json*>& cells_of(const Json& line);

 private:
  Columns columns_;
  absl::flat_hash_map<std::string, size_t> places_;
  /// The properties past the limit on columns, which go in the last as one object.
  Ids overflow_;
  JsonDocument more_;
  std::vector<const Json*> cells_;
};

std::unique_ptr<FileWriter> open_csv(Visit& visit, const Layout& layout);
std::unique_ptr<FileWriter> open_parquet(Visit& visit, const Layout& layout);
std::unique_ptr<FileWriter> open_merchant(Visit& visit, const Layout& layout);

std::unique_ptr<Inspector> json_inspector(const Layout& layout);
std::unique_ptr<Inspector> csv_inspector(const Columns& columns);
std::unique_ptr<Inspector> merchant_inspector();

}  // namespace skua::feeds

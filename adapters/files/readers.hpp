#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/files/input.hpp"
#include "core/import/layout.hpp"
#include "core/import/table.hpp"

/// The formats other than JSON, for `open_sources`. Each function throws a Problem if the file is of no use.
namespace skua::files {

/// Past the server's default limit, which may have been raised, but small enough to hold in memory.
inline constexpr size_t kMaxRecordBytes = size_t{64} << 20;
/// Of the text of a record that cannot be read.
inline constexpr size_t kMostKeptBytes = size_t{1} << 20;

/// Decoded text, with libcsv. With no delimiter, it is the one under which the first rows make the best
/// table.
std::unique_ptr<importing::Source> read_csv(const Input& input, const std::string& delimiter);

/// The items of decoded RSS or Atom, or of another list of products, with Expat.
std::unique_ptr<importing::Source> read_feed(Input input);

/// The encoding that an XML declaration names, unless it is a form of Unicode, which shows by itself.
std::string declared_encoding(std::string_view bytes);

struct Member {
  std::string name;
  Input input;
};

/// The files in a zip archive, with libarchive, without the ones that an operating system leaves there.
std::vector<Member> unzip(Input& archive, size_t most_bytes);

/// One worksheet. With no name, it is the only one that has a table of items.
std::unique_ptr<importing::Source> read_xlsx(const std::vector<Member>& parts, const std::string& sheet);
std::unique_ptr<importing::Source> read_xls(const Input& input, const std::string& sheet);

struct ParquetRows {
  std::unique_ptr<importing::Source> source;
  /// Its columns are all text, or are a shop export's, so it is read as CSV is. Otherwise its types stand, as
  /// in JSON.
  bool is_table = false;
};

/// With DuckDB.
ParquetRows read_parquet(const Input& input, const importing::Choices& choices);

/// Reads the rows once, into a Spool, and then gives one record for each of the layout's groups.
std::unique_ptr<importing::Source> regroup(importing::Source& rows, std::unique_ptr<importing::Layout> layout,
                                           const std::function<void(double)>& on_progress);

}  // namespace skua::files

#include <algorithm>

#include "adapters/duckdb/parquet.hpp"
#include "adapters/files/json_source.hpp"
#include "adapters/files/readers.hpp"
#include "core/import/values.hpp"
#include "core/import/vocabulary.hpp"

namespace skua::files {
namespace {

using namespace importing;

class TypedRows : public Source {
 public:
  explicit TypedRows(std::unique_ptr<Source> lines) : lines_(std::move(lines)) {}

  void read(const Visitor& visit) override {
    lines_->read([&](const SourceRecord& record) {
      const Json* row = record.columns;
      if (row == nullptr || !std::all_of(row + 1, row + row->extent, is_blank)) visit(record);
    });
  }

 private:
  std::unique_ptr<Source> lines_;
};

class ParquetGrid : public Grid {
 public:
  explicit ParquetGrid(std::unique_ptr<Source> lines) : lines_(std::move(lines)) {}

  void read(const Visitor& visit) override {
    bool goes_on = true;
    lines_->read([&](const SourceRecord& record) {
      const Json* row = record.columns;
      const auto cells = row != nullptr ? std::span(row + 1, row->extent - 1) : std::span<const Json>();
      goes_on = goes_on && visit({cells, record.problem, record.line, record.progress});
    });
  }

 private:
  std::unique_ptr<Source> lines_;
};

}  // namespace

ParquetRows read_parquet(const Input& input, const Choices& choices) {
  if (!input.bytes().ends_with("PAR1") || input.bytes().size() < 12)
    throw Problem(Fault::Invalid, "cut_off", "the Parquet file is cut off");
  const Spool spool;
  Header header;
  std::vector<std::string> names;
  bool is_text = true;
  bool is_flat = true;
  for (const auto& [name, type] : duckdb::parquet_to_json_lines(input.path(), spool.path())) {
    header.cells.push_back(name);
    names.push_back(column_name(name));
    is_text &= type == "VARCHAR";
    is_flat &= name != kExactColumn && type != "JSON" && !type.ends_with(']') &&
               (!type.ends_with(')') || type.starts_with("DECIMAL"));
  }
  header.most = names.size();
  std::unique_ptr<Source> lines = read_json_lines(Input(spool.path()));
  if (!is_flat || (!is_text && !layout_for(names, choices)))
    return {std::make_unique<TypedRows>(std::move(lines)), false};
  return {read_table(std::make_unique<ParquetGrid>(std::move(lines)), std::move(header)), true};
}

}  // namespace skua::files

#include <fmt/format.h>

#include <cmath>

#include "core/feeds/formats.hpp"
#include "core/ports/file_blocks.hpp"
#include "core/ports/parquet.hpp"

namespace skua::feeds {
namespace {

parquet::Type type_of(const Column& column) {
  if (column.list) return column.type == Tag::String ? parquet::Type::TextList : parquet::Type::Json;
  switch (column.type) {
    case Tag::String: return parquet::Type::Text;
    case Tag::Integer: return parquet::Type::Long;
    case Tag::Decimal: return parquet::Type::FineDecimal;
    case Tag::Boolean: return parquet::Type::Boolean;
    case Tag::Datetime: return parquet::Type::Timestamp;
    default: return parquet::Type::Json;
  }
}

bool fits_exactly(const Decimal& number) {
  return number.exponent() >= -18 && std::abs(number.to_double()) < 1e20;
}

/// A decimal that would lose digits turns its column into text, which is how its cells are spooled anyway.
/// A value from before a change of type is null.
void add_cell(parquet::Row& row, parquet::Type& type, const Json& value) {
  const auto number = [&] { return value.is_number() ? Decimal::parse(value.text) : std::nullopt; };
  if (type == parquet::Type::Text && value.is_string()) {
    row.text(value.text);
  } else if (type == parquet::Type::Text || type == parquet::Type::Json) {
    row.text(JsonWriter().value(value).take());
  } else if (type == parquet::Type::Boolean && value.is_boolean()) {
    row.boolean(value.as_boolean());
  } else if (type == parquet::Type::TextList && value.is_array()) {
    std::vector<std::string_view> texts;
    for (const Json& element : value) texts.push_back(element.text);
    row.texts(texts);
  } else if (type == parquet::Type::Timestamp) {
    const std::optional<Decimal> seconds = parse_datetime(value.text);
    seconds ? row.integer(to_micros(*seconds)) : row.null();
  } else if (type == parquet::Type::Long) {
    const std::optional<int64_t> whole = number() ? number()->to_integer() : std::nullopt;
    whole ? row.integer(*whole) : row.null();
  } else {
    const std::optional<Decimal> exact = type == parquet::Type::FineDecimal ? number() : std::nullopt;
    if (exact && !fits_exactly(*exact)) type = parquet::Type::Text;
    exact ? row.text(value.text) : row.null();
  }
}

class ParquetFile final : public FileWriter {
 public:
  ParquetFile(Visit& visit, const Layout& layout)
      : visit_(visit),
        content_(layout.content),
        checker_(layout),
        table_(layout),
        rows_(visit.parquet().spool()) {
    for (const Column& column : table_.columns()) columns_.push_back({column.name, type_of(column)});
  }

  void add(std::string_view lines) override {
    for_each_line(lines, [&](std::string_view line) {
      const std::vector<const Json*>& cells = table_.cells_of(checker_.check(line));
      row_.clear();
      for (size_t i = 0; i < cells.size(); ++i)
        cells[i] != nullptr ? add_cell(row_, columns_[i].type, *cells[i]) : void(row_.null());
      rows_->add(row_.bytes());
      ++records_;
    });
  }

  File finish() override {
    rows_->close();
    const LocalFile path = visit_.objects().scratch_file("feed.parquet");
    check(visit_.write_parquet({rows_.get(), columns_, *path}));

    Upload upload(visit_, extension_of(Format::Parquet));
    for_each_block(*path, [&](std::string_view block) { upload.add(block); });
    return upload.finish(records_);
  }

 private:
  /// A removal has only its key.
  bool is_required(std::string_view column) const {
    return column == "id" ||
           (content_ == Content::Deltas ? column == "feed" || column == "op" : column == "available");
  }

  void check(const parquet::Contents& found) const {
    if (!found.fault.empty()) throw malformed("it cannot be read as Parquet: " + found.fault);
    if (found.rows != records_)
      throw malformed(fmt::format("it has {} records, and should have {}", found.rows, records_));
    if (found.columns.size() != columns_.size())
      throw malformed(
          fmt::format("it has {} columns, and should have {}", found.columns.size(), columns_.size()));
    for (size_t i = 0; i < columns_.size(); ++i) {
      const auto& [name, type, nulls] = found.columns[i];
      const std::string_view wanted = parquet::sql_name(columns_[i].type);
      if (name != columns_[i].name || type != wanted) {
        throw malformed(fmt::format("column {} is {} {}, and should be {} {}", i + 1, quoted(name), type,
                                    quoted(columns_[i].name), wanted));
      }
      if (nulls > 0 && is_required(name))
        throw malformed(fmt::format("{} is null in {} of its records", quoted(name), nulls));
    }
  }

  Visit& visit_;
  Content content_;
  LineChecker checker_;
  Table table_;
  parquet::Columns columns_;
  std::unique_ptr<parquet::Spool> rows_;
  parquet::Row row_;
  uint64_t records_ = 0;
};

}  // namespace

std::unique_ptr<FileWriter> open_parquet(Visit& visit, const Layout& layout) {
  return std::make_unique<ParquetFile>(visit, layout);
}

}  // namespace skua::feeds

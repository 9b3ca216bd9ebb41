#include "cli/export.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <set>

#include "adapters/duckdb/parquet.hpp"
#include "adapters/files/input.hpp"
#include "cli/terminal.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/text.hpp"
#include "core/catalog/coerce.hpp"
#include "core/import/table.hpp"
#include "core/import/values.hpp"

namespace skua::cli {
namespace {

using importing::kExactColumn;

enum class Format : uint8_t { JsonLines, Csv, Parquet };

/// A spreadsheet has 16,384 columns, and every row pays for each. Other properties go in the exact column.
constexpr size_t kMostColumns = 1000;
constexpr size_t kParquetScale = 9;
constexpr std::string_view kParquetDecimal = "DECIMAL(38,9)";

Format format_of(const ExportOptions& options) {
  const std::string ending = absl::AsciiStrToLower(std::filesystem::path(options.file).extension().string());
  const std::string name = !options.format.empty() ? options.format
                           : ending.empty()        ? "jsonl"
                                                   : ending.substr(1);
  if (name == "csv") return Format::Csv;
  if (name == "parquet") return Format::Parquet;
  if (name == "jsonl" || name == "ndjson" || name == "json") return Format::JsonLines;
  throw invalid("--format", fmt::format("{} is not a format of export. Use --format jsonl, csv or parquet",
                                        quoted(name)));
}

/// Standard output, or a file that takes its name only once it is whole: a part of an export would look like
/// a smaller catalog.
class Output {
 public:
  explicit Output(const std::string& path) : path_(path) {
    std::error_code unknown;
    const auto status = std::filesystem::symlink_status(path, unknown);
    if (path != "-" && (!exists(status) || is_regular_file(status)))
      partial_ = fmt::format("{}.{}.partial", path, getpid());
    file_.reset(path == "-" ? fdopen(dup(STDOUT_FILENO), "w")
                            : std::fopen((partial_.empty() ? path : partial_).c_str(), "we"));
    check(file_ != nullptr);
  }
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output() {
    if (!partial_.empty()) unlink(partial_.c_str());
  }

  void write(std::string_view bytes) {
    check(std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
  }

  void finish() {
    check(std::fflush(file_.get()) == 0);
    if (!partial_.empty())
      check(fsync(fileno(file_.get())) == 0 && std::rename(partial_.c_str(), path_.c_str()) == 0);
  }

 private:
  void check(bool is_done) const {
    if (!is_done)
      throw Problem(Fault::Invalid, "unwritable_file",
                    fmt::format("cannot write {}: {}", quoted(path_), std::strerror(errno)));
  }

  std::string path_;
  std::string partial_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

/// Sorts an item's values into a cell for each column, and one last cell for all that those cannot hold.
class Tabulator {
 public:
  Tabulator(const Schema& schema, Format format) : format_(format) {
    // Parquet's readers take names that differ only in case for the same.
    std::set<std::string> taken{std::string(kExactColumn)};
    schema.for_each([&](const Property& property) {
      if (property.type == Tag::Json || property.type == Tag::Geo || columns_.size() == kMostColumns ||
          !taken.insert(absl::AsciiStrToLower(property.name)).second) {
        return;
      }
      places_.emplace(property.name, columns_.size());
      columns_.push_back(&property);
    });
  }

  std::string csv_header() const {
    // Without the mark, Excel reads UTF-8 as Windows-1252.
    std::string line = "\ufeff";
    for (const Property* column : columns_) line += csv_text(column->name) + ',';
    return line.append(kExactColumn).append("\r\n");
  }

  std::string csv_row(const Json& item) {
    const std::string exact = sort(item);
    std::string line;
    for (const Json* cell : cells_) {
      if (cell != nullptr && cell->is_array()) {
        line += csv_text(out_.value(*cell).take());
      } else if (cell != nullptr) {
        line += cell->is_string() ? csv_text(cell->text) : csv_number(cell->text);
      }
      line += ',';
    }
    return line.append(exact.empty() ? "" : csv_text(exact)).append("\r\n");
  }

  std::vector<duckdb::ParquetColumn> parquet_columns() const {
    std::vector<duckdb::ParquetColumn> columns;
    columns.reserve(columns_.size() + 1);
    for (const Property* column : columns_)
      columns.push_back(
          {column->name, fmt::format("{}{}", parquet_type(column->type), column->list ? "[]" : "")});
    columns.push_back({std::string(kExactColumn), "VARCHAR"});
    return columns;
  }

  std::string parquet_row(const Json& item) {
    const std::string exact = sort(item);
    out_.begin_object();
    for (size_t i = 0; i < cells_.size(); ++i) {
      if (cells_[i] == nullptr) continue;
      // As text, a number is not rounded on its way.
      out_.key(std::to_string(i));
      cells_[i]->is_array() ? out_.value(*cells_[i]) : out_.value(cells_[i]->text);
    }
    if (!exact.empty()) out_.member(std::to_string(cells_.size()), exact);
    return out_.end_object().take() + '\n';
  }

 private:
  static std::string_view parquet_type(Tag type) {
    switch (type) {
      case Tag::Integer: return "BIGINT";
      case Tag::Decimal: return kParquetDecimal;
      case Tag::Boolean: return "BOOLEAN";
      case Tag::Datetime: return "TIMESTAMP";
      default: return "VARCHAR";
    }
  }

  static std::string csv_text(std::string_view text) {
    return fmt::format("\"{}{}\"", importing::needs_formula_guard(text) ? "'" : "",
                       absl::StrReplaceAll(as_absl(text), {{"\"", "\"\""}}));
  }

  /// 1.234 could be a thousand and more, and 1.2340 cannot.
  static std::string csv_number(std::string_view text) {
    return fmt::format(
        "{}{}", text,
        text.size() > 4 && text[text.size() - 4] == '.' && text.find_first_of("eE") == std::string_view::npos
            ? "0"
            : "");
  }

  /// Whether a cell would be read back as this very value.
  bool fits(const Json& value, const Property& column) const {
    if (value.is_array()) return !value.empty() && column.type == Tag::String;
    if (column.type == Tag::String)
      return !importing::is_blank(value) && value.text.find('\0') == std::string_view::npos;
    const size_t point = std::min(value.text.find('.'), value.text.size());
    const size_t fraction = value.text.size() - point;
    if (column.type == Tag::Datetime) return format_ == Format::Csv || fraction <= std::strlen(".123456Z");
    if (column.type != Tag::Decimal || format_ == Format::Csv) return true;
    return value.text.find_first_of("eE") == std::string_view::npos && point <= 28 &&
           fraction <= kParquetScale + 1;
  }

  /// Fills `cells_`, and gives the rest as an object, or as nothing.
  std::string sort(const Json& item) {
    cells_.assign(columns_.size(), nullptr);
    out_.begin_object();
    for (const Json& member : item) {
      const auto place = places_.find(member.key);
      if (place != places_.end() && fits(member, *columns_[place->second])) {
        cells_[place->second] = &member;
      } else if (member.key != "category_paths" || !member.empty()) {
        out_.member(member.key, member);
      }
    }
    const std::string exact = out_.end_object().take();
    return exact == "{}" ? "" : exact;
  }

  Format format_;
  std::vector<const Property*> columns_;
  absl::flat_hash_map<std::string_view, size_t> places_;
  std::vector<const Json*> cells_;
  JsonWriter out_;
};

void copy(const files::Spool& from, Output& to) {
  constexpr size_t kPieceBytes = size_t{1} << 20;
  files::Input input(from.path());
  for (size_t at = 0; at < input.bytes().size(); at += kPieceBytes) {
    to.write(input.bytes().substr(at, kPieceBytes));
    input.reached(at);
  }
}

}  // namespace

void export_items(const CommonOptions& common, const ExportOptions& options) {
  const Format format = format_of(options);
  const ItemType type = parse_item_type(common.target.type);
  const bool is_piped = options.file == "-";
  if (format == Format::Parquet && is_piped && isatty(STDOUT_FILENO) != 0)
    throw invalid("FILE", "Parquet is not for a terminal. Name a file");
  Client client;
  Site site(client, common.target.site);
  const std::optional<SnapshotFacts> snapshot = site.snapshot(snapshot_type(type), common.target.snapshot);
  if (!snapshot) {
    throw Problem(Fault::Conflict, "no_active_snapshot",
                  fmt::format("the site has no active {} snapshot to export", snapshot_type(type)));
  }
  const Schema schema = site.schema(snapshot->collection(type), type);
  Tabulator table(schema, format);
  Output output(options.file);
  const bool is_on_terminal = is_piped && isatty(STDOUT_FILENO) != 0;
  const auto write_line = [&](const std::string& line) {
    is_on_terminal ? print_line(line.substr(0, line.find_last_not_of("\r\n") + 1)) : output.write(line);
  };
  std::optional<files::Spool> rows;
  if (format == Format::Parquet) rows.emplace();
  if (format == Format::Csv) write_line(table.csv_header());

  int64_t count = 0;
  JsonWriter out;
  // By its id, so that an activation on the way does not mix two snapshots.
  client.for_each(site.path("streaming-view", {name_of(type)}), {{"snapshotId", snapshot->id}}, "items",
                  [&](const Json& item) {
                    ++count;
                    switch (format) {
                      case Format::JsonLines: return write_line(out.value(item).take() + '\n');
                      case Format::Csv: return write_line(table.csv_row(item));
                      case Format::Parquet: return rows->write(table.parquet_row(item));
                    }
                  });
  if (rows) {
    rows->flush();
    const files::Spool parquet;
    duckdb::json_lines_to_parquet(rows->path(), table.parquet_columns(), parquet.path());
    copy(parquet, output);
  }
  output.finish();
  if (is_piped) return;
  print_line(
      common.json
          ? out.begin_object().member("count", count).member("snapshotId", snapshot->id).end_object().take()
          : fmt::format("Wrote {} of the snapshot {} to {}", count_of(count, type), snapshot->id,
                        options.file));
}

}  // namespace skua::cli

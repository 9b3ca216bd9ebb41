#include <absl/strings/str_replace.h>
#include <csv.h>
#include <fmt/format.h>

#include "core/feeds/formats.hpp"
#include "core/import/spellings.hpp"

namespace skua::feeds {
namespace {

void add_quoted_cell(std::string& out, std::string_view text) {
  out += importing::needs_formula_guard(text) ? "\"'" : "\"";
  if (text.find('"') == std::string_view::npos) {
    out += text;
  } else {
    out += absl::StrReplaceAll(as_absl(text), {{"\"", "\"\""}});
  }
  out += '"';
}

class CsvInspector final : public Inspector {
 public:
  explicit CsvInspector(const Columns& columns)
      : width_(columns.size()), id_place_(std::ranges::find(columns, "id", &Column::name) - columns.begin()) {
    csv_init(&parser_, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_blk_size(&parser_, size_t{64} << 10);
  }
  CsvInspector(const CsvInspector&) = delete;
  CsvInspector& operator=(const CsvInspector&) = delete;
  ~CsvInspector() override { csv_free(&parser_); }

  void add(std::string_view text) override {
    settle(csv_parse(&parser_, text.data(), text.size(), on_cell, on_row, this) == text.size());
  }

  uint64_t finish() override {
    settle(csv_fini(&parser_, on_cell, on_row, this) == 0);
    if (rows_ == 0) throw malformed("it has no header");
    return rows_ - 1;
  }

 private:
  static void on_cell(void* /*bytes*/, size_t size, void* inspector) {
    auto& self = *static_cast<CsvInspector*>(inspector);
    if (self.cells_++ == self.id_place_ && size == 0) self.fail("has no id");
  }

  static void on_row(int /*end*/, void* inspector) {
    auto& self = *static_cast<CsvInspector*>(inspector);
    if (self.cells_ != self.width_) self.fail(fmt::format("has {} cells, not {}", self.cells_, self.width_));
    self.cells_ = 0;
    ++self.rows_;
  }

  /// Nothing may be thrown through the parser.
  void fail(std::string_view fault) {
    if (fault_.empty()) fault_ = fmt::format("row {} {}", rows_ + 1, fault);
  }

  void settle(bool was_read) {
    if (!was_read) fail("has a quote out of place");
    if (!fault_.empty()) throw malformed(fault_);
  }

  csv_parser parser_{};
  size_t width_;
  size_t id_place_;
  size_t cells_ = 0;
  uint64_t rows_ = 0;
  std::string fault_;
};

class CsvFile final : public FileWriter {
 public:
  CsvFile(Visit& visit, const Layout& layout)
      : checker_(layout),
        table_(layout),
        file_(visit, extension_of(Format::Csv), csv_inspector(table_.columns())) {
    for (const Column& column : table_.columns()) {
      add_quoted_cell(file_.text, column.name);
      file_.text += ',';
    }
    end_row();
  }

  void add(std::string_view lines) override {
    for_each_line(lines, [&](std::string_view line) {
      for (const Json* cell : table_.cells_of(checker_.check(line))) {
        if (cell != nullptr) add_cell(*cell);
        file_.text += ',';
      }
      end_row();
      ++records_;
    });
  }

  File finish() override { return file_.finish(records_); }

 private:
  void add_cell(const Json& value) {
    if (value.is_number() || value.is_boolean()) {
      file_.text += value.text;
    } else {
      value.is_string() ? add_quoted_cell(file_.text, value.text)
                        : add_quoted_cell(file_.text, JsonWriter().value(value).take());
    }
  }

  void end_row() {
    file_.text.back() = '\r';
    file_.text += '\n';
    file_.flow();
  }

  LineChecker checker_;
  Table table_;
  GzipFile file_;
  uint64_t records_ = 0;
};

}  // namespace

std::unique_ptr<Inspector> csv_inspector(const Columns& columns) {
  return std::make_unique<CsvInspector>(columns);
}

std::unique_ptr<FileWriter> open_csv(Visit& visit, const Layout& layout) {
  return std::make_unique<CsvFile>(visit, layout);
}

}  // namespace skua::feeds

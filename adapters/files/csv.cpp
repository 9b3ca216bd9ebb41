#include <absl/strings/str_replace.h>
#include <csv.h>
#include <fmt/format.h>

#include <algorithm>

#include "adapters/files/readers.hpp"
#include "core/base/text.hpp"

namespace skua::files {
namespace {

using namespace importing;

constexpr size_t kNone = std::string_view::npos;
/// How much of the file is tried with each delimiter.
constexpr size_t kTrialBytes = size_t{4} << 20;

/// The position after the end of the line, which is LF, CRLF or CR.
size_t next_line(std::string_view text, size_t at) {
  constexpr size_t kWindow = 1024;
  for (; at < text.size(); at += kWindow) {
    const std::string_view window = text.substr(at, kWindow);
    const size_t feed = window.find('\n');
    const size_t end = std::min(feed, window.substr(0, feed).find('\r'));
    if (end != kNone) return at + end + (text.substr(at + end, 2) == "\r\n" ? 2 : 1);
  }
  return text.size();
}

/// One row at a time. libcsv is lenient here: a quote inside a cell, such as an inch mark, is part of it.
class RowParser {
 public:
  explicit RowParser(char delimiter) : delimiter_(delimiter) {
    csv_init(&parser_, 0);
    csv_set_delim(&parser_, delimiter);
    csv_set_blk_size(&parser_, size_t{64} << 10);
  }
  RowParser(const RowParser&) = delete;
  RowParser& operator=(const RowParser&) = delete;
  ~RowParser() { csv_free(&parser_); }

  /// Reads the row at the start of the text. False if a quote in it is never closed.
  bool parse(std::string_view text, bool has_quoting) {
    text_.clear();
    ends_.clear();
    ended_ = false;
    size = lines = 0;
    csv_set_opts(&parser_, CSV_REPALL_NL);
    csv_set_quote(&parser_, has_quoting ? '"' : '\xff');
    while (!ended_ && size < text.size()) {
      const size_t end = next_line(text, size);
      csv_parse(&parser_, text.data() + size, end - size, on_cell, on_row, this);
      size = end;
      ++lines;
    }
    if (!ended_) csv_parse(&parser_, "\n", 1, on_cell, on_row, this);
    csv_fini(&parser_, nullptr, nullptr, nullptr);
    cells.clear();
    size_t start = 0;
    for (const size_t end : ends_) {
      cells.push_back({end == start ? Json::Kind::Null : Json::Kind::String,
                       1,
                       {},
                       std::string_view(text_).substr(start, end - start)});
      start = end;
    }
    return ended_;
  }

  /// Whether a cell ran over delimiters or lines only because a quote in it was left unescaped.
  bool ran_away(std::string_view raw) const {
    return std::ranges::any_of(cells, [&](const Json& cell) {
      if (cell.text.find('"') == kNone) return false;
      if (cell.text.find('\n') == kNone && cell.text.find('\r') == kNone &&
          cell.text.find(delimiter_) == kNone)
        return false;
      return raw.find(absl::StrReplaceAll(as_absl(cell.text), {{"\"", "\"\""}})) == kNone;
    });
  }

  std::vector<Json> cells;
  /// The bytes and lines that the row takes.
  size_t size = 0;
  size_t lines = 0;

 private:
  static void on_cell(void* bytes, size_t count, void* context) {
    auto& self = *static_cast<RowParser*>(context);
    if (count > 0) self.text_.append(static_cast<const char*>(bytes), count);
    self.ends_.push_back(self.text_.size());
  }
  static void on_row(int /*terminator*/, void* context) { static_cast<RowParser*>(context)->ended_ = true; }

  char delimiter_;
  csv_parser parser_{};
  std::string text_;
  std::vector<size_t> ends_;
  bool ended_ = false;
};

class CsvGrid : public Grid {
 public:
  CsvGrid(Input input, char delimiter, size_t limit)
      : input_(std::move(input)), text_(input_.bytes().substr(0, limit)), parser_(delimiter) {}

  /// Lets a last row that is too short show as cut off.
  void expect_cells(size_t count) { width_ = count; }

  void read(const Visitor& visit) override {
    uint64_t line = 1;
    for (size_t at = 0; at < text_.size(); at += parser_.size, line += parser_.lines) {
      const std::optional<Problem> problem = read_row(text_.substr(at));
      const double progress = static_cast<double>(at) / static_cast<double>(text_.size());
      const std::string_view raw = trimmed(text_.substr(at, std::min(parser_.size, kMostKeptBytes)));
      if (!visit({parser_.cells, problem ? &*problem : nullptr, line, progress, raw})) break;
      input_.reached(at);
    }
    input_.release();
  }

 private:
  std::optional<Problem> read_row(std::string_view rest) {
    const std::string_view allowed = rest.substr(0, kMaxRecordBytes);
    const bool is_closed = parser_.parse(allowed, true);
    if (parser_.size == kMaxRecordBytes && parser_.lines == 1) {
      parser_.size = next_line(rest, 0);
      return Problem(Fault::TooLarge, "record_too_large", fmt::format("the row has {} bytes", parser_.size));
    }
    if (!is_closed || parser_.ran_away(rest.substr(0, parser_.size))) {
      // Its quotes may be mere text, as in `"Best" mug`. If not, it fails alone and the next line is a new
      // row.
      parser_.parse(allowed, false);
      const auto is_open = [](const Json& cell) {
        return cell.text.starts_with('"') && (cell.text.find('"', 1) == kNone || cell.text.ends_with('"'));
      };
      if (std::ranges::any_of(parser_.cells, is_open)) {
        return Problem(Fault::Invalid, is_closed ? "bad_quote" : "cut_off",
                       is_closed
                           ? "a quoted cell is not closed, or has a quote that is not doubled"
                           : "a quoted cell is never closed: the file is cut off, or a quote is missing");
      }
    }
    const std::string_view raw = rest.substr(0, parser_.size);
    const bool has_end = raw.ends_with('\n') || raw.ends_with('\r');
    if (!has_end && parser_.cells.size() < width_ && raw.find_first_not_of(" \t\x1a") != kNone)
      return Problem(Fault::Invalid, "cut_off", "the file is cut off in this row");
    if (raw == "\x1a") parser_.cells.clear();
    if (is_utf8(raw)) return {};
    return Problem(
        Fault::Invalid, "invalid_utf8",
        "the row is not UTF-8. If the file has another encoding, name it: --encoding windows-1252");
  }

  Input input_;
  std::string_view text_;
  RowParser parser_;
  size_t width_ = 0;
};

}  // namespace

std::unique_ptr<Source> read_csv(const Input& input, const std::string& delimiter) {
  const std::string candidates = delimiter.empty()                          ? ",\t;|"
                                 : delimiter == "tab" || delimiter == "\\t" ? "\t"
                                                                            : delimiter;
  if (!delimiter.empty() && candidates.size() != 1)
    throw invalid("--delimiter", "--delimiter takes one ASCII character, or 'tab'");
  const auto merit = [](const Header& header) {
    const bool has_columns = header.cells.size() > 1;
    return std::tuple(has_columns ? header.known : 0, has_columns ? header.fitting : header.fitting / 2,
                      header.cells.size());
  };
  Header best;
  char chosen = candidates[0];
  for (const char candidate : candidates) {
    CsvGrid trial(input, candidate, kTrialBytes);
    Header header = find_header(trial);
    if (merit(header) <= merit(best)) continue;
    best = std::move(header);
    chosen = candidate;
  }
  auto grid = std::make_unique<CsvGrid>(input, chosen, kNone);
  grid->expect_cells(best.fewest);
  return read_table(std::move(grid), std::move(best));
}

}  // namespace skua::files

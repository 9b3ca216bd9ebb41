#include "cli/terminal.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <numeric>

#include "core/base/icu.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/problem.hpp"

namespace skua::cli {
namespace {

constexpr std::string_view kGap = "  ";
constexpr std::string_view kWipeLine = "\r\x1b[K";
constexpr size_t kNarrowestColumn = 12;
/// One long cell must not pad every other row to its width.
constexpr size_t kWidestPadding = 100;

size_t width_of(UChar32 c) {
  if ((U_GET_GC_MASK(c) & (U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK)) != 0) return 0;
  const int32_t width = u_getIntPropertyValue(c, UCHAR_EAST_ASIAN_WIDTH);
  return width == U_EA_WIDE || width == U_EA_FULLWIDTH ? 2 : 1;
}

size_t width_of(std::string_view text) {
  const icu::UnicodeString characters = from_utf8(text);
  size_t width = 0;
  for (int32_t at = 0; at < characters.length(); at = characters.moveIndex32(at, 1)) {
    width += width_of(characters.char32At(at));
  }
  return width;
}

std::string cut(const std::string& text, size_t width) {
  if (width_of(text) <= width) return text;
  const icu::UnicodeString characters = from_utf8(text);
  int32_t end = 0;
  for (size_t used = 1; (used += width_of(characters.char32At(end))) <= width;)
    end = characters.moveIndex32(end, 1);
  return to_utf8(characters.tempSubString(0, end)) + "…";
}

size_t terminal_width(int descriptor) {
  winsize size{};
  return ioctl(descriptor, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

void add_members(Table& table, const Json& object, const std::string& prefix) {
  for (const Json& member : object) {
    const std::string name = prefix + std::string(member.key);
    if (member.is_object() && !member.empty()) {
      add_members(table, member, name + ".");
    } else {
      table.add({name, plain_text(&member)});
    }
  }
}

void put_out(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  throw Problem(Fault::Internal, "output", fmt::format("cannot write the output: {}", std::strerror(errno)));
}

}  // namespace

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) return std::string(text);
  const icu::UnicodeString characters = from_utf8(text);
  icu::UnicodeString safe;
  for (int32_t at = 0; at < characters.length(); ++at) {
    const char16_t unit = characters[at];
    const bool acts =
        u_charType(unit) == U_CONTROL_CHAR || u_hasBinaryProperty(unit, UCHAR_BIDI_CONTROL) != 0;
    safe +=
        acts ? from_utf8(fmt::format("\\u{:04x}", static_cast<unsigned>(unit))) : icu::UnicodeString(unit);
  }
  return to_utf8(safe);
}

void print_line(std::string_view line) { put_out(printable(line) + '\n'); }

void print_lines(std::string_view lines) {
  std::string text;
  for (size_t end = 0; (end = lines.find('\n')) != std::string_view::npos; lines.remove_prefix(end + 1))
    text.append(printable(lines.substr(0, end))).push_back('\n');
  put_out(text);
}

void print_json(const Json& value) { print_line(JsonWriter().value(value).take()); }

void print_remark(std::string_view line) { std::fputs(printable(line).append("\n").c_str(), stderr); }

std::string plain_text(const Json* value) {
  if (value == nullptr) return {};
  if (value->is_object()) return JsonWriter().value(*value).take();
  if (!value->is_array()) return std::string(value->text);
  std::vector<std::string> elements;
  for (const Json& element : *value) elements.push_back(plain_text(&element));
  return fmt::format("{}", fmt::join(elements, ", "));
}

void print_members(const Json& object) {
  Table table;
  add_members(table, object, "");
  table.print();
}

Table::Table(std::vector<std::string> headings) : has_headings_(!headings.empty()) {
  if (has_headings_) add(std::move(headings));
}

void Table::add(std::vector<std::string> cells) {
  for (std::string& cell : cells) {
    std::ranges::replace_if(cell, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
    cell = printable(cell);
  }
  rows_.push_back(std::move(cells));
}

void Table::add(const Json& object, const std::vector<std::string>& names) {
  std::vector<std::string> cells;
  cells.reserve(names.size());
  for (const std::string& name : names) cells.push_back(plain_text(object.find(name)));
  add(std::move(cells));
}

std::vector<std::string> Table::lines(size_t width) const {
  if (rows_.size() == (has_headings_ ? 1 : 0)) return {};
  std::vector<size_t> widths(rows_[0].size());
  // The headings come last, and widen only the columns that have a value.
  for (auto row = rows_.rbegin(); row != rows_.rend(); ++row) {
    const bool is_heading = has_headings_ && &*row == rows_.data();
    for (size_t i = 0; i < widths.size(); ++i) {
      if (!is_heading || widths[i] > 0) widths[i] = std::max(widths[i], width_of(row->at(i)));
    }
  }
  for (size_t& column : widths) column = std::min(column, width > 0 ? width : kWidestPadding);
  const size_t gaps = kGap.size() * std::ranges::count_if(widths, [](size_t column) { return column > 0; });
  for (size_t total = std::reduce(widths.begin(), widths.end(), gaps);
       width > 0 && total > width + kGap.size(); --total) {
    size_t& widest = *std::ranges::max_element(widths);
    if (widest <= kNarrowestColumn) break;
    --widest;
  }

  std::vector<std::string> lines;
  for (const std::vector<std::string>& row : rows_) {
    std::string& line = lines.emplace_back();
    for (size_t i = 0; i < widths.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string cell = width > 0 ? cut(row[i], widths[i]) : row[i];
      line.append(cell).append(widths[i] - std::min(widths[i], width_of(cell)), ' ').append(kGap);
    }
    line.erase(line.find_last_not_of(' ') + 1);
  }
  return lines;
}

void Table::print() const {
  // A plain list shows one item, whose long values are better wrapped than cut.
  for (const std::string& line : lines(has_headings_ ? terminal_width(STDOUT_FILENO) : 0)) print_line(line);
}

void print_rows(const Json& objects, const std::vector<std::string>& columns) {
  Table table(columns);
  for (const Json& object : objects) table.add(object, columns);
  table.print();
}

ProgressBar::ProgressBar(std::string label)
    : label_(std::move(label)), on_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::advance(double done) {
  constexpr int64_t kRecordsPerLook = 64;
  if (on_terminal_ && records_++ % kRecordsPerLook == 0) draw(done);
}

void ProgressBar::reach(int64_t records, int64_t total) {
  records_ = records;
  if (on_terminal_) draw(records < total ? static_cast<double>(records) / static_cast<double>(total) : 1);
}

void ProgressBar::draw(double done) {
  constexpr size_t kCells = 24;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + std::chrono::milliseconds(100);
  const std::string filled(static_cast<size_t>(done * kCells), '#');
  std::string line =
      fmt::format("{} [{:.<{}}] {:3.0f}%  {}", label_, filled, kCells, done * 100, grouped(records_));
  // A line that wraps could not be wiped.
  if (const size_t width = terminal_width(STDERR_FILENO); width > 1) line = cut(line, width - 1);
  std::fputs(std::string(kWipeLine).append(line).c_str(), stderr);
  shown_ = true;
}

void ProgressBar::wipe() {
  if (std::exchange(shown_, false)) std::fwrite(kWipeLine.data(), 1, kWipeLine.size(), stderr);
}

}  // namespace skua::cli

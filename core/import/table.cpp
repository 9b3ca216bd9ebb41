#include "core/import/table.hpp"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/import/spellings.hpp"
#include "core/import/split_numbers.hpp"
#include "core/import/values.hpp"
#include "core/import/vocabulary.hpp"

namespace skua::importing {
namespace {

constexpr size_t kSampleRows = 200;
constexpr size_t kMostTitleRows = 20;

/// How far a row's values reach.
size_t reach_of(std::span<const Json> cells) {
  size_t reach = cells.size();
  while (reach > 0 && is_blank(cells[reach - 1])) --reach;
  return reach;
}

struct Sampled {
  uint64_t line = 0;
  size_t width = 0;
  size_t reach = 0;
  size_t filled = 0;
  size_t known = 0;
  std::vector<std::string> cells{};
};

std::vector<Sampled> sample(Grid& grid) {
  std::vector<Sampled> rows;
  size_t seen = 0;
  grid.read([&](const Row& row) {
    Sampled sampled{row.line, row.cells.size(), reach_of(row.cells)};
    if (row.problem != nullptr || sampled.reach == 0) return ++seen < kSampleRows * 10;
    for (const Json& cell : row.cells.first(sampled.reach)) {
      sampled.filled += !is_blank(cell);
      if (rows.size() > kMostTitleRows) continue;
      sampled.cells.emplace_back(cell.text);
      const std::string name = column_name(cell.text);
      sampled.known += std::ranges::any_of(
          kItemTypes, [&](ItemType type) { return usual_meaning(name, type).has_value(); });
    }
    rows.push_back(std::move(sampled));
    return rows.size() < kSampleRows;
  });
  return rows;
}

size_t median(std::span<const Sampled> rows, size_t Sampled::* measure) {
  std::vector<size_t> values;
  for (const Sampled& row : rows) values.push_back(row.*measure);
  std::ranges::sort(values);
  return values.empty() ? 0 : values[(values.size() - 1) / 2];
}

/// The first row that has two usual names, or else the first that is as wide as the rows below it.
size_t header_among(std::span<const Sampled> rows) {
  const size_t candidates = std::min(rows.size(), kMostTitleRows + 1);
  for (size_t i = 0; i < candidates; ++i) {
    if (rows[i].known >= 2 && rows[i].known * 8 >= std::min<size_t>(rows[i].filled, 32)) return i;
  }
  for (size_t i = 0; i < candidates; ++i) {
    const auto below = rows.subspan(i + 1);
    if (rows[i].filled + 1 >= median(below, &Sampled::filled) &&
        rows[i].reach >= median(below, &Sampled::reach)) {
      return i;
    }
  }
  return 0;
}

/// A cell without what makes a spreadsheet keep it as text: `'=1+1` and `="007"`.
std::string_view unguarded(std::string_view text) {
  if (text.starts_with('\'') && needs_formula_guard(text)) return text.substr(1);
  if (text.size() >= 3 && text.starts_with("=\"") && text.find('"', 2) == text.size() - 1)
    return text.substr(2, text.size() - 3);
  return text;
}

/// Text that was pasted from a web page brings spaces that cannot be seen.
std::string_view unpadded(std::string_view text) {
  constexpr auto kSpaces = std::to_array<std::string_view>({"\u00a0", "\u200b", "\u3000", "\ufeff"});
  for (size_t before = 0; before != text.size();) {
    text = trimmed(text);
    before = text.size();
    if (text.empty() || ((text.front() | text.back()) & 0x80) == 0) break;
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

bool is_database_null(std::string_view text) { return text == "NULL" || text == "\\N"; }

/// A word such as "Total", and after it only sums and empty cells.
bool is_totals(std::span<const Json> cells) {
  const auto label = std::ranges::find_if_not(cells, is_blank);
  if (label->text.size() < 3 || label->text.size() > 12 ||
      std::string_view("TtSsGg").find(label->text[0]) == std::string_view::npos)
    return false;
  constexpr auto kLabels = std::to_array<std::string_view>(
      {"total", "totals", "subtotal", "grand_total", "sum", "summe", "gesamt"});
  return std::ranges::find(kLabels, column_name(label->text)) != kLabels.end() &&
         std::all_of(label + 1, cells.end(), [](const Json& cell) {
           return is_blank(cell) || read_amount(trimmed(cell.text)).any();
         });
}

class Table : public Source {
 public:
  Table(std::unique_ptr<Grid> grid, Header header) : grid_(std::move(grid)), header_(std::move(header)) {
    is_export_ = std::ranges::find(header_.cells, kExactColumn) != header_.cells.end();
    absl::flat_hash_map<std::string, int> uses;
    for (const std::string& cell : header_.cells) {
      const std::string_view text = unguarded(cell);
      std::string name = is_export_ || is_envelope(text) ? std::string(text) : column_name(text);
      facts.headings.emplace_back(unpadded(text));
      is_named_.push_back(!name.empty());
      if (name.empty()) name = fmt::format("column_{}", facts.columns.size() + 1);
      while (++uses[name] > 1) name = fmt::format("{}_{}", name, uses[name]);
      facts.columns.push_back(std::move(name));
    }
    if (header_.has_title)
      facts.notes.push_back(
          fmt::format("the header is on line {}; what is above it is skipped", header_.line));
    if (header_.has_short_rows && !is_export_) learn_columns();
  }

  void read(const Visitor& visit) override {
    grid_->read([&](const Row& row) {
      if (row.line <= header_.line) return true;
      SourceRecord record{
          .problem = row.problem, .key = {}, .line = row.line, .progress = row.progress, .text = row.text};
      const size_t reach = reach_of(row.cells);
      // A sum that was never calculated is no fault in a row that is skipped.
      if (row.problem != nullptr &&
          !(row.problem->code() == "uncalculated_cell" && reach > 0 && is_totals(row.cells))) {
        if (reach > 0) record.damaged = &fill(row.cells);
        visit(record);
      } else if (reach == 0 || repeats_header(row.cells)) {
        return true;
      } else if (!is_export_ && is_totals(row.cells)) {
        if (!std::exchange(has_totals_, true))
          facts.notes.push_back(fmt::format("rows of totals are skipped; the first is on line {}", row.line));
      } else if (reach > header_.cells.size() || row.cells.size() < header_.fewest ||
                 row.cells.size() > header_.most) {
        const Problem problem(Fault::Invalid, "wrong_cell_count",
                              fmt::format("the row has {} cells, and the header has {}", row.cells.size(),
                                          header_.cells.size()));
        record.problem = &problem;
        record.damaged = &fill(row.cells);
        visit(record);
      } else if (const std::optional<Problem> split =
                     split_numbers_ ? split_numbers_->check(row) : std::nullopt) {
        record.problem = &*split;
        record.damaged = &fill(row.cells);
        visit(record);
      } else {
        record.columns = &fill(row.cells);
        record.is_text = true;
        visit(record);
      }
      return true;
    });
  }

 private:
  void learn_columns() {
    split_numbers_.emplace(facts.columns);
    grid_->read([&](const Row& row) {
      if (row.line > header_.line && row.problem == nullptr) split_numbers_->learn(row);
      return row.line < header_.line + kSampleRows * 10;
    });
  }

  /// As it does in files that were joined.
  bool repeats_header(std::span<const Json> cells) const {
    return cells.size() >= header_.cells.size() && header_.cells.size() > 1 &&
           std::ranges::equal(cells.first(header_.cells.size()), header_.cells, {}, &Json::text);
  }

  const Json& fill(std::span<const Json> cells) {
    nodes_.resize(1);
    for (size_t i = 0; i < facts.columns.size(); ++i) {
      Json cell = i < cells.size() ? cells[i] : Json{};
      cell.text = unguarded(is_export_ ? cell.text : unpadded(cell.text));
      if (is_blank(cell) || (!is_export_ && is_database_null(cell.text))) cell = {};
      if (cell.is_null() && !is_named_[i]) continue;
      cell.key = facts.columns[i];
      nodes_.push_back(cell);
    }
    return nodes_[0] = {Json::Kind::Object, static_cast<uint32_t>(nodes_.size()), {}, {}};
  }

  std::unique_ptr<Grid> grid_;
  Header header_;
  bool is_export_ = false;
  bool has_totals_ = false;
  std::optional<SplitNumbers> split_numbers_;
  std::vector<bool> is_named_;
  std::vector<Json> nodes_;
};

}  // namespace

Header find_header(Grid& grid) {
  std::vector<Sampled> rows = sample(grid);
  if (rows.empty()) return {};
  const size_t at = header_among(rows);
  Sampled& row = rows[at];
  const auto below = std::span(rows).subspan(at + 1);
  Header header{row.line,  std::move(row.cells),
                row.known, at > 0,
                row.reach, std::max(row.width, median(below, &Sampled::width))};
  size_t shorter = 0;
  bool writes_empty_ends = false;
  for (const Sampled& next : below) {
    header.fitting += next.width >= row.reach && next.reach <= row.reach;
    shorter += next.width < row.reach && next.width > 1;
    writes_empty_ends |= next.reach < next.width;
  }
  // Some programs leave out the empty cells at the end of every row. Elsewhere, a short row has lost a cell.
  if (shorter > 1 && !writes_empty_ends) header.fewest = 2;
  header.has_short_rows = shorter > 0;
  return header;
}

std::unique_ptr<Source> read_table(std::unique_ptr<Grid> grid, Header header) {
  return std::make_unique<Table>(std::move(grid), std::move(header));
}

}  // namespace skua::importing

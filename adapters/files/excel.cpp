#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/time/time.h>
#include <fmt/format.h>
#include <freexl.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "adapters/files/readers.hpp"
#include "adapters/files/xml.hpp"
#include "core/base/text.hpp"

namespace skua::files {
namespace {

using namespace importing;

constexpr size_t kMostColumns = 16'384;

Problem damaged(std::string_view cause) {
  return {Fault::Invalid, "bad_workbook", fmt::format("the workbook cannot be read: {}", cause)};
}

size_t index_of(std::string_view text) {
  size_t index = 0;
  return absl::SimpleAtoi(as_absl(text), &index) ? index : 0;
}

/// A row that is being put together.
class Cells {
 public:
  void put(size_t column, Json::Kind kind, std::string_view text) {
    if (column >= kMostColumns) throw damaged("a cell lies beyond the last column");
    if (column >= cells_.size()) cells_.resize(column + 1);
    cells_[column] = {kind, std::string(kind == Json::Kind::String ? trimmed(text) : text)};
  }

  /// Excel shows 15 digits, and keeps 19.99 as 19.989999999999998.
  void put_number(size_t column, double number) {
    const bool is_whole = number == std::floor(number) && std::abs(number) < 1e21;
    put(column, std::isfinite(number) ? Json::Kind::Number : Json::Kind::String,
        is_whole ? fmt::format("{:.0f}", number) : fmt::format("{:.15g}", number));
  }

  /// Visits the row, and starts the next.
  bool visit(const Grid::Visitor& visitor, uint64_t line, double progress, const Problem* problem = nullptr) {
    nodes_.clear();
    for (const auto& [kind, text] : cells_) nodes_.push_back({kind, 1, {}, text});
    const bool goes_on = visitor({nodes_, problem, line, progress});
    cells_.clear();
    return goes_on;
  }

 private:
  std::vector<std::pair<Json::Kind, std::string>> cells_;
  std::vector<Json> nodes_;
};

/// What a number format says about the meaning of a number.
struct Format {
  bool is_date = false;
  bool is_time = false;
  /// For a format such as 00000, which keeps a code's leading zeros.
  size_t padded_to = 0;
};

Format format_of(size_t id, std::string_view code) {
  if (code.empty()) {
    const bool is_date =
        (id >= 14 && id <= 17) || id == 22 || (id >= 27 && id <= 36) || (id >= 50 && id <= 58);
    return {is_date, (id >= 18 && id <= 21) || (id >= 45 && id <= 47), 0};
  }
  std::string letters;
  for (size_t at = 0; at < code.size(); ++at) {
    const char c = code[at];
    if (c == '"' || c == '[') {
      at = std::min(code.find(c == '[' ? ']' : c, at + 1), code.size());
    } else if (c == '\\' || c == '_' || c == '*') {
      ++at;
    } else {
      letters += absl::ascii_tolower(c);
    }
  }
  const bool is_date = letters.find_first_of("dy") != std::string::npos;
  const bool is_padded = code.size() > 1 && code.find_first_not_of('0') == std::string_view::npos;
  return {is_date, !is_date && letters.find(':') != std::string::npos, is_padded ? code.size() : 0};
}

/// What the sheets of an .xlsx file share. Its parts have no element names in common, so one reader takes
/// all.
class Workbook : private XmlReader {
 public:
  explicit Workbook(const std::vector<Member>& parts) {
    for (const std::string_view name :
         {"workbook.xml", "workbook.xml.rels", "styles.xml", "sharedStrings.xml"}) {
      for (const Member& part : parts) {
        if (!part.name.ends_with(fmt::format("/{}", name))) continue;
        Input input = part.input;
        if (const std::optional<Problem> problem = parse(input)) throw damaged(problem->what());
      }
    }
    strings_.flush();
    texts_ = std::make_unique<Input>(strings_.path());
  }

  /// The visible sheets' names and relationship ids.
  std::vector<std::pair<std::string, std::string>> sheets;
  std::map<std::string, std::string> targets;
  std::vector<Format> styles;
  bool counts_from_1904 = false;

  std::string_view shared_string(size_t index) {
    if (index + 1 >= starts_.size()) throw damaged("a cell names a text that is missing");
    texts_->reached(starts_[index]);
    return texts_->bytes().substr(starts_[index], starts_[index + 1] - starts_[index]);
  }

 private:
  void on_start(const Element& element) override {
    const std::string_view name = element.name();
    if (name == "sheet" && (element.attribute("state").empty() || element.attribute("state") == "visible"))
      sheets.emplace_back(element.attribute("name"), element.attribute("id"));
    if (name == "Relationship") targets.emplace(element.attribute("Id"), element.attribute("Target"));
    if (name == "workbookPr") counts_from_1904 |= read_flag(element.attribute("date1904")).value_or(false);
    if (name == "numFmt")
      codes_.emplace(index_of(element.attribute("numFmtId")), element.attribute("formatCode"));
    if (name == "cellXfs" || name == "rPh") is_inside_ = true;
    if (name == "xf" && is_inside_) {
      const size_t id = index_of(element.attribute("numFmtId"));
      styles.push_back(format_of(id, codes_[id]));
    }
  }

  void on_end(std::string_view name, std::string_view text) override {
    if (name == "cellXfs" || name == "rPh") is_inside_ = false;
    if (name == "t" && !is_inside_) {
      strings_.write(text);
      size_ += text.size();
    }
    if (name == "si") starts_.push_back(size_);
  }

  std::map<size_t, std::string> codes_;
  /// In the cells' styles, or in a text's phonetic guide.
  bool is_inside_ = false;
  Spool strings_;
  std::unique_ptr<Input> texts_;
  std::vector<size_t> starts_{0};
  size_t size_ = 0;
};

/// Excel writes a control character as `_x000D_`, and the start of such a text as `_x005F_`.
std::string unescaped(std::string_view text) {
  std::string plain;
  for (size_t at = 0; (at = text.find("_x00")) != std::string_view::npos;) {
    int code = 0;
    const bool is_escape = text.substr(at).size() >= 7 && text[at + 6] == '_' &&
                           absl::SimpleHexAtoi(as_absl(text.substr(at + 4, 2)), &code) && code >= 0 &&
                           code < 0x80;
    plain.append(text.substr(0, at)).push_back(is_escape ? static_cast<char>(code) : '_');
    text.remove_prefix(at + (is_escape ? 7 : 1));
  }
  return plain.append(text);
}

class XlsxSheet : public Grid, private XmlReader {
 public:
  XlsxSheet(std::shared_ptr<Workbook> book, Input input) : book_(std::move(book)), input_(std::move(input)) {}

  void read(const Visitor& visit) override {
    visit_ = &visit;
    row_ = 0;
    if (const std::optional<Problem> problem = parse(input_)) visit({{}, &*problem, row_ + 1, 1});
  }

 private:
  void on_start(const Element& element) override {
    if (element.name() == "row") {
      row_ = std::max<uint64_t>(row_ + 1, index_of(element.attribute("r")));
      next_column_ = 0;
    } else if (element.name() == "c") {
      size_t number = 0;
      for (const char c : element.attribute("r").substr(0, 4)) {
        if (absl::ascii_isupper(c)) number = number * 26 + (c - 'A' + 1);
      }
      next_column_ = number > 0 ? number : next_column_ + 1;
      type_ = element.attribute("t");
      style_ = index_of(element.attribute("s"));
      value_.clear();
    }
  }

  void on_end(std::string_view name, std::string_view text) override {
    if (name == "v" || name == "t") value_ += text;
    if (name == "c" && !value_.empty()) put_cell(next_column_ - 1);
    if (name == "row" && !cells_.visit(*visit_, row_, progress())) stop();
  }

  void put_cell(size_t column) {
    double number = 0;
    if (type_ == "b") return cells_.put(column, Json::Kind::Boolean, value_ == "0" ? "false" : "true");
    if (type_ == "s")
      return cells_.put(column, Json::Kind::String, unescaped(book_->shared_string(index_of(value_))));
    if ((!type_.empty() && type_ != "n") || !absl::SimpleAtod(value_, &number))
      return cells_.put(column, Json::Kind::String, unescaped(value_));

    const Format format = style_ < book_->styles.size() ? book_->styles[style_] : Format{};
    if ((format.is_date || format.is_time) && number >= 0 && number < 3e6) {
      const absl::CivilSecond epoch =
          book_->counts_from_1904 ? absl::CivilSecond(1904, 1, 1) : absl::CivilSecond(1899, 12, 30);
      const std::string moment = absl::FormatCivilTime(epoch + std::llround(number * 86'400));
      const std::string shown = format.is_time                 ? moment.substr(11)
                                : number == std::floor(number) ? moment.substr(0, 10)
                                                               : moment;
      cells_.put(column, Json::Kind::String, shown);
    } else if (format.padded_to > 0 && number >= 0 && number == std::floor(number)) {
      cells_.put(column, Json::Kind::String, fmt::format("{:0{}.0f}", number, format.padded_to));
    } else {
      cells_.put_number(column, number);
    }
  }

  std::shared_ptr<Workbook> book_;
  Input input_;
  const Visitor* visit_ = nullptr;
  Cells cells_;
  uint64_t row_ = 0;
  size_t next_column_ = 0;
  std::string type_;
  size_t style_ = 0;
  std::string value_;
};

using XlsHandle = std::shared_ptr<const void>;

/// By row and column, on any sheet.
struct Unread {
  std::set<std::pair<unsigned, unsigned>> formulas;
  std::set<std::pair<unsigned, unsigned>> errors;
  std::set<std::pair<unsigned, unsigned>> flags;
  /// Whether some cell's style has a number format like 00000. Excel also keeps formats that none has.
  bool pads_numbers = false;

  bool hides(unsigned row, unsigned column, const FreeXL_CellValue& cell) const {
    if (cell.type == FREEXL_CELL_NULL) return formulas.contains({row, column});
    return cell.type == FREEXL_CELL_INT && cell.value.int_value <= 1 && errors.contains({row, column});
  }
};

/// Whether the bytes start with a FORMAT record of nothing but zeros: its type, size, number and count of
/// characters, a byte that says whether those are wide, and then they.
bool starts_padding_format(std::string_view bytes) {
  constexpr size_t kHead = 9;
  if (!bytes.starts_with("\x1e\x04") || bytes.size() < kHead) return false;
  const auto digits = static_cast<uint8_t>(bytes[6]);
  std::string zeros;
  for (size_t at = 0; at < digits; ++at) zeros.append("0", bytes[8] == 0 ? 1 : 2);
  return digits > 1 && static_cast<uint8_t>(bytes[2]) + 4U == kHead + zeros.size() &&
         bytes.substr(kHead).starts_with(zeros);
}

/// FreeXL reads a formula as an empty cell and an error or a boolean as 1 or 0, and does not say where they
/// are. Their records, FORMULA and BOOLERR, start with a type, a size that follows from their content, a row
/// and a column.
Unread unread_cells(std::string_view bytes) {
  constexpr unsigned kFormula = 0x0006;
  constexpr unsigned kBoolErr = 0x0205;
  /// Before a formula's tokens, whose size are its last two bytes.
  constexpr unsigned kFormulaHead = 22;
  /// XF records follow those of the formats, and start with the numbers of a font and a format.
  constexpr unsigned kStyle = 0x00e0;
  std::set<unsigned> padding_formats;
  Unread places;
  for (size_t at = 0; at + 4 + kFormulaHead <= bytes.size(); ++at) {
    const auto word = [&](size_t offset) {
      return static_cast<uint8_t>(bytes[at + offset]) | unsigned{static_cast<uint8_t>(bytes[at + offset + 1])}
                                                            << 8;
    };
    if (starts_padding_format(bytes.substr(at))) padding_formats.insert(word(4));
    places.pads_numbers |= word(0) == kStyle && word(2) == 20 && padding_formats.contains(word(6));
    if (word(0) == kBoolErr && word(2) == 8)
      (word(10) >> 8 == 1 ? places.errors : places.flags).emplace(word(4), word(6));
    if (word(0) == kFormula && word(2) > kFormulaHead && word(2) == kFormulaHead + word(2 + kFormulaHead))
      places.formulas.emplace(word(4), word(6));
  }
  return places;
}

class XlsSheet : public Grid {
 public:
  XlsSheet(XlsHandle book, unsigned short index, std::shared_ptr<const Unread> unread)
      : book_(std::move(book)), index_(index), unread_(std::move(unread)) {}

  void read(const Visitor& visit) override {
    unsigned rows = 0;
    unsigned short columns = 0;
    freexl_select_active_worksheet(book_.get(), index_);
    freexl_worksheet_dimensions(book_.get(), &rows, &columns);
    Cells cells;
    for (unsigned row = 0; row < rows; ++row) {
      std::optional<Problem> problem;
      for (unsigned short column = 0; column < columns; ++column) {
        FreeXL_CellValue cell{};
        if (freexl_get_cell_value(book_.get(), row, column, &cell) != FREEXL_OK)
          throw damaged("a cell is missing");
        if (unread_->hides(row, column, cell)) {
          problem.emplace(Fault::Unsupported, "unreadable_cell",
                          fmt::format("column {} has a formula or an error, which cannot be read from an "
                                      ".xls file. Save it as .xlsx",
                                      column + 1));
        } else if (cell.type == FREEXL_CELL_INT && (cell.value.int_value == 0 || cell.value.int_value == 1) &&
                   unread_->flags.contains({row, column})) {
          cells.put(column, Json::Kind::Boolean, cell.value.int_value == 0 ? "false" : "true");
        } else if (cell.type == FREEXL_CELL_INT || cell.type == FREEXL_CELL_DOUBLE) {
          cells.put_number(column,
                           cell.type == FREEXL_CELL_INT ? cell.value.int_value : cell.value.double_value);
        } else if (cell.type != FREEXL_CELL_NULL && cell.value.text_value != nullptr) {
          cells.put(column, Json::Kind::String, repair_utf8(cell.value.text_value));
        }
      }
      if (!cells.visit(visit, row + 1, static_cast<double>(row) / rows, problem ? &*problem : nullptr))
        return;
    }
  }

 private:
  XlsHandle book_;
  unsigned short index_;
  std::shared_ptr<const Unread> unread_;
};

struct Sheet {
  std::string name;
  std::unique_ptr<Grid> grid;
  Header header{};
};

std::unique_ptr<Source> read_sheet(std::vector<Sheet> sheets, const std::string& wanted) {
  const auto refuse = [&](std::string_view cause) {
    std::vector<std::string> names;
    names.reserve(sheets.size());
    for (const Sheet& sheet : sheets) names.push_back(quoted(sheet.name));
    return invalid("--sheet", fmt::format("{}. Name one with --sheet: {}", cause, fmt::join(names, ", ")));
  };
  if (!wanted.empty() && std::ranges::find(sheets, wanted, &Sheet::name) == sheets.end())
    throw refuse(fmt::format("there is no sheet {}", quoted(wanted)));
  const size_t count = sheets.size();
  std::erase_if(sheets, [&](const Sheet& sheet) { return !wanted.empty() && sheet.name != wanted; });
  for (Sheet& sheet : sheets) sheet.header = find_header(*sheet.grid);
  std::erase_if(sheets, [](const Sheet& sheet) { return sheet.header.line == 0; });
  if (sheets.empty()) throw damaged("it has no cell with a value");
  const auto is_table = [](const Sheet& sheet) { return sheet.header.known >= 2; };
  if (std::ranges::any_of(sheets, is_table)) std::erase_if(sheets, std::not_fn(is_table));
  if (sheets.size() > 1) throw refuse("several sheets may hold the items");

  Sheet& sheet = sheets[0];
  // A sheet's row ends with its last value.
  sheet.header.fewest = 0;
  sheet.header.has_short_rows = false;
  sheet.header.most = kMostColumns;
  std::unique_ptr<Source> table = read_table(std::move(sheet.grid), std::move(sheet.header));
  if (count > 1)
    table->facts.notes.push_back(fmt::format("the items are on the sheet {}", quoted(sheet.name)));
  return table;
}

}  // namespace

std::unique_ptr<Source> read_xlsx(const std::vector<Member>& parts, const std::string& sheet) {
  const auto book = std::make_shared<Workbook>(parts);
  std::vector<Sheet> sheets;
  for (const auto& [name, id] : book->sheets) {
    const std::string& target = book->targets[id];
    const std::string path = target.starts_with('/') ? target.substr(1) : "xl/" + target;
    const auto part = std::ranges::find(parts, path, &Member::name);
    if (part == parts.end()) throw damaged(fmt::format("the sheet {} is missing", quoted(name)));
    sheets.push_back({name, std::make_unique<XlsxSheet>(book, part->input)});
  }
  return read_sheet(std::move(sheets), sheet);
}

std::unique_ptr<Source> read_xls(const Input& input, const std::string& sheet) {
  const void* opened = nullptr;
  const int status = freexl_open(input.path().c_str(), &opened);
  const XlsHandle book(opened, freexl_close);
  unsigned count = 0;
  if (status != FREEXL_OK || freexl_get_info(opened, FREEXL_BIFF_SHEET_COUNT, &count) != FREEXL_OK)
    throw damaged("it is cut off, has a password, or is not Excel's. Save it as .xlsx or CSV");
  const auto unread = std::make_shared<const Unread>(unread_cells(input.bytes()));
  if (unread->pads_numbers)
    throw damaged(
        "it has a number format such as 00000, whose leading zeros cannot be read from an .xls file. Save it "
        "as .xlsx or CSV");
  std::vector<Sheet> sheets;
  for (unsigned index = 0; index < count; ++index) {
    const char* name = nullptr;
    freexl_get_worksheet_name(opened, index, &name);
    sheets.push_back(
        {repair_utf8(name != nullptr ? name : ""), std::make_unique<XlsSheet>(book, index, unread)});
  }
  return read_sheet(std::move(sheets), sheet);
}

}  // namespace skua::files

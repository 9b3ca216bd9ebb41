#include <freexl.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <bit>
#include <map>

#include "adapters/files/readers.hpp"
#include "adapters/files/sheets.hpp"
#include "core/base/text.hpp"

// FreeXL reads an .xls file's texts. It tells neither number formats nor hidden sheets, reads a formula as
// nothing and an error or a boolean as a number, and takes some numbers for times. Those come from the file's
// records, as [MS-XLS] has them.

namespace skua::files {
namespace {

using namespace importing;

enum class Biff : uint16_t {
  Formula = 0x0006,
  DateMode = 0x0022,
  BoundSheet = 0x0085,
  ManyShortNumbers = 0x00bd,
  Style = 0x00e0,
  Number = 0x0203,
  BoolOrError = 0x0205,
  FormulaText = 0x0207,
  ShortNumber = 0x027e,
  Format = 0x041e,
  Begin = 0x0809,
  End = 0x000a,
};

/// The little-endian number at that place.
uint64_t biff_number(std::string_view bytes, size_t at, size_t size = 2) {
  if (at + size > bytes.size()) throw bad_workbook("a record is cut off");
  uint64_t number = 0;
  while (size-- > 0) number = number << 8 | static_cast<uint8_t>(bytes[at + size]);
  return number;
}

/// An RkNumber: 30 bits of an integer or of a double, and a flag for hundredths.
double short_number(std::string_view bytes, size_t at) {
  const uint64_t bits = biff_number(bytes, at, 4);
  const double number =
      (bits & 2) != 0 ? static_cast<int32_t>(bits) >> 2 : std::bit_cast<double>(bits >> 2 << 34);
  return (bits & 1) != 0 ? number / 100 : number;
}

/// The workbook's records, from its first on, with their sectors in order.
std::string biff_stream(std::string_view file, const void* book) {
  constexpr size_t kMiniSectorBytes = 64;
  constexpr unsigned kWorkbook = 5;
  unsigned sector_bytes = 0;
  freexl_get_info(book, FREEXL_CFBF_SECTOR_SIZE, &sector_bytes);
  size_t at = sector_bytes;
  while (at + 8 <= file.size() &&
         !(static_cast<Biff>(biff_number(file, at)) == Biff::Begin && biff_number(file, at + 6) == kWorkbook))
    at += kMiniSectorBytes;
  std::string stream;
  while (sector_bytes > 0 && at < file.size() && stream.size() < file.size()) {
    stream += file.substr(at, sector_bytes - at % sector_bytes);
    unsigned next = 0;
    if (freexl_get_FAT_entry(book, at / sector_bytes - 1, &next) != FREEXL_OK) break;
    at = (size_t{next} + 1) * sector_bytes;
  }
  return stream;
}

/// What FreeXL does not tell of a cell.
struct CellFacts {
  enum class Kind : uint8_t { Plain, Number, Text, Boolean, Error, EmptyFormula };

  Kind kind = Kind::Plain;
  size_t style = 0;
  double number = 0;
  std::string text = {};
};

class XlsFacts {
 public:
  struct SheetFacts {
    size_t offset = 0;
    bool is_visible = false;
    /// By row and column.
    std::map<std::pair<unsigned, unsigned>, CellFacts> cells = {};
  };

  explicit XlsFacts(std::string_view stream) : is_unicode_(biff_number(stream, 4) >= 0x0600) {
    read(stream, [&](Biff type, std::string_view body) { on_workbook(type, body); });
    size_t end = stream.size();
    // Last first, so that no record is read twice.
    std::multimap<size_t, SheetFacts*, std::greater<>> by_offset;
    for (SheetFacts& sheet : sheets) by_offset.emplace(std::min(sheet.offset, end), &sheet);
    for (const auto& [offset, sheet] : by_offset) {
      read(stream.substr(offset, end - offset),
           [&](Biff type, std::string_view body) { on_sheet(type, body, *sheet); });
      end = offset;
    }
  }

  std::vector<SheetFacts> sheets;
  std::vector<NumberFormat> styles;
  bool counts_from_1904 = false;
  /// A program that calculates nothing saves each formula's value as empty text.
  bool is_calculated = false;

 private:
  /// Visits the records up to the end of what the first one begins, but not those of a chart within.
  static void read(std::string_view stream, const std::function<void(Biff, std::string_view)>& visit) {
    size_t at = 0;
    for (int depth = 0; at == 0 || depth > 0;) {
      const auto type = static_cast<Biff>(biff_number(stream, at));
      const size_t size = biff_number(stream, at + 2);
      depth += (type == Biff::Begin ? 1 : 0) - (type == Biff::End ? 1 : 0);
      if (depth == 1) visit(type, stream.substr(at + 4, size));
      at += 4 + size;
    }
  }

  /// Text that starts with its length. Nothing if it goes on in another record.
  std::optional<std::string> text_at(std::string_view body, size_t at, size_t length_bytes) const {
    const size_t length = biff_number(body, at, length_bytes);
    at += length_bytes;
    const size_t width = is_unicode_ && (biff_number(body, at++, 1) & 1) != 0 ? 2 : 1;
    if (at + length * width > body.size()) return {};
    icu::UnicodeString wide;
    for (size_t unit = 0; unit < length; ++unit)
      wide.append(static_cast<char16_t>(biff_number(body, at + unit * width, width)));
    std::string text;
    return wide.toUTF8String(text);
  }

  void on_workbook(Biff type, std::string_view body) {
    if (type == Biff::DateMode) counts_from_1904 = biff_number(body, 0) != 0;
    if (type == Biff::BoundSheet)
      sheets.push_back({biff_number(body, 0, 4), (biff_number(body, 4) & 0xff03) == 0});
    if (type == Biff::Format)
      codes_[biff_number(body, 0)] = text_at(body, 2, is_unicode_ ? 2 : 1).value_or("");
    if (type == Biff::Style)
      styles.push_back(NumberFormat::of(biff_number(body, 2), codes_[biff_number(body, 2)]));
  }

  void on_sheet(Biff type, std::string_view body, SheetFacts& sheet) {
    using Kind = CellFacts::Kind;
    const auto cell = [&](unsigned further = 0) -> CellFacts& {
      return sheet.cells[{biff_number(body, 0), biff_number(body, 2) + further}];
    };
    if (type == Biff::Number)
      cell() = {Kind::Number, biff_number(body, 4), std::bit_cast<double>(biff_number(body, 6, 8))};
    const bool is_short = type == Biff::ShortNumber || type == Biff::ManyShortNumbers;
    for (size_t at = 4; is_short && at + 6 <= body.size(); at += 6)
      cell(at / 6) = {Kind::Number, biff_number(body, at), short_number(body, at + 2)};
    if (type == Biff::BoolOrError)
      cell() = {.kind = biff_number(body, 7, 1) == 0 ? Kind::Boolean : Kind::Error, .text = flag_at(body, 6)};
    if (type == Biff::FormulaText && formula_ != nullptr) {
      if (const auto text = text_at(body, 0, 2)) *formula_ = {.kind = Kind::Text, .text = *text};
    }
    if (type != Biff::Formula) return;
    // Its value is a double, or else has a kind in its first byte. Text follows in a record of its own.
    constexpr std::array kKinds{Kind::Error, Kind::Boolean, Kind::Error, Kind::EmptyFormula};
    const Kind kind = biff_number(body, 12) != 0xffff ? Kind::Number : kKinds.at(biff_number(body, 6, 1) % 4);
    formula_ = &cell();
    *formula_ = {kind, biff_number(body, 4), std::bit_cast<double>(biff_number(body, 6, 8)),
                 flag_at(body, 8)};
    is_calculated |= kind != Kind::EmptyFormula;
  }

  static std::string flag_at(std::string_view body, size_t at) {
    return biff_number(body, at, 1) != 0 ? "true" : "false";
  }

  bool is_unicode_;
  std::map<size_t, std::string> codes_;
  CellFacts* formula_ = nullptr;
};

using XlsHandle = std::shared_ptr<const void>;

class XlsSheet : public Grid {
 public:
  XlsSheet(XlsHandle book, unsigned short index, std::shared_ptr<const XlsFacts> facts)
      : book_(std::move(book)), index_(index), facts_(std::move(facts)), cells_(facts_->counts_from_1904) {}

  void read(const Visitor& visit) override {
    unsigned rows = 0;
    unsigned short columns = 0;
    freexl_select_active_worksheet(book_.get(), index_);
    freexl_worksheet_dimensions(book_.get(), &rows, &columns);
    for (unsigned row = 0; row < rows; ++row) {
      for (unsigned short column = 0; column < columns; ++column) put_cell(row, column);
      if (!cells_.visit(visit, row + 1, static_cast<double>(row) / rows)) return;
    }
  }

 private:
  void put_cell(unsigned row, unsigned short column) {
    using Kind = CellFacts::Kind;
    const auto& known = facts_->sheets[index_].cells;
    const auto found = known.find({row, column});
    const CellFacts facts = found != known.end() ? found->second : CellFacts{};
    const NumberFormat format =
        facts.style < facts_->styles.size() ? facts_->styles[facts.style] : NumberFormat{};
    switch (facts.kind) {
      case Kind::Number: return cells_.put_number(column, facts.number, format);
      case Kind::Text: return cells_.put(column, Json::Kind::String, facts.text);
      case Kind::Boolean: return cells_.put(column, Json::Kind::Boolean, facts.text);
      case Kind::Error: return cells_.put_error(column);
      case Kind::EmptyFormula: return facts_->is_calculated ? void() : cells_.put_uncalculated(column);
      case Kind::Plain: break;
    }
    FreeXL_CellValue cell{};
    if (freexl_get_cell_value(book_.get(), row, column, &cell) != FREEXL_OK)
      throw bad_workbook("a cell is missing");
    const bool is_text = cell.type == FREEXL_CELL_TEXT || cell.type == FREEXL_CELL_SST_TEXT;
    if (is_text && cell.value.text_value != nullptr)
      cells_.put(column, Json::Kind::String, repair_utf8(cell.value.text_value));
  }

  XlsHandle book_;
  unsigned short index_;
  std::shared_ptr<const XlsFacts> facts_;
  Cells cells_;
};

}  // namespace

std::unique_ptr<Source> read_xls(const Input& input, const std::string& sheet) {
  const void* opened = nullptr;
  const int status = freexl_open(input.path().c_str(), &opened);
  const XlsHandle book(opened, freexl_close);
  unsigned count = 0;
  if (status != FREEXL_OK || freexl_get_info(opened, FREEXL_BIFF_SHEET_COUNT, &count) != FREEXL_OK)
    throw bad_workbook("it is cut off, has a password, or is not Excel's. Save it as .xlsx or CSV");
  const auto facts = std::make_shared<const XlsFacts>(biff_stream(input.bytes(), opened));
  if (facts->sheets.size() != count) throw bad_workbook("its list of sheets is damaged");
  std::vector<Sheet> sheets;
  for (unsigned index = 0; index < count; ++index) {
    if (!facts->sheets[index].is_visible) continue;
    const char* name = nullptr;
    freexl_get_worksheet_name(opened, index, &name);
    sheets.push_back(
        {repair_utf8(name != nullptr ? name : ""), std::make_unique<XlsSheet>(book, index, facts)});
  }
  return read_sheet(std::move(sheets), sheet);
}

}  // namespace skua::files

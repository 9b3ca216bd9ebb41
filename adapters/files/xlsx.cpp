#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "adapters/files/readers.hpp"
#include "adapters/files/sheets.hpp"
#include "adapters/files/xml.hpp"
#include "core/base/text.hpp"

namespace skua::files {
namespace {

using namespace importing;

size_t index_of(std::string_view text) {
  size_t index = 0;
  return absl::SimpleAtoi(as_absl(text), &index) ? index : 0;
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
        if (const std::optional<Problem> problem = parse(input)) throw bad_workbook(problem->what());
      }
    }
    strings_.flush();
    texts_ = std::make_unique<Input>(strings_.path());
  }

  /// The visible sheets' names and relationship ids.
  std::vector<std::pair<std::string, std::string>> sheets;
  std::map<std::string, std::string> targets;
  std::vector<NumberFormat> styles;
  bool counts_from_1904 = false;

  std::string_view shared_string(size_t index) {
    if (index + 1 >= starts_.size()) throw bad_workbook("a cell names a text that is missing");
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
      styles.push_back(NumberFormat::of(id, codes_[id]));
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
  XlsxSheet(std::shared_ptr<Workbook> book, Input input)
      : book_(std::move(book)), input_(std::move(input)), cells_(book_->counts_from_1904) {}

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
      has_formula_ = false;
    }
  }

  void on_end(std::string_view name, std::string_view text) override {
    if (name == "v" || name == "t") value_ += text;
    has_formula_ |= name == "f";
    if (name == "c" && !value_.empty()) put_cell(next_column_ - 1);
    if (name == "c" && value_.empty() && has_formula_ && type_ != "str")
      cells_.put_uncalculated(next_column_ - 1);
    if (name == "row" && !cells_.visit(*visit_, row_, progress())) stop();
  }

  void put_cell(size_t column) {
    double number = 0;
    if (type_ == "e") return cells_.put_error(column);
    if (type_ == "b") return cells_.put(column, Json::Kind::Boolean, value_ == "0" ? "false" : "true");
    if (type_ == "s")
      return cells_.put(column, Json::Kind::String, unescaped(book_->shared_string(index_of(value_))));
    if ((!type_.empty() && type_ != "n") || !absl::SimpleAtod(value_, &number))
      return cells_.put(column, Json::Kind::String, unescaped(value_));

    cells_.put_number(column, number, style_ < book_->styles.size() ? book_->styles[style_] : NumberFormat{});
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
  bool has_formula_ = false;
};

}  // namespace

std::unique_ptr<Source> read_xlsx(const std::vector<Member>& parts, const std::string& sheet) {
  const auto book = std::make_shared<Workbook>(parts);
  std::vector<Sheet> sheets;
  for (const auto& [name, id] : book->sheets) {
    const std::string& target = book->targets[id];
    const std::string path = target.starts_with('/') ? target.substr(1) : "xl/" + target;
    const auto part = std::ranges::find(parts, path, &Member::name);
    if (part == parts.end()) throw bad_workbook(fmt::format("the sheet {} is missing", quoted(name)));
    sheets.push_back({name, std::make_unique<XlsxSheet>(book, part->input)});
  }
  return read_sheet(std::move(sheets), sheet);
}

}  // namespace skua::files

#include "core/feeds/formats.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/base/archive.hpp"

namespace skua::feeds {
namespace {

constexpr size_t kBlockBytes = size_t{256} << 10;
/// A spreadsheet has 16,384 columns, and every row pays for each.
constexpr size_t kMostColumns = 1000;

const Columns& price_columns() {
  static const Columns kColumns{{"id"},
                                {"sku"},
                                {"region"},
                                {"price", Tag::Decimal},
                                {"effective_price", Tag::Decimal},
                                {"stock", Tag::Integer},
                                {"available", Tag::Boolean},
                                {"currency"}};
  return kColumns;
}

bool has_type(const Json& value, Tag type) {
  switch (type) {
    case Tag::Integer:
    case Tag::Decimal: return value.is_number();
    case Tag::Boolean: return value.is_boolean();
    case Tag::Geo: return value.is_object();
    case Tag::Json: return true;
    default: return value.is_string();
  }
}

bool fits(const Json& value, const Column& column) {
  if (!column.list) return has_type(value, column.type);
  bool all = value.is_array();
  for (const Json& element : value) all = all && has_type(element, column.type);
  return all;
}

std::string misfit(const Json& member) {
  return fmt::format("{} is {}", quoted(member.key), member.kind_name());
}

/// The members must be those of `price_columns`, in that order.
std::string fault_in_price(Json::Iterator member, Json::Iterator end, bool is_removal) {
  constexpr size_t kKeyColumns = 3;
  const Columns& columns = price_columns();
  for (size_t i = 0; i < (is_removal ? kKeyColumns : columns.size()); ++i) {
    if (member == end || (*member).key != columns[i].name) {
      if (i >= kKeyColumns) return fmt::format("{} is missing", quoted(columns[i].name));
      continue;
    }
    const bool may_be_null = i >= kKeyColumns && columns[i].type != Tag::Boolean;
    if (!has_type(*member, columns[i].type) && !(may_be_null && (*member).is_null())) return misfit(*member);
    ++member;
  }
  return member == end ? "" : fmt::format("{} does not belong there", quoted((*member).key));
}

class JsonInspector final : public Inspector {
 public:
  explicit JsonInspector(const Layout& layout) : checker_(layout) {}

  void add(std::string_view text) override {
    lines_.add(text, [&](std::string_view line) {
      checker_.check(line);
      ++records_;
    });
  }

  uint64_t finish() override {
    if (lines_.is_within_line()) throw malformed("its last line has no end");
    return records_;
  }

 private:
  LineChecker checker_;
  LineSplitter lines_;
  uint64_t records_ = 0;
};

class JsonFile final : public FileWriter {
 public:
  JsonFile(Visit& visit, const Layout& layout)
      : file_(visit, extension_of(layout.format), json_inspector(layout)) {}

  void add(std::string_view lines) override {
    for_each_line(lines, [&](std::string_view /*line*/) { ++records_; });
    file_.text += lines;
    file_.flow();
  }

  File finish() override { return file_.finish(records_); }

 private:
  GzipFile file_;
  uint64_t records_ = 0;
};

}  // namespace

std::string Layout::recipe() const {
  std::string bytes;
  Encoder{bytes}(format, content);
  const bool has_columns = content != Content::Prices && (format == Format::Csv || format == Format::Parquet);
  if (has_columns) put_digest(bytes, digest(encode(columns)));
  return bytes;
}

std::string_view extension_of(Format format) {
  constexpr std::array<std::string_view, 4> kExtensions{"jsonl.gz", "csv.gz", "parquet", "xml.gz"};
  return kExtensions.at(static_cast<size_t>(format));
}

std::unique_ptr<FileWriter> open_file(Visit& visit, const Layout& layout) {
  switch (layout.format) {
    case Format::Csv: return open_csv(visit, layout);
    case Format::Parquet: return open_parquet(visit, layout);
    case Format::Merchant: return open_merchant(visit, layout);
    default: return std::make_unique<JsonFile>(visit, layout);
  }
}

std::unique_ptr<Inspector> json_inspector(const Layout& layout) {
  return std::make_unique<JsonInspector>(layout);
}

GzipFile::GzipFile(Visit& visit, std::string_view extension, std::unique_ptr<Inspector> inspector)
    : upload_(visit, extension),
      inspector_(std::move(inspector)),
      inflater_([this](std::string_view expanded) { inspector_->add(expanded); }),
      deflater_([this](std::string_view bytes) {
        inflater_.add(bytes);
        upload_.add(bytes);
      }) {}

void GzipFile::flow() {
  if (text.size() < kBlockBytes) return;
  deflater_.add(text, false);
  text.clear();
}

File GzipFile::finish(uint64_t records) {
  deflater_.add(text, true);
  inflater_.finish();
  const uint64_t seen = inspector_->finish();
  if (seen != records) throw malformed(fmt::format("it has {} records, and should have {}", seen, records));
  return upload_.finish(records);
}

LineChecker::LineChecker(const Layout& layout) : content_(layout.content) {
  if (content_ == Content::Prices) return;
  for (const Column& column : layout.columns) {
    // A delta may be from before the custom properties last changed.
    const auto* const end = prop::kNames.begin() + prop::kCategoryPaths + 1;
    if (content_ == Content::Products || std::find(prop::kNames.begin(), end, column.name) != end)
      columns_[column.name] = column;
  }
}

const Json& LineChecker::check(std::string_view line) {
  std::string fault;
  try {
    fault = fault_in(document_.parse(line));
  } catch (const Problem& problem) {
    fault = problem.what();
  }
  if (!fault.empty()) throw malformed(fmt::format("in the line {}, {}", quoted(repair_utf8(line)), fault));
  return document_.root();
}

std::string LineChecker::fault_in(const Json& line) const {
  if (!line.is_object()) return "there is no object";
  Json::Iterator member = line.begin();
  bool is_product = content_ == Content::Products;
  bool is_removal = false;
  if (content_ == Content::Deltas) {
    const auto take = [&](std::string_view name) {
      if (member == line.end() || (*member).key != name) return std::string_view();
      const std::string_view text = (*member).text;
      ++member;
      return text;
    };
    const std::string_view feed = take("feed");
    const std::string_view op = take("op");
    is_product = feed == name_of(Stream::Products);
    is_removal = op == "remove";
    if (!is_product && feed != name_of(Stream::Prices)) return "'feed' is missing or unknown";
    if (!is_removal && op != "upsert") return "'op' is missing or unknown";
  }
  if (member == line.end() || (*member).key != "id" || !(*member).is_string() || (*member).text.empty())
    return "'id' is missing";
  return is_product && !is_removal ? fault_in_product(line) : fault_in_price(member, line.end(), is_removal);
}

std::string LineChecker::fault_in_product(const Json& line) const {
  if (line.find("available") == nullptr) return "'available' is missing";
  for (const Json& member : line) {
    const auto column = columns_.find(as_absl(member.key));
    if (column != columns_.end() && !fits(member, column->second)) return misfit(member);
    if (column == columns_.end() && content_ == Content::Products && member.key != "overrides")
      return fmt::format("{} is no property that the partner may see", quoted(member.key));
  }
  return {};
}

Table::Table(const Layout& layout) {
  const auto add = [&](const Column& column) {
    if (places_.emplace(column.name, columns_.size()).second) columns_.push_back(column);
  };
  if (layout.content == Content::Deltas) std::ranges::for_each(Columns{{"feed"}, {"op"}}, add);
  if (layout.content != Content::Products) std::ranges::for_each(price_columns(), add);
  if (layout.content == Content::Prices) return;
  add({"id"});
  add({"overrides", Tag::Json});
  // Parquet's readers take names that differ in case for one.
  Ids taken;
  const auto folded = [](const Column& column) { return absl::AsciiStrToLower(column.name); };
  for (const Column& column : columns_) taken.insert(folded(column));
  for (const Column& column : layout.columns) {
    if (places_.contains(column.name)) continue;
    columns_.size() < kMostColumns&& taken.insert(folded(column)).second
        ? add(column)
        : void(overflow_.insert(column.name));
  }
  if (!overflow_.empty()) add({"_more", Tag::Json});
}

const std::vector<const Json*>& Table::cells_of(const Json& line) {
  cells_.assign(columns_.size(), nullptr);
  std::optional<JsonWriter> more;
  for (const Json& member : line) {
    if (const auto place = places_.find(as_absl(member.key)); place != places_.end()) {
      if (!member.is_null()) cells_[place->second] = &member;
    } else if (overflow_.contains(member.key)) {
      (more ? *more : more.emplace().begin_object()).member(member.key, member);
    }
  }
  if (more) cells_.back() = &more_.parse(more->end_object().take());
  return cells_;
}

}  // namespace skua::feeds

#include "adapters/files/open.hpp"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>

#include "adapters/files/json_source.hpp"
#include "adapters/files/readers.hpp"
#include "core/base/text.hpp"
#include "core/import/mapped.hpp"

namespace skua::files {
namespace {

using namespace importing;
using SourcePtr = std::unique_ptr<Source>;

Problem unknown_format(std::string_view cause) {
  return {
      Fault::Unsupported, "unknown_format",
      fmt::format("{}. Import reads CSV, JSON, JSON Lines, Excel, Parquet, and RSS and Atom feeds", cause)};
}

bool is_zip(const Input& input) {
  return input.bytes().starts_with("PK\3\4") || input.bytes().starts_with("PK\5\6");
}

bool is_workbook(const std::vector<Member>& members) {
  return std::ranges::find(members, "xl/workbook.xml", &Member::name) != members.end();
}

class Opener {
 public:
  Opener(const ReadOptions& options, const Choices& choices) : options_(options), choices_(choices) {}

  SourcePtr workbook(const std::vector<Member>& parts) const {
    return shaped(read_xlsx(parts, options_.sheet));
  }

  SourcePtr file(Input input) const {
    const std::string_view bytes = input.bytes();
    if (is_zip(input)) {
      const std::vector<Member> parts = unzip(input, options_.most_bytes);
      if (!is_workbook(parts)) throw unknown_format("it is an archive inside an archive");
      return workbook(parts);
    }
    if (bytes.starts_with("\xd0\xcf\x11\xe0")) return shaped(read_xls(input, options_.sheet));
    if (bytes.starts_with("PAR1")) return parquet(input);
    if (bytes.starts_with("%PDF") || bytes.starts_with("\x89PNG")) throw unknown_format("it is not text");

    const std::string named = options_.encoding.empty() ? declared_encoding(bytes) : options_.encoding;
    const std::string encoding = input.decode(named);
    SourcePtr source = text(std::move(input));
    source->facts.notes.push_back(
        fmt::format("the text is read as {}{}", encoding,
                    encoding == "utf-8" || !options_.encoding.empty() ? "" : "; --encoding names another"));
    return source;
  }

 private:
  SourcePtr text(Input input) const {
    const std::string_view head = trimmed(input.bytes().substr(0, 1024));
    if (head.substr(0, 4).find('\0') != std::string_view::npos || std::ranges::count(head, '\0') > 4)
      throw unknown_format(
          "it is not text, or is UTF-16 with no byte order mark, which --encoding utf-16le or utf-16be "
          "reads");
    if (looks_like_json(input.bytes()))
      return unfolded(reshaped(read_json(std::move(input), options_, choices_)));
    if (!head.starts_with('<')) return shaped(read_csv(input, options_.delimiter));
    for (const char* start : {"<!doctype html", "<html", "<table", "<meta"}) {
      if (absl::StartsWithIgnoreCase(as_absl(head), start))
        throw unknown_format("it is a web page. If Excel opens it, save it as .xlsx");
    }
    if (head.find("urn:schemas-microsoft-com:office:spreadsheet") != std::string_view::npos)
      throw unknown_format("it is an XML Spreadsheet 2003, which must be saved as .xlsx");
    SourcePtr items = reshaped(read_feed(std::move(input)));
    const bool is_merchants =
        !options_.is_plain && choices_.type == ItemType::Product && choices_.region_column.empty();
    return is_merchants ? regrouped(*items, merchant_layout(choices_.id_column)) : std::move(items);
  }

  SourcePtr parquet(const Input& input) const {
    auto [rows, is_table] = read_parquet(input, choices_);
    return is_table ? shaped(std::move(rows)) : unfolded(reshaped(std::move(rows)));
  }

  SourcePtr regrouped(Source& rows, std::unique_ptr<Layout> layout) const {
    layout->chosen_numbers = choices_.numbers;
    return regroup(rows, std::move(layout), options_.on_progress);
  }

  SourcePtr reshaped(SourcePtr records) const {
    if (!options_.mapping) return records;
    return options_.is_plain ? spelt_for(std::move(records), *options_.mapping)
                             : mapped(std::move(records), options_.mapping, system_time());
  }

  SourcePtr unfolded(SourcePtr records) const {
    return options_.is_plain ? std::move(records) : unfold(std::move(records), choices_);
  }

  SourcePtr shaped(SourcePtr table) const {
    table = reshaped(std::move(table));
    if (options_.is_plain) return table;
    table->facts.type = type_of_table(table->facts.columns);
    if (auto layout = layout_for(table->facts.columns, choices_)) return regrouped(*table, std::move(layout));
    const bool is_export =
        std::ranges::find(table->facts.columns, kExactColumn) != table->facts.columns.end();
    const bool has_stores = table->facts.type.value_or(choices_.type) == ItemType::Region;
    return is_export || has_stores || options_.mapping ? unfold(std::move(table), choices_)
                                                       : std::move(table);
  }

  const ReadOptions& options_;
  const Choices& choices_;
};

}  // namespace

ReadOptions read_options(const FileOptions& options) {
  return {options.encoding, options.records, options.delimiter, options.sheet};
}

std::vector<OpenFile> open_sources(const std::string& path, const ReadOptions& options,
                                   const Choices& choices) {
  const Opener opener(options, choices);
  Input input(path, options.most_bytes);
  std::vector<OpenFile> opened;
  if (!is_zip(input)) {
    opened.push_back({{}, opener.file(std::move(input))});
    return opened;
  }
  std::vector<Member> members = unzip(input, options.most_bytes);
  if (is_workbook(members)) {
    opened.push_back({{}, opener.workbook(members)});
    return opened;
  }
  if (std::ranges::find(members, "mimetype", &Member::name) != members.end())
    throw unknown_format("it is an OpenDocument file, which must be saved as .xlsx or CSV");
  std::erase_if(members, [](const Member& member) { return is_attachment(member.name); });
  if (members.empty()) throw unknown_format("the zip archive holds no file of data");
  for (Member& member : members) {
    try {
      opened.push_back({member.name, opener.file(std::move(member.input))});
    } catch (const Problem& problem) {
      throw Problem(problem.fault(), problem.code(), fmt::format("{}: {}", member.name, problem.what()),
                    problem.field());
    }
  }
  return opened;
}

}  // namespace skua::files

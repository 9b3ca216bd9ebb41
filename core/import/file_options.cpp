#include "core/import/file_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/text.hpp"

namespace skua::importing {
namespace {

using Member = std::pair<std::string_view, std::string FileOptions::*>;
constexpr auto kMembers = std::to_array<Member>({{"id", &FileOptions::id_column},
                                                 {"regionColumn", &FileOptions::region_column},
                                                 {"decimalMark", &FileOptions::decimal_mark},
                                                 {"dateOrder", &FileOptions::date_order},
                                                 {"listSeparator", &FileOptions::list_separator},
                                                 {"encoding", &FileOptions::encoding},
                                                 {"records", &FileOptions::records},
                                                 {"delimiter", &FileOptions::delimiter},
                                                 {"sheet", &FileOptions::sheet}});

Choices::Rename rename_in(const std::string& text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos || !is_utf8(text))
    throw invalid("--map", fmt::format("--map takes COLUMN=PROPERTY, not {}", quoted(text)));
  return {text.substr(0, equals), text.substr(equals + 1)};
}

Convention convention_of(std::string_view text, std::string_view what, std::string_view american,
                         std::string_view european) {
  if (text.empty()) return Convention::Unknown;
  if (text == american) return Convention::American;
  if (text == european) return Convention::European;
  throw invalid("options", fmt::format("the {} is {} or {}, not {}", what, american, european, quoted(text)));
}

}  // namespace

Choices FileOptions::choices(ItemType type) const {
  Choices choices{type, id_column};
  for (const std::string& text : renames) choices.renames.push_back(rename_in(text));
  choices.region_column = region_column;
  const std::string mark = decimal_mark == "." ? "point" : decimal_mark == "," ? "comma" : decimal_mark;
  choices.numbers = convention_of(mark, "decimal mark", "point", "comma");
  choices.dates = convention_of(date_order, "date order", "mdy", "dmy");
  choices.list_separator = list_separator == "comma" ? "," : list_separator;
  if (choices.list_separator.size() > 1 && list_separator != "none") {
    throw invalid("options", fmt::format("the list separator is one ASCII character or none, not {}",
                                         quoted(list_separator)));
  }
  return choices;
}

void FileOptions::write(JsonWriter& out) const {
  out.begin_object();
  for (const auto& [name, member] : kMembers) {
    if (!(this->*member).empty()) out.member(name, this->*member);
  }
  if (!renames.empty()) {
    out.key("map").begin_object();
    for (const std::string& text : renames) {
      const Choices::Rename rename = rename_in(text);
      out.member(rename.column, rename.property);
    }
    out.end_object();
  }
  out.end_object();
}

FileOptions FileOptions::read(const Json& object) {
  object.allow_only({"id", "map", "regionColumn", "decimalMark", "dateOrder", "listSeparator", "encoding",
                     "records", "delimiter", "sheet"});
  FileOptions options;
  for (const auto& [name, member] : kMembers) options.*member = object.string_or(name, "");
  if (const Json* map = object.optional("map")) {
    for (const Json& entry : map->as_object())
      options.renames.push_back(fmt::format("{}={}", entry.key, entry.as_string()));
  }
  options.choices(ItemType::Product);
  return options;
}

}  // namespace skua::importing

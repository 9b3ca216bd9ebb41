#include "loader/failed_records.hpp"

#include <fmt/format.h>

#include "core/base/json_writer.hpp"
#include "core/base/text.hpp"

namespace skua::loader {

std::string rejection_of(const importing::SourceRecord& record, std::string_view id, const Problem& problem,
                         bool deletes) {
  JsonWriter out;
  std::string text(record.text);
  if (const Json* cells = record.columns != nullptr ? record.columns : record.damaged;
      text.empty() && cells != nullptr)
    text = record.is_text || cells == record.damaged ? out.begin_array().value(*cells).end_array().take()
                                                     : out.value(*cells).take();
  if (deletes && text.starts_with('{')) text = fmt::format("[{}]", text);
  out.begin_object()
      .member("id", id)
      .member("property", repair_utf8(problem.field()))
      .member("code", problem.code());
  return out.member("message", repair_utf8(problem.what()))
      .member("text", repair_utf8(text))
      .end_object()
      .take();
}

PartialWrite::PartialWrite(const Json* failure, Lists& lists) {
  if (failure == nullptr || !failure->is_object()) return;
  const Json* method = failure->find("method");
  is_patch = method != nullptr && method->text == "PATCH";
  const Json* listed = failure->find("fields");
  // If the line with the list was taken out, it stays empty, and only the record's own fields are written.
  if (const Json* name = failure->find("fieldList")) long_list = &lists[std::string(name->text)];
  if (listed == nullptr || !listed->is_array()) return;
  for (const Json& name : *listed) (long_list != nullptr ? *long_list : own_list).emplace(name.text);
  has_own_list = long_list == nullptr;
}

std::vector<std::string> PartialWrite::narrow(std::vector<std::string> names,
                                              std::string_view converted) const {
  if (!is_narrow()) return names;
  const std::set<std::string>& fields = long_list != nullptr ? *long_list : own_list;
  const JsonDocument record(converted.empty() ? "{}" : converted);
  std::erase_if(names, [&](const std::string& name) {
    return !fields.contains(name) && record.root().find(name) == nullptr;
  });
  return names;
}

}  // namespace skua::loader

#include "cli/mappings.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <set>

#include "cli/terminal.hpp"
#include "cli/with_file.hpp"
#include "core/base/characters.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/text.hpp"
#include "core/catalog/splitter.hpp"
#include "core/mapping/mapping.hpp"

namespace skua::cli {
namespace {

std::string mappings_path(const CommonOptions& common, std::initializer_list<std::string_view> pieces = {}) {
  return loader::site_path("mappings", common.target.site, pieces);
}

std::string text_of(const Json& value) { return JsonWriter().value(value).take(); }

/// A syntax error, and the lines that show its place.
std::vector<std::string> pointed_out(const Problem& problem, const Json& definition) {
  constexpr size_t kContext = 50;
  size_t rule = 0;
  size_t column = 0;
  const std::string_view message = problem.what();
  const std::string_view field = problem.field();
  const auto number_in = [](std::string_view text, std::string_view after, char end, size_t& number) {
    if (!text.starts_with(after)) return false;
    text.remove_prefix(after.size());
    return absl::SimpleAtoi(as_absl(text.substr(0, text.find(end))), &number);
  };
  if (!number_in(field, "mappings[", ']', rule) ||
      !number_in(message, fmt::format("{}, column ", field), ':', column))
    return {};

  auto rules = definition.at("mappings").begin();
  while (rule-- > 0) ++rules;
  std::string line;
  size_t indent = 0;
  size_t position = 0;
  for (const char byte : (*rules).at(field.substr(field.find('.') + 1)).text) {
    position += starts_character(byte) ? 1 : 0;
    if (position + kContext < column || position > column + kContext) continue;
    line += byte == '\n' || byte == '\t' || byte == '\r' ? ' ' : byte;
    indent += starts_character(byte) && position < column ? 1 : 0;
  }
  return {"  " + line, std::string(2 + indent, ' ') + "^"};
}

/// Compiled here too, since only here is the text at hand to point into.
mapping::MappingPtr compile(const Json& definition) {
  try {
    return std::make_shared<mapping::Mapping>(definition);
  } catch (const Problem& problem) {
    throw Explained(problem, pointed_out(problem, definition));
  }
}

JsonDocument read_definition(const std::string& path) {
  JsonDocument definition = with_file(path, [](std::string_view text) { return JsonDocument(text); });
  compile(definition.root());
  return definition;
}

void print_versions(const CommonOptions& common, const std::string& path, std::string_view list) {
  JsonWriter out;
  out.begin_object().key(list).begin_array();
  Table table({"name", "version", "created", "rules", "description"});
  Client().for_each(path, {}, list, [&](const Json& version) {
    out.value(version);
    table.add({plain_text(version.find("name")), plain_text(version.find("version")),
               plain_text(version.find("created")), std::to_string(version.at("mappings").size()),
               plain_text(version.find("description"))});
  });
  common.json ? print_line(out.end_array().end_object().take()) : table.print();
}

void write_records(JsonWriter& out, const MappingOptions& options) {
  with_file(options.records_file, [&](std::string_view text) {
    Splitter records(text, false);
    for (std::optional<RawRecord> record;
         (record = records.next()) && std::cmp_less_equal(record->position, options.limit);) {
      try {
        out.value(JsonDocument(record->text).root());
      } catch (const Problem& problem) {
        throw invalid("records", fmt::format("line {}: {}", record->line, problem.what()));
      }
    }
  });
}

std::string preview_request(const CommonOptions& common, const MappingOptions& options) {
  JsonWriter out;
  out.begin_object().member("limit", options.limit);
  if (!options.file.empty()) {
    const JsonDocument definition = read_definition(options.file);
    out.member("mappings", definition.root().at("mappings"));
    out.member("passThrough", definition.root().boolean_or("passThrough", true));
  }
  if (!options.records_file.empty()) {
    out.member("itemType", common.target.type).member("method", options.patch ? "PATCH" : "PUT");
    write_records(out.key("records").begin_array(), options);
    return out.end_array().end_object().take();
  }
  if (!options.batches.empty()) out.key("batches").array(options.batches);
  out.key("filter").begin_object();
  if (!options.property.empty()) out.member("property", options.property);
  if (!options.code.empty()) out.member("code", options.code);
  return out.end_object().end_object().take();
}

/// A long record is cut to its id and the members that the other one does not have alike.
std::string shown(const Json& record, const Json& other) {
  constexpr size_t kLong = 120;
  std::string whole = text_of(record);
  if (whole.size() < kLong || !record.is_object() || !other.is_object()) return whole;
  std::set<std::pair<std::string_view, std::string>> others;
  for (const Json& member : other) others.emplace(member.key, text_of(member));
  JsonWriter out;
  out.begin_object();
  for (const Json& member : record) {
    if (member.key == "id" || !others.contains({member.key, text_of(member)})) out.member(member.key, member);
  }
  const std::string cut = out.end_object().take();
  return cut == whole ? whole : cut + " ...";
}

void print_errors(std::string_view label, const Json* errors) {
  if (errors == nullptr) return;
  for (const Json& error : *errors) print_line(fmt::format("{} {}", label, error.at("message").text));
}

}  // namespace

void list_mappings(const CommonOptions& common, const MappingOptions& /*options*/) {
  print_versions(common, mappings_path(common), "mappings");
}

void list_mapping_versions(const CommonOptions& common, const MappingOptions& options) {
  print_versions(common, mappings_path(common, {options.name, "versions"}), "versions");
}

std::shared_ptr<const mapping::Mapping> fetch_mapping(const CommonOptions& common, std::string_view name) {
  const JsonDocument reply = Client().get(mappings_path(common, {name}));
  const Json& version = reply.root();
  JsonWriter out;
  out.begin_object()
      .member("mappings", version.at("mappings"))
      .member("passThrough", version.at("passThrough"));
  return std::make_shared<mapping::Mapping>(
      JsonDocument(out.end_object().take()).root(),
      fmt::format("{}@{}", version.at("name").text, version.at("version").text));
}

void show_mapping(const CommonOptions& common, const MappingOptions& options) {
  const JsonDocument reply = Client().get(mappings_path(common, {options.name}));
  const Json& version = reply.root();
  if (common.json) return print_json(version);
  print_line(fmt::format("{}@{}, of {}. Fields that no rule reads {}.", version.at("name").text,
                         version.at("version").text, version.at("created").text,
                         version.at("passThrough").as_boolean() ? "pass through" : "are dropped"));
  if (const Json* description = version.optional("description")) print_line(description->text);
  for (const Json& rule : version.at("mappings")) {
    const Json& source = *rule.find("source");
    print_line(fmt::format(
        "  {} = {}", rule.at("destination").text,
        rule.string_or("sourceType", "") == "STATIC" ? text_of(source) : std::string(source.text)));
  }
}

void set_mapping(const CommonOptions& common, const MappingOptions& options) {
  const std::string body = text_of(read_definition(options.file).root());
  const JsonDocument reply = Client().send({"PUT", mappings_path(common, {options.name}), {}, body});
  if (common.json) return print_json(reply.root());
  print_line(fmt::format("{} is at version {}", options.name, reply.root().at("version").text));
}

void delete_mapping(const CommonOptions& common, const MappingOptions& options) {
  const JsonDocument reply = Client().send({"DELETE", mappings_path(common, {options.name})});
  common.json ? print_json(reply.root())
              : print_line(fmt::format("Deleted {}, with all its versions", options.name));
}

bool preview_mapping(const CommonOptions& common, const MappingOptions& options) {
  if (options.name.empty() == options.file.empty())
    throw invalid("name", "name a stored mapping, or give a --file");
  const std::string path = options.name.empty() ? mappings_path(common, {"preview"})
                                                : mappings_path(common, {options.name, "preview"});
  const JsonDocument reply = Client().post(path, preview_request(common, options));
  const Json& counts = reply.root().at("counts");
  const int64_t failed = counts.at("failed").as_integer();
  if (common.json) {
    print_json(reply.root());
    return failed == 0;
  }
  for (const Json& record : reply.root().at("records")) {
    const Json& before = *record.find("before");
    const Json& after = *record.find("after");
    print_line("before  " + shown(before, after));
    print_errors("failed ", record.find("errorsBefore"));
    if (!after.is_null()) print_line("after   " + shown(after, before));
    print_errors("fails  ", record.find("errors"));
    print_line("");
  }
  const int64_t passed = counts.at("passed").as_integer();
  print_line(passed + failed == 0 ? "There are no records to try it on"
                                  : fmt::format("{} of {} would pass", passed, passed + failed));
  return failed == 0;
}

void evaluate_expression(const MappingOptions& options) {
  JsonWriter out;
  out.begin_object().member("passThrough", false).key("mappings").begin_array().begin_object();
  out.member("sourceType", "EXPRESSION").member("source", options.expression).member("destination", "value");
  mapping::Mapper mapper(compile(JsonDocument(out.end_object().end_array().end_object().take()).root()), {},
                         system_time());
  const JsonDocument record(options.record);
  const Json* value = mapper.map(record.root()).find("value");
  print_json(value != nullptr ? *value : Json());
}

}  // namespace skua::cli

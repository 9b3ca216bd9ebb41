#include "core/import/survey.hpp"

#include <absl/hash/hash.h>
#include <fmt/format.h>

#include <algorithm>

namespace skua::importing {
namespace {

void add_ancestors(const Json& list, Column& column) {
  std::string_view parent;
  for (const Json& entry : list) {
    const Json* id = entry.find("id");
    if (id == nullptr || id->text.empty()) continue;
    if (!column.ancestors->contains(id->text)) {
      const Json* name = entry.find("name");
      column.ancestors->emplace(
          id->text, Ancestor{std::string(name != nullptr ? name->text : id->text), std::string(parent)});
    }
    parent = id->text;
  }
}

}  // namespace

const Choices::Rename* Choices::rename_of(std::string_view column) const {
  const auto found = std::ranges::find(renames, column, &Rename::column);
  return found == renames.end() ? nullptr : &*found;
}

const Json* nested_value(const Json& record, std::string_view path) {
  const size_t dot = path.find('.');
  const Json* outer = dot == std::string_view::npos ? nullptr : record.find(path.substr(0, dot));
  if (outer == nullptr) return nullptr;
  const Json* inner = outer->find(path.substr(dot + 1));
  return inner != nullptr ? inner : nested_value(*outer, path.substr(dot + 1));
}

Survey::Survey(Choices choices) : choices_(std::move(choices)) {
  for (const Choices::Rename& rename : choices_.renames) {
    if (rename.property == "id" && choices_.id_column.empty()) choices_.id_column = rename.column;
    paths_.push_back(rename.column);
  }
  if (choices_.rename_of(choices_.id_column) == nullptr) paths_.push_back(choices_.id_column);
  std::erase_if(paths_, [](const std::string& name) { return name.find('.') == std::string::npos; });
}

const Column* Survey::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

void Survey::add(const SourceRecord& record) {
  FileSurvey& file = files_.back();
  if (record.columns == nullptr) {
    if (file.unreadable++ == 0)
      file.first_problem = fmt::format("line {}: {}", record.line, record.problem->what());
    return;
  }
  is_text_ = record.is_text;
  ++records_;
  ++file.records;
  file.keyed += !record.key.empty();

  std::string_view name;
  std::string_view title;
  for (const Json& member : *record.columns) {
    if (is_envelope(member.key)) {
      if (member.key == "overrides") add_overrides(member);
      has_failed_records_ |= is_error_list(member.key);
      continue;
    }
    const Column& column = add_member(member.key, member);
    if (column.means("name") && column.meaning->rank <= 1) {
      (column.meaning->rank == 0 ? name : title) = member.text;
    }
  }
  extended_names_ +=
      !name.empty() && title.size() > name.size() && title.find(name) != std::string_view::npos;
  for (const std::string& path : paths_) {
    if (const Json* value = nested_value(*record.columns, path)) add_member(path, *value);
  }
}

void Survey::end_file(const Source::Facts& facts) {
  for (const std::string& name : facts.implied) mark_in_file(add_value(name, Json{}));
  for (const std::string& name : facts.options) {
    if (const auto found = by_name_.find(name); found != by_name_.end()) found->second->is_option = true;
  }
}

/// The user names a table's column as its header spells it.
void Survey::respell_choices(std::string_view column) {
  const auto respell = [&](std::string& chosen) {
    if (column_name(chosen) == column && find(chosen) == nullptr) chosen = column;
  };
  respell(choices_.id_column);
  respell(choices_.region_column);
  for (Choices::Rename& rename : choices_.renames) respell(rename.column);
}

Column& Survey::add_column(std::string_view name) {
  if (columns_.size() == Limits{}.properties) {
    throw Problem(Fault::TooLarge, "too_many_columns",
                  fmt::format("the records have more than {} different columns", columns_.size()));
  }
  if (is_text_) respell_choices(name);
  Column& added = columns_.emplace_back();
  added.name = name;
  added.number = columns_.size() - 1;
  const Choices::Rename* rename = choices_.rename_of(name);
  const std::string plain = plain_name(rename != nullptr ? rename->property : name);
  added.meaning = usual_meaning(plain, choices_.type);
  const bool is_category = choices_.type == ItemType::Category;
  if (added.means("categories") || (is_category && may_be_id(added))) added.texts.emplace();
  if (is_category && names_ancestors(plain)) added.ancestors.emplace();
  by_name_.emplace(added.name, &added);
  return added;
}

Column& Survey::add_value(std::string_view name, const Json& value) {
  const auto found = by_name_.find(name);
  Column& column = found != by_name_.end() ? *found->second : add_column(name);
  column.profile.add(value, is_text_);
  if (column.texts) {
    for (const Json* node = &value; node != &value + value.extent; ++node) {
      if (!is_text_ || node != &value || !value.is_string()) {
        if (!node->text.empty()) column.texts->emplace(node->text);
      } else if (!column.means("categories")) {
        column.texts->emplace(value.text);
      } else if (choices_.list_separator.empty() && may_split_at_commas(value.text, column.name)) {
        if (!column.comma_cells.contains(value.text)) column.comma_cells.emplace(value.text);
      } else {
        std::vector<std::string> texts = read_list(value.text, column.name, choices_.list_separator);
        column.has_lists |= texts.size() > 1;
        for (std::string& text : texts) column.texts->insert(std::move(text));
      }
    }
  }
  if (column.ancestors) add_ancestors(value, column);
  return column;
}

void Survey::mark_in_file(Column& column) const {
  if (column.files.empty() || column.files.back() != files_.size() - 1)
    column.files.push_back(files_.size() - 1);
}

Column& Survey::add_member(std::string_view name, const Json& value) {
  Column& column = add_value(name, value);
  ++column.records;
  mark_in_file(column);
  if ((may_be_id(column) || records_ <= kSampleRecords) && !value.text.empty()) {
    // Two files may well describe the same items, so only a repeat within a file counts.
    const uint64_t hash = absl::Hash<std::pair<size_t, std::string_view>>()({files_.size(), value.text});
    column.repeats += !column.distinct.insert(hash).second;
  }
  return column;
}

void Survey::add_overrides(const Json& kinds) {
  for (const Json& kind : kinds) {
    for (const Json& entry : kind) {
      for (const Json& part : entry) {
        if (part.key != "properties" || !part.is_object()) continue;
        for (const Json& member : part) add_value(member.key, member);
      }
      // A region holds its variants as a record holds its kinds of override.
      if (kind.key == "region" && entry.find("sku") != nullptr) add_overrides(entry);
    }
  }
}

}  // namespace skua::importing

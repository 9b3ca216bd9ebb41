#include "core/import/taxonomy.hpp"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/catalog/category_tree.hpp"

namespace skua::importing {
namespace {

/// The names along a path. Where some `>` has spaces around it, one without is part of a name: `TVs > >55"`.
std::vector<std::string_view> names_along(std::string_view text) {
  const std::string_view separator =
      text.find(kPathSeparator) != std::string_view::npos ? kPathSeparator : ">";
  std::vector<std::string_view> names;
  for (const absl::string_view name :
       absl::StrSplit(as_absl(text), as_absl(separator), absl::SkipWhitespace())) {
    names.push_back(trimmed({name.data(), name.size()}));
  }
  return names;
}

bool holds_names(const Survey& survey, const Column& column) {
  const std::string plain = plain_name(column.name);
  if (plain.ends_with("_id") || plain.ends_with("_ids")) return false;
  // A table has names there, unless it is an export, which has the paths beside them.
  const bool is_typed_in =
      column.profile.is_text && column.profile.with_letters > 0 && survey.find("category_paths") == nullptr;
  return column.name != "categories" || is_typed_in ||
         std::ranges::any_of(*column.texts, [](const std::string& text) {
           return text.find_first_of(" >") != std::string::npos;
         });
}

}  // namespace

bool has_categories(const Plan& plan) {
  return std::ranges::any_of(
      plan.columns, [](const ColumnPlan& column) { return column.reading != ColumnPlan::Reading::Value; });
}

void Taxonomy::know(std::string_view id, std::string_view path) {
  ids_.emplace(id);
  // Of two categories with one path, every import must choose the same.
  const auto [entry, is_new] = by_path_.emplace(path, id);
  if (!is_new && id < entry->second) entry->second = id;
}

void Taxonomy::learn(const Survey& survey, const Plan& plan) {
  for (const Column& column : survey.columns()) {
    const ColumnPlan::Reading reading = plan.columns[column.number].reading;
    if (reading == ColumnPlan::Reading::Ancestors) add_ancestors(column, plan);
    if (reading != ColumnPlan::Reading::Categories) continue;
    std::vector<std::string> texts(column.texts->begin(), column.texts->end());
    std::ranges::sort(texts);
    const bool creates = holds_names(survey, column);
    for (const std::string& text : texts) resolve(text, creates);
  }
}

void Taxonomy::add_ancestors(const Column& column, const Plan& plan) {
  for (const auto& [id, ancestor] : *column.ancestors) {
    const bool has_record = std::ranges::any_of(
        plan.files, [&](const FilePlan& file) { return file.id != nullptr && file.id->texts->contains(id); });
    if (!has_record && ids_.insert(id).second) additions_.push_back({id, ancestor.name, ancestor.parent_id});
  }
}

void Taxonomy::resolve(const std::string& text, bool creates) {
  if (ids_.contains(text)) return;
  const std::vector<std::string_view> names = names_along(text);
  const std::string whole = fmt::format("{}", fmt::join(names, kPathSeparator));
  if (const auto known = by_path_.find(whole); known != by_path_.end()) {
    by_text_[text] = known->second;
    return;
  }
  if (!creates || names.empty()) return;
  std::string& id = by_text_[text];
  if (names.size() > kMaxCategoryDepth || whole.size() > Limits{}.id_bytes) return;

  std::string path;
  for (const std::string_view name : names) {
    path.append(path.empty() ? "" : kPathSeparator).append(name);
    const auto [entry, is_new] = by_path_.emplace(path, path);
    // A category that was made here and renamed since still has the old path as its id.
    if (is_new && ids_.insert(path).second) additions_.push_back({path, std::string(name), id});
    id = entry->second;
  }
}

std::string_view Taxonomy::id_of(std::string_view text) const {
  const auto found = by_text_.find(as_absl(text));
  if (found == by_text_.end()) return text;
  if (!found->second.empty()) return found->second;
  throw Problem(Fault::Invalid, "category_too_long",
                fmt::format("the category {} has more than {} levels or {} bytes", quoted(text),
                            kMaxCategoryDepth, Limits{}.id_bytes),
                "categories");
}

}  // namespace skua::importing

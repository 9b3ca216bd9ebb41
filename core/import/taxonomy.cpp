#include "core/import/taxonomy.hpp"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <re2/re2.h>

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

std::string path_of(std::string_view text) {
  return fmt::format("{}", fmt::join(names_along(text), kPathSeparator));
}

std::string root_of(std::string_view text) { return std::string(trimmed(text.substr(0, text.find('>')))); }

bool holds_ids(const Column& column) {
  const std::string plain = plain_name(column.name);
  return plain.ends_with("_id") || plain.ends_with("_ids");
}

/// Whether it is a name whose commas are all within numbers, as in "Bottles 0,5 l".
bool has_only_number_commas(const std::string& cell) {
  static const RE2 kPattern(R"((?:[^,]*\d,\d)+[^,]*)");
  return cell.find(' ') != std::string::npos && RE2::FullMatch(cell, kPattern);
}

Problem ambiguous_comma(const Column& column, const std::string& cell) {
  return {
      Fault::Invalid, "ambiguous",
      fmt::format("the column {} has {}, and its other values do not show whether that is one category or "
                  "several. For one, add --list-separator none (or '|', if that parts them). For several, "
                  "add --list-separator ,",
                  quoted(column.name), quoted(cell)),
      column.name};
}

bool holds_names(const Survey& survey, const Column& column) {
  if (holds_ids(column)) return false;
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
    settle_commas(column, texts);
    std::ranges::sort(texts);
    const bool creates = holds_names(survey, column);
    for (const std::string& text : texts) resolve(text, creates);
  }
}

/// "Shoes, Sale" is two categories, and "Food, Beverages & Tobacco > Tea" is one. A comma parts two if no
/// space follows it, or if what follows also starts a cell or a path of the site's.
void Taxonomy::settle_commas(const Column& column, std::vector<std::string>& texts) {
  absl::flat_hash_set<std::string> roots;
  for (const std::string& text : texts) roots.insert(root_of(text));
  for (const std::string& cell : column.comma_cells) {
    if (const auto parts = split_at(cell, ','); !parts.empty()) roots.insert(root_of(parts[0]));
  }
  const auto is_known = [&](const std::string& text) {
    return ids_.contains(text) || by_path_.contains(path_of(text));
  };
  const auto is_path = [](const std::string& text) { return text.find('>') != std::string::npos; };
  std::vector<const std::string*> doubtful;
  // "Home > Pots, Pans" is one category, but "Home > Pots, Sale" may be two.
  const std::string* open_ended = nullptr;
  bool has_parted = false;
  bool has_joined = column.has_lists;
  const auto take = [&](const std::string& cell, bool is_parted) {
    if (is_parted) return void(std::ranges::move(split_at(cell, ','), std::back_inserter(texts)));
    texts.push_back(*whole_cells_.insert(cell).first);
  };
  for (const std::string& cell : column.comma_cells) {
    if (!holds_ids(column) && has_only_number_commas(cell)) {
      take(cell, false);
      continue;
    }
    const std::vector<std::string> parts = split_at(cell, ',');
    const auto starts_anew = [&](const std::string& part) {
      return roots.contains(root_of(part)) || is_known(root_of(part));
    };
    const bool is_parted =
        !is_known(cell) && (parts.size() < 2 || holds_ids(column) || cell.find(", ") == std::string::npos ||
                            std::all_of(parts.begin() + 1, parts.end(), starts_anew));
    const bool is_joined =
        !is_parted &&
        (is_known(cell) || (std::ranges::any_of(parts, is_path) && !std::ranges::all_of(parts, is_path)));
    if (is_joined && !is_known(cell) && is_path(parts[0])) open_ended = &cell;
    has_parted |= is_parted;
    has_joined |= is_joined;
    is_parted || is_joined ? take(cell, is_parted) : doubtful.push_back(&cell);
  }
  if (!doubtful.empty() && has_parted == has_joined) throw ambiguous_comma(column, *doubtful[0]);
  if (open_ended != nullptr) {
    if (has_parted) throw ambiguous_comma(column, *open_ended);
    notes_.push_back(fmt::format("{} in {} is read as one category; --list-separator overrides that",
                                 quoted(*open_ended), column.name));
  }
  for (const std::string* cell : doubtful) take(*cell, has_parted);
  if (!doubtful.empty()) {
    notes_.push_back(
        fmt::format("{} in {} is read as {}, like the other cells; --list-separator overrides that",
                    quoted(*doubtful[0]), column.name, has_parted ? "several categories" : "one category"));
  }
}

std::vector<std::string> Taxonomy::texts_in(std::string_view cell, std::string_view column,
                                            std::string_view separator) const {
  return whole_cells_.contains(as_absl(cell)) ? std::vector{std::string(cell)}
                                              : read_list(cell, column, separator);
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
  const std::string whole = path_of(text);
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

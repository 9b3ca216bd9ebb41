#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <string>
#include <string_view>
#include <vector>

#include "core/import/plan.hpp"

namespace skua::importing {

/// Turns the texts of a category column into category ids, and lists the categories that must be made.
class Taxonomy {
 public:
  struct Category {
    /// For one that is known only by its path: that path, so that every import gives it the same id.
    std::string id;
    std::string name;
    /// Empty for a root.
    std::string parent_id;
  };

  /// Tells of a category that the site has. Call it before `learn`.
  void know(std::string_view id, std::string_view path);

  /// Resolves the texts of the plan's category columns. A text is the id or the path of a category that the
  /// site has, or else a new path. In a column that holds only ids, an unknown one is left to arrive later.
  /// Ancestors that a file of categories names, but has no record for, are made too. Throws a Problem if
  /// nothing shows whether a comma parts two categories.
  void learn(const Survey& survey, const Plan& plan);

  /// The categories in a cell of a table, each as `id_of` takes it.
  std::vector<std::string> texts_in(std::string_view cell, std::string_view column,
                                    std::string_view separator) const;

  /// The view lasts as long as this object and the text. Throws a Problem for a path past the limits.
  std::string_view id_of(std::string_view text) const;

  const std::vector<Category>& additions() const { return additions_; }
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  void add_ancestors(const Column& column, const Plan& plan);
  void settle_commas(const Column& column, std::vector<std::string>& texts);
  void resolve(const std::string& text, bool creates);

  absl::flat_hash_set<std::string> ids_;
  absl::flat_hash_map<std::string, std::string> by_path_;
  /// An empty id marks a path that is past the limits.
  absl::flat_hash_map<std::string, std::string> by_text_;
  /// The cells whose commas are part of a name.
  absl::flat_hash_set<std::string> whole_cells_;
  std::vector<Category> additions_;
  std::vector<std::string> notes_;
};

/// Whether the plan reads any column as categories or ancestors.
bool has_categories(const Plan& plan);

}  // namespace skua::importing

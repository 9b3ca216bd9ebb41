#pragma once

#include <string>
#include <vector>

#include "core/catalog/schema.hpp"
#include "core/import/survey.hpp"

namespace skua::importing {

/// What becomes of one column.
struct ColumnPlan {
  enum class Reading : uint8_t {
    Value,
    /// Category ids, names or `A > B` paths.
    Categories,
    /// A category's ancestors, from the root down. The nearest also gives its `parent_id`.
    Ancestors,
  };

  /// The property that takes its values. nullptr if there is none.
  const Property* property = nullptr;
  Reading reading = Reading::Value;
  /// How its numbers or dates are written.
  Convention convention = Convention::Unknown;
};

struct FilePlan {
  /// The column that holds the ids. nullptr if they are the file's keys.
  const Column* id = nullptr;
  /// The properties that the file has columns for.
  std::vector<std::string> fields;
};

/// All that an import decides before it sends anything. It points into the Survey.
struct Plan {
  /// The site's definitions, with the additions.
  Schema schema;
  std::vector<const Property*> additions;
  /// By Column::number.
  std::vector<ColumnPlan> columns;
  std::vector<FilePlan> files;
  /// In a file of offers: the columns that name the store and, if there is one, the variant.
  const Column* region = nullptr;
  const Column* sku = nullptr;
  /// The choices that were made, and what is surprising, in words for the user.
  std::vector<std::string> notes;
};

/// Maps the columns onto the site's definitions, and defines the rest.
/// Throws a Problem if a file has no ids, a column can be read in two ways, or the user's choices do not fit
/// the files.
Plan make_plan(const Survey& survey, const Schema& defined);

}  // namespace skua::importing

#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/import/source.hpp"
#include "core/import/values.hpp"
#include "core/import/vocabulary.hpp"

namespace skua::importing {

/// What the user has decided. A column's name may be a path into a nested object, such as `price.amount`.
struct Choices {
  struct Rename {
    std::string column;
    /// Empty leaves the column out.
    std::string property;
  };

  ItemType type = ItemType::Product;
  std::string id_column{};
  std::vector<Rename> renames{};
  /// The column that names a store, in a file of offers.
  std::string region_column{};
  /// How numbers and dates are written. Unknown leaves it to each column's values.
  Convention numbers = Convention::Unknown;
  Convention dates = Convention::Unknown;
  /// What stands between the values in a cell of a list: one character, or `none`. Empty leaves it to the
  /// cells.
  std::string list_separator{};

  /// nullptr if the user has said nothing of that column.
  const Rename* rename_of(std::string_view column) const;
};

struct Ancestor {
  std::string name;
  /// Empty for a root.
  std::string parent_id;
};

struct Column {
  std::string name;
  /// Its place among the survey's columns, which are in order of first appearance.
  size_t number = 0;
  std::optional<Meaning> meaning;
  Profile profile;
  /// The files whose records have it, outside overrides, in rising order.
  std::vector<size_t> files;
  /// How many records have it, outside overrides.
  uint64_t records = 0;
  /// Hashes of its values: all of them if it may be the id, and otherwise those of the first records.
  absl::flat_hash_set<uint64_t> distinct;
  /// How many of those values had come before.
  uint64_t repeats = 0;
  /// Its different texts, if it may hold a product's categories or a category's id.
  std::optional<absl::flat_hash_set<std::string>> texts;
  /// Apart from those: its cells whose commas may part categories or be in a name, and whether any other cell
  /// has several values.
  std::set<std::string, std::less<>> comma_cells;
  bool has_lists = false;
  /// The categories that it names, by id, if it may list a category's ancestors.
  std::optional<std::map<std::string, Ancestor, std::less<>>> ancestors;

  /// Whether it tells variants apart.
  bool is_option = false;

  bool means(std::string_view property) const { return meaning && meaning->property == property; }
};

struct FileSurvey {
  std::string name;
  uint64_t records = 0;
  uint64_t unreadable = 0;
  /// Records whose id is their key in the file.
  uint64_t keyed = 0;
  /// The line and the cause of the first record that cannot be read.
  std::string first_problem{};
};

/// The member at a path such as `price.amount`, below the record's own members. nullptr if there is none.
const Json* nested_value(const Json& record, std::string_view path);

/// The first pass over an import's files: all that the plan needs to know about their columns.
class Survey {
 public:
  /// How many records are searched for a column that could serve as the id.
  static constexpr uint64_t kSampleRecords = 5000;

  explicit Survey(Choices choices);
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;
  ~Survey() = default;

  void begin_file(std::string name) { files_.push_back({std::move(name)}); }
  /// Throws a Problem if the files have more columns than a collection may.
  void add(const SourceRecord& record);
  void end_file(const Source::Facts& facts);

  const Choices& choices() const { return choices_; }
  const std::deque<Column>& columns() const { return columns_; }
  /// nullptr if no record has it.
  const Column* find(std::string_view name) const;
  const std::vector<FileSurvey>& files() const { return files_; }
  /// The readable records of all files.
  uint64_t records() const { return records_; }
  /// The columns that the user named by a path.
  const std::vector<std::string>& paths() const { return paths_; }
  /// Whether any record is a download of a failed one, and so was meant to be in Skua's shape.
  bool has_failed_records() const { return has_failed_records_; }
  /// Whether most records have a name and also a longer title that contains it.
  bool titles_extend_names() const { return extended_names_ * 4 > records_ * 3; }

 private:
  bool may_be_id(const Column& column) const {
    return column.means("id") || column.name == choices_.id_column;
  }
  void respell_choices(std::string_view column);
  Column& add_column(std::string_view name);
  Column& add_value(std::string_view name, const Json& value);
  void mark_in_file(Column& column) const;
  Column& add_member(std::string_view name, const Json& value);
  void add_overrides(const Json& kinds);

  Choices choices_;
  std::vector<std::string> paths_;
  std::deque<Column> columns_;
  absl::flat_hash_map<std::string_view, Column*> by_name_;
  std::vector<FileSurvey> files_;
  uint64_t records_ = 0;
  uint64_t extended_names_ = 0;
  bool has_failed_records_ = false;
  /// Of the record that is being added.
  bool is_text_ = false;
};

}  // namespace skua::importing

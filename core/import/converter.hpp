#pragma once

#include <string>

#include "core/base/json_writer.hpp"
#include "core/import/plan.hpp"
#include "core/import/taxonomy.hpp"

namespace skua::importing {

/// Rewrites a file's records in Skua's shape. A value that does not fit its property is passed on as it is,
/// so that the server rejects the record, says why, and keeps it.
class Converter {
 public:
  Converter(const Survey& survey, const Plan& plan, const Taxonomy& taxonomy, size_t file)
      : survey_(survey), plan_(plan), taxonomy_(taxonomy), file_(plan.files[file]) {}

  /// One line of JSON. Throws a Problem if the record cannot be sent at all.
  std::string convert(const SourceRecord& record);

  /// The record that deletes the item.
  std::string deletion(const SourceRecord& record);

  /// The properties that the last record replaces: as a rule, those that its file has columns for.
  std::vector<std::string> fields() const;
  /// The same text for records that replace the same. Empty as a rule.
  const std::string& exceptions() const { return exceptions_; }

  /// The id of the last record. Empty if it had none. Valid as long as that record.
  std::string_view id() const { return id_; }

 private:
  void begin(const SourceRecord& record);
  const Json* find_id(const SourceRecord& record);
  void write_offer(const Json& record);
  void write_columns(const Json& record);
  void write_text(std::string_view text, const ColumnPlan& column);
  void write_column(std::string_view name, const Json& value);
  void write_scalar(const Json& value, const ColumnPlan& column);
  void write_parent(const Json& ancestors);
  void write_overrides(const Json& node, size_t depth);

  const Survey& survey_;
  const Plan& plan_;
  const Taxonomy& taxonomy_;
  const FilePlan& file_;
  /// An export's codes are what the catalog holds, however they look.
  const bool is_export_ = survey_.find("category_paths") != nullptr;
  std::string_view id_;
  std::string exceptions_;
  bool is_text_ = false;
  JsonWriter out_;
};

/// Throws the Problem that the server would have with a converted record's id or its own values' types.
void check_record(const Json& record, const Schema& schema);

}  // namespace skua::importing

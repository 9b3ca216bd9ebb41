#pragma once

#include <string>
#include <vector>

#include "core/base/json_writer.hpp"
#include "core/import/survey.hpp"

namespace skua::importing {

// These numbers are stored.
enum class Writing : uint8_t {
  /// Replaces the properties that a file has columns for.
  Columns,
  Replace,
  Patch,
  Delete,
};

/// How the user says that files are to be read, on the command line or in a dataflow. What is empty is found
/// from the file.
struct FileOptions {
  std::string id_column{};
  /// Each is COLUMN=PROPERTY.
  std::vector<std::string> renames{};
  std::string region_column{};
  /// `point` or `comma`.
  std::string decimal_mark{};
  /// `dmy` or `mdy`.
  std::string date_order{};
  /// One character, or `none`.
  std::string list_separator{};
  std::string encoding{};
  std::string records{};
  std::string delimiter{};
  std::string sheet{};

  /// Throws a Problem (Invalid) for a value that an option does not take.
  Choices choices(ItemType type) const;

  /// As an object, without the options that are not set.
  void write(JsonWriter& out) const;
  /// Throws a Problem (Invalid) that names the member at fault.
  static FileOptions read(const Json& object);

  static void fields(auto& self, auto& archive) {
    archive(self.id_column, self.renames, self.region_column, self.decimal_mark, self.date_order,
            self.list_separator, self.encoding, self.records, self.delimiter, self.sheet);
  }
};

}  // namespace skua::importing

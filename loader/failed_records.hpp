#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/import/source.hpp"

// How an import makes failed records, and how it reads those that were downloaded.

namespace skua::loader {

/// What the server keeps of a record that was never sent. Cells that were refused here are not kept as an
/// object, which a replay would take as it is.
std::string rejection_of(const importing::SourceRecord& record, std::string_view id, const Problem& problem,
                         bool deletes);

/// How a downloaded failure was first sent, if that was to write only part of its item.
struct PartialWrite {
  /// The long lists of fields that earlier records have given, by their `fieldList`.
  using Lists = std::map<std::string, std::set<std::string>, std::less<>>;

  PartialWrite() = default;
  PartialWrite(const Json* failure, Lists& lists);

  bool operator==(const PartialWrite&) const = default;
  bool is_narrow() const { return has_own_list || long_list != nullptr; }

  /// Of a file's fields, those that the write replaced or that the record, if it was converted, has.
  std::vector<std::string> narrow(std::vector<std::string> names, std::string_view converted) const;

  bool is_patch = false;
  bool has_own_list = false;
  std::set<std::string> own_list;
  std::set<std::string>* long_list = nullptr;
};

}  // namespace skua::loader

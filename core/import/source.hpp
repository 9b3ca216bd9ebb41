#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/json.hpp"
#include "core/base/problem.hpp"
#include "core/catalog/ids.hpp"

namespace skua::importing {

/// One record of a file, valid only during the visit.
struct SourceRecord {
  /// An object with a member for each column. nullptr if the record cannot be read.
  const Json* columns = nullptr;
  /// Why it cannot be read.
  const Problem* problem = nullptr;
  /// Its id, in a file that is keyed by id.
  std::string_view key;
  /// The line on which it starts, from 1.
  uint64_t line = 0;
  /// How much of the file has been read, from 0 to 1.
  double progress = 0;
  /// Whether its format writes numbers, flags and lists as text, as CSV does.
  bool is_text = false;
  /// With a problem: a table's cells under their columns, as far as they could be made out.
  const Json* damaged = nullptr;
  /// The record as the file has it, where there is such a text.
  std::string_view text{};
  /// In a download of failed records: its error, which says how it was first sent.
  const Json* failure = nullptr;
};

/// A file of records, in any format. Each format has one implementation, in adapters/files.
class Source {
 public:
  using Visitor = std::function<void(const SourceRecord&)>;

  virtual ~Source() = default;

  /// Visits every record in order, in bounded memory. An import reads twice: to decide, then to send.
  /// Damage to the file is a record with a problem; a Problem is thrown if the file cannot be used at all.
  virtual void read(const Visitor& visit) = 0;

  /// Complete once it has been read.
  struct Facts {
    /// The names in its header, if it has one.
    std::vector<std::string> columns;
    /// The same, as the header spells them.
    std::vector<std::string> headings{};
    /// The item type that its header shows, whichever the user named.
    std::optional<ItemType> type;
    /// The columns that tell variants apart.
    std::set<std::string, std::less<>> options;
    /// Columns that the file counts as having, even if no record has them.
    std::vector<std::string> implied{};
    /// How it is read, in words for the user.
    std::vector<std::string> notes;
  };
  Facts facts;
};

}  // namespace skua::importing

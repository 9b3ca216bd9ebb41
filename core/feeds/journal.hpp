#pragma once

#include <span>

#include "core/feeds/publication.hpp"

// A partner's deltas as Skua keeps them. The files for an hour or a day, in any format and for any category,
// are made from these. It is gzip text. For each product there is `#1["id", lineage before, lineage after]`,
// where 1 is the version and null means unseen, and then its lines, each after a Mark and `p` or `o`.

namespace skua::feeds {

enum class Mark : char {
  Added = 'a',
  Changed = 'c',
  Removed = 'r',
  /// Only for a product that has moved: whoever follows one category gains or loses these lines too.
  Kept = 'k',
};

struct JournalLine {
  Mark mark = Mark::Added;
  Stream stream = Stream::Products;
  /// Of a removal, only its key and a closing brace.
  std::string_view text;
};

/// `product`, if there is one, gets the array that starts a product, and `line` each of its lines.
void read_journal(const Visit& visit, const File& journal, const std::function<void(const Json&)>& product,
                  const std::function<void(const JournalLine&)>& line);

class JournalWriter {
 public:
  /// If anything is written, and `start` is given and intact, the new journal begins with all of that one.
  JournalWriter(Visit& visit, const File* start) : visit_(visit), start_(start) {}

  /// A lineage is Placement::lineage, or empty if the partner does not see the product.
  void begin(std::string_view id, std::string_view before, std::string_view after);
  void add(Mark mark, Stream stream, std::string_view line);
  void add_removal(Stream stream, std::string_view key) {
    add(Mark::Removed, stream, std::string(key) + '}');
  }
  /// Empty if there was nothing to write.
  std::optional<File> finish();

  bool extends() const { return start_ != nullptr; }
  /// The new lines, other than those that were kept.
  uint64_t changes() const { return changes_; }
  /// A few of the products that have some.
  const std::vector<std::string>& examples() const { return examples_; }
  /// In any lineage that was written.
  Ids categories() const;

 private:
  void open();

  Visit& visit_;
  const File* start_;
  std::optional<Upload> upload_;
  std::optional<Deflater> deflater_;
  std::string text_;
  std::string id_;
  std::string before_;
  std::string after_;
  bool has_begun_ = false;
  uint64_t changes_ = 0;
  std::vector<std::string> examples_;
  Ids lineages_;
};

/// The file that a partner gets for these journals, with the products below some categories, or all.
File write_deltas(Visit& visit, std::span<const File> journals, Format format, const Columns& columns,
                  const std::optional<Ids>& categories);

/// What a partner's files have brought it to.
struct Baseline {
  PartnerPtr partner;
  CutPtr cut;
};

/// Writes what turns one baseline into another.
void write_difference(const Visit& visit, const Baseline& before, const Baseline& after, JournalWriter& out);

/// Writes journals again for a partner that has lost something. A line outside its entitlement becomes the
/// removal of its key, and a product line becomes the present one. Both are what later deltas lead to anyway.
class Redactor {
 public:
  Redactor(Visit& visit, const Baseline& now);

  File redact(const File& journal);

 private:
  bool has_region_of(std::string_view price_line) const;

  Visit& visit_;
  const Ids& regions_;
  Lens lens_;
  absl::flat_hash_map<absl::string_view, const Item*> seen_;
};

}  // namespace skua::feeds

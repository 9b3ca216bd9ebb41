#pragma once

#include "core/base/format_version.hpp"
#include "core/feeds/formats.hpp"

// What one partner can download now. Immutable once shared.

namespace skua::feeds {

/// The products of a snapshot that have one first category, or some of them if they are very many.
struct Partition {
  /// Empty for the products with no category that the partner sees.
  std::string category;
  /// The other categories that any of them is in.
  Ids others;
  /// By Stream: as JSON Lines, and in the partner's format.
  std::array<File, 2> masters;
  std::array<File, 2> files;

  const File& master(Stream stream) const { return masters.at(static_cast<size_t>(stream)); }
  const File& file(Stream stream) const { return files.at(static_cast<size_t>(stream)); }

  static void fields(auto& self, auto& archive) {
    archive(self.category, self.others, self.masters[0], self.masters[1], self.files[0], self.files[1]);
  }
};

/// A partner's snapshot. It has another name here, since the engine has snapshots of its own.
struct Edition {
  FormatVersion version{"a partner's snapshot", 1};
  /// Counts the partner's editions.
  uint64_t number = 0;
  Micros taken = 0;
  Micros deltas_from = 0;
  Digest entitlement;
  Format format = Format::JsonLines;
  Columns columns;
  /// The tree above the partitions' categories, as the partner saw it then.
  std::map<std::string, std::string, std::less<>> parents;
  std::vector<Partition> partitions;

  /// Whether it was made for the partner's present entitlement and format.
  bool suits(const Partner& partner) const {
    return format == partner.format && entitlement == digest_of(partner.entitlement);
  }
  /// Adds a category and those above it.
  void add_lineage(std::string_view category, Ids& lineage) const {
    for (lineage.emplace(category); parents.contains(category); lineage.emplace(category))
      category = parents.find(category)->second;
  }
  /// That of one of its product lines.
  Ids lineage_of(std::string_view line) const;

  static void fields(auto& self, auto& archive) {
    archive(self.version, self.number, self.taken, self.deltas_from, self.entitlement, self.format,
            self.columns, self.parents, self.partitions);
  }
};

using EditionPtr = std::shared_ptr<const Edition>;

/// The deltas of some runs in one hour.
struct Part {
  Micros hour = 0;
  /// Counts the partner's parts. It stays while the part grows.
  uint64_t number = 0;
  Micros written = 0;
  File journal;
  /// For all categories.
  File file;
  Format format = Format::JsonLines;

  static void fields(auto& self, auto& archive) {
    archive(self.hour, self.number, self.written, self.journal, self.file, self.format);
  }
};

/// The cut to which a partner's files bring it, as far as that outlasts a restart.
struct Position {
  SnapshotNo snapshot = 0;
  Sequence sequence = 0;
  /// Of the entitlement, and the regions and properties that it gave.
  Digest terms;

  static Position of(const Partner& partner, const Lens& lens, const Cut& cut);
  static void fields(auto& self, auto& archive) { archive(self.snapshot, self.sequence, self.terms); }
};

struct Publication {
  FormatVersion version{"a partner's list of deltas", 1};
  /// nullptr until the first snapshot. It is stored apart, under its number.
  EditionPtr edition;
  uint64_t edition_number = 0;
  std::vector<Part> parts;
  uint64_t parts_made = 0;
  Position position;
  /// When the last run ended. Later deltas go into `hour`, or after it.
  Micros updated = 0;
  Micros hour = 0;
  /// Some deltas before this are gone. It is a whole hour, but for the first snapshot after a restore.
  Micros whole_from = 0;
  Columns columns;
  /// Those that it has ever had a product in, so that it can still ask for the deltas of one that it has
  /// lost.
  Ids categories;

  void add_keys(Ids& keys) const;
  /// Where a partner starts in order to get all of an hour's deltas.
  Micros start_of(Micros whole_hour) const;

  static void fields(auto& self, auto& archive) {
    archive(self.version, self.edition_number, self.parts, self.parts_made, self.position, self.updated,
            self.hour, self.whole_from, self.columns, self.categories);
  }
};

using PublicationPtr = std::shared_ptr<const Publication>;

inline Micros hour_of(Micros time) { return time - time % kHour; }
/// As `2027-01-02T15`.
inline std::string format_hour(Micros hour) { return format_time(hour).substr(0, 13); }
/// A partner's `from`: an hour, or an instant within one.
inline std::string format_start(Micros start) {
  return start == hour_of(start) ? format_hour(start) : format_time(start);
}

inline bool share_any(const Ids& some, const auto& others) {
  return std::ranges::any_of(others, [&](const auto& id) { return some.contains(id); });
}

}  // namespace skua::feeds

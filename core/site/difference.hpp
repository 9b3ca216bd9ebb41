#pragma once

#include <functional>
#include <set>

#include "core/base/json_writer.hpp"
#include "core/engine/store.hpp"

// The deltas that turn one snapshot into another.

namespace skua {

/// A place in the walk through two snapshots: by item type, first the items of the second, then those that
/// only the first has.
using DifferencePlace = uint64_t;

/// The entry is valid during the call. Returns whether to go on.
using DifferenceVisitor = std::function<bool(DifferencePlace, ItemType, const Entry&)>;

/// Visits each item that differs, from a place on. Either store may be written meanwhile.
void for_each_difference(const Store& before, const Store& after, DifferencePlace first,
                         const DifferenceVisitor& visit);

using ItemIds = ByType<std::set<std::string, std::less<>>>;

/// The same for these items only. Places mean nothing.
void for_each_difference(const Store& before, const Store& after, const ItemIds& ids,
                         const DifferenceVisitor& visit);

/// Adds the items whose last delta has this tick or a later one.
void add_changed_since(const Store& store, Tick first, ItemIds& ids);

struct DifferenceCounts {
  struct OfType {
    int64_t added = 0;
    int64_t changed = 0;
    int64_t deleted = 0;
  };
  ByType<OfType> types;

  /// Counts a delta. Returns true, as a DifferenceVisitor that goes on does.
  bool add(ItemType type, const Entry& entry);
  /// `{added, changed, deleted}` over all item types, and the same under each type's name.
  void write(JsonWriter& out) const;
};

/// The log record that puts a difference on the site's stream. Its deltas are in Difference records before
/// it, which no reader shows by themselves. Most are staged while writes go on.
struct Switch {
  /// A Difference record holds at most this many.
  static constexpr uint32_t kPartEntries = 4096;

  std::vector<Sequence> parts;
  /// The first `staged` parts are out of date for these items, and the rest have them.
  size_t staged = 0;
  ItemIds restated;

  static void fields(auto& self, auto& archive) {
    archive(self.parts, self.staged);
    for (const ItemType type : kItemTypes) archive(self.restated[type]);
  }
};

/// Packs deltas into Difference records.
class DifferencePacker {
 public:
  DifferencePacker(Micros now, std::function<void(LogRecordPtr)> take) : now_(now), take_(std::move(take)) {}

  void add(ItemType type, const Entry& entry);
  void flush();

 private:
  Micros now_;
  std::function<void(LogRecordPtr)> take_;
  WriteHead head_;
  std::string body_;
};

}  // namespace skua

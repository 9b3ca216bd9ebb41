#pragma once

#include <array>
#include <functional>
#include <mutex>
#include <optional>

#include "core/catalog/schema.hpp"
#include "core/engine/store.hpp"
#include "core/feeds/partner.hpp"

// Pictures of the live catalog, from which files are made. Two of them share all that did not change.

namespace skua::feeds {

/// All that a product's lines depend on, besides the product and the entitlement.
struct Frame {
  CategoryTreePtr tree;
  RegionsPtr regions;
  SchemaPtr schema;
};

/// The active snapshots, as they go on changing.
struct Source {
  /// 0 and nullptr if no product snapshot is active.
  SnapshotNo snapshot = 0;
  std::shared_ptr<const Store> store;
  /// The store's, read before the frame.
  Sequence sequence = 0;
  Frame frame;

  /// That of a site with no active snapshot.
  static Source nothing();
};

struct Cut {
  static constexpr ItemNo kBlockItems = 64;
  using Block = std::array<ItemPtr, kBlockItems>;

  /// Rises with each cut.
  uint64_t serial = 0;
  /// While it stays the same, an item's `changed` and `clock` tell its versions apart.
  uint64_t store_serial = 0;
  Micros time = 0;
  SnapshotNo snapshot = 0;
  /// It has every write up to this one, and maybe some later ones.
  Sequence sequence = 0;
  Frame frame;
  /// Products by number. nullptr stands for none, and for a tombstone.
  std::vector<std::shared_ptr<const Block>> blocks;

  ItemNo size() const { return blocks.size() * kBlockItems; }
  const Item* at(ItemNo number) const {
    return number < size() ? (*blocks[number / kBlockItems])[number % kBlockItems].get() : nullptr;
  }
};

using CutPtr = std::shared_ptr<const Cut>;

/// Makes each cut from the one before and the log, at a cost that follows the changes. Thread-safe.
class Cutter {
 public:
  Cutter(std::shared_ptr<Log> log, Clock clock, std::function<Source()> source)
      : log_(std::move(log)), clock_(std::move(clock)), source_(std::move(source)) {}

  /// It has every write that was acknowledged before the call.
  CutPtr take();
  /// Lets go of the last cut, and so of the old versions that it holds.
  void rest();

  Source source() const { return source_(); }
  /// The products that may differ between a cut and an earlier one of the same snapshot, which had that
  /// sequence. Empty if any may: a category has changed, or the log does not reach back.
  std::optional<Ids> changed_since(Sequence sequence, const Cut& cut) const;

 private:
  bool update(Cut& cut, const Store& store) const;

  std::shared_ptr<Log> log_;
  Clock clock_;
  std::function<Source()> source_;
  std::mutex mutex_;
  CutPtr last_;
  std::weak_ptr<const Store> last_store_;
  uint64_t serial_ = 0;
};

/// Visits each product that is not the very same in both, as it was and as it is. Either may be nullptr.
/// With `all`, it visits the others too.
void for_each_change(const Cut& before, const Cut& after, bool all,
                     const std::function<void(const Item*, const Item*)>& visit);

}  // namespace skua::feeds

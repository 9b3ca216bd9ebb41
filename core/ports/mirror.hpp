#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>

#include "core/catalog/category_tree.hpp"
#include "core/catalog/names.hpp"
#include "core/catalog/schema.hpp"
#include "core/sinks/findings.hpp"

namespace skua {

struct ItemChange {
  std::string id;
  /// What the mirror was last given, so that it may write only the difference. nullptr if that is unknown.
  ItemPtr before;
  /// nullptr or a tombstone if the item is gone.
  ItemPtr after;
};

/// Items of one type, each once.
struct MirrorBatch {
  SnapshotNo snapshot = 0;
  ItemType type = ItemType::Product;
  /// Defines every property that the items have.
  SchemaPtr schema;
  CategoryTreePtr categories;
  std::vector<ItemChange> changes = {};
  /// A hint that the mirror holds none of them.
  bool all_new = false;
};

/// A row that the service refused.
struct SetAside {
  SnapshotNo snapshot = 0;
  std::string table;
  /// The parts of its key that are set, by name.
  std::vector<std::pair<std::string, std::string>> key;
  std::string reason;
  Micros time = 0;
};

/// One connection to an outside service that keeps a copy of a site's snapshots, each with its cursor in the
/// log. For one thread. Calls block, and fail with a Problem whose text holds no password.
class Mirror {
 public:
  struct Copy {
    /// It has every record up to this one. Empty if its items must all be compared with the store.
    std::optional<Sequence> cursor;
    bool is_empty = false;
  };

  virtual ~Mirror() = default;

  /// False once no call can succeed any more.
  virtual bool is_connected() const = 0;
  /// Whether a change to one offer costs it as much as the whole item.
  virtual bool rewrites_items() const { return false; }

  /// Creates or repairs the place for a snapshot. The calls below need it, and again after a failure.
  virtual Copy open(SnapshotNo snapshot, const Schemas& schemas) = 0;
  /// Makes room for properties that are new.
  virtual void define(SnapshotNo snapshot, const SchemaPtr& schema) = 0;
  /// False if the copy was dropped, emptied or put back to an earlier state since `open`.
  virtual bool is_intact(SnapshotNo snapshot) = 0;

  /// Stores the items, and the cursor no earlier than them. Idempotent. What the service refuses is set
  /// aside.
  virtual void write(const MirrorBatch& batch, std::optional<Sequence> cursor) = 0;
  /// For each change, how the copy differs from `after`, if it does.
  virtual std::vector<std::optional<Mismatch>> compare(const MirrorBatch& batch) = 0;
  /// The next ids in the copy, in an order of its own, after this one. None at the end.
  virtual std::vector<std::string> ids(SnapshotNo snapshot, ItemType type,
                                       const std::optional<std::string>& after) = 0;

  /// Shows readers these open snapshots, by the item types that they hold, in one step. 0 stands for none.
  virtual void publish(const ByType<SnapshotNo>& active) = 0;
  /// Removes the copies of all other snapshots.
  virtual void keep_only(const std::set<SnapshotNo>& snapshots) = 0;

  virtual uint64_t count_set_aside(SnapshotNo snapshot) const = 0;
  virtual std::vector<SetAside> set_aside(SnapshotNo snapshot, uint64_t first, size_t count) = 0;
};

struct MirroredSite {
  std::string name;
  std::string log_id;
  std::shared_ptr<const Names> names;
  /// Asked while a call waits for the service. The call fails once it says true.
  std::function<bool()> should_stop;
};

using ConnectMirror = std::function<std::unique_ptr<Mirror>(const MirroredSite& site)>;

}  // namespace skua

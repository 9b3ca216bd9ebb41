#include "adapters/opensearch/mirror.hpp"

#include "adapters/opensearch/snapshot_copy.hpp"

namespace skua::opensearch {
namespace {

class SearchCluster final : public Mirror {
 public:
  SearchCluster(const config::OpenSearchSettings& settings, const MirroredSite& site,
                const std::string& owner)
      : link_(settings, site, owner) {}

  bool is_connected() const override { return link_.claim.is_held(); }
  bool rewrites_items() const override { return true; }

  Copy open(SnapshotNo snapshot, const Schemas& schemas) override {
    // No index may be made or removed by a server that has been replaced.
    link_.claim.save();
    SnapshotCopy fresh(link_, snapshot);
    const Copy copy = fresh.open(schemas);
    copies_.erase(snapshot);
    copies_.emplace(snapshot, std::move(fresh));
    return copy;
  }

  void define(SnapshotNo snapshot, const SchemaPtr& schema) override {
    if (schema) copies_.at(snapshot).define(schema);
  }

  bool is_intact(SnapshotNo snapshot) override { return copies_.at(snapshot).is_intact(); }

  void write(const MirrorBatch& batch, std::optional<Sequence> cursor) override {
    copies_.at(batch.snapshot).write(batch, cursor);
  }

  std::vector<std::optional<Mismatch>> compare(const MirrorBatch& batch) override {
    return copies_.at(batch.snapshot).compare(batch);
  }

  std::vector<std::string> ids(SnapshotNo snapshot, ItemType type,
                               const std::optional<std::string>& after) override {
    return copies_.at(snapshot).ids(type, !after);
  }

  void publish(const ByType<SnapshotNo>& active) override {
    link_.claim.keep_alive();
    link_.indices.show(active);
  }

  void keep_only(const std::set<SnapshotNo>& snapshots) override {
    for (const auto& [index, fingerprint] : link_.indices.list()) {
      const std::optional<SnapshotNo> number = link_.indices.snapshot_in(index);
      if (!number || snapshots.contains(*number)) continue;
      copies_.erase(*number);
      link_.claim.positions().erase(*number);
      link_.claim.save();
      Refusals(link_, *number).forget_all();
      link_.indices.remove(index);
    }
  }

  uint64_t count_set_aside(SnapshotNo snapshot) const override {
    return copies_.at(snapshot).refusals().size();
  }

  std::vector<SetAside> set_aside(SnapshotNo snapshot, uint64_t first, size_t count) override {
    return copies_.at(snapshot).refusals().list(first, count);
  }

 private:
  Link link_;
  std::map<SnapshotNo, SnapshotCopy> copies_;
};

}  // namespace

ConnectMirror mirror_at(config::OpenSearchSettings settings, bool is_node) {
  check_settings(settings);
  return [settings = std::move(settings), owner = Claim::new_owner(is_node)](const MirroredSite& site) {
    return std::make_unique<SearchCluster>(settings, site, owner);
  };
}

}  // namespace skua::opensearch

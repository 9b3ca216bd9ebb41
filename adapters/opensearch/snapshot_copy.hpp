#pragma once

#include <map>
#include <optional>

#include "adapters/opensearch/bulk.hpp"
#include "adapters/opensearch/layout.hpp"
#include "core/ports/mirror.hpp"

namespace skua::opensearch {

/// What a site's snapshots share of one connection.
struct Link {
  Link(const config::OpenSearchSettings& settings, MirroredSite mirrored, const std::string& owner)
      : site(std::move(mirrored)),
        most_fields(settings.fields),
        client(settings, site.should_stop),
        indices(client, settings.prefix, site.name),
        claim(client, indices, site.log_id, owner),
        bulk(client, claim, settings.bulk_bytes) {}

  const MirroredSite site;
  const size_t most_fields;
  Client client;
  const Indices indices;
  Claim claim;
  Bulk bulk;
};

/// The items of one snapshot that OpenSearch has refused, kept as documents of the state index.
class Refusals {
 public:
  /// Loads them.
  Refusals(Link& link, SnapshotNo snapshot);

  size_t size() const { return entries_.size(); }
  bool contains(ItemType type, const std::string& id) const { return entries_.contains({type, id}); }
  std::vector<SetAside> list(uint64_t first, size_t count) const;

  /// An empty reason says that the item has landed.
  void note(ItemType type, const std::string& id, const std::string& reason);
  void forget_all();
  /// Stores what has been noted.
  void flush();

 private:
  struct Entry {
    std::string reason;
    Micros time = 0;
  };

  Link& link_;
  SnapshotNo snapshot_;
  std::map<std::pair<ItemType, std::string>, Entry> entries_;
  std::vector<Action> unsaved_;
};

/// One snapshot's indices, one for each item type that it holds. The calls are those of Mirror.
class SnapshotCopy {
 public:
  SnapshotCopy(Link& link, SnapshotNo snapshot)
      : link_(link), snapshot_(snapshot), refusals_(link, snapshot) {}

  Mirror::Copy open(const Schemas& schemas);
  void define(const SchemaPtr& schema);
  bool is_intact();
  void write(const MirrorBatch& batch, std::optional<Sequence> cursor);
  std::vector<std::optional<Mismatch>> compare(const MirrorBatch& batch);
  std::vector<std::string> ids(ItemType type, bool starts);
  const Refusals& refusals() const { return refusals_; }

 private:
  struct Index {
    std::string name;
    Layout layout;
    std::optional<Client::Scroll> scroll = {};
    /// It has writes that searches may not see yet.
    bool needs_refresh = true;
  };

  /// False if it is another data folder's, or none of Skua's.
  bool adopt(ItemType type);
  void create(const SchemaPtr& schema);
  std::string fingerprint() const;
  void write_items(const MirrorBatch& batch);

  Link& link_;
  SnapshotNo snapshot_;
  std::map<ItemType, Index> indices_;
  Refusals refusals_;
};

}  // namespace skua::opensearch

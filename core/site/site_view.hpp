#pragma once

#include <map>
#include <memory>
#include <optional>

#include "core/catalog/names.hpp"
#include "core/site/client.hpp"
#include "core/site/collection.hpp"
#include "core/site/snapshot.hpp"

namespace skua::mapping {
class Library;
class Mapping;
}  // namespace skua::mapping

namespace skua {

/// A site's documents at one moment, in usable form. Immutable once shared.
class SiteView {
 public:
  /// This view after a change. Recovery gives all documents as one change.
  SiteView with(const Documents& change, Names& names) const;

  const std::map<CollectionNo, Collection>& collections() const { return collections_; }
  const std::map<SnapshotNo, Snapshot>& snapshots() const { return snapshots_; }
  const std::map<std::string, Client, std::less<>>& clients() const { return *clients_; }

  /// Each throws a Problem (NotFound) if there is none.
  const Collection& collection(CollectionNo number) const;
  const Collection& collection(std::string_view id) const;
  const Snapshot& snapshot(SnapshotNo number) const;
  const Snapshot& snapshot(std::string_view id) const;

  /// nullptr if none is active.
  const Snapshot* active(SnapshotType type) const;
  /// The snapshot that a request for items means: the one named, or else the active one. Throws a Problem if
  /// there is none, or if it does not hold the item type.
  const Snapshot& holder(ItemType type, std::optional<std::string_view> id) const;
  Schemas schemas(const Snapshot& snapshot) const;

  const mapping::Library& mappings() const;
  /// `NAME`, for its latest version, or `NAME@VERSION`. Throws a Problem (NotFound) if there is none.
  std::shared_ptr<const mapping::Mapping> mapping(std::string_view reference) const;

  /// Gives out the next number of a kind (a key prefix), and adds that to the change.
  uint32_t take_number(std::string_view kind, Documents& change) const;

  /// The documents of no kind above. The pointer stays the same until one of them changes.
  const std::shared_ptr<const Documents>& settings() const { return settings_; }

 private:
  std::map<CollectionNo, Collection> collections_;
  std::map<SnapshotNo, Snapshot> snapshots_;
  std::shared_ptr<const std::map<std::string, Client, std::less<>>> clients_ =
      std::make_shared<std::map<std::string, Client, std::less<>>>();
  /// nullptr until the site has had one.
  std::shared_ptr<const mapping::Library> mappings_;
  std::shared_ptr<const Documents> settings_ = std::make_shared<Documents>();
};

using SiteViewPtr = std::shared_ptr<const SiteView>;

/// The site that exists from the start.
inline constexpr std::string_view kDefaultSite = "default";

/// Whether it matches `[a-z][a-z0-9]{0,23}`.
bool is_site_name(std::string_view name);

}  // namespace skua

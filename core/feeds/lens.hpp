#pragma once

#include <absl/container/node_hash_map.h>

#include "core/feeds/cut.hpp"

// What one partner may see. Files, the realtime API and the taxonomy all ask here, and nowhere else.

namespace skua::feeds {

/// Where a product is in the part of the tree that a partner sees.
struct Placement {
  /// Those of its categories that the partner sees, in their order, and the paths of those that have arrived.
  std::vector<std::string> categories;
  std::vector<std::string> paths;
  /// A sorted JSON array of those categories, and of the ones above them that the partner sees.
  std::string lineage;
  Digest digest;
};

/// A property of a product line.
struct Column {
  std::string name;
  Tag type = Tag::String;
  bool list = false;

  static void fields(auto& self, auto& archive) { archive(self.name, self.type, self.list); }
};

using Columns = std::vector<Column>;

/// Cheap to make. For one thread at a time.
class Lens {
 public:
  Lens(PartnerPtr partner, Frame frame);

  const Frame& frame() const { return frame_; }

  /// False for nothing, a tombstone and a hidden product too.
  bool sees(const Item* product) const;
  /// nullptr if the region is closed, or not the partner's.
  const Item* region(RegionNo number) const;
  /// The name under which the partner gets a property. Empty if it does not.
  std::string_view name_of(PropertyNo number) const;
  /// Lasts until the next call.
  const Placement& place(const Item& product);

  /// The ids of the categories that the partner sees under this id or, failing that, this path.
  Ids categories_named(std::string_view id_or_path) const;
  /// The parent of a category, if the partner sees both. Else empty.
  std::string_view parent_of(std::string_view category) const;
  /// Writes an array of trees: from these categories down, or else from the highest that the partner sees.
  void write_taxonomy(JsonWriter& out, const Store* store, const std::optional<Ids>& tops) const;

  Columns columns() const;
  /// Equal for two lenses that show the same regions, or the same properties.
  Digest regions_digest() const;
  Digest columns_digest() const;

 private:
  bool sees_category(std::string_view id) const;
  void write_trees(JsonWriter& out, std::vector<const CategoryTree::Node*> nodes) const;

  PartnerPtr partner_;
  const Entitlement& entitlement_;
  Frame frame_;
  bool has_all_categories_;
  bool has_all_regions_;
  /// By the bytes of `categories`.
  absl::node_hash_map<std::string, Placement> placements_;
};

/// Changes with the partner's entitlement.
Digest digest_of(const Entitlement& entitlement);

}  // namespace skua::feeds

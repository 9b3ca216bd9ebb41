#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/catalog/schema.hpp"
#include "loader/api.hpp"

namespace skua::loader {

/// Which items a command is about.
struct Target {
  std::string site = "default";
  std::string type = "product";
  /// Empty means the active one.
  std::string snapshot;

  /// `snapshotId`, if there is one.
  Parameters query() const;
};

/// Collection ids by item type.
using Collections = std::map<std::string, std::string, std::less<>>;

struct SnapshotFacts {
  std::string id;
  Collections collections;

  /// Throws a Problem if the snapshot holds no items of that type.
  const std::string& collection(ItemType type) const;
};

/// "place" for regions, and "product" for the rest.
std::string_view snapshot_type(ItemType type);

/// `/SERVICE/v1/SITE`, and the pieces, escaped.
std::string site_path(std::string_view service, std::string_view site,
                      std::initializer_list<std::string_view> pieces = {});

/// The requests about one site that several commands make.
class Site {
 public:
  Site(Api& api, std::string name) : api_(api), name_(std::move(name)) {}

  std::string path(std::string_view service, std::initializer_list<std::string_view> pieces = {}) const {
    return site_path(service, name_, pieces);
  }

  /// The snapshot of that id, or with no id the active one of that type. Empty if none is active.
  std::optional<SnapshotFacts> snapshot(std::string_view type, std::string_view id = {});

  /// Publishes a collection with only the built-in properties for each item type that such a snapshot holds
  /// and `collections` lacks.
  void fill_collections(std::string_view type, Collections& collections);
  JsonDocument make_snapshot(std::string_view name, std::string_view type, const Collections& collections,
                             std::string_view from = {});
  /// Makes an empty snapshot with new collections, and activates it.
  SnapshotFacts go_live(std::string_view type);

  /// A collection's custom definitions, and the built-in ones as they start.
  Schema schema(const std::string& collection, ItemType type);
  void define(const std::string& collection, const std::vector<const Property*>& properties);

 protected:
  Api& api() const { return api_; }

 private:
  Api& api_;
  std::string name_;
};

}  // namespace skua::loader

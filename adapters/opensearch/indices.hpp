#pragma once

#include <map>
#include <optional>
#include <string>

#include "adapters/opensearch/client.hpp"
#include "core/catalog/ids.hpp"

namespace skua::opensearch {

/// Of the documents, the mappings and the state.
inline constexpr int kFormat = 1;

/// One site's indices, all named `PREFIX-SITE-...`. Neither part has a dash.
class Indices {
 public:
  Indices(Client& client, std::string_view prefix, std::string_view site);

  /// The site's own state, and the documents that were set aside.
  std::string state() const { return stem_ + "state"; }
  std::string of(SnapshotNo snapshot, ItemType type) const;
  /// The alias that readers use.
  std::string alias(ItemType type) const;
  /// Writes go through this alias, since one to an index that has gone would create it with no mapping.
  static std::string inlet(const std::string& index) { return index + "-write"; }
  /// Empty unless the index holds a snapshot.
  std::optional<SnapshotNo> snapshot_in(const std::string& index) const;

  /// Those that exist, each with a text that changes when it is made anew or restored.
  std::map<std::string, std::string> list() const;
  /// `members` are those of the request's body, but for `aliases`.
  void create(const std::string& index, std::string_view members) const;
  /// Gives an index its inlet again.
  void mend(const std::string& index) const;
  void remove(const std::string& index) const;
  /// Moves all readers' aliases in one step.
  void show(const ByType<SnapshotNo>& active) const;

 private:
  void unblock_inlet(const std::string& index) const;

  Client& client_;
  std::string stem_;
};

/// `products`, `categories` and so on.
std::string_view plural_of(ItemType type);

}  // namespace skua::opensearch

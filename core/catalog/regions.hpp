#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/text.hpp"
#include "core/catalog/item.hpp"

namespace skua {

class Names;

/// An immutable picture of the regions in a place snapshot. Overrides for any other region are hidden.
class Regions {
 public:
  Regions() = default;
  Regions(const std::vector<ItemPtr>& regions, Names& names);

  std::optional<RegionNo> find(std::string_view id) const {
    const auto found = by_id_.find(as_absl(id));
    return found == by_id_.end() ? std::nullopt : std::optional(found->second);
  }

  /// The region's item, or nullptr if it is not in the snapshot.
  const Item* find(RegionNo number) const {
    return number < by_number_.size() ? by_number_[number].get() : nullptr;
  }

  /// Indexed by RegionNo, with nullptr in the gaps.
  const std::vector<ItemPtr>& by_number() const { return by_number_; }
  /// Differs when the set of ids does.
  uint64_t fingerprint() const { return fingerprint_; }

 private:
  std::vector<ItemPtr> by_number_;
  absl::flat_hash_map<absl::string_view, RegionNo> by_id_;
  uint64_t fingerprint_ = 0;
};

using RegionsPtr = std::shared_ptr<const Regions>;

}  // namespace skua

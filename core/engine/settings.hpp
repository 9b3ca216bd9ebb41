#pragma once

#include "core/base/limits.hpp"
#include "core/catalog/item.hpp"

namespace skua {

struct EngineSettings {
  Micros tombstone_age = 30 * kDay;
  /// How far products or offers may fall in one activation or full sync.
  int max_drop_percent = 20;
  size_t max_regions = Limits().regions;

  /// Whether this is a tombstone whose version no longer counts.
  bool has_expired(const Item& item, Micros now) const {
    return !item.exists && item.clock + tombstone_age <= now;
  }
};

}  // namespace skua
